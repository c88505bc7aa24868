import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { checkReadable } from "../kernel/execve.ts";
import { notOnPath, searchPath } from "../kernel/search-path.ts";
import { isBuiltin } from "./dialect.ts";
import { type Call, explain, failWith } from "./external.ts";
import { either, type Flow, isDead, mapStates, merge, settle } from "./flow.ts";
import { Script } from "./script.ts";
import { type Scope, TooComplex, trailTo } from "./shell.ts";
import { makeOpaque, type State } from "./state.ts";

const DEEPEST = 40;

/** Runs a whole text: the shell's own script, a sourced file, or the string of an `eval`. */
export function runScript(state: State, scope: Scope): Flow {
  const { script, shell } = scope;
  const { statements, ending } = script;
  let flow: Flow = { ok: state };
  for (const statement of statements) {
    const next = settle(flow);
    if (!next) break;
    for (const fault of script.invisiblesIn(statement)) shell.remark(fault);
    flow = shell.run(statement, next, { ...scope, isLast: scope.isLast && !ending && statement === statements.at(-1) });
  }
  const last = settle(flow);
  if (!ending || !last) return flow;
  if (ending.severity !== "error") {
    shell.remark(ending);
    return either(makeOpaque(last));
  }
  const fault = { ...ending, chain: scope.trail };
  const failure = { fail: last, causes: [shell.sight(scope, [fault], { isCertain: !last.isOpaque })] };
  return shell.dialect.isPosix ? shell.leave(scope, failure) : failure;
}

/** Runs a function's body or a sourced file, and gathers its `return`s. */
export function inFrame(
  { state, scope, node }: Call,
  caller: string,
  script: Script,
  body: (scope: Scope) => Flow,
): Flow {
  const { shell } = scope;
  if (scope.trail.length > DEEPEST) throw new TooComplex();
  const isFunction = caller !== "source";
  const frame = {
    returns: [] as Flow[],
    locals: isFunction ? new Set<string>() : (scope.frame?.locals ?? new Set<string>()),
  };
  const trail = trailTo(scope, node.pos);
  const end = body({
    ...scope,
    script,
    position: undefined,
    frame,
    trail,
    callers: [caller, ...scope.callers],
    loops: [],
  });
  shell.parked -= frame.returns.length;
  return mapStates(merge([end, ...frame.returns]), (after) => {
    if (!isFunction) return after;
    const variables = new Map(after.variables);
    for (const name of frame.locals) {
      const before = state.variables.get(name);
      if (before) variables.set(name, before);
      else variables.delete(name);
    }
    return { ...after, args: state.args, variables: frame.locals.size > 0 ? variables : after.variables };
  });
}

/** `.` and `source`. */
export function source(call: Call): Flow {
  const { argv, state, scope } = call;
  const { shell } = scope;
  const [name = "", ...args] = argv.slice(argv[1] === "--" ? 2 : 1);
  const process = shell.child(state);
  const search = name.includes("/") || !isKnown(name) ? undefined : searchPath(name, process);
  const onPath = search?.matches[0]?.path;
  const path = onPath ?? name;
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  if (lookup.status === "unknown" || (search?.hasUnknown && !onPath))
    return name === "/dev/null" ? { ok: state } : either(makeOpaque(state));

  // Only bash falls back on the working directory for a bare name.
  const isOffPath = search && !onPath && (shell.dialect.kind === "dash" || lookup.status === "missing");
  const fault = isOffPath
    ? { ...notOnPath(name, process), hint: `to source a file in the working directory, write ./${name}` }
    : checkReadable(path, lookup, process);
  if (fault) {
    if (name.includes("*")) return either(state);
    const isCertain = !state.isOpaque && !(lookup.status === "missing" && process.mayAppear(lookup.path, false));
    const failure = failWith(call, [explain(fault, name, call)], {
      isCertain,
      isGuarded: shell.probed.has(name) && !shell.isSure(scope),
    });
    // The file would have defined things, and what is then missing is no fault of its own.
    const after = { ...failure, fail: makeOpaque(state) };
    if (!isCertain || !shell.isSure(scope))
      return either(scope.doubt > 0 && shell.dialect.isPosix ? state : makeOpaque(state));
    return shell.dialect.isPosix && argv[0] !== "command"
      ? shell.leave(scope, failure)
      : state.options.has("errexit")
        ? after
        : failure;
  }
  if (lookup.status !== "found" || lookup.node.type !== "file") return either(state);

  const script = Script.ofFile(path, lookup.node, shell.dialect);
  if (scope.trail.filter((step) => step.startsWith(`${path}:`)).length > 4) return either(makeOpaque(state));
  const ownArgs = args.length > 0 && shell.dialect.kind !== "dash";
  const flow = inFrame(call, "source", script, (inner) => runScript(ownArgs ? { ...state, args } : state, inner));
  return ownArgs && !isDead(flow) ? mapStates(flow, (after) => ({ ...after, args: state.args })) : flow;
}

export function evaluate({ argv, state, scope, node }: Call): Flow {
  const text = argv.slice(1).join(" ");
  // In `eval "program $ARGS"`, what is not known is taken for arguments.
  const [, program] = /^\s*([\w./-]+)\s/.exec(text) ?? [];
  const isReadable = isKnown(text) || (program !== undefined && !isBuiltin(scope.shell.dialect, program));
  if (!isReadable || scope.trail.length > DEEPEST) {
    const opaque = makeOpaque(state);
    // `eval set -- "$parsed"` is the usual way to take over getopt's result.
    if (/^set -- [^;&|\n]*$/.test(text)) return { ok: { ...state, args: [UNKNOWN_WORDS] } };
    return either(/^set\b/.test(text) ? { ...opaque, args: [UNKNOWN_WORDS] } : opaque);
  }
  scope.shell.step(text.length / 100);
  const script = new Script("eval", text, scope.shell.dialect, { isInline: true });
  const trail = trailTo(scope, node.pos);
  return runScript(state, { ...scope, script, position: undefined, trail });
}
