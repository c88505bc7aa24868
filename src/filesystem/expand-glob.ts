import { globMatcher, isGlob } from "../foundation/glob.ts";
import { descendants } from "./nodes.ts";
import type { Lookup, View } from "./view.ts";

export interface Expansion {
  /** Links among them are not followed, so one may dangle. */
  paths: string[];
  /** The pattern reaches into something that arrives at run time. */
  incomplete: boolean;
}

/** Expands an absolute pattern. `**` does not enter linked directories; any other component does. */
export function expandGlob(view: View, pattern: string): Expansion {
  const paths = new Set<string>();
  const fixed = pattern.slice(0, pattern.search(/[^/]*[*?[{]|$/));
  let incomplete = view.lookup(fixed).status === "unknown" || view.arrivals.some((path) => mayOverlap(pattern, path));
  // A wildcard that strays into /proc has not found anything.
  const look = (path: string, follow: boolean): Lookup => {
    const lookup = view.lookup(path || "/", { follow });
    incomplete ||= lookup.status === "unknown" && !lookup.mount?.isStandard;
    return lookup;
  };

  const children = (directory: string, deep: boolean): string[] => {
    const found = look(directory, true);
    if (found.status !== "found" || found.node.type !== "directory") return [];
    if (deep) return Array.from(descendants(found.node, directory), ([path]) => path);
    return Array.from(found.node.children.keys(), (name) => `${directory}/${name}`);
  };

  for (const alternative of new Set([pattern, ...expandBraces(pattern)])) {
    const components = alternative.split("/").filter(Boolean);
    let matches = [""];
    while (components.length > 0) {
      if (components[0] === "**") {
        // One walk serves the whole rest of the pattern.
        const fits = globMatcher(components.splice(0).join("/"));
        matches = matches.flatMap((from) => children(from, true).filter((path) => fits(path.slice(from.length + 1))));
        continue;
      }
      const component = components.shift() as string;
      const fits = globMatcher(component);
      matches = isGlob(component)
        ? matches.flatMap((from) => children(from, false).filter((path) => fits(path.slice(from.length + 1))))
        : matches.map((from) => `${from}/${component}`);
    }
    for (const path of matches) if (look(path, false).status === "found") paths.add(path || "/");
  }
  return { paths: [...paths].sort(), incomplete };
}

/** Alternatives may hold slashes, so they are spelled out before the pattern is split. */
function expandBraces(pattern: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(pattern) ?? [];
  return choices === undefined
    ? [pattern]
    : choices.split(",").flatMap((choice) => expandBraces(before + choice + after));
}

/** Whether the pattern could match what is provided at `path`, which may be a pattern too, or something beneath it. */
function mayOverlap(pattern: string, path: string): boolean {
  const start = pattern.split("/", path.split("/").length).join("/");
  return globMatcher(start)(path) || globMatcher(path)(start);
}
