import type { Evidence } from "../../domain/findings.ts";
import type { Node } from "../../filesystem/nodes.ts";
import type { Change, FileTree } from "../../filesystem/tree.ts";
import type { Located, Lookup, Missing, View } from "../../filesystem/view.ts";
import { formatMode } from "../../foundation/wording.ts";

/** Which layer gave a file or directory its present mode and owner. */
export function attributeHistory(tree: FileTree, { path, node }: Located): Evidence[] {
  const layer = tree.layerOf(node);
  if (layer < 0) return [];
  const differs = ({ before }: Change): boolean =>
    before.type === node.type && (before.mode !== node.mode || before.uid !== node.uid || before.gid !== node.gid);
  const change = tree.changesAt(path).findLast(differs);
  if (!change) return [{ label: "history", text: `added in ${tree.describeLayer(layer)}` }];
  const { before } = change;
  const was = `mode ${formatMode(before.mode)}, owner ${before.uid}:${before.gid} in layer ${tree.layerOf(before, change.layer - 1) + 1}`;
  return [{ label: "history", text: `${was}, changed in ${tree.describeLayer(change.layer)}` }];
}

export interface Loss {
  evidence: Evidence;
  hint: string;
}

/** Whether some layer had this path, and a later one took it away. */
export function wasDeleted(view: View, lookup: Lookup): boolean {
  return lookup.status === "missing" && lookup.why !== "hidden" && explainLoss(view, lookup) !== undefined;
}

/** If some layer had the missing path, tells which later one took it away. */
export function explainLoss(view: View, missing: Missing): Loss | undefined {
  const { tree } = view;
  const names = missing.path.split("/").filter(Boolean);
  const losses: (Loss & { layer: number })[] = [];

  for (let depth = 1; depth <= names.length; depth++) {
    const at = `/${names.slice(0, depth).join("/")}`;
    const rest = names.slice(depth);
    for (const { layer, how, before } of tree.changesAt(at)) {
      const where = tree.describeLayer(layer);
      const lost = rest.reduce<Node | undefined>(
        (node, name) => (node?.type === "directory" ? node.children.get(name) : undefined),
        before,
      );
      if (lost) {
        const event = {
          deleted: `deleted in ${where}`,
          hidden: `hidden in ${where}, which created its directory again`,
          replaced: `lost in ${where}, which replaced the directory ${at}`,
        }[how];
        const text = `added in layer ${tree.layerOf(lost, layer - 1) + 1}, ${event}`;
        losses.push({
          layer,
          evidence: { label: "history", text },
          hint: "keep the file in the final stage of the build",
        });
      } else if (before.type === "symlink" && rest.length > 0) {
        const through = view.lookup([before.target, ...rest].join("/"), {
          cwd: at.slice(0, at.lastIndexOf("/")) || "/",
        });
        if (through.status !== "found") continue;
        const text = `${at} was a link to ${before.target} until ${where} ${how === "replaced" ? "put a directory in its place" : "removed it"}`;
        const hint = `keep the link ${at}: copy into the directory that it points to, which holds ${through.path}`;
        losses.push({ layer, evidence: { label: "history", text }, hint });
      }
    }
  }
  return losses.sort((a, b) => a.layer - b.layer).at(-1);
}
