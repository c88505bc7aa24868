// How a shell ends: by `exit`, `exec`, errexit or its last line, and through its traps.

import { type Fault, undecided } from "../../domain/findings.ts";
import { FAILURE } from "../../domain/unknown.ts";
import { type Flow, isFailure, isWant } from "./flow.ts";
import { NO_DECISION, placed, type Scope, siteOf } from "./shell.ts";
import { evaluateText } from "./sourcing.ts";
import type { Cause, State } from "./state.ts";

/** The shell, or the subshell of this scope, ends. The cause of an explicit `exit` is the test before it. */
export function leave(scope: Scope, position: number, flow: Flow, isOnPurpose = false): Flow {
  const causes = flow.ok ? [] : [...(flow.causes ?? []), ...(isOnPurpose ? scope.decision.causes : [])];
  if (scope.exits) scope.exits.push({ ...flow, causes });
  else if (flow.ok) scope.shell.verdict.end({ state: flow.ok, succeeds: flow.fail ? undefined : true });
  else if (flow.fail && !isRescued(["EXIT"], flow.fail, scope, position)) fail(scope, position, flow.fail, causes);
  return {};
}

function fail(scope: Scope, position: number, state: State, causes: readonly Cause[]): void {
  const { verdict } = scope.shell;
  const failures = causes.filter(isFailure);
  const place = placed(scope, position, {});
  const wants = causes.filter(isWant).map((want) => ({ place, ...want }));
  if (failures.length > 0) {
    verdict.end({ state: verdict.markFatal(state, failures), succeeds: false, wants });
    return;
  }
  const { path, where } = siteOf(scope, position);
  const message = `the script exits at ${where}, before it starts its program`;
  const hint = "if it needs arguments or settings, list the manifests that set them in workloads";
  const gaveUp = placed(scope, position, undecided(path, message, hint));
  verdict.end({ state, succeeds: false, wants, gaveUp, isRefusal: wants.length > 0 || scope.decision.isOpen });
}

/** A script ends without a program, after it found one missing. That matters only if no other program runs later. */
export function endedIdle(state: State, { script }: Scope, skipped: Fault): State {
  const message = `${script.name} ends without starting a program, after it found that ${skipped.message}`;
  const lost = { ...undecided(script.name, message, skipped.hint), chain: skipped.chain ?? [] };
  return { ...state, started: [{ route: [], lost }] };
}

/** `set -e`, and an ERR trap that exits, which does the same. */
export function underErrexit(flow: Flow, scope: Scope, position: number): Flow {
  const { ok, fail: state, causes = [] } = flow;
  if (scope.isTested || !state) return flow;
  const { verdict } = scope.shell;
  const isTrapped = !ok && !scope.exits && handle("ERR", state, scope, position).exits;
  if (!isTrapped && !state.options.has("errexit")) return flow;
  if (ok) {
    verdict.mayFail = true;
    scope.exits?.push({ fail: { ...state, output: undefined } });
    return { ok };
  }
  const failures = causes.filter(isFailure);
  if (scope.exits) return leave(scope, position, flow, causes.length === 0);
  if (isRescued(["ERR", "EXIT"], state, scope, position)) return {};
  // Continuing as if the fault were fixed shows the next one in the same run.
  if (failures.length > 0) return { ok: verdict.markFatal(state, failures) };
  fail(scope, position, state, causes.length > 0 ? causes : scope.decision.causes);
  return {};
}

/** A handler that ends in `exit 0` or `exec` turns a failure into a success. */
function isRescued(signals: string[], state: State, scope: Scope, position: number): boolean {
  const rescues = signals.flatMap((signal) => handle(signal, state, scope, position).rescues);
  for (const after of rescues) scope.shell.verdict.end({ state: after, succeeds: undefined });
  return rescues.length > 0;
}

function handle(signal: string, state: State, scope: Scope, position: number): { rescues: State[]; exits: boolean } {
  const handlers = state.traps.get(signal) ?? [];
  const exits: Flow[] = [];
  const inner = {
    ...scope,
    exits,
    frame: undefined,
    loops: [],
    decision: NO_DECISION,
    isLast: false,
    isConditional: true,
    trapStatus: FAILURE,
  };
  const entry = { ...state, traps: new Map(), status: FAILURE };
  const ends = handlers.map((handler) => evaluateText(handler, entry, { ...inner, isTested: true }, position));
  return {
    rescues: exits.flatMap(({ ok }) => ok ?? []),
    exits: handlers.length > 0 && ends.every(({ ok, fail }) => !ok && !fail),
  };
}
