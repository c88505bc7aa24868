import type { Function as FunctionNode } from "unbash";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Script } from "./script.ts";
import type { Sighting } from "./shell.ts";

/** The elements of a variable: none if it is unset, one unless it is an array. */
export type Value = readonly string[];

/** Where branches set different arguments, `choices` has the list that each may have left. */
export type Arguments = Value & { readonly choices?: readonly Value[] };

export interface ShellFunction {
  node: FunctionNode;
  script: Script;
}

/** What is known at one point of a script. It is never changed in place, so branches can share it. */
export interface State {
  /** A variable that is not in here may be set at run time. */
  variables: ReadonlyMap<string, Value>;
  exported: ReadonlySet<string>;
  /** "unknown" where branches define it differently, or only one does. */
  functions: ReadonlyMap<string, ShellFunction | "unknown">;
  args: Arguments;
  cwd: string;
  /** The options that are surely on. */
  options: ReadonlySet<string>;
  /** Code that we could not read has run, and may have done anything. */
  isOpaque: boolean;
  /** `$?`, and the faults that made it so. */
  status: string;
  causes: Sighting[];
}

const LONGEST_VALUE = 16_384;
const MOST_ELEMENTS = 500;
const MOST_CHOICES = 4;

/** Keeps a script that doubles a value in a loop from taking all memory. */
export function bounded(value: Value): Value {
  return value.length > MOST_ELEMENTS
    ? [UNKNOWN_WORDS]
    : value.map((text) => (text.length > LONGEST_VALUE ? UNKNOWN : text));
}

export function assign(state: State, name: string, value: Value | undefined): State {
  const variables = new Map(state.variables);
  if (value) variables.set(name, bounded(value));
  else variables.delete(name);
  return {
    ...state,
    variables,
    exported: state.options.has("allexport") ? withItem(state.exported, name) : state.exported,
  };
}

/** A name that is not known might be any variable. */
export function forgetVariables(state: State, names: string[]): State {
  const all = names.some((name) => name.includes(UNKNOWN)) ? [...state.variables.keys()] : names;
  if (all.length === 0) return state;
  return { ...state, variables: new Map([...state.variables, ...all.map((name) => [name, [UNKNOWN_WORDS]] as const)]) };
}

/** After `eval` of unknown text, or sourcing an unknown file. */
export function makeOpaque(state: State): State {
  const forgotten = forgetVariables(state, [...state.variables.keys(), "PATH", "LD_LIBRARY_PATH"]);
  return {
    ...forgotten,
    exported: withItem(withItem(state.exported, "PATH"), "LD_LIBRARY_PATH"),
    cwd: UNKNOWN,
    isOpaque: true,
  };
}

export function withItem(set: ReadonlySet<string>, item: string, isIn = true): ReadonlySet<string> {
  if (set.has(item) === isIn) return set;
  return new Set(isIn ? [...set, item] : [...set].filter((each) => each !== item));
}

export function scalar(value: Value | undefined): string {
  return (value ? (value[0] ?? "") : UNKNOWN).replace(UNKNOWN_WORDS, UNKNOWN);
}

/** What holds whichever way the script came. Gives back `one` itself if `other` adds nothing to it. */
export function join(one: State | undefined, other: State | undefined): State | undefined {
  if (!one || !other || one === other) return one ?? other;
  const joined: State = {
    variables: joinMaps(one.variables, other.variables, (a, b) => joinValues(a ?? UNSURE, b ?? UNSURE)),
    functions: joinMaps(one.functions, other.functions, (a, b) => (a && a === b ? a : "unknown")),
    exported: [...other.exported].reduce((set, name) => withItem(set, name), one.exported),
    options: [...one.options].reduce((set, name) => withItem(set, name, other.options.has(name)), one.options),
    args: joinArguments(one.args, other.args),
    cwd: one.cwd === other.cwd ? one.cwd : UNKNOWN,
    isOpaque: one.isOpaque || other.isOpaque,
    status: one.status === other.status ? one.status : UNKNOWN,
    causes: one.causes === other.causes || one.causes.length === 0 ? one.causes : [],
  };
  return (Object.keys(joined) as (keyof State)[]).every((key) => joined[key] === one[key]) ? one : joined;
}

export const UNSURE: Value = [UNKNOWN_WORDS];

/** The common beginning, and then anything. */
function joinValues(one: Value, other: Value): Value {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const isCovered =
    same === one.length ? same === other.length : one.indexOf(UNKNOWN_WORDS) === same && same === one.length - 1;
  return isCovered || (same > 0 && one[same - 1] === UNKNOWN_WORDS && same === one.length)
    ? one
    : [...one.slice(0, same), UNKNOWN_WORDS];
}

function joinArguments(one: Arguments, other: Arguments): Arguments {
  const before = one.choices ?? [one];
  const choices = (other.choices ?? [other]).reduce(withChoice, before);
  return choices === before ? one : Object.assign([...joinValues(one, other)], { choices });
}

/** When there are too many, the newcomer widens one that begins alike, or else the last. So loops come to rest. */
function withChoice(choices: readonly Value[], given: Value): readonly Value[] {
  if (choices.some((choice) => joinValues(choice, given) === choice)) return choices;
  if (choices.length < MOST_CHOICES) return [...choices, given];
  const at = choices.findIndex(([first]) => first === given[0]);
  return choices.with(at, joinValues(choices.at(at) as Value, given));
}

function joinMaps<T>(
  one: ReadonlyMap<string, T>,
  other: ReadonlyMap<string, T>,
  merge: (a: T | undefined, b: T | undefined) => T,
): ReadonlyMap<string, T> {
  if (one === other) return one;
  let joined: Map<string, T> | undefined;
  for (const key of new Set([...one.keys(), ...other.keys()])) {
    const [a, b] = [one.get(key), other.get(key)];
    const value = a !== undefined && a === b ? a : merge(a, b);
    if (value === a) continue;
    joined ??= new Map(one);
    joined.set(key, value);
  }
  return joined ?? one;
}
