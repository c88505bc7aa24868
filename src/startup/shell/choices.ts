import type { Command } from "unbash";
import type { Value } from "./state.ts";

const ALL_ARGUMENTS = /^"?\$(@|\*|\{@\})"?$/;

/** After a `set --` on a branch, the argument lists with which to follow a command that hands them on or runs them. */
export function choicesFor({ name, args }: Command, { choices }: Value): Value[] | undefined {
  if (!choices || !name) return undefined;
  const words = name.value === "exec" || name.value === "set" ? args : [name];
  if (!words.some(({ text }) => ALL_ARGUMENTS.test(text))) return undefined;
  return choices.map((choice) => [...choice]);
}
