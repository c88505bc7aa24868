import type { Fault } from "../../domain/findings.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { count, formatBytes, someOf } from "../../foundation/wording.ts";
import { obstacle } from "../../startup/access/permissions.ts";
import { cpuLevelOf } from "../../startup/elf/cpu-level.ts";
import { elfOf } from "../../startup/elf/elf.ts";
import { openForExec } from "../../startup/kernel/execve.ts";
import { changed, FRACTION, type Releases, withoutVersions } from "./changes.ts";
import { isPackaged, programsOf } from "./programs.ts";
import { newFailures, replacedEntrypoint } from "./starts.ts";

/** What became of each program of the previous release. */
export function comparePrograms(releases: Releases): Fault[] {
  const { before, now, isMeant } = releases;
  const [old, current] = [programsOf(before.subject.bare), programsOf(now.subject.bare)];
  const hasMoved = moves([...current.keys()].filter((path) => !old.has(path)));
  const replaced = replacedEntrypoint(releases);
  const faults: Fault[] = [];
  const packaged: string[] = [];

  for (const [path, file] of old) {
    const was = before.view.lookup(path);
    const lookup = now.view.lookup(path);
    const opened = openForExec(path, lookup, now);
    if (!opened || isMeant(path) || isMeant(was.path)) continue;
    if (!("rule" in opened)) {
      if (isPackaged(path)) continue;
      faults.push(...newFailures(path, releases), ...(was.path === path ? compareFiles(path, file, opened.node) : []));
      continue;
    }
    const isGone = lookup.status === "missing";
    const wasClosed = !isGone && current.has(lookup.path) && obstacle(before, "execute", was);
    if (wasClosed || (isGone && hasMoved(path))) continue;
    if (!isPackaged(path)) faults.push(lost(opened, isGone, isGone && replaced.includes(was.path)));
    else if (isGone) packaged.push(path);
  }
  return packaged.length > 0 ? [...faults, summarise(packaged)] : faults;
}

/** Each new path excuses one old path that differs from it only in version numbers. */
function moves(arrivals: string[]): (path: string) => boolean {
  const left = new Map<string, number>();
  for (const key of arrivals.map(withoutVersions)) left.set(key, (left.get(key) ?? 0) + 1);
  return (path) => {
    const available = left.get(withoutVersions(path)) ?? 0;
    left.set(withoutVersions(path), available - 1);
    return available > 0;
  };
}

function lost(fault: Fault, isGone: boolean, wasEntrypoint: boolean): Fault {
  return {
    ...fault,
    rule: "removed-since-baseline",
    severity: wasEntrypoint ? "warning" : "error",
    message: `${fault.message}, but the previous release had it as ${wasEntrypoint ? "its entrypoint" : "a program"}`,
    hint: isGone ? `${fault.hint}. If its removal is meant, list it in absent` : fault.hint,
  };
}

function summarise(paths: string[]): Fault {
  return {
    rule: "removed-since-baseline",
    severity: "warning",
    path: "packaged programs",
    message: `${count(paths.length, "program")} of the distribution or its packages went away: ${someOf(paths.sort(), 10)}`,
    hint: "make sure that no script or user calls them; list those that matter in executables",
  };
}

function compareFiles(path: string, old: FileNode, current: FileNode): Fault[] {
  if (old === current) return [];
  const faults: Fault[] = [];
  if (old.size >= 1024 && current.size < old.size * FRACTION) {
    const message = `${path} shrank from ${formatBytes(old.size)} to ${formatBytes(current.size)}`;
    faults.push(changed(path, message, "make sure that it is the real program"));
  }
  const [was, is] = [old, current].map(elfOf).map((elf) => (elf instanceof Error ? undefined : cpuLevelOf(elf, true)));
  if (was && is && is.level > was.level) {
    const message = `${path} now needs ${is.name}, up from ${was.name}`;
    faults.push(changed(path, message, `lower ${is.setting}, or say so in the release notes`));
  }
  return faults;
}
