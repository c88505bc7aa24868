import { posix } from "node:path";
import { DEFAULT_PATH } from "../../domain/container.ts";
import type { Evidence, Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Found } from "../../filesystem/view.ts";
import { someOf } from "../../foundation/wording.ts";
import { inaccessibleDirectory, obstacle } from "../access/permissions.ts";
import { explainLoss, wasDeleted } from "../files/history.ts";
import { nearMisses, notFound } from "../files/missing.ts";
import type { Process } from "../process/process.ts";

export interface PathMatch {
  path: string;
  lookup: Found;
  /** A directory before it is not known, and may hold another program of this name. */
  mayBeShadowed: boolean;
}

export interface PathSearch {
  /** Regular files of that name, in order, whether or not they may be executed. */
  matches: PathMatch[];
  /** A directory on PATH is filled at run time. */
  hasUnknown: boolean;
  /** Part of PATH itself is not known, so `matches` ends with every other file of that name in the image. */
  isOpen: boolean;
}

function pathsFor(name: string, { env }: Process): string[] {
  return (env.get("PATH") ?? DEFAULT_PATH)
    .split(":", 500)
    .map((directory) => `${directory.replace(/(?<=.)\/$/, "") || "."}/${name}`);
}

export function searchPath(name: string, process: Process): PathSearch {
  const { view, cwd } = process;
  const search: PathSearch = { matches: [], hasUnknown: false, isOpen: false };
  let anywhere: Found[] = [];
  for (const path of pathsFor(name, process)) {
    const lookup = view.lookup(path, { cwd });
    if (lookup.status === "unknown" && isKnown(lookup.path)) search.hasUnknown = true;
    else if (lookup.status === "unknown" && !search.isOpen) {
      search.isOpen = true;
      anywhere = filesNamed(name, process).filter(({ node }) => node.mode & 0o111);
    } else if (lookup.status === "found" && lookup.node.type === "file") {
      const mayBeShadowed =
        search.hasUnknown || anywhere.some((other) => other.node !== lookup.node && /bin\/[^/]+$/.test(other.path));
      search.matches.push({ path, lookup, mayBeShadowed });
    }
  }
  if (!search.isOpen) return search;
  // Documentation and shell completions have their program's name, but are never on PATH.
  const others =
    anywhere.length > 0 ? anywhere : filesNamed(name, process).filter(({ path }) => !path.includes("/share/"));
  for (const lookup of others) {
    if (search.matches.some((match) => match.lookup.node === lookup.node)) continue;
    const mayBeShadowed = search.hasUnknown || others.some(({ node }) => node !== lookup.node);
    search.matches.push({ path: lookup.path, lookup, mayBeShadowed });
  }
  return search;
}

/** Packages name their init scripts, jobs and settings after their program, but these folders are never on PATH. */
const NAMESAKES = /^\/etc\/(.*\.d|cron\.\w+|default|sysconfig)\/[^/]+$|\/ocf\/resource\.d\//;

/** Every regular file of this name that may be a program, under the path that has this name. Those in a bin/ come first. */
function filesNamed(name: string, { view }: Process): Found[] {
  const paths = view.tree.pathsNamed(name).filter((path) => path.endsWith(`/${name}`) && !NAMESAKES.test(path));
  return paths
    .toSorted((a, b) => Number(b.endsWith(`bin/${name}`)) - Number(a.endsWith(`bin/${name}`)))
    .flatMap((path) => {
      const lookup = view.lookup(path);
      return lookup.status === "found" && lookup.node.type === "file" ? [{ ...lookup, path }] : [];
    });
}

/** Whether something that ran before may have put this command in place. */
export function mayBeInstalled(name: string, process: Process): boolean {
  const { view, cwd, world } = process;
  const paths = name.includes("/") ? [name] : pathsFor(name, process);
  return paths.some((path) => world.mayBeWritten(view.lookup(path, { cwd }).path));
}

/** Whether a layer deleted a program of this name from a folder on PATH. */
export function wasOnPath(name: string, process: Process): boolean {
  const { view, cwd } = process;
  return pathsFor(name, process).some((path) => wasDeleted(view, view.lookup(path, { cwd })));
}

/** What `command -v` and `which` find: a path, the reason why there is none, or undefined if that is not known. */
export function findProgram(name: string, process: Process): string | Fault | undefined {
  if (name.includes("/")) {
    const lookup = process.view.lookup(name, { cwd: process.cwd });
    if (lookup.status === "missing")
      return mayBeInstalled(name, process) ? undefined : notFound(process.view, name, lookup, process.cwd);
    return lookup.status === "found" && isExecutable(process, { lookup }) ? name : undefined;
  }
  const { matches, hasUnknown, isOpen } = searchPath(name, process);
  const match = matches.find((each) => isExecutable(process, each));
  if (match)
    return match.mayBeShadowed
      ? `/${UNKNOWN}`
      : isOpen && !pathsFor(name, process).includes(match.path)
        ? undefined
        : match.path;
  const mayExist = hasUnknown || matches.length > 0 || (isOpen && process.mayFindMore) || mayBeInstalled(name, process);
  return mayExist ? undefined : notOnPath(name, process);
}

export function isExecutable(process: Process, { lookup }: { lookup: Found }): boolean {
  return !obstacle(process, "execute", lookup);
}

/** Older runc takes the first file with any x bit, and then fails on it if it is not this user's. */
export function looksExecutable(process: Process, { lookup }: PathMatch): boolean {
  return !inaccessibleDirectory(process, lookup) && (lookup.node.mode & 0o111) !== 0;
}

export function notOnPath(name: string, process: Process): Fault {
  const { view, cwd } = process;
  const paths = pathsFor(name, process).filter(isKnown);
  const evidence: Evidence[] = [{ label: "PATH", text: process.env.get("PATH") ?? DEFAULT_PATH }];
  let hint: string | undefined;

  for (const path of paths) {
    const lookup = view.lookup(path, { cwd });
    if (lookup.status !== "missing") continue;
    const isDangling = view.lookup(path, { cwd, follow: false }).status === "found";
    const isHidden = lookup.why === "hidden" && process.subject.bare.file(path);
    if (isDangling || isHidden) return notFound(view, path, lookup, cwd);
    const loss = hint ? undefined : explainLoss(view, lookup);
    if (loss) evidence.push({ label: "history", text: `${lookup.path}: ${loss.evidence.text}` });
    hint ??= loss?.hint;
  }
  const near = nearMisses(view, name).filter((path) => view.file(path) && !path.startsWith("/usr/share/"));
  if (near[0]) {
    evidence.push({ label: "near miss", text: someOf(near, 3) });
    hint ??= near[0].endsWith(`/${name}`)
      ? `call it as ${near[0]}, or add ${posix.dirname(near[0])} to PATH`
      : `call it as ${near[0]}`;
  }
  hint ??= `install ${name} in the final stage of the build`;
  return { rule: "not-found", severity: "error", path: name, message: `${name} is not on PATH`, hint, evidence };
}
