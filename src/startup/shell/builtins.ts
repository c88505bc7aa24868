import { posix } from "node:path";
import { asPossible } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { notFound } from "../files/missing.ts";
import { absolute } from "../process/writes.ts";
import { Condition } from "./conditions.ts";
import { exec, exit, leaveFrame, leaveLoop, trap, wait } from "./control.ts";
import { leave } from "./endings.ts";
import { Expander } from "./expand.ts";
import { invisibleCause } from "./external.ts";
import { decided, either, type Flow } from "./flow.ts";
import { optionNames, parseShellOptions } from "./options.ts";
import { echo, printf } from "./printing.ts";
import { probe } from "./probing.ts";
import { getopts, mapfile, read } from "./reading.ts";
import { type Builtin, type Call, failWith, isProbing, placed } from "./shell.ts";
import { evaluate, source } from "./sourcing.ts";
import { ANY_VALUE, assign, forgetVariables, type State, scalar, variableIn, withCauses, withItem } from "./state.ts";

const operandsOf = (args: string[]): string[] => args.filter((arg) => !/^[-+]/.test(arg));

const set: Builtin = (call, args) => {
  const { state, scope, node, causes = [] } = call;
  const { shell } = scope;
  if (args.length === 0) return { ok: shell.write(state, scope, UNKNOWN) };
  if (args.length === 1 && /^[-+]o$/.test(args[0] ?? "")) {
    const line = (name: string): string => {
      const isOn = state.options.has(name);
      return args[0] === "-o" ? `${name}\t${isOn ? "on" : "off"}\n` : `set ${isOn ? "-" : "+"}o ${name}\n`;
    };
    return { ok: shell.write(state, scope, optionNames(shell.dialect).map(line).join("")) };
  }
  const { fault, options, operands, setsArguments } = parseShellOptions(
    args,
    state.options,
    shell.dialect,
    scope.script.name,
  );
  if (!fault) return { ok: { ...state, options, args: setsArguments ? withCauses(operands, causes) : state.args } };
  const cause = invisibleCause(args.join(" "), "so that set refuses its option", scope, node) ?? fault;
  const failure = failWith(call, [cause], isProbing(scope) || (scope.isTested && scope.exits !== undefined));
  // A special builtin that fails ends a POSIX shell.
  return shell.dialect.isPosix ? leave(scope, node.pos, failure) : failure;
};

const shift: Builtin = ({ state }, [amount = "1"]) => {
  const dropped = /^\d+$/.test(amount) ? state.args.slice(0, Number(amount)) : [UNKNOWN_WORDS];
  if (dropped.includes(UNKNOWN_WORDS)) return either({ ...state, args: [UNKNOWN_WORDS] });
  return dropped.length < Number(amount)
    ? { fail: state }
    : { ok: { ...state, args: withCauses(state.args.slice(dropped.length), state.args.causes ?? []) } };
};

const cd: Builtin = (call, args) => {
  const { state, scope, node, causes = [] } = call;
  const [target = scalar(variableIn(state, "HOME"))] = args.filter((arg) => !/^-([LPe]+|-)$/.test(arg));
  const moveTo = (cwd: string): State =>
    assign(assign({ ...state, cwd }, "OLDPWD", [state.cwd]), "PWD", withCauses([cwd], causes));
  const wanted = target === "-" ? scalar(variableIn(state, "OLDPWD")) : absolute(target, state.cwd);
  if (!isKnown(wanted)) return either(moveTo(UNKNOWN));
  const process = scope.shell.at(state);
  // Without -P, the shell resolves `..` in the text, before it follows links.
  const path = args.includes("-P") ? wanted : posix.resolve("/", wanted);
  const lookup = process.view.lookup(path);
  if (lookup.status === "found") return { ok: moveTo(args.includes("-P") ? lookup.path : path) };
  if (lookup.status === "unknown" || state.isOpaque || process.mayAppear(lookup.path, false))
    return either(moveTo(path));
  const fault = invisibleCause(target, "so that cd fails", scope, node) ?? notFound(process.view, path, lookup);
  const isAsked = scope.isTested || scope.shell.probed.has(target);
  if (fault.rule !== "not-found" || process.world.premises.isEnvironmentFinal) return failWith(call, [fault], isAsked);
  // Outside a pod, images often expect a directory to be mounted, so this is never more than a warning.
  if (!isAsked) scope.shell.verdict.remark(placed(scope, node.pos, asPossible(fault)));
  return either(moveTo(UNKNOWN));
};

const test: Builtin = (call, args) => {
  const { argv, state, scope, node, causes } = call;
  if (argv[0] === "test" || args.at(-1) === "]")
    return new Condition(state, scope, node.pos).ofArguments(argv[0] === "test" ? args : args.slice(0, -1), causes);
  const fault = invisibleCause(args.at(-1) ?? "", "so that [ does not find its ]", scope, node);
  return fault ? failWith(call, [fault]) : either(state);
};

const unset: Builtin = ({ state }, args) => {
  const names = operandsOf(args);
  const functions = new Map([...state.functions].filter(([name]) => !names.includes(name)));
  if (args.includes("-f")) return { ok: { ...state, functions } };
  const clear = (next: State, name: string): State =>
    /^\w+$/.test(name)
      ? assign(next, name, [])
      : isKnown(name)
        ? forgetVariables(next, [name.replace(/\[.*/s, "")])
        : next;
  return { ok: names.reduce(clear, state) };
};

const pwd: Builtin = ({ state, scope }, args) => {
  const path = args.includes("-P") ? scope.shell.process.view.lookup(state.cwd).path : state.cwd;
  return { ok: scope.shell.write(state, scope, `${isKnown(state.cwd) ? path : UNKNOWN}\n`) };
};

const shopt: Builtin = ({ state, scope }, args) => {
  if (!args.some((arg) => /^-\w*[su]/.test(arg))) return either(scope.shell.write(state, scope, UNKNOWN));
  const isOn = args.some((arg) => /^-\w*s/.test(arg));
  return {
    ok: { ...state, options: operandsOf(args).reduce((options, name) => withItem(options, name, isOn), state.options) },
  };
};

const alias: Builtin = ({ state }, args) => {
  const names = args.map((arg) => [arg.split("=")[0] ?? "", ["unknown"]] as const);
  return either({ ...state, functions: new Map([...state.functions, ...names]) });
};

const calculate: Builtin = ({ state, scope, node }, args) => {
  const expander = new Expander(state, scope);
  const value = args.map((arg) => expander.arithmetic(arg, node.pos)).at(-1);
  return decided(expander.state, value === undefined ? undefined : value !== 0);
};

/** No script can write a variable of this name. */
const STACK = "directory stack";

const pushd: Builtin = (call, args) => {
  const { state } = call;
  if (args.length !== 1 || /^[+-]/.test(args[0] ?? ""))
    return either({ ...assign(state, STACK, ANY_VALUE), cwd: UNKNOWN });
  return cd({ ...call, state: assign(state, STACK, [state.cwd, ...variableIn(state, STACK)]) }, args);
};

const popd: Builtin = ({ state }, args) => {
  const [cwd = UNKNOWN, ...rest] = args.length === 0 ? variableIn(state, STACK) : [];
  return either({ ...assign(state, STACK, isKnown(cwd) ? rest : ANY_VALUE), cwd: isKnown(cwd) ? cwd : UNKNOWN });
};

const BUILTINS: Record<string, Builtin> = {
  ":": ({ state }) => ({ ok: state }),
  true: ({ state }) => ({ ok: state }),
  false: ({ state, scope }) => ({ fail: state, causes: scope.decision.causes }),
  ".": source,
  source,
  eval: evaluate,
  exec,
  exit,
  return: leaveFrame,
  break: leaveLoop,
  continue: leaveLoop,
  wait,
  set,
  shift,
  shopt,
  unset,
  alias,
  cd,
  chdir: cd,
  trap,
  pushd,
  popd,
  pwd,
  echo,
  printf,
  test,
  "[": test,
  read,
  mapfile,
  readarray: mapfile,
  getopts,
  let: calculate,
  type: (call, args) => {
    const flags = args.filter((arg) => arg.startsWith("-")).join("");
    return probe(
      call,
      operandsOf(args),
      /p/i.test(flags) ? "path" : flags.includes("t") ? "kind" : "text",
      flags.includes("P"),
    );
  },
  hash: (call, args) => probe(call, operandsOf(args), "text"),
};

/** Builtins that are not listed change nothing that is tracked. */
export function runBuiltin(call: Call): Flow {
  const [name = "", ...args] = call.argv;
  if (Object.hasOwn(BUILTINS, name)) return (BUILTINS[name] as Builtin)(call, args);
  return either(call.scope.shell.write(call.state, call.scope, UNKNOWN));
}
