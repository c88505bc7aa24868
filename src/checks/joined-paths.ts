import { expandGlob } from "../filesystem/expand-glob.ts";
import { findRemoved } from "../filesystem/removed.ts";
import type { View } from "../filesystem/view.ts";
import { GateError } from "../foundation/errors.ts";
import { isGlob } from "../foundation/glob.ts";
import type { Requirement } from "../requirements/model.ts";

/** A place where two items may have been joined. Braces and brackets are matched so that they are skipped. */
const JOINT = /\{[^{}]*\}|\[[^\]]*\]|(\s*[,;\n]\s*|\s+(?=[/*.$])|:(?=\/))/g;

/**
 * `/src/.env, id_rsa` may be one name or two items. If the image does not have the whole name but has one of the
 * parts, the user intended a list, and `absent` would pass without checking it.
 */
export function refuseJoinedPaths(view: View, requirement: Requirement): void {
  if (!("pattern" in requirement) || "literal" in requirement) return;
  const { kind, pattern, need } = requirement;
  const parts = pattern.replace(JOINT, (match, joint) => (joint ? "\0" : match)).split("\0");
  const isThere = (path: string): boolean =>
    (isGlob(path)
      ? expandGlob(view, path).paths.length > 0
      : view.lookup(path, { follow: false }).status === "found") ||
    (kind === "absent" && findRemoved(view.tree, path).size > 0);
  if (parts.length === 1 || isThere(pattern)) return;
  const inAnyFolder = (part: string): string => (part.startsWith("/") ? part : `/**/${part}`);
  // A plain word is too common a name to prove anything. Outside `absent`, a missing path is reported anyway.
  const suspects = kind === "absent" ? parts.filter((part) => /[/._].|.[/._]/.test(part)) : parts.slice(0, 1);
  const found = suspects.find((part) => isThere(inAnyFolder(part)));
  if (!found) return;
  throw new GateError(
    `${need.source ? `${need.source.file}:${need.source.line}: ` : ""}${need.by}: "${pattern}" looks like several paths, and the image has ${found}. ` +
      "Give each as an absolute path on its own line. If it is one name, write its comma or space in brackets, as [,]",
  );
}
