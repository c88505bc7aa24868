import { type Flow, isDead, mapStates, merge } from "./flow.ts";
import type { Runnable, Scope } from "./shell.ts";
import type { State } from "./state.ts";

/** Only the status comes back: variables, the directory and `exit` stay inside. */
export function inSubshell(body: Runnable, state: State, scope: Scope): Flow {
  const { shell } = scope;
  const { parked } = shell;
  const exits: Flow[] = [];
  const frame = scope.frame && { returns: exits, locals: new Set<string>() };
  const end = shell.run(body, state, { ...scope, exits, frame, loops: [], blame: [], isLast: false });
  shell.parked = parked;
  const flow = merge([end, ...exits].map((each) => mapStates(each, () => state)));
  return isDead(flow) ? { ok: state, fail: state } : flow;
}
