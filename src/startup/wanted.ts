// The faults for what a script asks for, and does not get.

import { type Fault, undecided } from "../domain/findings.ts";
import type { View } from "../filesystem/view.ts";
import { someOf } from "../foundation/wording.ts";
import { notFound } from "./files/missing.ts";
import type { Want } from "./process/outcome.ts";

/** Users mount such files, even those that a script sources. */
const CONFIGURATION = /^\/(etc|run|var\/run|mnt|vault)\/|conf|secret|\benv\b/i;

/** With several, the script named them all before it gave up, and one of them may be enough. */
export function missingVariable(wants: Want[]): Fault {
  const names = wants.map(({ name }) => name);
  const { place } = wants[0] as Want;
  const where = place?.chain?.at(-1) ?? "its start";
  return {
    rule: "missing-variable",
    severity: "error",
    path: where.replace(/(:|, line )\d+$/, ""),
    subject: names[0] ?? "",
    message: `the script stops at ${where} without ${names.length > 1 ? "one of " : ""}${someOf(names)}, which the pod does not set`,
    hint: `add it to the container's env. If something else sets it at run time, list it in provided, as $${names[0]}`,
    ...place,
  };
}

/** A script gives up without this file. Its users may be meant to mount it, but hardly if it is the script's own code. */
export function absentFile(
  view: View,
  { name, place }: Want,
  { isCode, isPod }: { isCode: boolean; isPod: boolean },
): Fault | undefined {
  const lookup = view.lookup(name);
  if (lookup.status !== "missing") return undefined;
  const fault = { ...notFound(view, name, lookup), ...place };
  const message = `${fault.message}, and the script gives up without it`;
  const hint = `${fault.hint}. If it is mounted at run time, list it in provided`;
  const wasDeleted = fault.evidence?.some(({ label }) => label === "history") ?? false;
  if (isPod || (isCode && (wasDeleted || !CONFIGURATION.test(name)))) return { ...fault, message, hint };
  if (isCode || wasDeleted) return { ...fault, severity: "warning", message, hint };
  return {
    ...undecided(
      name,
      `${message}. The rest was checked as if it were mounted`,
      "if it is mounted at run time, list it in provided",
    ),
    ...place,
  };
}
