import { enforce } from "../foundation/limits.ts";
import type { DirectoryNode, Node } from "./nodes.ts";

const MOST_LINKS = 255;

/**
 * Resolves a path within one layer, as an unpacker does: the links of lower layers are not there.
 * "blocked" is a file on the way, or a loop.
 */
export function walkLayer(
  root: DirectoryNode,
  path: string,
  create?: (parent: DirectoryNode, name: string, path: string) => DirectoryNode,
): Node | "absent" | "whiteout" | "behind-whiteout" | "blocked" {
  const stack = [{ node: root, path: "" }];
  const pending = path.split("/").reverse();
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === ".." && stack.length > 1) stack.pop();
    if (name === "" || name === "." || name === "..") continue;
    const parent = stack.at(-1) as (typeof stack)[number];
    const at = `${parent.path}/${name}`;
    enforce("pathLength", at.length - 1, "an entry's name");
    const node = parent.node.children.get(name) ?? create?.(parent.node, name, at);
    if (node?.type === "directory") stack.push({ node, path: at });
    else if (node?.type === "symlink") {
      if (++links > MOST_LINKS) return "blocked";
      if (node.target.startsWith("/")) stack.length = 1;
      pending.push(...node.target.split("/").reverse());
    } else if (!node && !parent.node.whiteouts?.has(name)) return "absent";
    else if (pending.length > 0) return node ? "blocked" : "behind-whiteout";
    else return node ?? "whiteout";
  }
  return (stack.at(-1) as (typeof stack)[number]).node;
}
