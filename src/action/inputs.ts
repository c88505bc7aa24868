import { getInput } from "@actions/core";
import leven from "leven";
import { GateError } from "../foundation/errors.ts";
import {
  DEFINITIONS,
  type Definition,
  OPTION_NAMES,
  type OptionName,
  type RawOptions,
} from "../options/definitions.ts";

/** YAML leaves comments in a block of text. A `#` between quotes is not a comment. */
const QUOTED_OR_COMMENT = /((?<![^\s,[])(?:"[^"\n]*"|'[^'\n]*'))|(?<!\S)#.*/g;

/** An empty input is an unset one. */
export function readInputs(): RawOptions {
  const raw: RawOptions = {};
  for (const name of OPTION_NAMES) {
    const text = getInput(name);
    const { shape }: Definition = DEFINITIONS[name];
    const isSingle = shape === "text" || shape === "boolean";
    const values = isSingle ? text.split("\n") : [text.replace(QUOTED_OR_COMMENT, "$1")];
    raw[name] = values.map((value) => value.trim()).filter(Boolean);
  }
  return raw;
}

/** The runner only warns about an input that action.yml does not declare, so a typo would turn a check off. */
export function misspeltInput(): GateError | undefined {
  for (const [variable, value = ""] of Object.entries(process.env)) {
    const typed = /^INPUT_(.+)/.exec(variable)?.[1]?.toLowerCase();
    if (!typed || !value.trim() || Object.hasOwn(DEFINITIONS, typed)) continue;
    const meant = nearestInput(typed);
    // Some runners set each input a second time, with underscores.
    if (meant && getInput(meant) !== value.trim())
      return new GateError(`there is no input "${typed}". Did you mean "${meant}"?`);
  }
  return undefined;
}

/** Stricter than a suggestion: variables of other tools, such as INPUT_PATH, must not stop a run. */
function nearestInput(typed: string): OptionName | undefined {
  const fold = (name: string): string => name.replace(/[^a-z0-9]/g, "");
  const letters = (name: string): string => [...fold(name)].sort().join("");
  const distanceTo = (name: OptionName): number => {
    const { flag = name }: Definition = DEFINITIONS[name];
    if (fold(flag) === fold(typed)) return 0;
    const distance = leven(fold(typed), fold(name));
    // Two swapped letters count as one typo.
    return distance === 2 && letters(typed) === letters(name) ? 1 : distance;
  };
  return OPTION_NAMES.filter((name) => distanceTo(name) <= (name.length >= 9 ? 2 : 1)).sort(
    (a, b) => distanceTo(a) - distanceTo(b),
  )[0];
}
