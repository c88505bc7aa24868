import { type Flow, isUnreachable, mapStates, merge } from "./flow.ts";
import { joinOutputs } from "./join.ts";
import { isAlwaysRun, type Runnable, type Scope } from "./shell.ts";
import { type State, withInputUsed } from "./state.ts";

/** A subshell shares its input and output, and passes on its status and programs. Variables and `exit` stay inside. */
export function inSubshell(body: Runnable, state: State, scope: Scope): Flow {
  const exits: Flow[] = [];
  const frame = scope.frame && { returns: exits, locals: new Set<string>() };
  // A test that guards the subshell still guards its commands, but is not the reason for an `exit` in it.
  const decision = { ...scope.decision, causes: [] };
  const inner = { ...scope, exits, frame, loops: [], decision, isLast: false, isConditional: !isAlwaysRun(scope) };
  const end = scope.shell.run(body, state, inner);
  const outside = ({ input, output, started, background }: State): State => {
    const after = input === state.input ? state : withInputUsed(state);
    const isSame = output === state.output && started === state.started && background === state.background;
    return isSame ? after : { ...after, output, started, background };
  };
  const flow = merge([end, ...exits].map((each) => mapStates(each, outside)));
  return isUnreachable(flow) ? { ok: state, fail: state } : flow;
}

/** Runs something with its output captured. The flow's states get back the output that they had before. */
export function capture(
  state: State,
  scope: Scope,
  run: (state: State, scope: Scope) => Flow,
): { flow: Flow; output: string | undefined } {
  const stderr = scope.stderr === "captured" ? "elsewhere" : scope.stderr;
  const flow = run({ ...state, output: "" }, { ...scope, stdout: "captured", stderr });
  return {
    flow: mapStates(flow, (after) => ({ ...after, output: state.output })),
    output: joinOutputs(flow.ok?.output, flow.fail?.output),
  };
}
