import { missCount } from "./kept-contents.ts";
import type { FileNode } from "./nodes.ts";

/**
 * Wraps a parser so that it sees each file once, whichever platform or requirement asks. A miss ends that, because the
 * parser may have caught it.
 */
export function oncePerFile<T>(parse: (file: FileNode) => T): (file: FileNode) => T {
  const results = new WeakMap<FileNode, { misses: number; value: T }>();
  return (file) => {
    const known = results.get(file);
    const result = known?.misses === missCount() ? known : { misses: missCount(), value: parse(file) };
    results.set(file, result);
    return result.value;
  };
}
