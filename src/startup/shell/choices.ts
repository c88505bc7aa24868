import type { Command } from "unbash";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { isWrapper } from "../programs/wrappers.ts";
import type { Arguments, Value } from "./state.ts";

const ALL_ARGUMENTS = /^"?\$(@|\*|\{@\})"?$/;

/** After a `set --` on a branch, the argument lists with which to follow a command that hands them on or runs them. */
export function choicesFor({ name, args }: Command, given: Arguments): Value[] | undefined {
  const { choices, 0: program = "" } = given;
  // Where all begin with the same program, they differ only in what that is told.
  if (!choices || !name || (isKnown(program) && !isWrapper(program))) return undefined;
  const words = name.value === "exec" || name.value === "set" ? args : [name];
  if (!words.some(({ text }) => ALL_ARGUMENTS.test(text))) return undefined;
  return choices.map((choice) => (mayBeSubcommand(choice, choices) ? [UNKNOWN_WORDS] : choice));
}

/** In `if app help "$1"; then set -- app "$@"; fi`, the bare `$1` is run only where it is a program. */
function mayBeSubcommand([word]: Value, choices: readonly Value[]): boolean {
  if (word === undefined || word.includes("/")) return false;
  return choices.some(([program = "", ...rest]) => rest.includes(word) && !isWrapper(program));
}
