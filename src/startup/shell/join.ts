// What holds whichever path was taken. Each function returns its first argument itself if the second adds nothing
// to it, which is how a loop knows that it has reached its fixed point.

import { FILLED, isFilled, isKnown, knownStart, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Trail } from "../process/outcome.ts";
import { ANY_VARIABLE } from "../process/process.ts";
import { type State, type Value, variableIn, withItem } from "./state.ts";

const MOST_CHOICES = 4;
const MOST_TRAILS = 20;

export function join(one: State | undefined, other: State | undefined): State | undefined {
  if (!one || !other || one === other) return one ?? other;
  const joined: State = {
    variables: joinMaps(one.variables, other.variables, (a, b, name) =>
      joinValues(a ?? variableIn(one, name), b ?? variableIn(other, name)),
    ),
    mayBeSet: one.mayBeSet === other.mayBeSet ? one.mayBeSet : ANY_VARIABLE,
    functions: joinMaps(one.functions, other.functions, (a = [], b = []) =>
      union(a, b, (each) => (each === "unknown" ? each : each.node)),
    ),
    traps: joinMaps(one.traps, other.traps, (a = [], b = []) => union(a, b, String)),
    exported:
      one.exported === other.exported
        ? one.exported
        : [...other.exported].reduce((set, name) => withItem(set, name), one.exported),
    options: intersection(one.options, other.options),
    args: joinArguments(one.args, other.args),
    cwd: one.cwd === other.cwd ? one.cwd : UNKNOWN,
    isOpaque: one.isOpaque || other.isOpaque,
    status: one.status === other.status ? one.status : UNKNOWN,
    causes: one.causes === other.causes || one.causes.length === 0 ? one.causes : [],
    input: one.input === other.input ? one.input : UNKNOWN,
    output: joinOutputs(one.output, other.output),
    started: joinTrails(one.started, other.started),
    background: joinTrails(one.background, other.background),
    failedJobs: one.failedJobs === other.failedJobs || one.failedJobs.length === 0 ? one.failedJobs : [],
    fatal: intersection(one.fatal, other.fatal),
  };
  return (Object.keys(joined) as (keyof State)[]).every((key) => joined[key] === one[key]) ? one : joined;
}

/** The join at the head of a loop. A variable that keeps changing loses its choices, so that few rounds are needed. */
export function widen(one: State, other: State): State {
  const joined = join(one, other) as State;
  if (joined.variables === one.variables) return joined;
  const widened = (name: string, value: Value): Value =>
    one.variables.get(name)?.choices && value !== one.variables.get(name) ? [...value] : value;
  return {
    ...joined,
    variables: new Map(Array.from(joined.variables, ([name, value]) => [name, widened(name, value)])),
  };
}

export function joinTrails(one: readonly Trail[], other: readonly Trail[]): readonly Trail[] {
  const all = union(one, other, ({ route, kind, lost }) => JSON.stringify([route, kind, lost?.message]));
  // A lost trail is never the one that is dropped.
  const isFull = all.length > MOST_TRAILS && (one.some(({ lost }) => lost) || !other.some(({ lost }) => lost));
  return isFull && one.length >= MOST_TRAILS ? one : all;
}

export function joinOutputs(one: string | undefined, other: string | undefined): string | undefined {
  if (one === undefined || other === undefined || one === other) return one ?? other;
  const start = knownStart(one);
  let same = 0;
  while (same < start.length && start[same] === other[same]) same++;
  return start.slice(0, same) + UNKNOWN;
}

function union<T>(one: readonly T[], other: readonly T[], keyOf: (item: T) => unknown): readonly T[] {
  if (one === other) return one;
  const keys = new Set(one.map(keyOf));
  const added = other.filter((item) => !keys.has(keyOf(item)) && keys.add(keyOf(item)));
  return added.length === 0 ? one : [...one, ...added];
}

function intersection(one: ReadonlySet<string>, other: ReadonlySet<string>): ReadonlySet<string> {
  return one === other ? one : [...one].reduce((set, item) => withItem(set, item, other.has(item)), one);
}

/** A few known values are kept as choices. Two texts that are both not empty stay so. */
function joinValues(one: Value, other: Value): Value {
  const areFilled = [one, other].every(({ length, 0: text = "" }) => length === 1 && isFilled(text));
  const common = areFilled && one[0] !== other[0] ? (one[0] === FILLED ? one : [FILLED]) : joinLists(one, other);
  const before = one.choices ?? [one];
  const choices = union(before, other.choices ?? [other], (choice) => JSON.stringify(choice));
  if (choices === before) return one;
  const areKept = choices.length <= MOST_CHOICES && choices.every((choice) => choice.every(isKnown));
  return areKept ? Object.assign([...common], { choices }) : common === one && !one.choices ? one : [...common];
}

/** The common first elements, and then anything. */
function joinLists(one: Value, other: Value): Value {
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  const isCovered =
    same === one.length ? same === other.length : one.indexOf(UNKNOWN_WORDS) === same && same === one.length - 1;
  return isCovered || (same > 0 && one[same - 1] === UNKNOWN_WORDS && same === one.length)
    ? one
    : [...one.slice(0, same), UNKNOWN_WORDS];
}

function joinArguments(one: Value, other: Value): Value {
  if (one === other) return one;
  const before = one.choices ?? [one];
  const choices = (other.choices ?? [other]).reduce(withChoice, before);
  return choices === before ? one : Object.assign([...joinLists(one, other)], { choices });
}

/** When there are too many, the new one is joined with one that has the same first word, or else with the last. */
function withChoice(choices: readonly Value[], given: Value): readonly Value[] {
  if (choices.some((choice) => joinLists(choice, given) === choice)) return choices;
  if (choices.length < MOST_CHOICES) return [...choices, given];
  const at = choices.findIndex(([first]) => first === given[0]);
  return choices.with(at, joinLists(choices.at(at) as Value, given));
}

function joinMaps<T>(
  one: ReadonlyMap<string, T>,
  other: ReadonlyMap<string, T>,
  merge: (a: T | undefined, b: T | undefined, key: string) => T,
): ReadonlyMap<string, T> {
  if (one === other) return one;
  let joined: Map<string, T> | undefined;
  const visit = (key: string, a: T | undefined, b: T | undefined): void => {
    const value = a === b ? a : merge(a, b, key);
    if (value === a) return;
    joined ??= new Map(one);
    joined.set(key, value as T);
  };
  for (const [key, value] of one) visit(key, value, other.get(key));
  for (const [key, value] of other) if (!one.has(key)) visit(key, undefined, value);
  return joined ?? one;
}
