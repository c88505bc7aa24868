import { posix } from "node:path";
import { asPossible, type Fault, hasError, undecided } from "../domain/findings.ts";
import type { Requirement } from "../requirements/model.ts";
import { notFound } from "../startup/files/missing.ts";
import { checkPortable } from "../startup/kernel/binary.ts";
import { predict } from "../startup/passes.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { World } from "../startup/process/world.ts";

/** Checks a program that an init container copies for another container. Its libraries may come from another image. */
export function checkCopied(subject: Subject, { argv, container, path }: Requirement<"copied">): Fault[] {
  const { faults, world } = predict({ subject, container, argv, calledBy: "runtime" });
  // The check of the init container's own command reports these.
  if (hasError(faults)) return [];
  const before = subject.viewOf(container);
  const source = sourceOf(before.lookup(path).path, world);
  const lookup = source === undefined ? world.view.lookup(path) : before.lookup(source);
  const mayBeWritten = world.strayWriters.size > 0 || world.mayBeWritten(lookup.path);
  if (lookup.status === "unknown" || (source === undefined && mayBeWritten)) {
    const message = `what the init container writes to ${path} is only known at run time`;
    return [undecided(path, message, "list the file that it copies in executables")];
  }
  if (lookup.status === "missing") {
    const fault = notFound(before, source ?? path, lookup);
    if (source !== undefined) return [mayBeWritten ? asPossible(fault) : fault];
    return [
      {
        ...fault,
        message: `the init container does not write ${path}, which another container runs`,
        hint: "copy the program to that path, or correct the command",
      },
    ];
  }
  const mayGainX = world.isAccessUnknown(before.lookup(path).path, true) || world.isAccessUnknown(lookup.path, true);
  return checkPortable(lookup, subject, mayGainX);
}

/** Where a file was copied from, by itself or with a folder above it. */
function sourceOf(path: string, world: World): string | undefined {
  for (let folder = path; folder.length > 1; folder = posix.dirname(folder)) {
    const source = world.copies.get(folder);
    if (world.copies.has(folder)) return source && source + path.slice(folder.length);
  }
  return undefined;
}
