import { posix } from "node:path";

/** Every folder above a path, innermost first, without the root. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let folder = posix.dirname(path); folder.length > 1; folder = posix.dirname(folder)) folders.push(folder);
  return folders;
}

export function commonFolder(paths: string[]): string {
  const [first = "/"] = paths;
  return foldersAbove(first).find((folder) => paths.every((path) => path.startsWith(`${folder}/`))) ?? "/";
}
