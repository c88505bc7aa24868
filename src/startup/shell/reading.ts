// The builtins that fill variables from standard input or from the arguments.

import { isKnown, knownStart, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Arguments } from "../process/arguments.ts";
import { separatorsOf } from "./fields.ts";
import { decided, either, type Flow } from "./flow.ts";
import type { Call } from "./shell.ts";
import { assign, forgetVariables, type State, scalar, variableIn, withInputUsed } from "./state.ts";

const delimiterOf = (options: Arguments): string => (options.get("d") ?? "\n").charAt(0) || "\0";

export function read({ state }: Call, args: string[]): Flow {
  const options = new Arguments(args, { valued: "a d i n N p t u", inOrder: true });
  const given = options.operands;
  const array = options.get("a");
  const names = array ? [array] : given.length > 0 ? given : ["REPLY"];
  const { input } = state;
  const end = knownStart(input).indexOf(delimiterOf(options));
  const line = end < 0 ? input : input.slice(0, end);
  const separators = separatorsOf(state);
  const isPlain = options.hasOnly("a d r") && (options.has("r") || !line.includes("\\"));
  if (!isPlain || !isKnown(line + separators + delimiterOf(options)) || !names.every((name) => /^\w+$/.test(name)))
    return either(forgetVariables(afterReading(state, options), names));

  const fields = given.length === 0 && !array ? [line] : split(line, separators, array ? Infinity : names.length);
  const rest: State = { ...state, input: end < 0 ? "" : input.slice(end + 1) };
  const after = array
    ? assign(rest, array, fields)
    : names.reduce((next, name, index) => assign(next, name, [fields[index] ?? ""]), rest);
  return decided(after, end >= 0);
}

/** With -u, another descriptor is read. */
function afterReading(state: State, options: Arguments): State {
  return /^[1-9]/.test(options.get("u") ?? "") ? state : withInputUsed(state);
}

/** The last of `most` fields takes the rest of the line, unless that is one field and its separator. */
function split(line: string, separators: string, most: number): string[] {
  const isBlank = (at: number): boolean => /\s/.test(line.charAt(at)) && separators.includes(line.charAt(at));
  let [at, end] = [0, line.length];
  while (end > 0 && isBlank(end - 1)) end--;
  while (at < end && isBlank(at)) at++;
  const fields: string[] = [];
  while (at < end) {
    const from = at;
    while (at < end && !separators.includes(line.charAt(at))) at++;
    const field = line.slice(from, at);
    while (at < end && isBlank(at)) at++;
    if (at < end && separators.includes(line.charAt(at))) at++;
    while (at < end && isBlank(at)) at++;
    if (at < end && fields.length === most - 1) return [...fields, line.slice(from, end)];
    fields.push(field);
  }
  return fields;
}

export function mapfile({ state }: Call, args: string[]): Flow {
  const options = new Arguments(args, { valued: "d n O s u C c", inOrder: true });
  const [name = "MAPFILE"] = options.operands;
  const isPlain = options.has("t") && options.hasOnly("d t");
  if (!isPlain || !isKnown(state.input + name)) return either(forgetVariables(afterReading(state, options), [name]));
  const lines = state.input.split(delimiterOf(options));
  return { ok: assign({ ...state, input: "" }, name, lines.at(-1) === "" ? lines.slice(0, -1) : lines) };
}

export function getopts({ state }: Call, [letters = "", name = "", ...given]: string[]): Flow {
  const args = given.length > 0 ? given : state.args;
  const index = Number(scalar(variableIn(state, "OPTIND")) || 1);
  const [arg = "", next] = args.slice(index - 1);
  const set = (option: string, used: number, value?: string): State =>
    assign(
      assign(assign(state, name, [option]), "OPTIND", [String(index + used)]),
      "OPTARG",
      value === undefined ? [] : [value],
    );

  const isDecided = index > 0 && isKnown(letters + name + arg) && !args.slice(0, index + 1).includes(UNKNOWN_WORDS);
  if (isDecided && (arg === "--" || !/^-./s.test(arg))) return { fail: set("?", arg === "--" ? 1 : 0) };
  const letter = arg.charAt(1);
  if (isDecided && arg.length === 2 && !letters.includes(letter))
    return { ok: set("?", 1, letters.startsWith(":") ? letter : undefined) };
  if (isDecided && /\w/.test(letter) && letters.includes(letter)) {
    if (!letters.includes(`${letter}:`) && arg.length === 2) return { ok: set(letter, 1) };
    if (letters.includes(`${letter}:`) && (arg.length > 2 || next !== undefined))
      return { ok: arg.length > 2 ? set(letter, 1, arg.slice(2)) : set(letter, 2, next) };
  }
  return either(forgetVariables(state, [name, "OPTARG", "OPTIND"]));
}
