import type { Item } from "../../documents/item.ts";
import { decodeText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { Container } from "../../domain/container.ts";
import { throughFiles } from "../../filesystem/kept-contents.ts";
import { readFile } from "../../filesystem/nodes.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import { View } from "../../filesystem/view.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { enforce } from "../../foundation/limits.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Requirement } from "../model.ts";
import { type BundleLabels, labelName } from "./labels.ts";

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

/** What a bundle's labels require: its folders, and one ClusterServiceVersion. */
export function bundleRequirements(labels: BundleLabels, container: Container, tree: FileTree): Requirement[] {
  const present = (key: string, pattern: string, type: "directory" | "file"): Requirement => ({
    kind: "file",
    name: `bundle ${type === "file" ? "ClusterServiceVersion" : "folder"} ${pattern}`,
    need: { by: `the label ${labelName(key)}` },
    pattern,
    container,
    readable: false,
    literal: true,
    follow: true,
    expect: { type },
  });
  const folders = (["manifests", "metadata"] as const).flatMap((key) =>
    labels[key] ? present(key, labels[key], "directory") : [],
  );
  // A missing folder is one fault.
  if (new View(tree).lookup(labels.manifests).status !== "found") return folders;
  try {
    const { csv } = readBundle(tree, labels);
    return csv ? [...folders, present("mediatype", csv.source.file, "file")] : folders;
  } catch (error) {
    if (!(error instanceof GateError)) throw error;
    const need = { by: `the label ${labelName("mediatype")}` };
    const hint = "generate the bundle again: OLM needs every manifest to parse, and exactly one ClusterServiceVersion";
    return [
      ...folders,
      { kind: "impossible", name: "the OLM bundle", need, rule: "file-mismatch", why: error.message, hint },
    ];
  }
}
