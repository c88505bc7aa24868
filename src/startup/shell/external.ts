import { posix } from "node:path";
import type { Command } from "unbash";
import { DEFAULT_PATH } from "../../domain/container.ts";
import { asPossible, type Fault, undecided } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { isExecutable, notOnPath, searchPath } from "../kernel/search-path.ts";
import type { Process } from "../process/process.ts";
import { describeShell, isBuiltin, USE_BASH } from "./dialect.ts";
import { noteEffects } from "./effects.ts";
import { decided, either, type Flow } from "./flow.ts";
import { outputOf } from "./outputs.ts";
import { LIKELY } from "./parameters.ts";
import { HARMFUL } from "./script.ts";
import { placed, type Scope } from "./shell.ts";
import type { State } from "./state.ts";

/** A simple command with its words expanded. */
export interface Call {
  argv: string[];
  state: State;
  scope: Scope;
  node: Pick<Command, "pos" | "end">;
}

/** Sends a program through the whole start-up model. */
export function runExternal(call: Call): Flow {
  const { argv, state, scope } = call;
  const { shell } = scope;
  const [written = "", ...args] = argv;
  const name = written.replace(LIKELY, "");
  const process = shell.child(state);
  const mayBeFunction = !name.includes("/") && (state.isOpaque || state.functions.has("command_not_found_handle"));
  if (!isKnown(name) || name === "" || mayBeFunction || (name !== written && isBuiltin(shell.dialect, name))) {
    noteEffects(name, args, process);
    shell.write(scope, UNKNOWN);
    return either(state);
  }

  // A pattern that matches nothing names a folder that is filled at run time.
  const isPattern = name.includes("*");
  const isCertain = name === written && !state.isOpaque && !process.mayBeMended(name) && !isPattern;
  const errors = launch(call, [name, ...args], process);
  if (errors.length === 0 && posix.basename(name) === "which")
    return probe({ ...call, argv: args }, { programsOnly: true, prints: true });
  const output = errors.length === 0 ? outputOf(name, args, process) : undefined;
  shell.write(scope, output === undefined ? UNKNOWN : `${output}\n`);
  if (errors.length === 0) return decided(state, output === undefined ? undefined : true);

  const wasAsked = shell.probed.has(name) || isPattern || (name === "which" && scope.isTested);
  const isRunAnyway = isCertain && shell.isSure(scope) && !scope.isTested;
  const flow = failWith(
    call,
    errors.map((fault) => explain(fault, name, call)),
    { isGuarded: wasAsked && !isRunAnyway, isCertain },
  );
  return isCertain ? flow : either(state);
}

/** Keeps the program's warnings, and returns its errors. */
function launch({ scope, node }: Call, argv: string[], process: Process): Fault[] {
  const { shell } = scope;
  const { path, kind, applets } = shell.dialect;
  shell.step(5);
  const faults = shell.start(argv, process, { kind: "shell", path, triesOn: kind !== "bash", applets });
  for (const fault of faults) if (fault.severity !== "error") shell.remark(placed(scope, node.pos, fault));
  return faults.filter(({ severity }) => severity === "error");
}

/** With PATH lost, the program that a script hands over to is still worth a look on the PATH that it began with. */
export function guessHandover(call: Call): void {
  const { argv, state, scope, node } = call;
  const { shell } = scope;
  const [name = ""] = argv;
  const process = shell.child(state);
  if (!isKnown(name) || name === "" || name.includes("/") || isKnown(process.env.get("PATH") ?? "")) return;
  const env = new Map([...process.env, ["PATH", shell.process.env.get("PATH") ?? DEFAULT_PATH]]);
  for (const fault of launch(call, argv, process.with({ env }))) {
    const isOnlyAbsent = fault.rule === "not-found" && fault.path === name;
    if (isOnlyAbsent && process.view.tree.pathsNamed(name).length > 0) continue;
    const absent = undecided(
      name,
      `${name} is nowhere in the image; PATH is not known here, so it may come from elsewhere`,
      fault.hint,
    );
    shell.remark(placed(scope, node.pos, isOnlyAbsent ? absent : asPossible(fault)));
  }
}

export function failWith(
  { state, scope, node }: Call,
  faults: Fault[],
  how?: { isGuarded?: boolean; isCertain?: boolean },
): Flow {
  const located = faults.map((fault) => placed(scope, node.pos, fault));
  return { fail: state, causes: [scope.shell.sight(scope, located, how)] };
}

/** Puts the blame where it belongs when a name is missing only because of how the script is written. */
export function explain(fault: Fault, name: string, { scope, node }: Call): Fault {
  if (fault.rule !== "not-found") return fault;
  const invisible = blameInvisible(fault.path, `so that "${fault.path}" is not found`, scope, node);
  if (invisible || fault.path !== name) return invisible ?? fault;
  const { script } = scope;
  const [broken] = /\\[^\x21-\x7e\n \t]\n[ \t]*$/.exec(script.text.slice(Math.max(node.pos - 200, 0), node.pos)) ?? [];
  if (broken?.match(HARMFUL)) {
    return {
      ...script.invisibleAt(node.pos - broken.length + 1, ", so that the next line is run by itself"),
      severity: "error",
    };
  }
  if (name !== "[[" && !isBuiltin({ kind: "bash" }, name) && !/^\w+\+=/.test(name)) return fault;
  return {
    ...fault,
    message: `${name} is bash's own, and ${describeShell(scope.shell.dialect)} does not find it`,
    hint: USE_BASH,
    evidence: [],
  };
}

/** If `word` holds an invisible character of this script, the fault is that character. */
export function blameInvisible(
  word: string,
  effect: string,
  { script }: Scope,
  { pos, end }: Call["node"],
): Fault | undefined {
  const [character] = word.match(HARMFUL) ?? [];
  if (!character) return undefined;
  const written = script.text.indexOf(word, pos);
  const here = written >= 0 && written < end ? written + word.indexOf(character) : script.text.indexOf(character, pos);
  const offset = here >= 0 && here < end ? here : script.text.lastIndexOf(character, pos);
  return offset < 0 ? undefined : { ...script.invisibleAt(offset, `, ${effect}`), severity: "error" };
}

/** `command -v`, `type`, `hash` and `which`. */
export function probe(call: Call, { programsOnly = false, prints = false }): Flow {
  const { argv, state, scope } = call;
  const { shell } = scope;
  const [name = ""] = argv;
  const answer = (text: string, flow: Flow): Flow => {
    shell.write(scope, prints ? text : UNKNOWN);
    return flow;
  };
  for (const each of argv) shell.probed.add(each.replace(LIKELY, ""));
  if (argv.length !== 1 || !isKnown(name) || state.isOpaque || state.functions.get(name) === "unknown")
    return answer(UNKNOWN, either(state));
  if (!programsOnly && (state.functions.has(name) || isBuiltin(shell.dialect, name)))
    return answer(name, { ok: state });

  const process = shell.child(state);
  if (name.includes("/")) {
    const lookup = process.view.lookup(name, { cwd: process.cwd });
    if (lookup.status === "missing" && !process.mayBeMended(name)) return answer("", { fail: state });
    return lookup.status === "found" && isExecutable(process, { lookup })
      ? answer(name, { ok: state })
      : answer(UNKNOWN, either(state));
  }
  const { matches, hasUnknown } = searchPath(name, process);
  const match = matches.find((each) => isExecutable(process, each));
  if (match) return answer(match.mayBeShadowed ? `/${UNKNOWN}` : match.path, { ok: state });
  if (hasUnknown || matches.length > 0 || shell.dialect.applets?.has(name) || process.mayBeMended(name))
    return answer(UNKNOWN, either(state));
  return answer("", failWith(call, [notOnPath(name, process)], { isGuarded: true }));
}
