import { UNKNOWN } from "../../domain/unknown.ts";
import type { Sighting } from "./shell.ts";
import { join, type State } from "./state.ts";

/** How a command can end. With both states the outcome is open; with neither, it does not come back. */
export interface Flow {
  ok?: State | undefined;
  fail?: State | undefined;
  /** The faults that decided the outcome. */
  causes?: Sighting[] | undefined;
  /** Files whose absence decided the outcome. The user may yet mount them. */
  absent?: string[] | undefined;
}

export function either(state: State): Flow {
  return { ok: state, fail: state };
}

export function decided(state: State, outcome: boolean | undefined): Flow {
  return outcome === undefined ? either(state) : outcome ? { ok: state } : { fail: state };
}

export function negate(flow: Flow): Flow {
  return { ...flow, ok: flow.fail, fail: flow.ok };
}

export function isDead({ ok, fail }: Flow): boolean {
  return !ok && !fail;
}

export function merge(flows: Flow[]): Flow {
  const live = flows.filter((flow) => !isDead(flow));
  if (live.length <= 1) return live[0] ?? {};
  const ok = live.map((flow) => flow.ok).reduce(join);
  const fail = live.map((flow) => flow.fail).reduce(join);
  return { ok, fail, causes: ok ? undefined : live.flatMap((flow) => flow.causes ?? []) };
}

/** The state in which the next command starts. */
export function settle(flow: Flow): State | undefined {
  const state = join(flow.ok, flow.fail);
  const causes = flow.ok ? [] : (flow.causes ?? []);
  // Any number but 0 would do for a failure: only tests against 0 are decided on it.
  const status = !flow.fail ? "0" : flow.ok ? UNKNOWN : FAILURE;
  return (
    state &&
    (state.status === status && causes.length + state.causes.length === 0 ? state : { ...state, status, causes })
  );
}

/** An exit status that is not known, except that it is not 0. */
export const FAILURE = `${UNKNOWN}\uE003`;

/** The flow that `exit` or `return` makes of an operand, or of `$?` without one. */
export function withStatus(state: State, operand = state.status): Flow {
  if (operand === FAILURE) return { fail: state, causes: state.causes };
  return decided(state, /^-?\d+$/.test(operand) ? Number(operand) % 256 === 0 : undefined);
}

export function mapStates(flow: Flow, change: (state: State) => State): Flow {
  const ok = flow.ok && change(flow.ok);
  return { ...flow, ok, fail: flow.fail === flow.ok ? ok : flow.fail && change(flow.fail) };
}
