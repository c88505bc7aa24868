import type { Fault } from "../../domain/findings.ts";
import { expandGlob } from "../../filesystem/expand-glob.ts";
import { throughFiles } from "../../filesystem/kept-contents.ts";
import type { View } from "../../filesystem/view.ts";
import { isGlob } from "../../foundation/glob.ts";
import type { Requirement } from "../../requirements/model.ts";
import { checkAccess } from "../../startup/access/permissions.ts";
import { checkTextFile } from "../../startup/files/invisible.ts";
import { matchesNothing, notFound } from "../../startup/files/missing.ts";
import { processOf } from "../../startup/process/process.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { checkExpectation } from "./expectation.ts";

export function checkFile(subject: Subject, requirement: Requirement<"file">): Fault[] {
  const { pattern, container, literal } = requirement;
  const view = subject.viewOf(container);
  if (literal || !isGlob(pattern)) return checkPath(subject, view, pattern, requirement);
  const { paths, incomplete } = expandGlob(view, pattern);
  if (paths.length === 0) return [matchesNothing(pattern, incomplete)];
  return throughFiles(paths, (path) => checkPath(subject, view, path, requirement));
}

function checkPath(
  subject: Subject,
  view: View,
  path: string,
  { container, readable, follow, expect }: Requirement<"file">,
): Fault[] {
  const lookup = view.lookup(path, { follow });
  if (lookup.status === "missing") return [notFound(view, path, lookup)];
  const faults = expect ? checkExpectation(view, path, lookup, expect) : [];
  if (!readable || lookup.status !== "found") return faults;
  const denied = checkAccess(processOf(subject, container), "read", path, lookup);
  return [
    ...(denied ? [denied] : []),
    ...faults,
    ...(lookup.node.type === "file" ? checkTextFile(path, lookup.node) : []),
  ];
}
