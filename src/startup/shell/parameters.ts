import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Scope } from "./shell.ts";
import { type State, UNSURE, type Value } from "./state.ts";

/** Marks the default in `${NAME:-default}` where NAME may be set at run time: likely, but not known. */
export const LIKELY = `${UNKNOWN}\uE002`;

/** The element at an index, which is lost after a run of unknown length. */
export function elementAt(value: Value, index: number): Value {
  return value.slice(0, index + 1).includes(UNKNOWN_WORDS) ? UNSURE : value.slice(index, index + 1);
}

export function lengthOf(value: Value): string {
  return value.includes(UNKNOWN_WORDS) ? UNKNOWN : String(value.length);
}

/** Whether a text is not empty; a known part is enough to tell. */
export function isFilled(text: string): boolean | undefined {
  return isKnown(text) ? text !== "" : (!text.includes(LIKELY) && /[^\uE000-\uE003]/.test(text)) || undefined;
}

export function parameter(name: string, state: State, scope: Scope): Value {
  const { shell, script, callers } = scope;
  if (name === "0") return [shell.name];
  if (/^\d+$/.test(name)) return elementAt(state.args, Number(name) - 1);
  if (name === "@" || name === "*") return state.args;
  if (name === "#") return [lengthOf(state.args)];
  if (name === "?") return [state.status];
  if (name === "PWD") return [state.cwd];
  const set = state.variables.get(name);
  if (set) return set;
  if (name === "ZSH_VERSION" || name === "KSH_VERSION") return [];

  const { uid } = shell.process.user;
  const ofBash: Record<string, Value> = {
    BASH_VERSION: [`${UNKNOWN}-release`],
    BASH: [shell.dialect.path],
    OSTYPE: [shell.dialect.usesGlibc ? "linux-gnu" : "linux-musl"],
    BASH_SOURCE: script.isInline ? UNSURE : [script.name, UNKNOWN_WORDS],
    // How the official images tell being run from being sourced.
    FUNCNAME: callers.every((caller) => caller === "source") ? [] : [...callers, "main"],
    EUID: [uid === undefined ? UNKNOWN : String(uid)],
    UID: [uid === undefined ? UNKNOWN : String(uid)],
  };
  if (!Object.hasOwn(ofBash, name)) return UNSURE;
  return shell.dialect.kind === "bash" ? (ofBash[name] as Value) : /UID$|OSTYPE/.test(name) ? UNSURE : [];
}
