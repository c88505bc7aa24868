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

/** The documents of a bundle's manifests folder, as OLM reads them. It throws where OLM would refuse the bundle. */
export function readBundle(
  tree: FileTree,
  labels: BundleLabels,
  prefix = "",
): { documents: Item[]; csv: Item | undefined } {
  const view = new View(tree);
  const folder = view.lookup(labels.manifests);
  const names = folder.status === "found" && folder.node.type === "directory" ? [...folder.node.children.keys()] : [];
  const visible = names.filter((name) => !name.startsWith(".")).sort();
  const documents = throughFiles(visible, (name) => {
    const path = `${labels.manifests}/${name}`;
    const file = view.file(path);
    if (!file) return [];
    enforce("yamlSize", file.size, path);
    return parseYaml(textOf(readFile(file, 0, file.size), path), { locate: inFile(prefix + path) });
  });
  const csvs = documents.filter((document) => document.get("kind")?.text === "ClusterServiceVersion");
  if (labels.hasCsv && csvs.length !== 1) {
    const found = `${csvs.length} ClusterServiceVersions (${someOf(csvs.map(({ source }) => source.file))})`;
    throw new GateError(`${labels.manifests} contains ${csvs.length > 0 ? found : "no ClusterServiceVersion"}`);
  }
  return { documents, csv: csvs[0] };
}

function textOf(bytes: Buffer, path: string): string {
  try {
    return decodeText(bytes);
  } catch (error) {
    throw failure(path, error);
  }
}
