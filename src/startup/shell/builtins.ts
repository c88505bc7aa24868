import { posix } from "node:path";
import { asPossible, type Fault, undecided } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { notFound } from "../files/missing.ts";
import { Condition } from "./conditions.ts";
import { describeShell, USE_BASH } from "./dialect.ts";
import { absolute } from "./effects.ts";
import { blameInvisible, type Call, failWith, guessHandover, probe, runExternal } from "./external.ts";
import { either, type Flow, withStatus } from "./flow.ts";
import { parseShellOptions } from "./options.ts";
import { placed } from "./shell.ts";
import { evaluate, source } from "./sourcing.ts";
import { assign, forgetVariables, type State, scalar, withItem } from "./state.ts";

type Builtin = (call: Call, args: string[]) => Flow;

const operandsOf = (args: string[]): string[] => args.filter((arg) => !/^[-+]/.test(arg));

/** A special builtin that fails ends a POSIX shell. */
function failHard(call: Call, fault: Fault): Flow {
  const failure = failWith(call, [fault]);
  return call.scope.shell.dialect.isPosix ? call.scope.shell.leave(call.scope, failure) : failure;
}

const exec: Builtin = (call, args) => {
  const { state, scope, node } = call;
  const argv = [...args];
  while (scope.shell.dialect.kind !== "dash" && /^-([cl]*a?|-)$/.test(argv[0] ?? ""))
    argv.splice(0, argv[0]?.endsWith("a") ? 2 : 1);
  if (argv.length > 0) {
    guessHandover({ ...call, argv });
    const flow = runExternal({ ...call, argv });
    return !flow.ok && state.options.has("execfail") ? flow : scope.shell.leave(scope, flow);
  }
  if (/\$\{?[@*]/.test(scope.script.text.slice(node.pos, node.end))) {
    const message = `exec "$@" at ${scope.script.where(node.pos)} has no arguments, so it starts nothing`;
    scope.shell.remark(
      undecided(scope.script.name, message, "set CMD, unless the command is always given at run time"),
    );
  }
  return { ok: state };
};

const set: Builtin = (call, args) => {
  const { state, scope, node } = call;
  const parsed = parseShellOptions(args, state.options, scope.shell.dialect, scope.script.name);
  if (parsed.fault) {
    return failHard(
      call,
      blameInvisible(args.join(" "), "so that set refuses its option", scope, node) ?? parsed.fault,
    );
  }
  return { ok: { ...state, options: parsed.options, args: parsed.setsArguments ? parsed.operands : state.args } };
};

const shift: Builtin = ({ state }, [amount = "1"]) => {
  const dropped = /^\d+$/.test(amount) ? state.args.slice(0, Number(amount)) : [UNKNOWN_WORDS];
  if (dropped.includes(UNKNOWN_WORDS)) return either({ ...state, args: [UNKNOWN_WORDS] });
  return dropped.length < Number(amount)
    ? { fail: state }
    : { ok: { ...state, args: state.args.slice(dropped.length) } };
};

const cd: Builtin = ({ state, scope, node }, args) => {
  const [target = scalar(state.variables.get("HOME"))] = args.filter((arg) => !/^-([LPe]+|-)$/.test(arg));
  const moveTo = (cwd: string): State => assign({ ...state, cwd }, "OLDPWD", [state.cwd]);
  const wanted = target === "-" ? scalar(state.variables.get("OLDPWD")) : absolute(target, state.cwd);
  if (!isKnown(wanted)) return either(moveTo(UNKNOWN));
  const process = scope.shell.child(state);
  // The shell takes `..` off the text, unless told not to.
  const path = args.includes("-P") ? wanted : posix.resolve(wanted);
  const lookup = process.view.lookup(path);
  if (lookup.status === "found") return { ok: moveTo(args.includes("-P") ? lookup.path : path) };
  if (lookup.status === "unknown" || state.isOpaque || process.mayAppear(lookup.path, false))
    return either(moveTo(path));
  // Images often count on a directory being mounted, so this is never more than a warning.
  const fault = blameInvisible(target, "so that cd fails", scope, node) ?? notFound(process.view, path, lookup);
  if (fault.rule !== "not-found") return failWith({ argv: args, state, scope, node }, [fault]);
  if (!scope.isTested && !scope.shell.probed.has(target))
    scope.shell.remark(placed(scope, node.pos, asPossible(fault)));
  return either(moveTo(UNKNOWN));
};

const test: Builtin = (call, args) => {
  const { argv, state, scope, node } = call;
  const condition = new Condition(state, scope, node.pos);
  if (argv[0] === "test" || args.at(-1) === "]")
    return condition.ofArguments(argv[0] === "test" ? args : args.slice(0, -1));
  const fault = blameInvisible(args.at(-1) ?? "", "so that [ misses its ]", scope, node);
  return fault ? failWith(call, [fault]) : either(state);
};

const leaveLoop: Builtin = ({ argv, state, scope }, [levels = "1"]) => {
  const loop = scope.loops[Math.min(Number(levels) || 1, scope.loops.length) - 1];
  if (!loop) return { ok: state };
  (argv[0] === "break" ? loop.breaks : loop.continues).push({ ok: state });
  scope.shell.parked++;
  return {};
};

const exit: Builtin = ({ state, scope }, [code]) => scope.shell.leave(scope, withStatus(state, code), true);

const leaveFrame: Builtin = (call, [code]) => {
  const { state, scope } = call;
  // `(return 0 2>/dev/null)` is how a bash script asks whether it is being sourced.
  if (!scope.frame)
    return scope.shell.dialect.kind === "bash" ? { fail: state } : exit(call, code === undefined ? [] : [code]);
  const flow = withStatus(state, code);
  scope.frame.returns.push(flow.ok ? flow : { ...flow, causes: [...(flow.causes ?? []), ...scope.blame] });
  scope.shell.parked++;
  return {};
};

const unset: Builtin = ({ state }, args) => {
  const names = operandsOf(args);
  if (args.includes("-f"))
    return { ok: { ...state, functions: new Map([...state.functions].filter(([name]) => !names.includes(name))) } };
  const clear = (next: State, name: string): State =>
    /^\w+$/.test(name) ? assign(next, name, []) : forgetVariables(next, [name.replace(/\[.*/s, "")]);
  return { ok: names.reduce(clear, state) };
};

const print: Builtin = ({ argv, state, scope }, args) => {
  if (argv[0] === "printf" && args[0] === "-v") return { ok: forgetVariables(state, args.slice(1, 2)) };
  const isPlain =
    argv[0] === "echo"
      ? !args[0]?.startsWith("-") && !args.join("").includes("\\")
      : /^%s(\\n)?$/.test(args[0] ?? "") && args.length === 2;
  const text = argv[0] === "echo" ? `${args.join(" ")}\n` : `${args[1]}${args[0] === "%s" ? "" : "\n"}`;
  scope.shell.write(scope, isPlain ? text : UNKNOWN);
  return { ok: state };
};

const pwd: Builtin = ({ state, scope }, args) => {
  scope.shell.write(scope, `${args.includes("-P") ? scope.shell.process.view.lookup(state.cwd).path : state.cwd}\n`);
  return { ok: state };
};

const shopt: Builtin = ({ state }, args) => {
  if (!args.some((arg) => /^-\w*[su]/.test(arg))) return either(state);
  const isOn = args.some((arg) => /^-\w*s/.test(arg));
  return {
    ok: { ...state, options: operandsOf(args).reduce((options, name) => withItem(options, name, isOn), state.options) },
  };
};

/** An alias is as good as a function whose body we do not know. */
const alias: Builtin = ({ state }, args) => {
  const names = args.map((arg) => [arg.split("=")[0] ?? "", "unknown"] as const);
  return either({ ...state, functions: new Map([...state.functions, ...names]) });
};

const reads: Builtin = ({ state }, args) => {
  const names = operandsOf(args).filter(
    (arg, index, all) => /^\w+$/.test(arg) || (!isKnown(arg) && index === all.length - 1),
  );
  return either(forgetVariables(state, [...names, "REPLY", "MAPFILE"]));
};

const trap: Builtin = (call, [handler = "", ...signals]) => {
  const { state, scope } = call;
  const { shell, script } = scope;
  const refused =
    shell.dialect.kind === "dash" ? signals.find((signal) => /^(SIG\w+|ERR|DEBUG|RETURN)$/.test(signal)) : undefined;
  if (refused) {
    const message = `${describeShell(shell.dialect)} refuses the trap on ${refused} in ${script.name}`;
    const hint = refused.startsWith("SIG") ? `write ${refused.slice(3)}` : USE_BASH;
    return failWith(call, [
      { rule: "script-syntax", severity: "error", path: script.name, distinct: refused, message, hint },
    ]);
  }
  // A handler that can turn a failure into success is a way past every later fault.
  const called = state.functions.get(handler.split(/[\s;]/, 1)[0] ?? "");
  const code = handler + (typeof called === "object" ? called.script.text.slice(called.node.pos, called.node.end) : "");
  if (signals.some((signal) => /^(EXIT|ERR|0)$/.test(signal)) && /\bexec\s+[^\d<>]|\bexit 0/.test(code)) shell.parked++;
  return either(state);
};

const changesDirectory: Builtin = ({ state }) => either({ ...state, cwd: UNKNOWN });

const BUILTINS: Record<string, Builtin> = {
  ":": ({ state }) => ({ ok: state }),
  true: ({ state }) => ({ ok: state }),
  false: ({ state }) => ({ fail: state }),
  ".": source,
  source,
  eval: evaluate,
  exec,
  exit,
  return: leaveFrame,
  break: leaveLoop,
  continue: leaveLoop,
  set,
  shift,
  shopt,
  unset,
  alias,
  cd,
  chdir: cd,
  trap,
  pushd: (call, args) => (args.length === 1 && /^[^+-]/.test(args[0] ?? "") ? cd : changesDirectory)(call, args),
  popd: changesDirectory,
  pwd,
  echo: print,
  printf: print,
  test,
  "[": test,
  read: reads,
  mapfile: reads,
  readarray: reads,
  getopts: ({ state }, args) => either(forgetVariables(state, [...args.slice(1, 2), "OPTARG", "OPTIND"])),
  let: ({ state }, args) => either(forgetVariables(state, args.join(" ").match(/[A-Za-z_]\w*/g) ?? [])),
  type: (call, args) =>
    probe({ ...call, argv: operandsOf(args) }, { programsOnly: args.includes("-P"), prints: args.includes("-P") }),
  hash: (call, args) => probe({ ...call, argv: operandsOf(args) }, {}),
};

/** Builtins that are not listed change nothing that we track. */
export function runBuiltin(call: Call): Flow {
  const [name = "", ...args] = call.argv;
  if (Object.hasOwn(BUILTINS, name)) return (BUILTINS[name] as Builtin)(call, args);
  call.scope.shell.write(call.scope, UNKNOWN);
  return either(call.state);
}
