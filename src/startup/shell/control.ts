import { type Fault, undecided } from "../../domain/findings.ts";
import { describeShell, USE_BASH } from "./dialect.ts";
import { endedIdle, leave } from "./endings.ts";
import { runExternal } from "./external.ts";
import { either, isFailure, withStatus } from "./flow.ts";
import { type Builtin, failWith } from "./shell.ts";

export const exec: Builtin = (call, args) => {
  const { state, scope, node, causes = [] } = call;
  const argv = [...args];
  while (scope.shell.dialect.kind !== "dash" && /^-([cl]*a?|-)$/.test(argv[0] ?? ""))
    argv.splice(0, argv[0]?.endsWith("a") ? 2 : 1);
  if (argv.length > 0) {
    const flow = runExternal({ ...call, argv }, true);
    return !flow.ok && state.options.has("execfail") ? flow : leave(scope, node.pos, flow);
  }
  const text = scope.script.text.slice(node.pos, node.end);
  if (!/^exec\s+"?\$/.test(text)) return { ok: state };
  if (causes.some(isFailure)) return leave(scope, node.pos, { fail: state, causes });
  const message = `${text} at ${scope.script.where(node.pos)} has no arguments, so it starts nothing`;
  const lost = undecided(scope.script.name, message, "set CMD, unless the command is always given at run time");
  return { ok: state.started.length > 0 ? state : { ...state, started: [{ route: [], lost }] } };
};

export const leaveLoop: Builtin = ({ argv, state, scope }, [levels = "1"]) => {
  const loop = scope.loops[Math.min(Number(levels) || 1, scope.loops.length) - 1];
  if (!loop) return { ok: state };
  (argv[0] === "break" ? loop.breaks : loop.continues).push({ ok: state });
  return {};
};

export const exit: Builtin = ({ state, scope, node, causes = [] }, [code = scope.trapStatus]) => {
  // `[ -x daemon ] || exit 0`: it is a fault if the container exits here before it has started anything.
  const isIdle = !scope.exits && state.started.length + state.background.length === 0;
  const lacks = scope.decision.causes.filter((cause) => (isFailure(cause) ? cause.isGuarded : cause.kind === "file"));
  if (isIdle && lacks.length > 0 && scope.shell.process.isMain) return leave(scope, node.pos, { fail: state }, true);
  const skipped = isIdle ? lacks.find(isFailure)?.faults[0] : undefined;
  return leave(scope, node.pos, withStatus(skipped ? endedIdle(state, scope, skipped) : state, code, causes), true);
};

export const leaveFrame: Builtin = (call, [code]) => {
  const { state, scope, causes = [] } = call;
  // `(return 0 2>/dev/null)` is how a bash script asks whether it is being sourced.
  if (!scope.frame)
    return scope.shell.dialect.kind === "bash" ? { fail: state } : exit(call, code === undefined ? [] : [code]);
  const flow = withStatus(state, code, causes);
  scope.frame.returns.push({ ...flow, causes: [...(flow.causes ?? []), ...scope.decision.causes] });
  return {};
};

/** If a script ends by waiting for its jobs, they are its main programs. */
export const wait: Builtin = ({ state, scope }, args) => {
  const { failedJobs, background } = state;
  const allFailed = background.every(({ kind }) => kind === "failed");
  const hasFailed = failedJobs.length > 0 && (args.includes("-n") || (allFailed && (args.length > 0 || scope.isLast)));
  return hasFailed ? { fail: state, causes: failedJobs } : either(state);
};

export const trap: Builtin = (call, args) => {
  const { state, scope } = call;
  const { shell, script } = scope;
  const [handler = "", ...signals] = args[0] === "--" ? args.slice(1) : args;
  const refused =
    shell.dialect.kind === "dash" ? signals.find((signal) => /^(SIG\w+|ERR|DEBUG|RETURN)$/.test(signal)) : undefined;
  if (refused) {
    const message = `${describeShell(shell.dialect)} refuses the trap on ${refused} in ${script.name}`;
    const hint = refused.startsWith("SIG") ? `write ${refused.slice(3)}` : USE_BASH;
    const fault: Fault = {
      rule: "script-syntax",
      severity: "error",
      path: script.name,
      distinct: refused,
      message,
      hint,
    };
    return failWith(call, [fault]);
  }
  const followed = signals
    .map((signal) => (signal === "0" ? "EXIT" : signal.toUpperCase()))
    .filter((signal) => /^(EXIT|ERR)$/.test(signal));
  const handlers = handler === "-" ? [] : [handler];
  return {
    ok: { ...state, traps: new Map([...state.traps, ...followed.map((signal) => [signal, handlers] as const)]) },
  };
};
