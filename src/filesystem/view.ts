import { posix } from "node:path";
import type { Mount } from "../domain/container.ts";
import { isKnown, UNKNOWN } from "../domain/unknown.ts";
import { isGlob } from "../foundation/glob.ts";
import { rooted } from "../foundation/names.ts";
import { GlobSet } from "./glob-set.ts";
import { contentOf } from "./mounted.ts";
import { type DirectoryNode, type FileNode, impliedDirectory, type Node } from "./nodes.ts";
import type { FileTree } from "./tree.ts";

export interface Located<N extends Node = Node> {
  path: string;
  node: N;
}

interface Trail {
  /** The links that were followed. */
  links: { path: string; target: string }[];
  /** The directories that had to be searched. */
  searched: Located<DirectoryNode>[];
}

export interface Found extends Trail, Located {
  status: "found";
}

export interface Missing extends Trail {
  status: "missing";
  why: "absent" | "not-a-directory" | "loop" | "hidden";
  /** Where the walk stopped. */
  at: string;
  /** Where it was heading, with the links so far resolved. */
  path: string;
  mount?: Mount;
}

export type Lookup = Found | Missing | (Trail & { status: "unknown"; path: string; mount?: Mount | undefined });

/** Linux gives up after this many. */
const MOST_LINKS = 40;

/** The tree as one container sees it: with mounts laid over it, and paths resolved as Linux does. */
export class View {
  /** The paths and globs at which something particular to this container arrives. */
  readonly arrivals: string[];
  private readonly mounts: Map<string, Mount & { node?: Node }>;
  /** One set for each view, from the image up to this one, that added globs. */
  private readonly patterns: GlobSet[];
  private ownPatterns: GlobSet | undefined;
  /** The runtime creates the parents of mount points. */
  private readonly mountParents: Set<string>;
  private readonly patternFolders: Set<string>;

  /** With no mounts, this is the image itself. */
  constructor(
    readonly tree: FileTree,
    mounts: Mount[] = [],
    base?: View,
  ) {
    const own = mounts.filter(({ content, isStandard }) => content === "unknown" && !isStandard);
    this.arrivals = [...(base?.arrivals ?? []), ...own.map(({ path }) => path.replace(/(?<=.)\/$/, ""))];
    this.mounts = new Map(base?.mounts);
    this.patterns = [...(base?.patterns ?? [])];
    this.mountParents = new Set(base?.mountParents);
    this.patternFolders = new Set(base?.patternFolders);
    for (const mount of mounts) this.add(mount);
  }

  with(mounts: Mount[]): View {
    return mounts.length === 0 ? this : new View(this.tree, mounts, this);
  }

  /** One component at a time: after a linked directory, `..` is not what the text suggests. */
  lookup(asked: string, { cwd = "/", follow = true }: { cwd?: string; follow?: boolean } = {}): Lookup {
    const full = rooted(asked, cwd);
    const trail: Trail = { links: [], searched: [] };
    if (!isKnown(full)) return { status: "unknown", path: full, ...trail };
    const stack: (Located<DirectoryNode> & { mount?: Mount; hasMounts: boolean })[] = [
      { path: "", node: this.tree.root, hasMounts: true },
    ];
    const pending = full.split("/").reverse();
    // A relative path needs no permission on the directories above the working one.
    let unchecked = asked.startsWith("/") ? 0 : cwd.split("/").filter(Boolean).length;
    const onward = (path: string): string => [path, ...pending.toReversed()].join("/").replace(/\/+(?=\/|$)/g, "");

    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === "") continue;
      const parent = stack.at(-1) as (typeof stack)[number];
      if (unchecked-- <= 0) trail.searched.push({ path: parent.path || "/", node: parent.node });
      if (name === ".." && stack.length > 1) stack.pop();
      if (name === "." || name === "..") continue;

      const path = `${parent.path}/${name}`;
      // Looking up a path costs its whole length, which in deep folders would make the walk quadratic.
      const mount = parent.hasMounts ? this.mounts.get(path) : undefined;
      const hasMounts = parent.hasMounts && this.mountParents.has(path);
      // A volume can be mounted within another one.
      const leadsToMount = mount && hasMounts && this.holdsKnown(onward(path), path);
      if ((mount?.content === "unknown" && !leadsToMount) || this.matchesPattern(path)) {
        return { status: "unknown", path: onward(path), mount, ...trail };
      }
      const node = mount
        ? (mount.node ?? this.blank(0o755))
        : (parent.node.children.get(name) ?? (hasMounts ? this.blank(0o755) : undefined));
      const stop = (why: Missing["why"]): Lookup => {
        const heading = onward(path);
        if (why !== "loop" && this.isProvided(heading)) return { status: "unknown", path: heading, ...trail };
        return {
          status: "missing",
          why,
          at: path,
          path: heading,
          ...(parent.mount && { mount: parent.mount }),
          ...trail,
        };
      };

      if (!node) return stop(parent.mount ? "hidden" : "absent");
      if (node.type === "directory") {
        const covering = mount ?? parent.mount;
        stack.push({ path, node, hasMounts, ...(covering && { mount: covering }) });
      } else if (node.type === "symlink" && (follow || pending.length > 0)) {
        if (trail.links.push({ path, target: node.target }) > MOST_LINKS) return stop("loop");
        if (node.target === "") return stop("absent");
        if (node.target.startsWith("/")) stack.length = 1;
        pending.push(...node.target.split("/").reverse());
      } else if (pending.length > 0) return stop("not-a-directory");
      else return { status: "found", path, node, ...trail };
    }
    const { path, node } = stack.at(-1) as Located;
    return { status: "found", path: path || "/", node, ...trail };
  }

  /** The regular file at a path, if there is one. */
  file(path: string): FileNode | undefined {
    const found = this.lookup(path);
    return found.status === "found" && found.node.type === "file" ? found.node : undefined;
  }

  /** Whether a glob may add names to this directory, which are then not among its mount points. */
  hasArrivalsUnder(directory: string): boolean {
    return this.patternFolders.has(directory);
  }

  /** Whether anything is mounted, or has been written, beneath this directory. */
  hasChangesUnder(directory: string): boolean {
    return this.mountParents.has(directory);
  }

  /** The names that mounts add to a directory. */
  mountPointsIn(directory: string): string[] {
    if (directory !== "/" && !this.mountParents.has(directory)) return [];
    const paths = [...this.mounts.keys(), ...this.mountParents];
    return paths.filter((path) => posix.dirname(path) === directory).map((path) => posix.basename(path));
  }

  /** The innermost mount at or above a real path. */
  mountOver(path: string): Mount | undefined {
    return this.mounts.get(path) ?? (path.length > 1 ? this.mountOver(posix.dirname(path)) : undefined);
  }

  /** Whether `path` lies in a volume of known content that is mounted within the volume at `outer`. */
  private holdsKnown(path: string, outer: string): boolean {
    const inner = this.mountOver(path);
    return inner?.content === "empty" && inner !== this.mounts.get(outer) && !this.mounts.get(outer)?.isExact;
  }

  private add(mount: Mount): void {
    if (mount.content === "made") {
      const lookup = this.lookup(mount.path);
      if (lookup.status === "missing") this.addParents(`${lookup.path}/.`);
      return;
    }
    const glob = posix.normalize(mount.path).replace(/(?<=.)\/$/, "");
    if (!isKnown(glob) || isGlob(glob) || glob === "/") {
      // An unknown part may span folders.
      const fixed = glob.slice(0, glob.search(/[*?[{\uE000]|$/));
      const folder = fixed.slice(0, fixed.lastIndexOf("/") + 1);
      const real = this.lookup(folder || "/").path.replace(/\/?$/, "/");
      const rest = glob.slice(folder.length);
      if (!this.ownPatterns) {
        this.ownPatterns = new GlobSet();
        this.patterns.push(this.ownPatterns);
      }
      if (isKnown(glob)) this.ownPatterns.add(real + (rest || "*"));
      else this.ownPatterns.addPrefix(real + rest.slice(0, rest.indexOf(UNKNOWN)));
      this.addParents(`${real}*`);
      this.patternFolders.add(real.replace(/(?<=.)\/$/, ""));
      return;
    }
    // A mount lands where its path leads: /var/run is often a link.
    const { path } = this.lookup(glob, { follow: !mount.isExact });
    if (this.mounts.get(path)?.content !== "unknown")
      this.mounts.set(path, mount.content === "empty" ? { ...mount, node: contentOf(mount) } : mount);
    this.addParents(path);
  }

  private addParents(path: string): void {
    for (let parent = posix.dirname(path); parent.length > 1; parent = posix.dirname(parent))
      this.mountParents.add(parent);
  }

  private matchesPattern(path: string): boolean {
    return this.patterns.some((set) => set.matches(path));
  }

  private isProvided(path: string): boolean {
    for (let each = posix.normalize(path); each.length > 1; each = posix.dirname(each)) {
      if (this.matchesPattern(each)) return true;
    }
    return false;
  }

  private blank(mode: number): DirectoryNode {
    return { ...impliedDirectory(this.tree.root.storage), mode };
  }
}
