import type { Command, Word } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { UNKNOWN } from "../../domain/unknown.ts";
import { applyAssignment, asWord, DECLARERS, declare, nameIn } from "./assignments.ts";
import { runBuiltin } from "./builtins.ts";
import { choicesFor } from "./choices.ts";
import { isBuiltin } from "./dialect.ts";
import { leave } from "./endings.ts";
import { Expander } from "./expand.ts";
import { runExternal, runUnknown } from "./external.ts";
import { either, type Flow, isFailure, mapStates, merge } from "./flow.ts";
import { probe } from "./probing.ts";
import { redirected } from "./redirections.ts";
import type { Call, Scope } from "./shell.ts";
import { inFrame } from "./sourcing.ts";
import {
  assign,
  type Cause,
  forgetVariables,
  type ShellFunction,
  type State,
  withCauses,
  withInputUsed,
  withItem,
} from "./state.ts";

const MOST_RECURSION = 3;

export function runSimpleCommand(node: Command, before: State, scope: Scope): Flow {
  const choices = choicesFor(node, before);
  if (choices) return merge(choices.map((state) => runSimpleCommand(node, state, { ...scope, isConditional: true })));
  const expander = new Expander(before, scope);
  const { dialect } = scope.shell;
  const written = node.name?.value ?? "";
  const declarer = DECLARERS.includes(written) && isBuiltin(dialect, written) ? written : undefined;
  const { argv, causes } = expandWords(node.name && !declarer ? [node.name, ...node.args.map(asWord)] : [], expander);
  const stopped = expander.stop(node);
  if (stopped) return stopped;

  // A special builtin whose redirection fails ends a POSIX shell.
  const isSpecial = dialect.isPosix && /^(exec|:|\.|eval|set)$/.test(argv[0] ?? "");
  return redirected(
    node,
    expander,
    scope,
    (state, inner) => {
      expander.state = state;
      return assignAndRun(node, { argv, causes, state, scope: inner, node }, declarer, expander);
    },
    (failure) => (isSpecial ? leave(scope, node.pos, failure) : failure),
  );
}

/** An empty `$WRAPPER` before a program is optional, so it is not a cause of that program's faults. */
function expandWords(words: Word[], expander: Expander): { argv: string[]; causes: Cause[] } {
  const [argv, causes, leading]: [string[], Cause[], Cause[]] = [[], [], []];
  const program = (): string | undefined => argv[argv[0] === "exec" ? 1 : 0];
  for (const word of words) {
    const before = expander.causes.length;
    argv.push(...expander.fieldsOf(word));
    (program() === undefined ? leading : causes).push(...expander.causes.slice(before));
    if (argv.length > 10_000) return { argv: [UNKNOWN], causes: [] };
  }
  const lacksProgram = program()?.startsWith("-") ?? true;
  return {
    argv,
    causes: [...(lacksProgram ? leading : leading.filter((cause) => isFailure(cause) && !cause.isGuarded)), ...causes],
  };
}

function assignAndRun(node: Command, call: Call, declarer: string | undefined, expander: Expander): Flow {
  const { argv, scope, state: unassigned } = call;
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const appends = scope.shell.dialect.kind === "bash" ? undefined : assignments.find(({ append }) => append);
  if (appends) return runExternal({ ...call, argv: [`${appends.name}+=`] });
  const declared = declarer ? declare(declarer, node.args, expander) : undefined;
  for (const assignment of assignments) applyAssignment(assignment, expander);
  if (declarer === "local" && scope.callers.every((caller) => caller === "source"))
    expander.fault ??= localOutsideFunction(scope);
  const stopped = expander.stop(node);
  if (stopped) return stopped;
  const { state } = expander;
  // A declaration hides the status of its substitutions; a plain assignment passes it on.
  if (declarer) return declared ?? { ok: state };
  if (argv.length === 0) {
    // `$(< file)` is bash's short form of `$(cat file)`.
    const reads = !node.name && assignments.length === 0 && node.redirects[0]?.operator === "<";
    const after = reads ? scope.shell.write(state, scope, state.input) : state;
    return mapStates(expander.substitution ?? { ok: after }, () => after);
  }

  const names = assignments.map(({ name }) => name);
  if (names.length === 0) return dispatch({ ...call, state });
  const exported = names.reduce((set, name) => withItem(set, name), state.exported);
  const restore = (after: State, name: string): State => ({
    ...assign(after, name, unassigned.variables.get(name)),
    exported: withItem(after.exported, name, unassigned.exported.has(name)),
  });
  return mapStates(dispatch({ ...call, state: { ...state, exported } }), (after) => names.reduce(restore, after));
}

function localOutsideFunction({ script: { name } }: Scope): Fault {
  const message = `${name} uses local outside a function`;
  return {
    rule: "script-syntax",
    severity: "error",
    path: name,
    distinct: "local",
    message,
    hint: "assign it without local",
  };
}

function dispatch(call: Call, skipsFunctions = false): Flow {
  const { argv, state, scope } = call;
  const [name = "", ...args] = argv;
  const definitions = skipsFunctions ? undefined : state.functions.get(name);
  if (definitions) {
    const inner = definitions.length > 1 ? { ...call, scope: { ...scope, isConditional: true } } : call;
    return merge(definitions.map((definition) => callFunction(definition, inner)));
  }
  if (!isBuiltin(scope.shell.dialect, name)) return runExternal(call);
  if (name !== "command" && name !== "builtin")
    return DECLARERS.includes(name) ? either(forgetVariables(state, args.map(nameIn))) : runBuiltin(call);

  const at = args.findIndex((arg) => !arg.startsWith("-"));
  const [flags, rest] = at < 0 ? [args.join(""), []] : [args.slice(0, at).join(""), args.slice(at)];
  if (/[vV]/.test(flags)) return probe(call, rest, flags.includes("v") ? "path" : "text");
  // With -p another PATH is searched, and `command .` survives a missing file.
  if (rest.length === 0 || flags.includes("p") || rest[0] === ".") {
    const after = forgetVariables(withInputUsed(state), rest[0] === "." ? [UNKNOWN] : []);
    return either(scope.shell.write(after, scope, UNKNOWN));
  }
  return scope.shell.nested(() => dispatch({ ...call, argv: rest }, true));
}

function callFunction(definition: ShellFunction, call: Call): Flow {
  const { argv, state, scope, causes = [] } = call;
  const [name = "", ...args] = argv;
  if (definition === "unknown" || scope.callers.filter((caller) => caller === name).length >= MOST_RECURSION) {
    const after = runUnknown(call, `${name} is an alias, an inherited function or a deep recursion`);
    return either(forgetVariables(after, [UNKNOWN]));
  }
  const entry = { ...state, args: withCauses(args, causes) };
  return inFrame(call, name, definition.script, (inner) => scope.shell.run(definition.node.body, entry, inner));
}
