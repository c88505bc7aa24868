import { asPossible, type Fault, undecided } from "../../domain/findings.ts";

/** One place where a start may end. */
export interface Trail {
  /** The programs that lead there, outermost first. */
  route: readonly string[];
  /**
   * - `tool`: it does a small job and exits, so it is rarely the container's main program.
   * - `console`: it reads commands from its input.
   * - `failed`: it could not start, and a fault says why.
   * - `gave-up`: a script exits with a failure before it starts a program.
   * - `passed-on`: a script runs its own arguments, and they are not known.
   */
  kind?: "tool" | "console" | "failed" | "gave-up" | "passed-on";
  /** Why it could not be followed further. */
  lost?: Fault;
}

/** A variable or file without which a script exits. */
export interface Want {
  kind: "variable" | "file";
  name: string;
  /** The script only named it in a message. */
  isGuess?: boolean;
  /** Where the script exited. */
  place?: Pick<Fault, "chain" | "source">;
}

/** The result of executing a command. */
export interface Outcome {
  /** An error among them means that the command always fails. */
  faults: Fault[];
  trails: readonly Trail[];
  /** Undefined where only running it would tell. */
  succeeds?: boolean | undefined;
  /** Its standard output, if that is known. It may hold UNKNOWN. */
  output?: string | undefined;
  /** What it does with standard input. `read` leaves an unknown part. Undefined if it may or may not read. */
  input?: "kept" | "read" | "used-up" | undefined;
  /** The faults are the answer to a query, as with `which`, and not a failure of the program. */
  isAnswer?: boolean;
  /** The commands, files and users that it does not find on any path that succeeds, although it may go on without them. */
  missed?: Fault[];
  /** What it needs, if it exits with a failure on purpose. */
  wants?: Want[];
}

export const RUN_IT = "list the program in executables, or check the start with trial-start";

/** The program starts, and is not followed further. */
export function reached(faults: Fault[] = []): Outcome {
  return { faults, trails: [{ route: [] }] };
}

/** A shell or interpreter has no script, and reads commands from its input. */
export function atConsole(): Outcome {
  return { faults: [], trails: [{ route: [], kind: "console" }] };
}

/** A small tool has run. */
export function ran(result: Partial<Outcome> = {}): Outcome {
  return { faults: [], trails: [{ route: [], kind: "tool" }], ...result };
}

export function printed(output: string | undefined): Outcome {
  return output === undefined ? ran() : ran({ output, succeeds: true });
}

export function failed(...faults: Fault[]): Outcome {
  return { faults, trails: [{ route: [], kind: "failed" }] };
}

export function lost(path: string, message: string, hint = RUN_IT): Outcome {
  return { faults: [], trails: [{ route: [], lost: undecided(path, message, hint) }] };
}

/** The same outcome where its errors are not certain. */
export function uncertain({ faults, trails }: Outcome): Outcome {
  return { faults: faults.map(asPossible), trails };
}

/** Changes every fault, those of lost trails included. */
export function mapFaults(outcome: Outcome, change: (fault: Fault) => Fault): Outcome {
  return {
    ...outcome,
    faults: outcome.faults.map(change),
    trails: outcome.trails.map((trail) => (trail.lost ? { ...trail, lost: change(trail.lost) } : trail)),
  };
}

/** Adds a step to the start of each fault's chain. */
export function through(step: string, outcome: Outcome): Outcome {
  return mapFaults(outcome, (fault) => ({ ...fault, chain: [step, ...(fault.chain ?? [])] }));
}

/** Adds a program to the start of each route. */
export function startedBy(program: string, outcome: Outcome): Outcome {
  const lead = ({ route }: Trail): readonly string[] => (route[0] === program ? route : [program, ...route]);
  return { ...outcome, trails: outcome.trails.map((trail) => ({ ...trail, route: lead(trail) })) };
}

/** Several programs that all have to start. */
export function together(outcomes: Outcome[]): Outcome {
  return {
    faults: outcomes.flatMap(({ faults }) => faults),
    trails: outcomes.flatMap(({ trails }) => trails),
    missed: outcomes.flatMap(({ missed = [] }) => missed),
  };
}
