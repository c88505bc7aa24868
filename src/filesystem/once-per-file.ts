import type { FileNode } from "./nodes.ts";

/** Wraps a parser so that it sees each file once, whichever platform or requirement asks. */
export function oncePerFile<T>(parse: (file: FileNode) => T): (file: FileNode) => T {
  const results = new WeakMap<FileNode, { value: T }>();
  return (file) => {
    const result = results.get(file) ?? { value: parse(file) };
    results.set(file, result);
    return result.value;
  };
}
