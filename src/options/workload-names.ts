import { dirname, isAbsolute, join } from "node:path";

const IN_FILES = /^(oci|oci-archive|docker-archive):/;

/** Whether an item of `workloads` names an image, and not a path. */
export function isImageName(item: string): boolean {
  return IN_FILES.test(item) || /^(docker:\/\/|docker-daemon:|containers-storage:)/.test(item);
}

/** An item of `workloads` in a rules file, with its path taken from that file's folder. */
export function besideWorkload(rulesFile: string, item: string): string {
  const [prefix = ""] = IN_FILES.exec(item) ?? [];
  const path = item.slice(prefix.length);
  return isAbsolute(path) || isImageName(path) ? item : prefix + join(dirname(rulesFile), path);
}
