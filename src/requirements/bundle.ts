import type { Container } from "../domain/container.ts";
import type { FileTree } from "../filesystem/tree.ts";
import { View } from "../filesystem/view.ts";
import { GateError } from "../foundation/errors.ts";
import { readBundle } from "../kubernetes/sources/bundle.ts";
import { type BundleLabels, labelName } from "../kubernetes/sources/bundle-labels.ts";
import type { Requirement } from "./model.ts";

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
