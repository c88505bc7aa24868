import { type Fault, hasError, undecided } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { mayBeInstalled, wasOnPath } from "../kernel/search-path.ts";
import { mapFaults, type Outcome, RUN_IT, type Trail } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { describeShell, isBuiltin, USE_BASH } from "./dialect.ts";
import { decided, either, type Flow, isFailure, isWant } from "./flow.ts";
import { INVISIBLE_OR_CR } from "./script.ts";
import { type Call, failureAt, failWith, isAlwaysRun, isProbing, placed, type Scope, siteOf } from "./shell.ts";
import { type Cause, type State, variableIn, withInputUsed } from "./state.ts";

/** Sends a program through the whole start-up model. With `isExec` it replaces the shell, and cannot be a function. */
export function runExternal(call: Call, isExec = false): Flow {
  const { argv, state, scope } = call;
  const { shell } = scope;
  if (!argv[0]) return runNothing(call);
  const process = shell.child(state, shell.process.isMain && !scope.exits && (isExec || scope.isLast));
  const { path, kind, applets } = shell.dialect;
  shell.step(5);
  const outcome = locate(
    shell.start(argv, process, { kind: "shell", path, triesNextMatch: kind !== "bash", applets }),
    call,
  );
  return flowOf(outcome, { ...call, state: afterReading(call, outcome) }, process, isExec);
}

function afterReading({ state, scope }: Call, { input }: Outcome): State {
  // A `while read` loop is written to go through every line, so a program that only may read them is taken not to.
  if (input === "kept" || (input === undefined && state.input === scope.loopInput)) return state;
  return input === "used-up" && isKnown(state.input) ? { ...state, input: "" } : withInputUsed(state);
}

/** What a program's outcome means for the script that ran it. */
function flowOf(outcome: Outcome, call: Call, process: Process, isExec: boolean): Flow {
  const { argv, state, scope, node, causes = [] } = call;
  const { shell } = scope;
  const [name = ""] = argv;
  const errors = outcome.faults.filter(({ severity }) => severity === "error");
  const isAbsent = ({ rule, path, chain }: Fault): boolean => rule === "not-found" && path === name && !chain;
  const mayBeFunction =
    !isExec && !name.includes("/") && (state.isOpaque || state.functions.has("command_not_found_handle"));
  if (mayBeFunction && outcome.faults.some(isAbsent) && !wasOnPath(name, process)) {
    const message = `"${name}" is not a program, but may be a function from code that could not be read`;
    return either(runUnknown(call, message));
  }
  for (const fault of outcome.faults) if (!errors.includes(fault)) shell.verdict.remark(placed(scope, node.pos, fault));
  const isAlways = isAlwaysRun(scope) && !state.isOpaque && !isProbing(scope);
  if (isAlways) shell.verdict.missed.push(...(outcome.missed ?? []).map((fault) => placed(scope, node.pos, fault)));
  const trails = mapFaults({ ...outcome, faults: [] }, (fault) => placed(scope, node.pos, fault)).trails;
  if (errors.length === 0) {
    const isQuestion =
      scope.isTested &&
      outcome.succeeds === undefined &&
      trails.every(({ route, kind }) => route.length === 1 && !kind);
    if (isQuestion && state.args[0] && argv.includes(state.args[0], 1)) shell.askedAbout.add(state.args[0]);
    const after = shell.write(withStarted(state, trails, isExec), scope, outcome.output ?? UNKNOWN);
    const wants = outcome.wants?.map((want) => ({ ...want, place: want.place && placed(scope, node.pos, want.place) }));
    return decided(after, outcome.succeeds, wants?.length ? wants : causes);
  }

  if (outcome.isAnswer) shell.probed.add(argv[1] ?? "");
  // A pattern that matches nothing names a folder that is filled at run time.
  const isPattern = name.includes("*");
  const isGuarded =
    outcome.isAnswer ||
    isPattern ||
    isProbing(scope) ||
    // `chmod … || true` means that the script does not need the change. A tested option has a fallback.
    (scope.isTested && errors.every(({ rule }) => rule === "not-writable" || rule === "invalid-option")) ||
    (shell.probed.has(name) && scope.decision.isOpen) ||
    (name === "which" && scope.isTested);
  const faults = errors.map((fault) => explain(fault, name, call));
  const after = isGuarded ? state : withStarted(state, [{ route: [name], kind: "failed" }]);
  if (outcome.isAnswer && state.isOpaque) return either(shell.write(state, scope, UNKNOWN));
  const mayBeFixed = process.world.mayHaveChangedAnything || (errors.some(isAbsent) && mayBeInstalled(name, process));
  // In `if app help "$1"; then set -- app "$@"; fi`, the bare `$1` is run only if it is not a subcommand of app.
  if (errors.some(isAbsent) && shell.askedAbout.has(name)) return isExec ? { ok: state } : either(state);
  if (isPattern || mayBeFixed || mayBeFunction || (state.isOpaque && name.includes("/"))) {
    failureAt(scope, node.pos, faults, isGuarded);
    return either(shell.write(after, scope, UNKNOWN));
  }
  if (isAlways && !isGuarded)
    shell.verdict.missed.push(
      ...faults
        .filter(({ rule }) => rule === "not-found" || rule === "unknown-user")
        .map((fault) => placed(scope, node.pos, fault)),
    );
  const errorOutput = scope.stderr === "captured" ? UNKNOWN : "";
  const silent = shell.write(after, scope, errors.some(({ chain }) => chain) ? UNKNOWN : errorOutput);
  const flow = failWith(
    { ...call, state: silent, causes: [...causes, ...settingCauses(state, errors)] },
    faults,
    isGuarded,
  );
  return { ...flow, causes: [...(flow.causes ?? []), ...(outcome.wants ?? [])] };
}

/** `"$PROGRAM"` with nothing in it. */
function runNothing(call: Call): Flow {
  const { state, causes = [] } = call;
  return causes.length > 0 ? { fail: state, causes } : either(runUnknown(call, "the command is empty"));
}

/** The state after a completely unknown command. */
export function runUnknown({ state, scope, node }: Call, why: string): State {
  const { path, where } = siteOf(scope, node.pos);
  const lost = placed(scope, node.pos, undecided(path, `the command at ${where} was not followed: ${why}`, RUN_IT));
  return scope.shell.write(withStarted(withInputUsed(state), [{ route: [], lost }]), scope, UNKNOWN);
}

/** A tool does not take the place of the program that ran before it. */
function withStarted(state: State, trails: readonly Trail[], isExec = false): State {
  const isOnlyProgram = isExec && state.started.length === 0;
  return trails.every(({ kind }) => kind === "tool") && !isOnlyProgram ? state : { ...state, started: trails };
}

/** An unknown command has no name, so it is reported by its script and line. */
function locate(outcome: Outcome, call: Call): Outcome {
  if (hasError(outcome.faults)) return outcome;
  const { path, where } = siteOf(call.scope, call.node.pos);
  const trails = outcome.trails.map(
    (trail): Trail =>
      trail.lost && !isKnown(trail.lost.path) && runsArguments(call) ? { ...trail, kind: "passed-on" } : trail,
  );
  return mapFaults({ ...outcome, trails }, (fault) => {
    if (fault.rule !== "undecided" || isKnown(fault.path)) return fault;
    const what = fault.chain ? `what ${fault.chain[0]} runs` : "the command";
    return { ...fault, path, message: `${what} at ${where} is only known at run time` };
  });
}

/** Whether all that is unknown in a command comes from its `"$@"`. */
function runsArguments({ argv, state, scope, node }: Call): boolean {
  const unknown = (words: readonly string[]): number => words.filter((word) => !isKnown(word)).length;
  return /\$\{?@/.test(scope.script.text.slice(node.pos, node.end)) && unknown(argv) === unknown(state.args);
}

/** The unset variables that went into where a command is looked for, and into the paths that it inherits. */
function settingCauses(state: State, errors: Fault[]): Cause[] {
  const isNested = errors.some(({ chain }) => chain);
  const paths = isNested ? [...state.exported].filter((name) => variableIn(state, name)[0]?.includes("/")) : [];
  return ["PATH", "LD_LIBRARY_PATH", "PWD", ...paths].flatMap(
    (name) =>
      state.variables.get(name)?.causes?.filter((cause) => (isWant(cause) ? cause.name !== name : !isFailure(cause))) ??
      [],
  );
}

/** Reports the real cause when a name is not found only because of how the script is written. */
export function explain(fault: Fault, name: string, { scope, node }: Call): Fault {
  if (fault.rule !== "not-found") return fault;
  const invisible = invisibleCause(fault.path, `so that "${fault.path}" is not found`, scope, node);
  if (invisible || fault.path !== name) return invisible ?? fault;
  const { script } = scope;
  const [broken] = /\\[^\x21-\x7e\n \t]\n[ \t]*$/.exec(script.text.slice(Math.max(node.pos - 200, 0), node.pos)) ?? [];
  if (broken?.match(INVISIBLE_OR_CR)) {
    return {
      ...script.invisibleAt(node.pos - broken.length + 1, ", so that the next line is run by itself"),
      severity: "error",
    };
  }
  if (name !== "[[" && !isBuiltin({ kind: "bash" }, name) && !/^\w+\+=/.test(name)) return fault;
  return {
    ...fault,
    message: `${name} is a bash builtin, and ${describeShell(scope.shell.dialect)} does not find it`,
    hint: USE_BASH,
    evidence: [],
  };
}

/** If `word` contains an invisible character of this script, the fault is that character. */
export function invisibleCause(
  word: string,
  effect: string,
  { script }: Scope,
  { pos, end }: Call["node"],
): Fault | undefined {
  const [character] = word.match(INVISIBLE_OR_CR) ?? [];
  if (!character) return undefined;
  const written = script.text.indexOf(word, pos);
  const here = written >= 0 && written < end ? written + word.indexOf(character) : script.text.indexOf(character, pos);
  const offset = here >= 0 && here < end ? here : script.text.lastIndexOf(character, pos);
  return offset < 0 ? undefined : { ...script.invisibleAt(offset, `, ${effect}`), severity: "error" };
}
