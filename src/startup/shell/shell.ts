import type { CompoundList, Statement } from "unbash";
import { asPossible, type Fault } from "../../domain/findings.ts";
import { UNKNOWN } from "../../domain/unknown.ts";
import type { Process, Start } from "../process/process.ts";
import type { Dialect } from "./dialect.ts";
import type { Flow } from "./flow.ts";
import type { Script } from "./script.ts";
import { type State, scalar } from "./state.ts";

/** A command that will fail if it is reached. */
export interface Sighting {
  faults: Fault[];
  /** False after code that could not be read, which may have mended it. */
  isCertain: boolean;
  isSurelyReached: boolean;
  /** Its failure surely ends the script. */
  isFatal: boolean;
  /** The script asked first, so it is told of only if the script then gives up. */
  isGuarded: boolean;
}

/** Where in a script a command stands. */
export interface Scope {
  shell: Shell;
  script: Script;
  /** Stands for all positions within a command substitution that the parser has rewritten. */
  position?: number | undefined;
  /** The calls that led here, as "file:line". */
  trail: string[];
  /** Innermost first, as FUNCNAME has them. */
  callers: string[];
  /** How many open questions this point depends on. */
  doubt: number;
  /** The status is being tested, so errexit does not apply. */
  isTested: boolean;
  /** Nothing follows, so a failure here is the script's. */
  isLast: boolean;
  /** The failures that led into this branch. */
  blame: Sighting[];
  /** Where `exit`, `return`, `break` and `continue` leave their flows. No `exits` means the shell itself ends. */
  exits?: Flow[] | undefined;
  frame?: { returns: Flow[]; locals: Set<string> } | undefined;
  loops: { breaks: Flow[]; continues: Flow[] }[];
  /** Collects standard output for a command substitution. */
  output?: { text: string; doubt: number; parked: number } | undefined;
}

export type Runnable = Statement | Statement["command"] | CompoundList;

export class TooComplex extends Error {}

const MOST_STEPS = 60_000;

/**
 * One run of a shell, followed without running it. A fault is an error only if its command is surely reached and its
 * failure surely ends the script. "Surely" means that every other way through the script ends in failure too.
 */
export class Shell {
  /** Ways through the script that left by exit, exec, return or break and have not rejoined. They bypass what follows. */
  parked = 0;
  /** Names and paths that the script has asked about. */
  readonly probed = new Set<string>();
  private readonly sightings: Sighting[] = [];
  private readonly remarks = new Map<string, Fault>();
  private readonly deaths: Sighting[][] = [];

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

  isSure(scope: Scope): boolean {
    return scope.doubt === 0 && this.parked === 0;
  }

  /** The process that a command would be. A shell searches its PATH whether or not that is exported. */
  child({ variables, exported, cwd }: State): Process {
    const names = [...exported, "PATH"].filter((name) => variables.get(name)?.length);
    return this.process.with({ env: new Map(names.map((name) => [name, scalar(variables.get(name))])), cwd });
  }

  write({ output, doubt }: Scope, text: string): void {
    if (!output || output.text.length > 65_536) return;
    output.text += doubt === output.doubt && this.parked === output.parked ? text : UNKNOWN;
  }

  /** Keeps a warning or notice. */
  remark(fault: Fault): void {
    const key = JSON.stringify([fault.rule, fault.path, fault.subject, fault.distinct]);
    if (!this.remarks.has(key)) this.remarks.set(key, fault);
  }

  /** Notes faults that make a command fail. What comes of that failure decides their severity. */
  sight(scope: Scope, faults: Fault[], { isGuarded = false, isCertain = true } = {}): Sighting {
    const sighting = { faults, isCertain, isSurelyReached: isCertain && this.isSure(scope), isFatal: false, isGuarded };
    this.sightings.push(sighting);
    return sighting;
  }

  /** The shell, or the subshell of this scope, ends. */
  leave(scope: Scope, flow: Flow, isDeliberate = false): Flow {
    if (flow.ok) this.parked++;
    const causes = flow.ok ? [] : [...(flow.causes ?? []), ...(isDeliberate ? scope.blame : [])];
    if (scope.exits) scope.exits.push({ ...flow, causes });
    else if (flow.fail) this.die(scope, isDeliberate ? causes : causes.filter((cause) => !cause.isGuarded));
    return {};
  }

  die(scope: Scope, causes: Sighting[]): void {
    for (const cause of causes) cause.isFatal ||= cause.isSurelyReached && this.isSure(scope);
    if (causes.length > 0) this.deaths.push(causes);
  }

  /** Call when the script has ended. */
  faults(): Fault[] {
    const keyOf = ({ faults: [fault] }: Sighting): string => JSON.stringify([fault?.rule, fault?.path, fault?.subject]);
    const fatal = this.deaths.flat().filter((sighting) => !sighting.isGuarded && sighting.isCertain);
    // `if …; then exec gosu app "$@"; else exec "$@"; fi`: no branch is sure, but each dies of the same fault.
    const isUnanimous = this.parked === 0 && fatal.length > 1 && new Set(fatal.map(keyOf)).size === 1;
    const judged = this.sightings.flatMap((sighting): Fault[] => {
      if (sighting.isFatal || (isUnanimous && fatal.includes(sighting))) return sighting.faults;
      return sighting.isGuarded ? [] : sighting.faults.map(asPossible);
    });
    const gravestFirst = judged.sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
    const remarks = [...this.remarks.values()];
    this.remarks.clear();
    for (const fault of [...gravestFirst, ...remarks]) this.remark(fault);
    return [...this.remarks.values()];
  }
}

/** The calls that led to a place in the script, and then that place. */
export function trailTo(scope: Scope, position: number): string[] {
  return [...scope.trail, scope.script.where(scope.position ?? position)];
}

/** Ties a fault to a place in the script, and to the calls that led there. */
export function placed(scope: Scope, position: number, fault: Fault): Fault {
  const source = fault.source ?? scope.script.sourceOf(scope.position ?? position);
  return {
    ...fault,
    ...(source && { source }),
    chain: [...trailTo(scope, position), ...(fault.chain ?? [])],
  };
}
