// An associative array is kept as two lists: its values under its name, and its keys under a name that no script can write.

import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { ANY_VALUE, assign, type State, type Value, variableIn } from "./state.ts";

export const keysVariable = (name: string): string => `keys of ${name}`;

/** Undefined for a variable that is not an associative array. */
export function keysOf({ variables }: State, name: string): Value | undefined {
  return variables.get(keysVariable(name));
}

export function emptied(state: State, name: string): State {
  return assign(assign(state, name, []), keysVariable(name), []);
}

function isFollowed(state: State, name: string, key: string): boolean {
  const [keys = ANY_VALUE, values] = [keysOf(state, name), variableIn(state, name)];
  return isKnown(key + keys.join("")) && keys.length === values.length && !values.includes(UNKNOWN_WORDS);
}

export function entryOf(state: State, name: string, key: string): Value {
  if (!isFollowed(state, name, key)) return ANY_VALUE;
  const at = keysOf(state, name)?.indexOf(key) ?? -1;
  return at < 0 ? [] : variableIn(state, name).slice(at, at + 1);
}

export function withEntry(state: State, name: string, key: string, text: string): State {
  if (!isFollowed(state, name, key)) return assign(assign(state, name, ANY_VALUE), keysVariable(name), ANY_VALUE);
  const keys = keysOf(state, name) ?? [];
  const at = keys.includes(key) ? keys.indexOf(key) : keys.length;
  return assign(
    assign(state, name, variableIn(state, name).toSpliced(at, 1, text)),
    keysVariable(name),
    keys.toSpliced(at, 1, key),
  );
}
