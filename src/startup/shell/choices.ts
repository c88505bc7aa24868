import type { Command } from "unbash";
import { assign, type State } from "./state.ts";

const ALL_ARGUMENTS = /^"?\$(@|\*|\{@\})"?$/;
const ONE_VARIABLE = /^"?\$\{?(\w+)(\[@\])?\}?"?$/;

/**
 * If joined paths chose different programs, by `set --` or in a variable, a command that runs them is followed once
 * for each choice. Returns one state for each.
 */
export function choicesFor({ name, args }: Command, state: State): State[] | undefined {
  if (!name) return undefined;
  if (name.value === "[" || name.value === "test") return testedChoices(args.map(({ text }) => text).join(" "), state);
  const passesArguments = name.value === "exec" || name.value === "set";
  if (state.args.choices && (passesArguments ? args : [name]).some(({ text }) => ALL_ARGUMENTS.test(text)))
    return state.args.choices.map((choice) => ({ ...state, args: [...choice] }));

  // The program may come after an optional wrapper, as in `exec $NUMACTL "$JAVA"`.
  for (const { text } of (name.value === "exec" ? args : [name, ...args]).slice(0, 2)) {
    const variable = ONE_VARIABLE.exec(text)?.[1];
    if (variable === undefined) break;
    const choices = state.variables.get(variable)?.choices;
    if (choices) return choices.map((choice) => assign(state, variable, choice));
  }
  return undefined;
}

/** The same for the first variable of a test, so that each branch keeps only the choices that lead into it. */
export function testedChoices(text: string, state: State): State[] | undefined {
  const variable = /\$\{?(\w+)/.exec(text)?.[1] ?? "";
  return state.variables.get(variable)?.choices?.map((choice) => assign(state, variable, choice));
}
