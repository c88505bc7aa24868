import { asPossible, type Fault, faultKey } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import type { Outcome, Trail, Want } from "../process/outcome.ts";
import { joinOutputs, joinTrails } from "./join.ts";
import type { Failure, State } from "./state.ts";

/** One way in which a script ends. */
export interface Ending {
  state: State;
  /** Undefined where the exit status is not known. */
  succeeds: boolean | undefined;
  /** The script refuses a setting that its user can correct. Such a path shows nothing about the image. */
  isRefusal?: boolean;
  wants?: Want[];
  /** For a script that exits early: the notice to give if no other path gets further. */
  gaveUp?: Fault;
}

/** Collects a script's failures and endings. A fault is an error only if no path can end without a fatal one. */
export class Verdict {
  /** Some path fails because of a program's exit status, which is not a fault of the image. */
  mayFail = false;
  /** What is not found by a command that every path runs. */
  readonly missed: Fault[] = [];
  private readonly endings: Ending[] = [];
  private readonly faults = new Map<string, { fault: Fault; isGuarded: boolean }>();
  private readonly remarks = new Map<string, Fault>();

  /** The first thing that the script probed for, did not find, and skipped. */
  get firstSkipped(): Fault | undefined {
    return [...this.faults.values()].find(({ isGuarded }) => isGuarded)?.fault;
  }

  /** Whether some path has already ended in a way that may be a success. */
  get mayHaveEnded(): boolean {
    return this.endings.some(({ succeeds }) => succeeds !== false);
  }

  note(failure: Failure): Failure {
    const { faults, isGuarded } = failure;
    for (const fault of faults) {
      const known = this.faults.get(faultKey(fault));
      if (!known || (known.isGuarded && !isGuarded)) this.faults.set(faultKey(fault), { fault, isGuarded });
    }
    return failure;
  }

  /** The state after these failures have ended the script. Each is reported where it was first fatal. */
  markFatal(state: State, failures: Failure[]): State {
    const fatal = new Set(state.fatal);
    for (const { faults, isGuarded } of failures) {
      for (const fault of faults) {
        const key = faultKey(fault);
        if (!fatal.has(key))
          this.faults.set(key, { fault, isGuarded: isGuarded && this.faults.get(key)?.isGuarded !== false });
        fatal.add(key);
      }
    }
    return { ...state, fatal };
  }

  /** Keeps a warning or notice. */
  remark(fault: Fault): void {
    if (!this.remarks.has(faultKey(fault))) this.remarks.set(faultKey(fault), fault);
  }

  end(ending: Ending): void {
    this.endings.push(ending);
  }

  /** Call when every path has ended. `input` is the standard input that the script started with. */
  outcome(input: string): Outcome {
    const { endings } = this;
    const errors = this.errors();
    const faults = new Map<string, Fault>();
    for (const [key, { fault }] of this.faults) if (errors.has(key)) faults.set(key, fault);
    for (const [key, { fault, isGuarded }] of this.faults) {
      if (!isGuarded && !faults.has(key)) faults.set(key, asPossible(fault));
    }
    for (const [key, fault] of this.remarks) if (!faults.has(key)) faults.set(key, fault);

    const good = endings.filter(({ succeeds }) => succeeds !== false);
    const isSure = !this.mayFail && endings.every(({ succeeds }) => succeeds);
    const leaves = (rest: string): boolean => endings.every(({ state }) => state.input === rest);
    const reads = endings.some(({ state }) => state.input !== input && isKnown(state.input));
    return {
      faults: [...faults.values()],
      trails: good.length > 0 ? good.map(trailsOf).reduce(joinTrails) : [this.deadEnd()],
      succeeds: good.length === 0 ? false : isSure || undefined,
      output: (good.length > 0 ? good : endings).map(({ state }) => state.output).reduce(joinOutputs, undefined),
      input: leaves(input) ? "kept" : leaves("") ? "used-up" : reads ? "read" : undefined,
      missed: this.missed,
      wants: good.length > 0 ? [] : endings.flatMap(({ wants = [] }) => wants),
    };
  }

  /** The faults that end every path. If there are none, but each path ends with some fault, all of those. */
  private errors(): Set<string> {
    const sets = this.endings
      .filter(({ isRefusal, state }) => !isRefusal || state.fatal.size > 0)
      .map(({ state }) => state.fatal);
    if (sets.some((fatal) => fatal.size === 0)) return new Set();
    const common = [...(sets[0] ?? [])].filter((key) => sets.every((fatal) => fatal.has(key)));
    return new Set(common.length > 0 ? common : sets.flatMap((fatal) => [...fatal]));
  }

  private deadEnd(): Trail {
    const lost = this.endings.findLast(({ gaveUp }) => gaveUp)?.gaveUp;
    return lost ? { route: [], lost, kind: "gave-up" } : { route: [], kind: "failed" };
  }
}

function trailsOf({ state: { started, background } }: Ending): readonly Trail[] {
  const programs = joinTrails(
    background,
    started.filter(({ kind }) => kind !== "tool"),
  );
  return programs.length > 0 ? programs : started.length > 0 ? started : [{ route: [], kind: "tool" }];
}
