import type { Command, CompoundList, Statement } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { UNKNOWN } from "../../domain/unknown.ts";
import type { Process, Start } from "../process/process.ts";
import { MOST_STEPS } from "../process/world.ts";
import type { Dialect } from "./dialect.ts";
import type { Flow } from "./flow.ts";
import type { Script, Site } from "./script.ts";
import { type Cause, type Failure, type State, scalar } from "./state.ts";
import { Verdict } from "./verdict.ts";

/** The test that chose the innermost branch. */
export interface Decision {
  /** It may go either way. */
  isOpen: boolean;
  causes: readonly Cause[];
}

export const NO_DECISION: Decision = { isOpen: false, causes: [] };

/** The context of a command in a script. */
export interface Scope {
  shell: Shell;
  script: Script;
  /** Replaces all positions within text that the parser has rewritten. */
  position?: number | undefined;
  /** The calls that led here, as "file:line". */
  calls: string[];
  /** Innermost first, as FUNCNAME has them. */
  callers: string[];
  decision: Decision;
  /** Some path of the start does not come here. See `isAlwaysRun`. */
  isConditional?: boolean;
  /** The status is being tested, so errexit does not apply. */
  isTested: boolean;
  /** Its output is the value of a `$(…)`. */
  isSubstitution?: boolean;
  /** Nothing follows, so a failure here is the script's. */
  isLast: boolean;
  /** The status that a bare `exit` has in a trap's handler. */
  trapStatus?: string | undefined;
  /** Where `exit`, `return`, `break` and `continue` leave their flows. No `exits` means that the shell itself ends. */
  exits?: Flow[] | undefined;
  frame?: { returns: Flow[]; locals: Set<string> } | undefined;
  loops: { breaks: Flow[]; continues: Flow[] }[];
  /** The lines that the innermost `while read` loop has yet to read. */
  loopInput?: string;
  /** Where standard output and standard error go. What is `captured` ends up in the state's `output`. */
  stdout: Stream;
  stderr: Stream;
}

export type Stream = "captured" | "discarded" | "elsewhere";

/** A simple command with its words expanded. */
export interface Call {
  argv: string[];
  state: State;
  scope: Scope;
  node: Pick<Command, "pos" | "end">;
  /** The unset variables and failed commands that went into its words. */
  causes?: readonly Cause[];
}

export type Builtin = (call: Call, args: string[]) => Flow;

export type Runnable = Statement | Statement["command"] | CompoundList;

export class TooComplex extends Error {}

/** Well within Node's stack size. */
const DEEPEST = 500;
const LONGEST_OUTPUT = 65_536;

/** One run of a shell, and its only access to programs and files. */
export class Shell {
  readonly verdict = new Verdict();
  /** Names and paths that the script has asked about. */
  readonly probed = new Set<string>();
  /** First arguments that the script has tested by passing them to a program. */
  readonly askedAbout = new Set<string>();
  /** The state before the statement of the main script that is being followed. */
  checkpoint: { state: State; position: number } | undefined;

  constructor(
    readonly dialect: Dialect,
    readonly process: Process,
    /** `$0` */
    readonly name: string,
    readonly start: Start,
    readonly run: (node: Runnable, state: State, scope: Scope) => Flow,
  ) {}

  step(cost = 1): void {
    this.process.world.steps += cost;
    if (this.process.world.steps > MOST_STEPS) throw new TooComplex();
  }

  /** Every recursion of the walk goes through here. */
  nested<T>(walk: () => T): T {
    const { world } = this.process;
    try {
      if (++world.depth > DEEPEST) throw new TooComplex();
      return walk();
    } finally {
      world.depth--;
    }
  }

  /** The process that a command would be. A shell searches its PATH whether or not that is exported. */
  child({ variables, exported, mayBeSet, cwd, input }: State, isMain = false): Process {
    const env = new Map<string, string>();
    for (const name of [...exported, "PATH"]) {
      const value = variables.get(name);
      if (value?.length) env.set(name, scalar(value));
    }
    return this.process.with({ env, mayBeSet, cwd, isMain, input: input === UNKNOWN ? undefined : input });
  }

  /** The same for looking at files, which needs no environment. */
  at({ cwd }: State): Process {
    return this.process.with({ cwd });
  }

  write(state: State, { stdout }: Scope, text: string): State {
    if (stdout !== "discarded") {
      // A script that exits because a variable is missing usually prints its name.
      for (const [name] of text.matchAll(/\b[A-Z][A-Z\d_]{2,}\b/g)) this.process.world.printedNames.add(name);
    }
    const { output } = state;
    if (stdout !== "captured" || output === undefined || text === "") return state;
    const added = output.length > LONGEST_OUTPUT ? UNKNOWN : text;
    return added === UNKNOWN && output.endsWith(UNKNOWN) ? state : { ...state, output: output + added };
  }
}

/** The script and line to name in a message. For the text of an `eval`, those of the `eval` itself. */
export function siteOf({ script, position: rewritten }: Scope, position: number): Site {
  return script.evaluatedAt ?? { path: script.name, where: script.where(rewritten ?? position) };
}

/** The calls that led to a place in the script, and then that place. */
export function callsTo(scope: Scope, position: number): string[] {
  return [...scope.calls, scope.script.where(scope.position ?? position)];
}

/** Ties a fault to a place in the script, and to the calls that led there. */
export function placed<T extends Pick<Fault, "chain" | "source">>(scope: Scope, position: number, fault: T): T {
  const source = fault.source ?? scope.script.sourceOf(scope.position ?? position);
  return {
    ...fault,
    ...(source && { source }),
    chain: [...callsTo(scope, position), ...(fault.chain ?? [])],
  };
}

/** Notes faults that make a command fail. The effect of that failure decides their severity. */
export function failureAt(scope: Scope, position: number, faults: Fault[], isGuarded = false): Failure {
  return scope.shell.verdict.note({
    kind: "failure",
    faults: faults.map((fault) => placed(scope, position, fault)),
    isGuarded,
  });
}

/** Whether every path that does not fail comes to this command: no open test leads to it, and no path has left early. */
export function isAlwaysRun({ isConditional, shell, exits = [], frame, loops }: Scope): boolean {
  const hasLeft =
    shell.verdict.mayHaveEnded ||
    exits.some(({ ok }) => ok) ||
    Boolean(frame?.returns.length) ||
    loops.some(({ breaks, continues }) => breaks.length + continues.length > 0);
  return !isConditional && !hasLeft;
}

/** The scope of a branch that this decision leads to. */
export function inBranch(scope: Scope, decision: Decision): Scope {
  return { ...scope, decision, isConditional: scope.isConditional || decision.isOpen };
}

/** A tested or substituted command whose errors are discarded is a probe: the script asks whether it works. */
export function isProbing({ isTested, isSubstitution = false, stderr }: Scope): boolean {
  return (isTested || isSubstitution) && stderr === "discarded";
}

export function failWith(
  { state, scope, node, causes = [] }: Call,
  faults: Fault[],
  isGuarded = isProbing(scope),
): Flow {
  // A command that was built from a failed command's output is not at fault itself.
  const earlier = causes.filter((cause) => cause.kind === "failure" && !cause.isGuarded);
  if (earlier.length > 0) return { fail: state, causes: earlier };
  const { world } = scope.shell.process;
  for (const cause of causes) {
    if (cause.kind === "variable") world.variablesInFaults.add(cause.name);
    if (cause.kind === "argument") world.hasAbsentArgumentInFault = true;
  }
  return { fail: state, causes: [failureAt(scope, node.pos, faults, isGuarded)] };
}
