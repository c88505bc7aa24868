// Commands that run concurrently: pipelines and background jobs.

import type { CommandNode } from "unbash";
import { UNKNOWN } from "../../domain/unknown.ts";
import { type Flow, isFailure, keepsInput, mapStates, nextState } from "./flow.ts";
import { join, joinTrails } from "./join.ts";
import type { Runnable, Scope } from "./shell.ts";
import { ANY_VALUE, assign, type State, withInputUsed } from "./state.ts";
import { capture, inSubshell } from "./subshell.ts";

/** To dash, `command &>/dev/null` is `command &` and then a redirection, which always succeeds. */
export function isDetached(node: Runnable, scope: Scope): boolean {
  if (node.type === "Statement") return node.background || isDetached(node.command, scope);
  return (
    node.type === "Command" &&
    scope.shell.dialect.kind === "dash" &&
    node.redirects.some(({ operator }) => operator.startsWith("&>"))
  );
}

export function runInBackground(node: Runnable, state: State, scope: Scope): Flow {
  const command = node.type === "Statement" ? node.command : node;
  const job: Runnable =
    command.type === "Command" && isDetached(command, scope)
      ? { ...command, name: command.name, prefix: command.prefix, args: command.args, redirects: [] }
      : command;
  const flow = inSubshell(job, { ...state, started: [], input: UNKNOWN }, { ...scope, stdout: "elsewhere" });
  const { started = [], background = [] } = nextState(flow) ?? {};
  const programs = started.filter(({ kind }) => kind !== "tool");
  const failures = flow.ok ? [] : (flow.causes ?? []).filter(isFailure);
  return {
    ok: {
      ...assign(state, "!", ANY_VALUE),
      background: joinTrails(background, programs),
      failedJobs: failures.length > 0 ? [...state.failedJobs, ...failures].slice(0, 20) : state.failedJobs,
    },
  };
}

export function runStages(commands: readonly CommandNode[], state: State, scope: Scope): Flow {
  const earlier: Flow[] = [];
  let { input } = state;
  let programs: State["started"] = [];
  for (const command of commands.slice(0, -1)) {
    const { flow, output = UNKNOWN } = capture({ ...state, input, started: [] }, scope, (from, inner) =>
      inSubshell(command, from, inner),
    );
    programs = joinTrails(programs, nextState(flow)?.started.filter(({ kind }) => kind !== "tool") ?? []);
    earlier.push(flow);
    input = output;
  }
  const last = (state.options.has("lastpipe") ? scope.shell.run : inSubshell)(
    commands.at(-1) as CommandNode,
    { ...state, input, started: [] },
    scope,
  );
  // Only the first command of a pipeline reads the shell's own input.
  const left = keepsInput(earlier[0] ?? {}, state) ? state.input : withInputUsed(state).input;
  const flow = mapStates(last, (after) => {
    const started = joinTrails(
      programs,
      after.started.filter(({ kind }) => kind !== "tool"),
    );
    return { ...after, input: left, started: started.length > 0 ? started : state.started };
  });
  const broken = earlier.filter(({ ok }) => !ok).flatMap(({ causes = [] }) => causes);
  // A later command may fail only because a failed one gave no output.
  if (!flow.ok) return { ...flow, causes: [...broken, ...(flow.causes ?? [])] };
  if (!state.options.has("pipefail") || !earlier.some(({ fail }) => fail)) return flow;
  const fail = join(flow.ok, flow.fail);
  return earlier.some(({ ok }) => !ok) ? { fail, causes: broken } : { ok: flow.ok, fail };
}
