import type { Process } from "../process/process.ts";
import { namesIn } from "../process/reads.ts";
import { MOST_STEPS } from "../process/world.ts";
import { matchesPattern } from "./pattern.ts";

/** The paths that a shell pattern matches, in order. Undefined where a folder on the way is not known. */
export function matchFiles(pattern: string, process: Process, matchesDots = false): string[] | undefined {
  const { view, cwd, world } = process;
  const [head = "", ...tail] = pattern.split("/");
  let paths = [head === "" ? "/" : ""];
  for (const component of head === "" ? tail : [head, ...tail]) {
    const next: string[] = [];
    for (const path of paths) {
      if (!/(?<!\\)[*?[]/.test(component)) {
        next.push(`${path}${component.replace(/\\(.)/g, "$1")}/`);
        continue;
      }
      const names = namesIn(path || ".", process);
      if (!names || ++world.steps > MOST_STEPS) return undefined;
      for (const name of names.filter((each) => !each.startsWith(".") || component.startsWith(".") || matchesDots)) {
        const matches = matchesPattern(component, name);
        if (matches === undefined) return undefined;
        if (matches) next.push(`${path}${name}/`);
      }
    }
    paths = next;
  }
  return paths
    .map((path) => path.slice(0, -1))
    .filter((path) => view.lookup(path, { cwd, follow: false }).status !== "missing");
}
