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
  // `auto` is the default in action.yml. It tells an unset `push` from an expression that came out empty.
  if (raw.push?.join() === "auto") raw.push = [];
  else if (raw.push?.length === 0 && process.env.INPUT_PUSH !== undefined) raw.push = [""];
  return raw;
}

/** The output `report-path` of a step that was skipped is empty. Passing over it would push only a part of the release. */
export function skippedReport(): GateError | undefined {
  const text = getInput("push-reports", { trimWhitespace: false });
  if (!/imagegate-report-[\da-f-]{36}\.json/.test(text) || !/^[ \t]*\n/m.test(text.replaceAll("\r", "")))
    return undefined;
  return new GateError("push-reports has an empty line. Check that every check ran, or remove the line");
}

/** The runner only warns about an input that action.yml does not declare, so a typo would turn a check off. */
export function misspeltInputs(): { problem: GateError | undefined; strays: string[] } {
  const typos = Object.entries(process.env).flatMap(([variable, value = ""]) => {
    const typed = /^INPUT_(.+)/.exec(variable)?.[1]?.toLowerCase();
    if (!typed || !value.trim() || Object.hasOwn(DEFINITIONS, typed)) return [];
    const meant = nearestInput(typed);
    // Some runners set each input a second time, with underscores.
    return meant && getInput(meant) !== value.trim() ? [{ typed, meant, value }] : [];
  });
  const [first] = typos;
  return {
    problem: first && new GateError(`there is no input "${first.typed}". Did you mean "${first.meant}"?`),
    strays: typos.flatMap(({ meant, value }) => (meant === "reports" ? value : [])),
  };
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
