import { FAILURE, UNKNOWN } from "../../domain/unknown.ts";
import type { Want } from "../process/outcome.ts";
import { join } from "./join.ts";
import type { Cause, Failure, State } from "./state.ts";

/** How a command can end. With both states the outcome is unknown; with neither, what follows is unreachable. */
export interface Flow {
  ok?: State | undefined;
  fail?: State | undefined;
  /** What decided the outcome. */
  causes?: readonly Cause[] | undefined;
}

export function isFailure(cause: Cause): cause is Failure {
  return cause.kind === "failure";
}

export function isWant(cause: Cause): cause is Want {
  return cause.kind === "variable" || cause.kind === "file";
}

export function either(state: State): Flow {
  return { ok: state, fail: state };
}

export function decided(state: State, outcome: boolean | undefined, causes?: readonly Cause[]): Flow {
  return outcome === undefined ? either(state) : outcome ? { ok: state, causes } : { fail: state, causes };
}

export function negate(flow: Flow): Flow {
  return { ...flow, ok: flow.fail, fail: flow.ok };
}

export function isUnreachable({ ok, fail }: Flow): boolean {
  return !ok && !fail;
}

export function merge(flows: Flow[]): Flow {
  const live = flows.filter((flow) => !isUnreachable(flow));
  if (live.length <= 1) return live[0] ?? {};
  const ok = live.map((flow) => flow.ok).reduce(join);
  const fail = live.every((flow) => flow.ok === flow.fail) ? ok : live.map((flow) => flow.fail).reduce(join);
  return { ok, fail, causes: ok ? undefined : [...new Set(live.flatMap((flow) => flow.causes ?? []))] };
}

/** The state in which the next command starts. */
export function nextState(flow: Flow): State | undefined {
  const state = join(flow.ok, flow.fail);
  const causes = flow.ok ? [] : (flow.causes ?? []);
  // The exact status of a failure is unknown, so only comparisons with 0 are decided.
  const status = !flow.fail ? "0" : flow.ok ? UNKNOWN : FAILURE;
  return (
    state &&
    (state.status === status && causes.length + state.causes.length === 0 ? state : { ...state, status, causes })
  );
}

/** The flow that `exit` or `return` makes of an operand, or of `$?` without one. */
export function withStatus(state: State, operand: string | undefined, causes: readonly Cause[]): Flow {
  const status = operand ?? state.status;
  const succeeds = status === FAILURE ? false : /^-?\d+$/.test(status) ? Number(status) % 256 === 0 : undefined;
  return decided(state, succeeds, operand === undefined ? state.causes : causes);
}

/** Whether standard input is still as in `before`, however the command ends. */
export function keepsInput({ ok, fail }: Flow, before: State): boolean {
  return [ok, fail].every((state) => !state || state.input === before.input);
}

export function mapStates(flow: Flow, change: (state: State) => State): Flow {
  const ok = flow.ok && change(flow.ok);
  return { ...flow, ok, fail: flow.fail === flow.ok ? ok : flow.fail && change(flow.fail) };
}
