import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { notOnPath, searchPath } from "../kernel/search-path.ts";
import { checkReadable, isInEmptyVolume } from "../process/reads.ts";
import { isBuiltin } from "./dialect.ts";
import { leave } from "./endings.ts";
import { explain, runUnknown } from "./external.ts";
import { either, type Flow, mapStates, merge, nextState } from "./flow.ts";
import { Script } from "./script.ts";
import { type Call, callsTo, failureAt, failWith, isAlwaysRun, type Scope, siteOf, TooComplex } from "./shell.ts";
import { makeOpaque, type State } from "./state.ts";

const MOST_CALLS = 40;
/** An expansion of a variable whose name is not known, as in `eval value=\$SEAT_$n`. */
const BUILT_NAME = /\$\w*\uE000[\w\uE000-\uE003]*|\$\{[#!]?\w*\uE000[^{}]*\}/g;

/** Runs a whole text: the shell's own script, a sourced file, or the string of an `eval`. */
export function runScript(state: State, scope: Scope): Flow {
  const { script, shell } = scope;
  const { statements, ending } = script;
  let flow: Flow = { ok: state };
  for (const [index, statement] of statements.entries()) {
    const next = index === 0 ? state : nextState(flow);
    if (!next) break;
    if (scope.calls.length === 0) shell.checkpoint = { state: next, position: statement.pos };
    for (const fault of script.invisiblesIn(statement)) shell.verdict.remark(fault);
    flow = shell.run(statement, next, { ...scope, isLast: scope.isLast && !ending && statement === statements.at(-1) });
  }
  const last = nextState(flow);
  if (!ending || !last) return flow;
  const fault = { ...ending, chain: scope.calls };
  if (ending.severity !== "error") return either(makeOpaque({ ...last, started: [{ route: [], lost: fault }] }));
  const cause = shell.verdict.note({ kind: "failure", faults: [fault], isGuarded: false });
  // Code that could not be read may have left the script before this line, or changed how it is parsed.
  if (last.isOpaque) return either(last);
  const failure = { fail: last, causes: [cause] };
  return shell.dialect.isPosix ? leave(scope, script.text.length, failure) : failure;
}

/** Runs a function's body or a sourced file, and gathers its `return`s. */
export function inFrame(
  { state, scope, node }: Call,
  caller: string,
  script: Script,
  body: (scope: Scope) => Flow,
): Flow {
  if (scope.calls.length > MOST_CALLS) throw new TooComplex();
  const isFunction = caller !== "source";
  const frame = {
    returns: [] as Flow[],
    locals: isFunction ? new Set<string>() : (scope.frame?.locals ?? new Set<string>()),
  };
  const calls = callsTo(scope, node.pos);
  const end = body({
    ...scope,
    script,
    position: undefined,
    frame,
    calls,
    callers: [caller, ...scope.callers],
    loops: [],
    isConditional: !isAlwaysRun(scope),
  });
  return mapStates(merge([end, ...frame.returns]), (after) => {
    if (!isFunction) return after;
    if (frame.locals.size === 0) return { ...after, args: state.args };
    const variables = new Map(after.variables);
    for (const name of frame.locals) {
      const before = state.variables.get(name);
      if (before) variables.set(name, before);
      else variables.delete(name);
    }
    return { ...after, args: state.args, variables };
  });
}

/** `.` and `source`. */
export function source(call: Call): Flow {
  const { argv, state, scope, node } = call;
  const { shell } = scope;
  const [name = "", ...args] = argv.slice(argv[1] === "--" ? 2 : 1);
  if (name === "/dev/null") return { ok: state };
  if (name === "") {
    const failure = { fail: state, causes: call.causes };
    return shell.dialect.isPosix ? leave(scope, node.pos, failure) : failure;
  }
  const process = shell.child(state);
  const search = name.includes("/") || !isKnown(name) ? undefined : searchPath(name, process);
  const onPath = search?.matches[0]?.path;
  const path = onPath ?? name;
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  const unread = (): Flow => either(makeOpaque(runUnknown(call, "the file that it sources is only known at run time")));
  process.world.dataPaths.add(lookup.path);
  if (lookup.status === "unknown") process.world.unknownCode.add(lookup.path);
  if (lookup.status === "unknown" || (search?.hasUnknown && !onPath)) return unread();

  // Only bash falls back on the working directory for a bare name.
  const isOffPath = search && !onPath && (shell.dialect.kind === "dash" || lookup.status === "missing");
  const fault = isOffPath
    ? { ...notOnPath(name, process), hint: `to source a file in the working directory, write ./${name}` }
    : checkReadable(path, lookup, process);
  if (fault) {
    if (name.includes("*")) return either(state);
    const faults = [explain(fault, name, call)];
    const isGuarded = shell.probed.has(name) && scope.decision.isOpen;
    const mayArrive =
      lookup.status === "missing" && (process.mayAppear(lookup.path, false) || isInEmptyVolume(lookup.at, process));
    if (state.isOpaque || mayArrive) {
      failureAt(scope, node.pos, faults, isGuarded);
      return isGuarded ? either(state) : unread();
    }
    const failure = failWith(call, faults, isGuarded || (scope.isTested && scope.stderr === "discarded"));
    if (shell.dialect.isPosix) return leave(scope, node.pos, failure);
    // Under errexit the walk continues as if the file were there, and it may have defined anything.
    const isFatal = state.options.has("errexit") && !scope.isTested;
    return isFatal ? { ...failure, fail: makeOpaque(state) } : failure;
  }
  if (lookup.status !== "found" || lookup.node.type !== "file") return either(state);

  process.world.scripts.add(lookup.node);
  const script = Script.ofFile(path, lookup.node, shell.dialect);
  if (scope.calls.filter((step) => step.startsWith(`${path}:`)).length > 4) return unread();
  const ownArgs = args.length > 0 && shell.dialect.kind !== "dash";
  const flow = inFrame(call, "source", script, (inner) => runScript(ownArgs ? { ...state, args } : state, inner));
  return ownArgs ? mapStates(flow, (after) => ({ ...after, args: state.args })) : flow;
}

export function evaluate({ argv, state, scope, node }: Call): Flow {
  return evaluateText(argv.slice(1).join(" "), state, scope, node.pos);
}

export function evaluateText(text: string, state: State, scope: Scope, position: number): Flow {
  // In `eval "program $ARGS"`, `eval set -- "$parsed"` and `eval "name='$value'"`, the unknown part is assumed
  // to be arguments or a value.
  const [, program] = /^\s*(?:exec\s+)?["']?([\w./-]+)["']?\s/.exec(text) ?? [];
  const isReadable =
    isKnown(text) ||
    /^set -- [^;&|\n]*$/.test(text) ||
    (program !== undefined && program !== "exec" && !isBuiltin(scope.shell.dialect, program)) ||
    /^\s*((export|local)\s+)?\w+=[^\n;]*$/.test(text);
  if (isReadable && scope.calls.length <= MOST_CALLS) {
    scope.shell.step(text.length / 100);
    const words = text.replace(BUILT_NAME, UNKNOWN).replace(/(?<=\s)\uE000\uE002?(?=\s|$)/g, UNKNOWN_WORDS);
    const script = new Script("eval", words, scope.shell.dialect, {
      isInline: true,
      evaluatedAt: siteOf(scope, position),
    });
    // The unknown part may hold the quote or bracket that the parser missed.
    if (script.ending?.rule !== "undecided")
      return runScript(state, { ...scope, script, position: undefined, calls: callsTo(scope, position) });
  }
  const call = { argv: [], state, scope, node: { pos: position, end: position } };
  const opaque = makeOpaque(runUnknown(call, "the text that it evaluates is only known at run time"));
  if (/^\s*exec\s/.test(text)) return leave(scope, position, either(opaque));
  return either(/^set\b/.test(text) ? { ...opaque, args: [UNKNOWN_WORDS] } : opaque);
}
