import { posix } from "node:path";
import { type Fault, hasError } from "../../domain/findings.ts";
import { count, someOf } from "../../foundation/wording.ts";
import { elfOf } from "../../startup/elf/elf.ts";
import { checkBinary } from "../../startup/kernel/binary.ts";
import { openForExec } from "../../startup/kernel/execve.ts";
import { missingLibraries } from "../../startup/loader/link.ts";
import type { Process } from "../../startup/process/process.ts";
import type { Releases } from "./changes.ts";

/**
 * Programs of the base image and of packages that loaded, and now lack a library. There is one finding for each library.
 * The image's own programs have a fuller check.
 */
export function compareLibraries(releases: Releases): Fault[] {
  const { before, now, inventories, isIntended, starts } = releases;
  const byLibrary = new Map<string, Map<string, Fault>>();
  for (const [path, { owner }] of inventories.before.programs) {
    if (owner === "own" || isIntended(path) || now.view.lookup(path).path !== path) continue;
    const faults = lacksOf(path, now);
    if (faults.length === 0 || !loads(path, before)) continue;
    for (const fault of faults) {
      const { subject = "" } = fault;
      byLibrary.set(subject, (byLibrary.get(subject) ?? new Map()).set(path, fault));
    }
  }

  return [...byLibrary].flatMap(([library, faults]) => {
    const files = before.view.tree.pathsNamed(posix.basename(library));
    if (files.some((path) => isIntended(path) || isIntended(before.view.lookup(path).path))) return [];
    // Where a start lacks the library too, the two become one finding.
    const ofStart = starts()
      .flatMap((start) => start.faults)
      .find(({ rule, subject }) => rule === "missing-library" && subject === library);
    const [[path, fault], ...others] = [...faults] as [[string, Fault], ...[string, Fault][]];
    const more = others.length > 0 ? `, and so did ${count(others.length, "other program")},` : "";
    return {
      ...fault,
      rule: "removed-since-baseline",
      path: ofStart?.path ?? path,
      message: `${path} loaded in the previous release${more} but now ${fault.message}`,
      hint: `${fault.hint}. If the removal is intended, list the library in absent`,
      evidence: [
        ...(others.length > 0 ? [{ label: "programs", text: someOf([...faults.keys()], 10) }] : []),
        ...(fault.evidence ?? []),
      ],
    };
  });
}

/** Symbols are not bound here, because that would take seconds for a whole distribution. */
function lacksOf(path: string, process: Process): Fault[] {
  const open = (asked: string) => openForExec(asked, process.view.lookup(asked), process);
  const program = open(path);
  if (!program || "rule" in program) return [];
  const elf = elfOf(program.node);
  const loader = elf instanceof Error || elf.interpreter === undefined ? undefined : open(elf.interpreter);
  if (!loader) return [];
  const faults = "rule" in loader ? checkBinary(program, process) : missingLibraries(process, program, loader);
  return faults.filter(({ severity, subject }) => severity === "error" && subject !== undefined);
}

function loads(path: string, process: Process): boolean {
  const program = openForExec(path, process.view.lookup(path), process);
  return program !== undefined && !("rule" in program) && !hasError(checkBinary(program, process));
}
