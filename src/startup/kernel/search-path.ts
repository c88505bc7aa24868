import { posix } from "node:path";
import { DEFAULT_PATH } from "../../domain/container.ts";
import type { Evidence, Fault } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import type { Found } from "../../filesystem/view.ts";
import { someOf } from "../../foundation/wording.ts";
import { closedDirectory, obstacle } from "../access/permissions.ts";
import { explainLoss } from "../files/history.ts";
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
  hasUnknown: boolean;
}

function pathsFor(name: string, { env }: Process): string[] {
  return (env.get("PATH") ?? DEFAULT_PATH)
    .split(":", 500)
    .map((directory) => `${directory.replace(/(?<=.)\/$/, "") || "."}/${name}`);
}

export function searchPath(name: string, process: Process): PathSearch {
  const search: PathSearch = { matches: [], hasUnknown: false };
  for (const path of pathsFor(name, process)) {
    const lookup = process.view.lookup(path, { cwd: process.cwd });
    search.hasUnknown ||= lookup.status === "unknown";
    if (lookup.status === "found" && lookup.node.type === "file")
      search.matches.push({ path, lookup, mayBeShadowed: search.hasUnknown });
  }
  return search;
}

export function isExecutable(process: Process, { lookup }: { lookup: Found }): boolean {
  return !obstacle(process, "execute", lookup);
}

/** Older runc takes the first file with any x bit, and then fails on it if it is not this user's. */
export function looksExecutable(process: Process, { lookup }: PathMatch): boolean {
  return !closedDirectory(process, lookup) && (lookup.node.mode & 0o111) !== 0;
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
