import { FILLED, isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import type { Scope } from "./shell.ts";
import { ANY_VALUE, type State, type Value, variableIn, withCauses } from "./state.ts";

/** The element at an index, which is lost after a run of unknown length. */
export function elementAt(value: Value, index: number): Value {
  const before = index < 0 ? value : value.slice(0, index + 1);
  if (before.includes(UNKNOWN_WORDS)) return ANY_VALUE;
  return withCauses(value.slice(index, index + 1 || undefined), value.causes ?? []);
}

export function lengthOf(value: Value): string {
  return value.includes(UNKNOWN_WORDS) ? UNKNOWN : String(value.length);
}

const ABSENT_ARGUMENT = { kind: "argument" } as const;

/** What shells set themselves, to values that do not matter here. */
const SET_BY_SHELLS =
  /^(BASH\w+|RANDOM|SRANDOM|SECONDS|LINENO|PPID|PIPESTATUS|SHELLOPTS|SHELL|SHLVL|TERM|GROUPS|EPOCH\w+|(HOST|MACH)TYPE|PS[24]|OPTERR|_)$/;

export function parameter(name: string, state: State, scope: Scope): Value {
  if (name === "0") return [scope.shell.name];
  if (/^\d+$/.test(name)) {
    const value = elementAt(state.args, Number(name) - 1);
    return value.length > 0 ? value : withCauses([], [...(value.causes ?? []), ABSENT_ARGUMENT]);
  }
  if (name === "@" || name === "*") return state.args;
  if (name === "#") return [lengthOf(state.args)];
  if (name === "?") return withCauses([state.status], state.causes);
  if (name === "-")
    return [
      ["errexit", "nounset", "x", "i"]
        .filter((option) => state.options.has(option))
        .map((option) => (option === "nounset" ? "u" : option[0]))
        .join(""),
    ];
  if (name === "$") return [FILLED];
  if (name === "PWD") return withCauses([state.cwd], state.variables.get("PWD")?.causes ?? []);
  const value = state.variables.get(name) ?? ownVariable(name, scope);
  if (value) return value;
  if (state.mayBeSet(name)) return variableIn(state, name);
  scope.shell.process.world.unsetVariables.add(name);
  return withCauses([], /^[A-Za-z]/.test(name) ? [{ kind: "variable", name }] : []);
}

function ownVariable(name: string, { shell, script, callers }: Scope): Value | undefined {
  if (name === "ZSH_VERSION" || name === "KSH_VERSION") return [];
  const { dialect, process } = shell;
  if (dialect.kind !== "bash") {
    if (/^(BASH|BASH_VERSION|BASH_SOURCE)$/.test(name)) return [];
    return SET_BY_SHELLS.test(name) || name === "FUNCNAME" ? ANY_VALUE : undefined;
  }
  switch (name) {
    case "BASH_VERSION":
      return [`${UNKNOWN}-release`];
    case "BASH":
      return [dialect.path];
    case "OSTYPE":
      return [dialect.usesGlibc ? "linux-gnu" : "linux-musl"];
    case "BASH_SOURCE":
      return script.isInline ? ANY_VALUE : [script.name, UNKNOWN_WORDS];
    // How the official images tell being run from being sourced.
    case "FUNCNAME":
      return callers.every((caller) => caller === "source") ? [] : [...callers, "main"];
    case "EUID":
    case "UID":
      return [process.user.uid?.toString() ?? FILLED];
    default:
      return SET_BY_SHELLS.test(name) ? ANY_VALUE : undefined;
  }
}

/** The names of the set variables with this prefix, unless there may be others. */
export function namesStartingWith(start: string, { variables, mayBeSet }: State): Value {
  const names = [...variables].filter(([name, value]) => name.startsWith(start) && value.length > 0);
  const isComplete = isKnown(start) && !mayBeSet(`${start}X`) && names.every(([, [first]]) => first !== UNKNOWN_WORDS);
  return isComplete ? names.map(([name]) => name).sort() : ANY_VALUE;
}
