// The faults for what a script asks for, and does not get.

import { type Fault, hasError, undecided } from "../domain/findings.ts";
import type { View } from "../filesystem/view.ts";
import { someOf } from "../foundation/wording.ts";
import { wasDeleted } from "./files/history.ts";
import { notFound } from "./files/missing.ts";
import type { Outcome, Want } from "./process/outcome.ts";

import type { World } from "./process/world.ts";

/** How one pass over a command ended. */
export interface Result extends Outcome {
  world: World;
  /** What the script asked for, and is assumed to be given. */
  given: Want[];
}

/** In a pod, nothing else will give the script what it asked for. */
export function faultsForWants({ given, world, succeeds, faults }: Result, view: View, isPod: boolean): Fault[] {
  // If it still exits, these were not the reason.
  if (succeeds === false && !hasError(faults)) return [];
  const variables = given.filter(({ kind }) => kind === "variable" && isPod);
  const sure = variables.filter(({ isGuess }) => !isGuess).map((want) => [want]);
  const groups = sure.length > 0 || variables.length === 0 ? sure : [variables];
  const isCode = ({ name }: Want): boolean => [...world.unknownCode].some((path) => `${path}/`.startsWith(`${name}/`));
  const files = given.filter(({ kind }) => kind === "file");
  return [
    ...groups.map(missingVariable),
    ...files.flatMap((want) => absentFile(view, want, { isCode: isCode(want), isPod }) ?? []),
  ];
}

/** Users mount such files, even those that a script sources. */
const CONFIGURATION = /^\/(etc|run|var\/run|mnt|vault)\/|conf|secret|\benv\b/i;

/** If there are several, the script printed all their names before it exited, and one of them may be enough. */
function missingVariable(wants: Want[]): Fault {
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

/** A script exits without this file. Users may be expected to mount it, unless it is the script's own code. */
function absentFile(
  view: View,
  { name, place }: Want,
  { isCode, isPod }: { isCode: boolean; isPod: boolean },
): Fault | undefined {
  const lookup = view.lookup(name);
  if (lookup.status !== "missing") return undefined;
  const fault = { ...notFound(view, name, lookup), ...place };
  const message = `${fault.message}, and the script exits without it`;
  const hint = `${fault.hint}. If it is mounted at run time, list it in provided`;
  const isDeleted = wasDeleted(view, lookup);
  if (isPod || (isCode && (isDeleted || !CONFIGURATION.test(name)))) return { ...fault, message, hint };
  if (isCode || isDeleted) return { ...fault, severity: "warning", message, hint };
  return {
    ...undecided(
      name,
      `${message}. The rest was checked as if it were mounted`,
      "if it is mounted at run time, list it in provided",
    ),
    ...place,
  };
}
