import { UNKNOWN } from "../../domain/unknown.ts";
import { lost, type Outcome, ran } from "../process/outcome.ts";
import type { Process, Start } from "../process/process.ts";
import type { Dialect } from "./dialect.ts";
import { endedIdle, leave } from "./endings.ts";
import { type Flow, isFailure, mapStates, nextState } from "./flow.ts";
import { run } from "./interpreter.ts";
import type { Script } from "./script.ts";
import { NO_DECISION, type Scope, Shell, TooComplex } from "./shell.ts";
import { runScript, source } from "./sourcing.ts";
import { makeOpaque, type State, type Value, withCauses } from "./state.ts";

export interface ShellStart {
  dialect: Dialect;
  /** `$0` */
  name: string;
  args: string[];
  options: ReadonlySet<string>;
}

/** Follows one run of a shell from its first line to every ending. */
export function interpret(script: Script, launch: ShellStart, parent: Process, start: Start): Outcome {
  // A script that starts itself again, as another user or with other arguments, is followed; an exact repeat is not.
  const identity = JSON.stringify([script.isInline ? script.text : script.name, launch.args, parent.user.uid]);
  if (parent.ancestors.filter((each) => each === identity).length > 1) return ran();
  const process = parent.with({ ancestors: [...parent.ancestors, identity] });
  process.world.hasRunScript = true;
  const shell = new Shell(launch.dialect, process, launch.name, start, run);
  const scope: Scope = {
    shell,
    script,
    calls: [],
    callers: [],
    decision: NO_DECISION,
    isTested: false,
    isLast: true,
    loops: [],
    stdout: "captured",
    stderr: "elsewhere",
  };
  const initial = initialState(process, launch);
  try {
    const state = afterStartUpFiles(initial, scope);
    if (state) finish(runScript(state, scope), scope);
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    const { state = initial, position = 0 } = shell.checkpoint ?? {};
    const message = `${script.name} is too large or too deep to follow beyond ${script.where(position)}`;
    process.world.noteUnknownCode();
    shell.verdict.end({
      state: { ...state, input: UNKNOWN, output: UNKNOWN, started: lost(script.name, message).trails },
      succeeds: undefined,
    });
  }
  return shell.verdict.outcome(initial.input);
}

/** The script has reached the end of its text. */
function finish(flow: Flow, scope: Scope): void {
  const { shell, script } = scope;
  const { firstSkipped } = shell.verdict;
  const idle = (state: State): State =>
    shell.process.isMain && firstSkipped && state.started.length + state.background.length === 0
      ? endedIdle(state, scope, firstSkipped)
      : state;
  // A last line that is only a test, such as `[ -x hook ] && hook`, does not mean that the script failed.
  const causes = flow.causes?.filter((cause) => !isFailure(cause) || !cause.isGuarded);
  const isAnswer = !flow.ok && !causes?.some(isFailure) && script.statements.at(-1)?.command.type === "AndOr";
  const end = mapStates({ ...flow, causes, ok: isAnswer ? flow.fail : flow.ok }, idle);
  leave(scope, script.statements.at(-1)?.pos ?? 0, end);
}

function initialState({ env, mayBeSet, cwd, input }: Process, { dialect, args, options }: ShellStart): State {
  const inherited = [...env].filter(([name]) => name !== "IFS");
  const functions =
    dialect.kind === "bash" ? inherited.flatMap(([name]) => /^BASH_FUNC_(.+)%%$/.exec(name)?.[1] ?? []) : [];
  // `ENV PASSWORD=""` asks the user for a value, just as an unset variable does.
  const toValue = (name: string, text: string): Value =>
    withCauses([text], text === "" ? [{ kind: "variable", name }] : []);
  return {
    variables: new Map([
      ...inherited.map(([name, text]) => [name, toValue(name, text)] as const),
      ["IFS", [" \t\n"]],
      ["OPTIND", ["1"]],
    ]),
    mayBeSet,
    exported: new Set(env.keys()),
    functions: new Map(functions.map((name) => [name, ["unknown"]])),
    traps: new Map(),
    args,
    cwd,
    options,
    isOpaque: false,
    status: "0",
    causes: [],
    input: input ?? UNKNOWN,
    output: "",
    started: [],
    background: [],
    failedJobs: [],
    fatal: new Set(),
  };
}

/** The files of a login shell may do anything, and usually set PATH. BASH_ENV names one file, which may be absent. */
function afterStartUpFiles(state: State, scope: Scope): State | undefined {
  const { dialect, process } = scope.shell;
  if (["l", "i", "--login"].some((option) => state.options.has(option))) return makeOpaque(state);
  const path = dialect.isPosix ? undefined : process.env.get("BASH_ENV");
  if (!path || (!path.includes("$") && process.view.lookup(path, { cwd: state.cwd }).status === "missing"))
    return state;
  if (!path.startsWith("/") || path.includes("$")) return makeOpaque(state);
  const inner = { ...scope, isLast: false, isTested: true };
  return nextState(source({ argv: [".", path], state, scope: inner, node: { pos: 0, end: 0 } }));
}
