import type { Item } from "../../documents/item.ts";
import { decodeText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import { throughFiles } from "../../filesystem/kept-contents.ts";
import { readFile } from "../../filesystem/nodes.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import { View } from "../../filesystem/view.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { enforce } from "../../foundation/limits.ts";
import { someOf } from "../../foundation/wording.ts";
import type { BundleLabels } from "./bundle-labels.ts";

export interface Bundle {
  /** Those of its manifests folder. */
  documents: Item[];
  csv: Item | undefined;
  /** Of an image: its labels, and the copy of them in metadata/annotations.yaml. */
  labels?: ReadonlyMap<string, string>;
  annotations?: Item | undefined;
}

/** A bundle image as OLM reads it. It throws where OLM could not. */
export function readBundle(tree: FileTree, labels: BundleLabels, prefix = ""): Bundle {
  const view = new View(tree);
  const read = (path: string): Item[] => {
    const file = view.file(path);
    if (!file) return [];
    enforce("yamlSize", file.size, path);
    return parseYaml(textOf(readFile(file, 0, file.size), path), { locate: inFile(prefix + path) });
  };
  const folder = view.lookup(labels.manifests);
  const names = folder.status === "found" && folder.node.type === "directory" ? [...folder.node.children.keys()] : [];
  const visible = names.filter((name) => !name.startsWith(".")).sort();
  const documents = throughFiles(visible, (name) => read(`${labels.manifests}/${name}`));
  const csvs = documents.filter((document) => document.get("kind")?.text === "ClusterServiceVersion");
  if (labels.hasCsv && csvs.length !== 1) {
    const found = `${csvs.length} ClusterServiceVersions (${someOf(csvs.map(({ source }) => source.file))})`;
    throw new GateError(`${labels.manifests} contains ${csvs.length > 0 ? found : "no ClusterServiceVersion"}`);
  }
  const [metadata] = read(`${labels.metadata ?? "/metadata"}/annotations.yaml`);
  return { documents, csv: csvs[0], labels: labels.all, annotations: metadata?.get("annotations") ?? metadata };
}

function textOf(bytes: Buffer, path: string): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    throw failure(path, error);
  }
}
