import type { Command } from "unbash";
import { type Fault, hasError } from "../../foundation/findings.ts";
import { isKnown, UNKNOWN } from "../../foundation/unknown.ts";
import { isExecutable, notOnPath, searchPath } from "../start/search-path.ts";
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
  const { argv, state, scope, node } = call;
  const { shell } = scope;
  const [written = "", ...args] = argv;
  const name = written.replace(LIKELY, "");
  const process = shell.child(state);
  const mayBeFunction = !name.includes("/") && (state.isOpaque || state.functions.has("command_not_found_handle"));
  if (!isKnown(name) || mayBeFunction || (isBuiltin(shell.dialect, name) && name !== written)) {
    noteEffects(name, args, process);
    shell.write(scope, UNKNOWN);
    return either(state);
  }

  shell.step(5);
  const mayHaveAppeared = process.world.hasStrayFiles;
  const { path, kind, applets } = shell.dialect;
  const faults =
    name === ""
      ? []
      : shell.start([name, ...args], process, { kind: "shell", path, triesOn: kind !== "bash", applets });
  for (const fault of faults) if (fault.severity !== "error") shell.remark(placed(scope, node.pos, fault));
  if (!hasError(faults)) {
    if (name.endsWith("which") && args.length === 1)
      return probe({ ...call, argv: args }, { programsOnly: true, prints: true });
    const output = outputOf(name, args, process);
    shell.write(scope, output === undefined ? UNKNOWN : `${output}\n`);
    return decided(state, output === undefined ? undefined : true);
  }

  shell.write(scope, UNKNOWN);
  const errors = faults.filter(({ severity }) => severity === "error");
  // A pattern that matches nothing names a folder that is filled at run time.
  const isGuarded = shell.probed.has(name) || name.includes("*") || (name === "which" && scope.isTested);
  const isCertain = name === written && !state.isOpaque && !mayHaveAppeared && !name.includes("*");
  const flow = failWith(
    call,
    errors.map((fault) => explain(fault, name, call)),
    { isGuarded: isGuarded && !(isCertain && shell.isSure(scope) && !scope.isTested), isCertain },
  );
  return isCertain ? flow : either(state);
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
    if (lookup.status === "missing" && !process.world.hasStrayFiles) return answer("", { fail: state });
    return lookup.status === "found" && isExecutable(process, { lookup })
      ? answer(name, { ok: state })
      : answer(UNKNOWN, either(state));
  }
  const { matches, hasUnknown } = searchPath(name, process);
  const match = matches.find((each) => isExecutable(process, each));
  if (match) return answer(match.mayBeShadowed ? `/${UNKNOWN}` : match.path, { ok: state });
  if (hasUnknown || matches.length > 0 || shell.dialect.applets?.has(name) || process.world.hasStrayFiles)
    return answer(UNKNOWN, either(state));
  return answer("", failWith(call, [notOnPath(name, process)], { isGuarded: true }));
}
