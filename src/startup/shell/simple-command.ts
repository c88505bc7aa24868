import type { Assignment, Command, CommandArgument, Redirection, Word } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { runBuiltin } from "./builtins.ts";
import { choicesFor } from "./choices.ts";
import { isBuiltin } from "./dialect.ts";
import { noteWrite } from "./effects.ts";
import { Expander, partsOf } from "./expand.ts";
import { type Call, failWith, probe, runExternal } from "./external.ts";
import { either, type Flow, mapStates, merge } from "./flow.ts";
import type { Scope } from "./shell.ts";
import { inFrame } from "./sourcing.ts";
import { assign, forgetVariables, type State, scalar, withItem } from "./state.ts";

const DECLARERS = ["export", "readonly", "local", "declare", "typeset"];
const MOST_RECURSION = 3;

export function runSimpleCommand(node: Command, before: State, outer: Scope): Flow {
  const choices = choicesFor(node, before.args);
  if (choices) {
    const open = { ...outer, doubt: outer.doubt + 1 };
    return merge(choices.map((args) => runSimpleCommand(node, { ...before, args }, open)));
  }
  const expander = new Expander(before, outer);
  const { dialect } = outer.shell;
  const assignments = node.prefix.filter((item) => item.type === "Assignment");
  const declarer =
    node.name && DECLARERS.includes(node.name.value) && isBuiltin(dialect, node.name.value)
      ? node.name.value
      : undefined;
  const words = node.args.map(asWord);
  const argv = node.name && !declarer ? expander.fields([node.name, ...words]) : [];
  const scope = redirect(node.redirects, expander, outer);

  const appends = dialect.kind === "bash" ? undefined : assignments.find((assignment) => assignment.append);
  if (appends) return runExternal({ argv: [`${appends.name}+=`], state: expander.state, scope, node });
  const unassigned = expander.state;
  if (declarer) declare(declarer, node.args, expander, scope);
  for (const assignment of assignments) apply(assignment, expander);
  const call: Call = { argv, state: expander.state, scope, node };
  const isStrayLocal = declarer === "local" && scope.callers.every((caller) => caller === "source");
  const fault = expander.fault ?? (isStrayLocal ? strayLocal(scope) : undefined);
  if (fault) return dialect.isPosix ? scope.shell.leave(scope, failWith(call, [fault])) : failWith(call, [fault]);
  // A declaration hides the status of its substitutions; a plain assignment passes it on.
  if (argv.length === 0) return mapStates((!declarer && expander.substitution) || { ok: before }, () => call.state);

  const names = assignments.map(({ name }) => name);
  const exported = names.reduce((set, name) => withItem(set, name), call.state.exported);
  const flow = dispatch({ ...call, state: names.length > 0 ? { ...call.state, exported } : call.state });
  const restore = (state: State, name: string): State => ({
    ...assign(state, name, unassigned.variables.get(name)),
    exported: withItem(state.exported, name, unassigned.exported.has(name)),
  });
  return mapStates(flow, (state) => names.reduce(restore, state));
}

function strayLocal({ script: { name } }: Scope): Fault {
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
  const defined = skipsFunctions ? undefined : state.functions.get(name);
  if (defined) {
    if (defined !== "unknown" && scope.callers.filter((caller) => caller === name).length < MOST_RECURSION) {
      return inFrame(call, name, defined.script, (inner) =>
        scope.shell.run(defined.node.body, { ...state, args }, inner),
      );
    }
    scope.shell.write(scope, UNKNOWN);
    return either(forgetVariables(state, [UNKNOWN]));
  }
  if (!isBuiltin(scope.shell.dialect, name)) return runExternal(call);
  if (name !== "command" && name !== "builtin")
    return DECLARERS.includes(name) ? either(forgetVariables(state, args.map(nameIn))) : runBuiltin(call);

  const at = args.findIndex((arg) => !arg.startsWith("-"));
  const [flags, rest] = at < 0 ? [args.join(""), []] : [args.slice(0, at).join(""), args.slice(at)];
  if (/[vV]/.test(flags)) return probe({ ...call, argv: rest }, { prints: flags.includes("v") });
  // With -p another PATH is searched, and `command .` survives a missing file.
  const isUnclear = rest.length === 0 || flags.includes("p") || rest[0] === ".";
  return isUnclear
    ? either(forgetVariables(state, rest[0] === "." ? [UNKNOWN] : []))
    : dispatch({ ...call, argv: rest }, true);
}

/** Notes what the redirections write, and gives the scope in which the command's output is seen, or not. */
export function redirect(redirections: readonly Redirection[], expander: Expander, scope: Scope): Scope {
  let { output } = scope;
  for (const redirection of redirections) {
    if (redirection.type === "HereDoc") {
      expander.visit(redirection.body.parts);
      continue;
    }
    const target = expander.text(redirection.target);
    const { operator, descriptor } = redirection;
    if (!operator.includes(">")) continue;
    if (!(operator === ">&" && /^(\d+|-)$/.test(target)) && !target.startsWith("/dev/"))
      noteWrite(target, scope.shell.child(expander.state));
    if (!descriptor || (descriptor.type === "FileDescriptor" && descriptor.value === 1)) output = undefined;
  }
  return output === scope.output ? scope : { ...scope, output };
}

function asWord(argument: CommandArgument): Word {
  if (argument.type === "Word") return argument;
  const { pos, end, text, name, value } = argument;
  const head = { type: "Literal", pos, end, text: `${name}=`, value: `${name}=` } as const;
  const tail = value.type === "Word" ? partsOf(value) : [{ ...head, value: UNKNOWN }];
  return { type: "Word", pos, end, text, value: text, parts: [head, ...tail] };
}

function apply({ name, value, append, index }: Assignment, expander: Expander): void {
  // `LD_LIBRARY_PATH=/opt/lib:$LD_LIBRARY_PATH` should be as well known as the loader takes that variable to be.
  if (name === "LD_LIBRARY_PATH" && !expander.state.variables.has(name))
    expander.state = assign(expander.state, name, []);
  const isSparse = value.type === "ArrayValue" && value.elements.some(({ text }) => text.startsWith("["));
  const given = value.type === "Word" ? [expander.text(value)] : expander.fields(value.elements);
  const old = expander.state.variables.get(name);
  const appended = value.type === "Word" ? [scalar(old) + given[0]] : [...(old ?? [UNKNOWN_WORDS]), ...given];
  const hasTilde = value.type === "Word" && value.text.includes(":~");
  expander.state = assign(
    expander.state,
    name,
    index || isSparse || hasTilde ? [UNKNOWN_WORDS] : append ? appended : given,
  );
}

const nameIn = (text: string): string => text.split(/\+?=|\[/, 1)[0] ?? "";

function declare(builtin: string, args: readonly CommandArgument[], expander: Expander, scope: Scope): void {
  const flags = args.map(({ text }) => (text.startsWith("-") ? text : "")).join("");
  const isLocal = builtin !== "export" && builtin !== "readonly" && !flags.includes("g") && scope.frame !== undefined;
  const isExported = builtin === "export" ? !flags.includes("n") : flags.includes("x");
  if (/[pF]/.test(flags)) scope.shell.write(scope, UNKNOWN);

  const note = (name: string): void => {
    // Bash hands exported functions to its children under such names.
    const variable = flags.includes("f") ? `BASH_FUNC_${name}%%` : name;
    if (isLocal) scope.frame?.locals.add(variable);
    if (!isKnown(name) || (/[Ailuf]/.test(flags) && builtin !== "export") || variable !== name)
      expander.state = forgetVariables(expander.state, [variable]);
    // What is assigned through a reference lands in a variable that we do not follow.
    if (flags.includes("n") && builtin !== "export") expander.state = forgetVariables(expander.state, [UNKNOWN]);
    if (isExported) expander.state = { ...expander.state, exported: withItem(expander.state.exported, variable) };
  };

  for (const argument of args.filter(({ text }) => !/^[-+]/.test(text))) {
    if (argument.type === "Assignment") {
      apply(argument, expander);
      note(argument.name);
      continue;
    }
    for (const field of expander.fields([argument])) {
      const name = nameIn(field);
      if (field.startsWith(`${name}=`)) expander.state = assign(expander.state, name, [field.slice(name.length + 1)]);
      // A bare `local` starts out unset in bash, and with the outer value in dash.
      else if (field !== name || (isLocal && !/[pFf]/.test(flags)))
        expander.state = forgetVariables(expander.state, [name]);
      note(name);
    }
  }
}
