import { posix } from "node:path";
import type { DirectoryNode } from "../../filesystem/nodes.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import { foldersAbove } from "./folders.ts";
import type { Inventory } from "./ownership.ts";
import { isSharedFolder } from "./packages.ts";
import { anyVersionOf } from "./versions.ts";

const MOST_FILES = 5;
const MOST_FOLDERS = 20;

/** The image's own data in few patterns: one for each of its folders and their subfolders, and loose files by name. */
export function dataPatterns(tree: FileTree, { data, programs }: Inventory): string[] {
  const withData = new Set([...data.keys()].flatMap(foldersAbove));
  const isOwn = (folder: DirectoryNode, path: string): boolean =>
    [...folder.children.keys()]
      .map((name) => `${path}/${name}`)
      .every((child) => data.has(child) || withData.has(child) || programs.get(child)?.owner === "own");

  const visit = (folder: DirectoryNode, path: string, isInOwn: boolean): string[] => {
    const children = Array.from(folder.children, ([name, node]) => ({ path: `${path}/${name}`, node }));
    const files = children.filter((child) => data.has(child.path)).map((child) => child.path);
    const folders = children.filter((child) => withData.has(child.path) && !data.has(child.path));
    const isOwnFolder = !isSharedFolder(path) && isOwn(folder, path);
    const onlyData = folders.length === 0 && files.length === children.length;
    if (isInOwn || (isOwnFolder && (onlyData || folders.length > MOST_FOLDERS))) return [`${general(path)}/*`];
    const isBranching = isOwnFolder && children.length > 1;
    return [
      ...(files.length > MOST_FILES ? byExtension(files) : files.map(general)),
      ...folders.flatMap((child) =>
        child.node.type === "directory" ? visit(child.node, child.path, isBranching) : [],
      ),
    ];
  };
  return [...new Set(visit(tree.root, "", false))];
}

function byExtension(files: string[]): string[] {
  return files.map((path) => {
    const extension = posix.extname(path);
    return /^\.[a-z]\w*$/.test(extension) ? posix.join(general(posix.dirname(path)), `*${extension}`) : general(path);
  });
}

/** A character that a list or a glob treats as special is matched by a wildcard. A `[` alone is not special. */
export function general(path: string): string {
  return anyVersionOf(path.replace(/\[(?=.*\])|[*?\]{}\\,"']|\s$|\s(?=\/)/gs, "?"));
}
