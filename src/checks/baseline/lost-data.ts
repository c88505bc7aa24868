import { posix } from "node:path";
import type { Evidence, Fault } from "../../domain/findings.ts";
import { count, someOf } from "../../foundation/wording.ts";
import { notFound } from "../../startup/files/missing.ts";
import type { Releases } from "./changes.ts";
import { commonFolder, foldersAbove } from "./folders.ts";
import type { Losses } from "./losses.ts";
import type { Naming, Namings } from "./names.ts";

export const IF_INTENDED = "If the removal is intended, list it in absent";

/** What happened to the image's own files that are not programs. Each lost path is in one finding only. */
export function compareOwnData(releases: Releases, losses: Losses, namings: Namings): Fault[] {
  const programs = new Set(losses.programs);
  const named = [...namings].filter(([path]) => !programs.has(path));
  const certain = new Map(named.filter(([, [first]]) => first?.isCertain));
  const reported = new Set<string>();
  const isReported = (path: string): boolean => [path, ...foldersAbove(path)].some((each) => reported.has(each));
  const faults: Fault[] = [];
  const report = (fault: Fault): void => {
    faults.push(fault);
    reported.add(fault.path);
  };

  // A folder's finding covers the named files in it.
  const inside = namingsByFolder(named);
  for (const [path, all] of certain) {
    if (foldersAbove(path).some((folder) => certain.has(folder))) continue;
    report(describe(releases, path, "error", losses.folders.get(path), [...all, ...(inside.get(path) ?? [])]));
  }

  const hasError = new Set(
    [...certain.keys(), ...losses.programs.filter((path) => isOwn(releases, path))].flatMap(foldersAbove),
  );
  for (const [folder, files] of [...losses.folders].sort(([a], [b]) => a.length - b.length)) {
    const data = files.filter((path) => !programs.has(path) && !isReported(path));
    if (isReported(folder) || data.length === 0) continue;
    const path = commonFolder(data);
    // Files that were lost together with one that has an error come back with the same fix.
    if (hasError.has(path) && data.every((each) => hasError.has(posix.dirname(each)))) {
      for (const each of data) reported.add(each);
    } else if (!hasError.has(path)) {
      report(describe(releases, path, "warning", data, [...(namings.get(path) ?? []), ...(inside.get(path) ?? [])]));
    }
  }
  for (const [path, all] of named)
    if (!isReported(path)) report(describe(releases, path, "warning", losses.folders.get(path), all));

  const rest = losses.data.filter((path) => !isReported(path) && !losses.moved.has(path)).sort();
  return rest.length > 0 ? [...faults, summarise(rest)] : faults;
}

export function namedBy(namings: Naming[]): Evidence[] {
  return [...new Set(namings.map(({ by }) => by))].slice(0, 5).map((text) => ({ label: "named by", text }));
}

function isOwn({ inventories }: Releases, program: string): boolean {
  return inventories.before.programs.get(program)?.owner === "own";
}

function namingsByFolder(named: [string, Naming[]][]): Namings {
  const inside: Namings = new Map();
  for (const [path, all] of named) {
    for (const folder of foldersAbove(path)) {
      const more = all.map((naming) => ({ ...naming, by: `${naming.by} (${path})` }));
      inside.set(folder, [...(inside.get(folder) ?? []), ...more].slice(0, 5));
    }
  }
  return inside;
}

function describe(
  { now }: Releases,
  path: string,
  severity: "error" | "warning",
  held: string[] | undefined,
  namings: Naming[],
): Fault {
  const lookup = now.view.lookup(path);
  const missing = lookup.status === "missing" ? notFound(now.view, path, lookup) : undefined;
  const [first] = namings;
  const reason = severity === "error" ? `, but ${first?.by} still names it` : "";
  const amount = held && !reason ? `: the previous release had ${count(held.length, "file")} there` : "";
  const names = held?.map((each) => posix.relative(path, each)).sort();
  return {
    rule: "removed-since-baseline",
    severity,
    path,
    message: `${path} ${missing ? "is gone" : "no longer has any of the files that the build added"}${reason}${amount}`,
    hint: `${missing?.hint ?? "copy the files into the final stage of the build"}. ${IF_INTENDED}`,
    evidence: [
      ...namedBy(namings.slice(reason ? 1 : 0)),
      ...(names ? [{ label: "held", text: someOf(names) }] : []),
      ...(missing?.evidence ?? []),
    ],
    ...(first?.source && { source: first.source }),
  };
}

function summarise(paths: string[]): Fault {
  const [only] = paths.length === 1 ? paths : [];
  return {
    rule: "removed-since-baseline",
    severity: "notice",
    path: only ?? commonFolder(paths),
    distinct: "files that nothing names",
    message: only
      ? `${only} is gone, and nothing was found that names it`
      : `${paths.length} files are gone, and nothing was found that names them: ${someOf(paths, 10)}`,
    hint: "",
  };
}
