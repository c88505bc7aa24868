import { posix } from "node:path";

const tidy = (path: string): string => posix.join("/", path).replace(/^\/|\/$/g, "");

/** The rest of `path` beneath `folder`: "" if they are the same, undefined if it is not in `folder`. */
export function beneath(folder: string, path: string): string | undefined {
  const [top, whole] = [tidy(folder), tidy(path)];
  if (top === "" || top === whole) return whole.slice(top.length);
  return whole.startsWith(`${top}/`) ? whole.slice(top.length + 1) : undefined;
}

/** The files of a volume that its `subPath` selects, by their paths in the mount. */
export function filesBeneath<File extends { path: string }>(subPath: string, files: File[]): File[] {
  return files.flatMap((file) => {
    const rest = beneath(subPath, file.path);
    return rest === undefined ? [] : [{ ...file, path: rest }];
  });
}
