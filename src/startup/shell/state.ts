import type { Function as FunctionNode } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Trail, Want } from "../process/outcome.ts";
import { ANY_VARIABLE, type MayBeSet } from "../process/process.ts";
import type { Script } from "./script.ts";

/** A command that fails if it is reached. */
export interface Failure {
  kind: "failure";
  faults: Fault[];
  /** The script only asked whether it would work, so it is reported only if the script ends because of it. */
  isGuarded: boolean;
}

/** Why a command failed, or why a test or an expansion had its result. */
export type Cause = Failure | Want | { kind: "argument" };

/** The elements of a variable: none if it is unset, one unless it is an array. */
export type Value = readonly string[] & {
  /** The unset variables and failed commands that went into it. */
  readonly causes?: readonly Cause[];
  /** Where paths with different values have joined, the one that each had. */
  readonly choices?: readonly Value[];
};

/** An alias, or a function of a parent shell, has a body that is not known. */
export type ShellFunction = { node: FunctionNode; script: Script } | "unknown";

/** What is known at one point of a script. It is never changed in place, so paths can share it. */
export interface State {
  variables: ReadonlyMap<string, Value>;
  /** For a variable that is not listed. */
  mayBeSet: MayBeSet;
  exported: ReadonlySet<string>;
  /** Each definition that a function may have. */
  functions: ReadonlyMap<string, readonly ShellFunction[]>;
  /** Each handler that EXIT and ERR may have. */
  traps: ReadonlyMap<string, readonly string[]>;
  args: Value;
  cwd: string;
  /** The options that are on, on every path. */
  options: ReadonlySet<string>;
  /** Code that could not be read has run, and may have done anything. */
  isOpaque: boolean;
  /** `$?`, and its causes. */
  status: string;
  causes: readonly Cause[];
  /** What is left of standard input. */
  input: string;
  /** What has been written to standard output. Undefined on a path whose output is not used. */
  output: string | undefined;
  /** The last program that ran in the foreground, and those that run in the background. */
  started: readonly Trail[];
  background: readonly Trail[];
  failedJobs: readonly Cause[];
  /** The faults that have ended the script on every path to here. The walk continues as if they were fixed. */
  fatal: ReadonlySet<string>;
}

export const ANY_VALUE: Value = [UNKNOWN_WORDS];

const LONGEST_VALUE = 65_536;
const MOST_ELEMENTS = 1000;
const MOST_CAUSES = 8;

/** Keeps a script that doubles a value in a loop from taking all memory. */
export function bounded(value: readonly string[]): string[] {
  const size = value.reduce((sum, text) => sum + text.length, 0);
  if (value.length > MOST_ELEMENTS || (size > 4 * LONGEST_VALUE && value.length > 1)) return [UNKNOWN_WORDS];
  return value.map((text) => (text.length > LONGEST_VALUE ? UNKNOWN : text));
}

export function withCauses(value: readonly string[], causes: readonly Cause[]): Value {
  if (causes.length === 0) return value;
  return Object.assign([...value], { causes: [...new Set(causes)].slice(-MOST_CAUSES) });
}

export function variableIn({ variables, mayBeSet }: State, name: string): Value {
  return variables.get(name) ?? (mayBeSet(name) ? ANY_VALUE : []);
}

export function scalar(value: Value): string {
  return (value[0] ?? "").replace(UNKNOWN_WORDS, UNKNOWN);
}

export function assign(state: State, name: string, value: Value | undefined): State {
  const variables = new Map(state.variables);
  if (value) variables.set(name, withCauses(bounded(value), value.causes ?? []));
  else variables.delete(name);
  return {
    ...state,
    variables,
    exported: state.options.has("allexport") ? withItem(state.exported, name) : state.exported,
  };
}

/**
 * A name that is itself unknown, as in `export $(cat .env)`, is assumed to be a variable with no value yet: scripts add
 * settings in this way, and do not change the paths of their own programs.
 */
export function forgetVariables(state: State, names: string[]): State {
  if (names.length === 0) return state;
  const isOpen = names.some((name) => name.includes(UNKNOWN));
  const empty = isOpen ? [...state.variables].filter(([, value]) => !value[0]).map(([name]) => name) : [];
  const lost = [...names.filter((name) => !name.includes(UNKNOWN)), ...empty];
  return {
    ...state,
    variables: new Map([...state.variables, ...lost.map((name) => [name, ANY_VALUE] as const)]),
    mayBeSet: isOpen ? ANY_VARIABLE : state.mayBeSet,
  };
}

/**
 * After `eval` of unknown text, or sourcing an unknown file. Such code usually adds to PATH, and does not change the
 * script's own variables, those in lower case.
 */
export function makeOpaque(state: State): State {
  const path = scalar(variableIn(state, "PATH"));
  const settings = [...state.variables.keys()].filter(
    (name) => name !== "IFS" && (!/^[a-z_]/.test(name) || state.exported.has(name)),
  );
  const forgotten = forgetVariables(state, [...settings, "LD_LIBRARY_PATH", UNKNOWN]);
  return {
    ...assign(forgotten, "PATH", [path.startsWith(UNKNOWN) ? path : `${UNKNOWN}:${path}`]),
    exported: withItem(withItem(state.exported, "PATH"), "LD_LIBRARY_PATH"),
    cwd: UNKNOWN,
    isOpaque: true,
  };
}

/** After a command that may have read any part of standard input. */
export function withInputUsed(state: State): State {
  return state.input === "" || state.input === UNKNOWN ? state : { ...state, input: UNKNOWN };
}

export function withItem(set: ReadonlySet<string>, item: string, isIn = true): ReadonlySet<string> {
  if (set.has(item) === isIn) return set;
  return new Set(isIn ? [...set, item] : [...set].filter((each) => each !== item));
}
