import type { Fault } from "../../domain/findings.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { count, formatBytes, someOf } from "../../foundation/wording.ts";
import { obstacle } from "../../startup/access/permissions.ts";
import { cpuLevelOf } from "../../startup/elf/cpu-level.ts";
import { elfOf } from "../../startup/elf/elf.ts";
import { openForExec } from "../../startup/kernel/execve.ts";
import { changed, FRACTION, type Releases } from "./changes.ts";
import { type Losses, wasOnPath } from "./losses.ts";
import { IF_INTENDED, namedBy } from "./lost-data.ts";
import type { Naming, Namings } from "./names.ts";
import { alwaysRun, newFailures, replacedEntrypoint } from "./starts.ts";

/** What happened to each of the previous release's own programs, and to any that the start always runs. */
export function compareOwnPrograms(releases: Releases, losses: Losses, namings: Namings): Fault[] {
  const { before, now, inventories, isIntended } = releases;
  const gone = new Set(losses.programs);
  const replaced = gone.size > 0 ? replacedEntrypoint(releases) : [];
  const missed = alwaysRun(releases, losses.programs);

  return [...inventories.before.programs].flatMap(([path, { file, owner }]) => {
    const call = missed.get(path);
    if (call) return [{ ...asRemoved(call, "a program, and the start always runs it"), path, file: path }];
    if (owner !== "own") return [];
    const was = before.view.lookup(path);
    const lookup = now.view.lookup(path);
    const opened = openForExec(path, lookup, now);
    if (!opened || isIntended(path) || isIntended(was.path)) return [];
    if (!("rule" in opened))
      return [...newFailures(path, releases), ...(was.path === path ? compareFiles(path, file, opened.node) : [])];
    if (!gone.has(path)) {
      const wasDenied = inventories.now.programs.has(lookup.path) && obstacle(before, "execute", was);
      return wasDenied ? [] : [asRemoved(opened, "a program")];
    }
    const named = namings.get(path) ?? [];
    if (losses.moved.has(path) && !named[0]?.isCertain) return [];
    const wasEntrypoint = replaced.includes(was.path);
    const isNeeded = !wasEntrypoint && (wasOnPath(path, releases) || named.some(({ isOptional }) => !isOptional));
    return [lost(opened, wasEntrypoint ? "its entrypoint" : "a program", isNeeded, named)];
  });
}

function asRemoved(fault: Fault, role: string): Fault {
  const message = `${fault.message}, but the previous release had it as ${role}`;
  return { ...fault, rule: "removed-since-baseline", severity: "error", message };
}

function lost(fault: Fault, role: string, isNeeded: boolean, namings: Naming[]): Fault {
  return {
    ...asRemoved(fault, role),
    severity: isNeeded ? "error" : "warning",
    hint: `${fault.hint}. ${IF_INTENDED}`,
    evidence: [...namedBy(namings), ...(fault.evidence ?? [])],
  };
}

/**
 * Programs of the base image and of packages change with every upgrade. That is a warning only if something
 * names one, if the step that installed it has changed, or if the image has no history.
 */
export function comparePackagedPrograms(releases: Releases, losses: Losses, namings: Namings): Fault[] {
  const { inventories } = releases;
  const { before } = inventories;
  const missed = alwaysRun(releases, losses.programs);
  const gone = losses.programs
    .filter((path) => !missed.has(path))
    .filter((path) => before.programs.get(path)?.owner !== "own" && (!losses.moved.has(path) || namings.has(path)))
    .sort();
  if (gone.length === 0) return [];
  const named = gone.filter((path) => namings.get(path)?.[0]?.isCertain);
  const isDropped = (path: string): boolean => {
    const command = before.commandOf(path);
    return (
      before.programs.get(path)?.owner === "package" &&
      (command === undefined || !inventories.now.commands.has(command))
    );
  };
  const notable = new Set([...named, ...gone.filter(isDropped)]);
  const paths = [...new Set([...notable, ...gone])];
  return [
    {
      rule: "removed-since-baseline",
      severity: notable.size > 0 ? "warning" : "notice",
      path: "packaged programs",
      message: `${count(paths.length, "program")} of the base image or of packages ${paths.length === 1 ? "is" : "are"} gone: ${someOf(paths, 10)}`,
      hint:
        notable.size > 0 ? "make sure that no script or user calls them; list those that matter in executables" : "",
      evidence: namedBy(
        named.flatMap((path) => (namings.get(path) ?? []).map((each) => ({ ...each, by: `${each.by} (${path})` }))),
      ),
    },
  ];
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
    faults.push(changed(path, message, `lower ${is.setting}, or mention it in the release notes`));
  }
  return faults;
}
