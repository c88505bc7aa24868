import type { AndOr, Case, CommandNode, CompoundList, Elif, Pipeline, PipelineNode, TestCommand } from "unbash";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Condition } from "./conditions.ts";
import { isBuiltin } from "./dialect.ts";
import { Expander } from "./expand.ts";
import { failWith, runExternal } from "./external.ts";
import { either, type Flow, isDead, merge, negate, settle } from "./flow.ts";
import { runFor, runWhile } from "./loops.ts";
import { matchesPattern } from "./pattern.ts";
import type { Runnable, Scope } from "./shell.ts";
import { redirect, runSimpleCommand } from "./simple-command.ts";
import { join, type State } from "./state.ts";
import { inSubshell } from "./subshell.ts";

/** Follows one node of a script along every way that it may take. */
export function run(node: Runnable, state: State, scope: Scope): Flow {
  scope.shell.step(1 + state.variables.size / 200);
  if (isDetached(node, scope)) {
    inSubshell(node.type === "Statement" ? node.command : withoutRedirections(node), state, {
      ...scope,
      output: undefined,
    });
    return { ok: state };
  }
  switch (node.type) {
    case "Statement":
      return run(node.command, state, scope);
    case "CompoundList":
      return runList(node, state, scope);
    case "BraceGroup":
      return runList(node.body, state, scope);
    case "Command":
      return underErrexit(runSimpleCommand(node, state, scope), scope);
    case "Subshell":
      return underErrexit(inSubshell(node.body, state, scope), scope);
    case "Pipeline":
      return runPipeline(node, state, scope);
    case "AndOr":
      return runAndOr(node, state, scope);
    case "If":
      return runIf([{ ...node, type: "Elif" }, ...node.elif], node.else, state, scope);
    case "Case":
      return runCase(node, state, scope);
    case "While":
      return runWhile(node, state, scope);
    case "For":
    case "Select":
    case "ArithmeticFor":
      return runFor(node, state, scope);
    case "TestCommand":
      return underErrexit(runTest(node, state, scope), scope);
    case "Function":
      return {
        ok: { ...state, functions: new Map(state.functions).set(node.name.value, { node, script: scope.script }) },
      };
    case "Redirected": {
      const expander = new Expander(state, scope);
      const inner = redirect(node.redirects, expander, scope);
      return run(node.command, expander.state, inner);
    }
    case "ArithmeticCommand": {
      // To dash these are two subshells, and the first word in them is a command.
      const [, command] =
        scope.shell.dialect.kind === "dash" ? (/^\s*([A-Za-z_][\w+-]*)(\s|$)/.exec(node.body) ?? []) : [];
      if (command && !state.functions.has(command) && !isBuiltin(scope.shell.dialect, command)) {
        return underErrexit(runExternal({ argv: [command, UNKNOWN_WORDS], state, scope, node }), scope);
      }
      const expander = new Expander(state, scope);
      expander.arithmetic(node.body);
      return either(expander.state);
    }
    case "Coproc":
      return either(state);
  }
}

/** To dash, `command &>/dev/null` is `command &` and then a redirection, which always succeeds. */
function isDetached(node: Runnable, { shell }: Scope): boolean {
  if (node.type === "Statement") return node.background ?? false;
  return (
    node.type === "Command" &&
    shell.dialect.kind === "dash" &&
    node.redirects.some(({ operator }) => operator.startsWith("&>"))
  );
}

function withoutRedirections(node: Runnable): Runnable {
  return node.type === "Command"
    ? { ...node, type: "Command", name: node.name, prefix: node.prefix, args: node.args, redirects: [] }
    : node;
}

function runList({ commands }: CompoundList, state: State, scope: Scope): Flow {
  let flow: Flow = { ok: state };
  for (const [index, statement] of commands.entries()) {
    const next = index === 0 ? state : settle(flow);
    if (!next) break;
    flow = run(statement, next, scope.isLast && index < commands.length - 1 ? { ...scope, isLast: false } : scope);
  }
  return flow;
}

function underErrexit(flow: Flow, scope: Scope): Flow {
  const { ok, fail, causes = [] } = flow;
  if (scope.isTested || !fail?.options.has("errexit")) return flow;
  const own = ok ? [] : causes.filter((cause) => !cause.isGuarded);
  if (scope.exits) scope.shell.leave(scope, { fail, causes: own });
  else if (!ok) scope.shell.die(scope, own.length > 0 ? own : scope.blame.filter((cause) => !cause.isGuarded));
  // Going on as if the fault were mended shows the next one in the same run.
  return { ok: ok ?? (own.length > 0 && !scope.exits ? fail : undefined) };
}

type Continuation = (state: State, scope: Scope) => Flow;

/** Goes on from a tested command, along one way or both. */
function branch(test: Flow, scope: Scope, onOk: Continuation, onFail: Continuation): Flow {
  const { shell } = scope;
  const enter = (flow: Flow): State | undefined => settle({ ...flow, causes: test.causes });
  const [ok, fail] = [enter({ ok: test.ok }), enter({ fail: test.fail })];
  if (ok && fail) {
    const open = { ...scope, doubt: scope.doubt + 1 };
    return merge([onOk(ok, open), onFail(fail, open)]);
  }
  const state = ok ?? fail;
  if (!state) return {};
  const { parked } = shell;
  const flow = (ok ? onOk : onFail)(state, test.causes?.length ? { ...scope, blame: test.causes } : scope);
  if (!isDead(flow) || shell.parked !== parked || !test.absent?.length) return flow;
  // The script gives up without some file. Its users will mount that file, so the other way is the one to check.
  for (const path of test.absent) shell.process.world.forget(path);
  return (ok ? onFail : onOk)(state, scope);
}

const tested = (scope: Scope): Scope => ({ ...scope, isTested: true, isLast: false });

function runIf([first, ...rest]: Elif[], otherwise: CompoundList | undefined, state: State, scope: Scope): Flow {
  if (!first) return otherwise ? runList(otherwise, state, scope) : { ok: state };
  return branch(
    runList(first.clause, state, tested(scope)),
    scope,
    (next, inner) => runList(first.then, next, inner),
    (next, inner) => runIf(rest, otherwise, next, inner),
  );
}

function runAndOr({ commands, operators }: AndOr, state: State, scope: Scope): Flow {
  // In a script's last line `a && b`, a failure of a is the script's too, so b is no mere branch. Unless a is a question.
  const isChain = scope.isLast && !operators.includes("||");
  let flow = run(commands[0] as PipelineNode, state, tested(scope));
  for (const [index, operator] of operators.entries()) {
    const { causes, absent } = flow;
    const isFinal = index === operators.length - 1;
    const next: Continuation = (from, inner) =>
      run(commands[index + 1] as PipelineNode, from, isFinal ? inner : tested(inner));
    if (isChain && flow.ok && commands.slice(0, index + 1).every(isAction)) flow = { ok: flow.ok };
    flow =
      operator === "&&"
        ? branch(flow, scope, next, (fail) => ({ fail, causes, absent }))
        : branch(flow, scope, (ok) => ({ ok, causes, absent }), next);
  }
  return flow;
}

function isAction(node: PipelineNode): boolean {
  return (
    node.type === "Command" &&
    !/^(\[|test|[ef]?grep|cmp|diff|pgrep|pidof|command|type|which|hash)$/.test(node.name?.value ?? "")
  );
}

function runPipeline({ commands, prefixes }: Pipeline, state: State, outer: Scope): Flow {
  const isNegated = prefixes.filter(({ type }) => type === "Negation").length % 2 === 1;
  const scope = isNegated ? tested(outer) : outer;
  const [only] = commands;
  if (commands.length <= 1) {
    const flow = only ? run(only, state, scope) : { ok: state };
    return isNegated ? negate(flow) : flow;
  }
  const stage = (command: CommandNode): Flow =>
    inSubshell(command, state, command === commands.at(-1) ? scope : { ...scope, output: undefined });
  const counted = commands.map(stage).slice(state.options.has("pipefail") ? 0 : -1);
  const failed = counted.filter(({ ok }) => !ok);
  const flow = failed.length > 0 ? merge(failed) : merge(counted);
  return isNegated ? negate(flow) : underErrexit(flow, scope);
}

function runCase({ word, items, pos, end }: Case, before: State, scope: Scope): Flow {
  const expander = new Expander(before, scope);
  const subject = before.options.has("nocasematch") ? UNKNOWN : expander.text(word);
  const { state } = expander;
  if (expander.fault)
    return scope.shell.leave(scope, failWith({ argv: [], state, scope, node: { pos, end } }, [expander.fault]));
  const flows: Flow[] = [];
  let inner = scope;
  let unmatched: State | undefined = state;
  let falling: State | undefined;

  for (const { pattern, body, terminator } of items) {
    const matches = unmatched ? pattern.map((each) => matchesPattern(expander.pattern(each), subject)) : [];
    const isTaken = matches.includes(true);
    if (!isTaken && matches.includes(undefined)) inner = { ...scope, doubt: scope.doubt + 1 };
    const entry = join(falling, isTaken || matches.includes(undefined) ? unmatched : undefined);
    if (!entry) continue;
    if (isTaken) unmatched = undefined;
    const flow = runList(
      body,
      entry,
      terminator === ";&" || terminator === ";;&" ? { ...inner, isLast: false } : inner,
    );
    falling = terminator === ";&" ? settle(flow) : undefined;
    if (terminator === ";;&") unmatched = join(unmatched, settle(flow));
    else if (!falling) flows.push(flow);
  }
  return merge([...flows, { ok: join(unmatched, falling) }]);
}

function runTest(node: TestCommand, state: State, scope: Scope): Flow {
  if (scope.shell.dialect.kind === "dash") return runExternal({ argv: ["[[", UNKNOWN_WORDS], state, scope, node });
  return new Condition(state, scope, node.pos).ofExpression(node.expression, new Expander(state, scope));
}
