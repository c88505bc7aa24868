import { expandBraces, globMatcher, isGlob, PathGlob } from "../foundation/glob.ts";
import type { DirectoryNode } from "./nodes.ts";
import type { Lookup, View } from "./view.ts";

export interface Expansion {
  /** Links among them are not followed, so one may dangle. */
  paths: string[];
  /** The pattern reaches into something that arrives at run time. */
  incomplete: boolean;
}

type FolderTest = (folder: DirectoryNode) => boolean;

/**
 * Expands an absolute pattern. `**` does not enter linked directories; any other component does.
 * `enters` narrows the folders that `**` goes down into.
 */
export function expandGlob(view: View, pattern: string, enters: FolderTest = () => true): Expansion {
  const paths = new Set<string>();
  const fixed = pattern.slice(0, pattern.search(/[^/]*[*?[{]|$/));
  let incomplete = view.lookup(fixed).status === "unknown" || view.arrivals.some((path) => mayOverlap(pattern, path));
  // A wildcard that strays into /proc has not found anything.
  const look = (path: string, follow: boolean): Lookup => {
    const lookup = view.lookup(path || "/", { follow });
    incomplete ||= lookup.status === "unknown" && !lookup.mount?.isStandard;
    return lookup;
  };

  const matchesIn = (directory: string, glob: PathGlob): string[] => {
    const found = look(directory, true);
    return found.status === "found" && found.node.type === "directory" ? walk(found.node, directory, glob, enters) : [];
  };

  for (const alternative of new Set([pattern, ...expandBraces(pattern)])) {
    const components = alternative.split("/").filter(Boolean);
    let matches = [""];
    while (components.length > 0) {
      // From the first `**` on, one walk serves the whole rest of the pattern.
      const part = components.splice(0, components[0] === "**" ? components.length : 1).join("/");
      const glob = isGlob(part) ? new PathGlob(part) : undefined;
      matches = matches.flatMap((from) => (glob ? matchesIn(from, glob) : `${from}/${part}`));
    }
    for (const path of matches) if (look(path, false).status === "found") paths.add(path || "/");
  }
  return { paths: [...paths].sort(), incomplete };
}

/** The matching paths beneath a directory, without following links. Each name is tested once, at any depth. */
function walk(root: DirectoryNode, rootPath: string, glob: PathGlob, enters: FolderTest): string[] {
  const paths: string[] = [];
  const pending = [{ directory: root, path: rootPath, state: glob.start }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    for (const [name, node] of next.directory.children) {
      const state = glob.step(next.state, name);
      if (glob.accepts(state)) paths.push(`${next.path}/${name}`);
      if (node.type === "directory" && glob.canGoOn(state) && enters(node))
        pending.push({ directory: node, path: `${next.path}/${name}`, state });
    }
  }
  return paths;
}

/** Whether the pattern could match what is provided at `path`, which may be a pattern too, or something beneath it. */
function mayOverlap(pattern: string, path: string): boolean {
  // Making a matcher is slow, and most pairs already differ before their first wildcard.
  const [one, other] = [plainStart(pattern), plainStart(path)];
  if (!one.startsWith(other) && !other.startsWith(one)) return false;
  const start = pattern.split("/", path.split("/").length).join("/");
  return globMatcher(start)(path) || globMatcher(path)(start);
}

function plainStart(pattern: string): string {
  return pattern.slice(0, pattern.search(/\/?[*?[{\\]|$/));
}
