import { asPossible, type Fault } from "../../domain/findings.ts";
import { expandGlob } from "../../filesystem/expand-glob.ts";
import { isGlob } from "../../foundation/glob.ts";
import type { Requirement } from "../../requirements/model.ts";
import { obstacle } from "../../startup/access/permissions.ts";
import { matchesNothing } from "../../startup/files/missing.ts";
import { processOf } from "../../startup/process/process.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { checkWrite } from "../../startup/process/writes.ts";

export function checkWritable(subject: Subject, { pattern, container }: Requirement<"writable">): Fault[] {
  const process = processOf(subject, container, { isExact: true, isEnvironmentFinal: false });
  const { paths, incomplete } = isGlob(pattern)
    ? expandGlob(process.view, pattern)
    : { paths: [pattern], incomplete: false };
  if (paths.length === 0) return [matchesNothing(pattern, incomplete)];
  return paths.flatMap((path) => {
    const lookup = process.view.lookup(path);
    // To add a file to a folder, the user must also be able to search it.
    const cannotSearch =
      lookup.status === "found" && lookup.node.type === "directory" && obstacle(process, "execute", lookup);
    const fault =
      checkWrite(path, "folders", process) ?? (cannotSearch ? checkWrite(`${path}/.`, "content", process) : undefined);
    return fault ? [container.hasUnknownMounts ? asPossible(fault) : fault] : [];
  });
}
