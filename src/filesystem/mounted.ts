import type { Mount, MountedFile } from "../domain/container.ts";
import { type DirectoryNode, type FileNode, impliedDirectory, NO_LAYER, type Node } from "./nodes.ts";

/** What a volume of known content holds. Any user may write to an emptyDir. */
export function contentOf({ files }: Mount): Node {
  const root: DirectoryNode = { ...impliedDirectory(NO_LAYER), mode: 0o777 };
  for (const file of files ?? []) {
    const names = file.path.split("/").filter((name) => name && name !== ".");
    const last = names.pop();
    if (last === undefined) return toNode(file);
    let folder = root;
    for (const name of names) {
      const child = folder.children.get(name);
      const next = child?.type === "directory" ? child : impliedDirectory(NO_LAYER);
      folder.children.set(name, next);
      folder = next;
    }
    folder.children.set(last, toNode(file));
  }
  return root;
}

function toNode({ text, mode, gid, source }: MountedFile): FileNode {
  const bytes = Buffer.from(text);
  const attributes = { mode, uid: 0, gid, storage: NO_LAYER, capability: undefined };
  return { type: "file", ...attributes, offset: 0, size: bytes.length, mounted: { bytes, source } };
}
