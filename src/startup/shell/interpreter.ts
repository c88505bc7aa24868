/*
 * The shell model is an abstract interpreter. It walks a script's syntax tree without running anything.
 *
 * - A value is text in which any part may be unknown (domain/unknown.ts). A State holds all that is known at one point.
 * - Each command maps a state to a Flow: one state for success and one for failure. A missing state is unreachable.
 * - A test on known values is decided, and one path is taken. Otherwise both are, and their states are joined
 *   (join.ts). A loop is unrolled while all is known, and then joined until it reaches a fixed point.
 * - An external command goes through `Shell.start`, the whole start-up model. If it cannot start, that is a Failure,
 *   which travels with the flow as the cause of its status.
 * - Certainty is a must-analysis. A failure that ends the script enters the state's `fatal` set, and a join keeps only
 *   what both paths have. A fault is an error if it is fatal at every ending, else a warning (verdict.ts).
 * - Files are not part of the state: what any path may write is unknown from then on (process/world.ts).
 */

import type { AndOr, Case, CompoundList, Elif, Pipeline, PipelineNode, TestCommand } from "unbash";
import { UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { testedChoices } from "./choices.ts";
import { Condition } from "./conditions.ts";
import { isBuiltin } from "./dialect.ts";
import { underErrexit } from "./endings.ts";
import { Expander } from "./expand.ts";
import { runExternal } from "./external.ts";
import { decided, either, type Flow, merge, negate, nextState } from "./flow.ts";
import { isDetached, runInBackground, runStages } from "./jobs.ts";
import { join } from "./join.ts";
import { runFor, runWhile } from "./loops.ts";
import { matchesPattern } from "./pattern.ts";
import { redirected } from "./redirections.ts";
import { inBranch, type Runnable, type Scope } from "./shell.ts";
import { runSimpleCommand } from "./simple-command.ts";
import type { State } from "./state.ts";
import { inSubshell } from "./subshell.ts";

/** Follows one node of a script along every path that it may take. */
export function run(node: Runnable, state: State, scope: Scope): Flow {
  scope.shell.step(1 + state.variables.size / 500);
  return scope.shell.nested(() =>
    isDetached(node, scope) ? runInBackground(node, state, scope) : runNode(node, state, scope),
  );
}

function runNode(node: Runnable, state: State, scope: Scope): Flow {
  switch (node.type) {
    case "Statement":
      return runNode(node.command, state, scope);
    case "CompoundList":
      return runList(node, state, scope);
    case "BraceGroup":
      return runList(node.body, state, scope);
    case "Command":
      return underErrexit(runSimpleCommand(node, state, scope), scope, node.pos);
    case "Subshell":
      return underErrexit(inSubshell(node.body, state, scope), scope, node.pos);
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
      return underErrexit(runTest(node, state, scope), scope, node.pos);
    case "Function": {
      const functions = new Map(state.functions).set(node.name.value, [{ node, script: scope.script }]);
      return { ok: { ...state, functions } };
    }
    case "Redirected":
      return redirected(
        node,
        new Expander(state, scope),
        scope,
        (next, inner) => run(node.command, next, inner),
        (flow) => underErrexit(flow, scope, node.pos),
      );
    case "ArithmeticCommand": {
      // To dash these are two subshells, and the first word in them is a command.
      const [, command] =
        scope.shell.dialect.kind === "dash" ? (/^\s*([A-Za-z_][\w+-]*)(\s|$)/.exec(node.body) ?? []) : [];
      if (command && !state.functions.has(command) && !isBuiltin(scope.shell.dialect, command)) {
        return underErrexit(runExternal({ argv: [command, UNKNOWN_WORDS], state, scope, node }), scope, node.pos);
      }
      if (scope.shell.dialect.kind !== "bash") return either(state);
      const expander = new Expander(state, scope);
      const value = expander.arithmetic(node.body, node.pos);
      return underErrexit(decided(expander.state, value === undefined ? undefined : value !== 0), scope, node.pos);
    }
    case "Coproc":
      return either(state);
  }
}

function runList({ commands }: CompoundList, state: State, scope: Scope): Flow {
  let flow: Flow = { ok: state };
  for (const [index, statement] of commands.entries()) {
    const next = index === 0 ? state : nextState(flow);
    if (!next) break;
    flow = run(statement, next, scope.isLast && index < commands.length - 1 ? { ...scope, isLast: false } : scope);
  }
  return flow;
}

type Continuation = (state: State, scope: Scope) => Flow;

/** Continues from a tested command, along one path or both. */
function branch(test: Flow, scope: Scope, onOk: Continuation, onFail: Continuation): Flow {
  const { causes = [] } = test;
  const [ok, fail] = [nextState({ ok: test.ok }), nextState({ fail: test.fail, causes })];
  const inner = inBranch(scope, ok && fail ? { isOpen: true, causes: [] } : { isOpen: false, causes });
  return scope.shell.nested(() => merge([ok ? onOk(ok, inner) : {}, fail ? onFail(fail, inner) : {}]));
}

const tested = (scope: Scope): Scope => ({ ...scope, isTested: true, isLast: false });

function runIf(clauses: Elif[], otherwise: CompoundList | undefined, state: State, scope: Scope, index = 0): Flow {
  const clause = clauses[index];
  if (!clause) return otherwise ? runList(otherwise, state, scope) : { ok: state };
  return branch(
    runList(clause.clause, state, tested(scope)),
    scope,
    (next, inner) => runList(clause.then, next, inner),
    (next, inner) => runIf(clauses, otherwise, next, inner, index + 1),
  );
}

function runAndOr({ commands, operators }: AndOr, state: State, scope: Scope): Flow {
  // In a script's last line `a && b`, the script fails if a fails, so b is not optional. Unless a is a test.
  let isChain = scope.isLast && !operators.includes("||");
  let flow = run(commands[0] as PipelineNode, state, tested(scope));
  for (const [index, operator] of operators.entries()) {
    const { causes } = flow;
    const isFinal = index === operators.length - 1;
    // In `echo "…" && exit 1`, the reason for the exit is still the test that led here.
    const isSequence = operator === "&&" && !flow.fail && !causes?.length && isAction(commands[index] as PipelineNode);
    const next: Continuation = (from, chosen) => {
      const isExpected = commands
        .slice(0, index + 1)
        .every((each, at) => operators[at] === "&&" && isPreparation(each));
      const inner = isSequence
        ? scope
        : isExpected
          ? { ...chosen, isConditional: scope.isConditional ?? false }
          : chosen;
      return run(commands[index + 1] as PipelineNode, from, isFinal ? inner : tested(inner));
    };
    isChain &&= isAction(commands[index] as PipelineNode);
    if (isChain && flow.ok && flow.fail) {
      scope.shell.verdict.mayFail = true;
      flow = { ok: flow.ok };
    }
    flow =
      operator === "&&"
        ? branch(flow, scope, next, (fail) => ({ fail, causes }))
        : branch(flow, scope, (ok) => ({ ok, causes }), next);
  }
  return flow;
}

/** Nobody writes `mkdir -p data && server` to make the server optional. */
function isPreparation(node: PipelineNode): boolean {
  return (
    node.type === "Command" && /^(cd|ch(grp|mod|own)|cp|install|ln|mkdir|mv|rm|touch)$/.test(node.name?.value ?? "")
  );
}

function isAction(node: PipelineNode): boolean {
  return (
    node.type === "Command" &&
    !/^(\[|test|[ef]?grep|cmp|diff|pgrep|pidof|command|type|which|hash)$/.test(node.name?.value ?? "")
  );
}

function runPipeline({ commands, prefixes, pos }: Pipeline, state: State, outer: Scope): Flow {
  const isNegated = prefixes.filter(({ type }) => type === "Negation").length % 2 === 1;
  const scope = isNegated ? tested(outer) : outer;
  const [only] = commands;
  const flow = commands.length > 1 ? runStages(commands, state, scope) : only ? run(only, state, scope) : { ok: state };
  return isNegated ? negate(flow) : commands.length > 1 ? underErrexit(flow, scope, pos) : flow;
}

function runCase({ word, items, pos, end }: Case, before: State, scope: Scope): Flow {
  const expander = new Expander(before, scope);
  const text = expander.text(word);
  const subject = before.options.has("nocasematch") ? text.toLowerCase() : text;
  const { state } = expander;
  const stopped = expander.stop({ pos, end });
  if (stopped) return stopped;
  const flows: Flow[] = [];
  let decision = { isOpen: false, causes: [...expander.causes] };
  let unmatched: State | undefined = state;
  let falling: State | undefined;

  for (const { pattern, body, terminator } of items) {
    const patterns = (unmatched ? pattern : []).map((each) => expander.pattern(each));
    const matches = patterns.map((each) =>
      matchesPattern(state.options.has("nocasematch") ? each.toLowerCase() : each, subject),
    );
    const isTaken = matches.includes(true);
    if (!isTaken && matches.includes(undefined)) decision = { isOpen: true, causes: [] };
    const entry = join(falling, isTaken || matches.includes(undefined) ? unmatched : undefined);
    if (!entry) continue;
    if (isTaken) unmatched = undefined;
    const fallsThrough = terminator === ";&" || terminator === ";;&";
    const flow = runList(body, entry, { ...inBranch(scope, decision), isLast: scope.isLast && !fallsThrough });
    falling = terminator === ";&" ? nextState(flow) : undefined;
    if (terminator === ";;&") unmatched = join(unmatched, nextState(flow));
    else if (!falling) flows.push(flow);
  }
  return merge([...flows, { ok: join(unmatched, falling) }]);
}

function runTest(node: TestCommand, state: State, scope: Scope): Flow {
  if (scope.shell.dialect.kind === "dash") return runExternal({ argv: ["[[", UNKNOWN_WORDS], state, scope, node });
  const choices = testedChoices(scope.script.text.slice(node.pos, node.end), state);
  if (choices) return merge(choices.map((choice) => runTest(node, choice, scope)));
  const expander = new Expander(state, scope);
  const flow = new Condition(state, scope, node.pos).ofExpression(node.expression, expander);
  return expander.stop(node) ?? flow;
}
