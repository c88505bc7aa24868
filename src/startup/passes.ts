// A container can be started in many ways, so its command is followed more than once:
// - over all starts, where any variable may be set and volumes may hold anything;
// - on the one start that users get by default, where a fault is certain.

import { posix } from "node:path";
import type { Container } from "../domain/container.ts";
import {
  asPossible,
  type Fault,
  faultKey,
  hasError,
  type SourceLocation,
  type StartSummary,
} from "../domain/findings.ts";
import { FILLED, isKnown, UNKNOWN, UNKNOWN_WORDS } from "../domain/unknown.ts";
import { globMatcher } from "../foundation/glob.ts";
import { accountsOf } from "./access/accounts.ts";
import { type Excuse, excusesFor } from "./excuses.ts";
import { RUN_IT, type Trail, type Want } from "./process/outcome.ts";
import { ANY_VARIABLE, type MayBeSet, processOf } from "./process/process.ts";
import type { Subject } from "./process/subject.ts";
import { MOST_STEPS, type World } from "./process/world.ts";
import { start } from "./start.ts";
import { faultsForWants, type Result } from "./wanted.ts";

export interface Question {
  subject: Subject;
  container: Container;
  argv: string[];
  /**
   * `runtime`: it is the container's first process. `later`: a probe or hook, beside the main program.
   * `unknown`: an entry of `executables`.
   */
  calledBy: "runtime" | "later" | "unknown";
  /** It is the container's main program, and must not exit without doing anything. */
  isMain?: boolean;
  /** Users do not get the default start: their workloads set another environment. */
  isDefaultUnused?: boolean;
  /** Where the user wrote each argument. */
  lines?: (SourceLocation | undefined)[];
}

export interface Prediction {
  faults: Fault[];
  summary: StartSummary;
  trails: readonly Trail[];
  /** What is not found by a command that the start always runs, even if it goes on. */
  missed: Fault[];
  /** The files as the start leaves them. */
  world: World;
}

interface Pass {
  isExact: boolean;
  mayBeSet: MayBeSet;
}

const NO_VARIABLE: MayBeSet = () => false;
const MOST_ROUNDS = 8;
/** A trial start does not run the entries of `executables`. */
const TEST_IT = "list the programs that it runs in executables too, and add this notice to ignore";
/** Portable scripts call these on a branch that no container takes. */
const FOR_WINDOWS = /^(cygpath|wslpath|winpty)$/;

/** Predicts how a command starts in a container, and says how far it could be followed. */
export function predict(question: Question): Prediction {
  const { container, calledBy } = question;
  if (calledBy === "runtime" && !container.isInPod) return predictForImage(question);
  const matchers = container.otherVariables.map(globMatcher);
  const mayBeSet: MayBeSet = container.isInPod ? (name) => matchers.some((matches) => matches(name)) : ANY_VARIABLE;

  const main = followWithExcuses(question, { isExact: calledBy === "runtime", mayBeSet });
  const { faults } = main;
  const { hasRunScript, steps } = main.world;
  if (hasError(faults) || !hasRunScript || steps > MOST_STEPS / 10 || !main.trails.some(({ lost }) => lost))
    return conclude(faults, main, question);
  // The trail may be lost only in a `${PROGRAM:-default}`. What the default leads to is likely, but not certain.
  const likely = follow(question, { isExact: false, mayBeSet: NO_VARIABLE });
  if (likely.world.variablesInFaults.size > 0) return conclude(faults, main, question);
  const extra = likely.faults.filter(({ path }) => !path.startsWith("-")).map(asPossible);
  // Outside a pod, it is the default start that is verified, as for the image's own command.
  const givesUp = likely.succeeds === false && extra.length === 0;
  const trails = container.isInPod || givesUp ? main.trails : likely.trails;
  return conclude([...faults, ...extra], { ...main, trails }, question);
}

/** Predicts how a program starts when nothing is known of its caller or its arguments. */
export function predictExecutable(subject: Subject, container: Container, path: string): Prediction {
  return predict({ subject, container, argv: [path, UNKNOWN_WORDS], calledBy: "unknown" });
}

function predictForImage(question: Question): Prediction {
  const usual = followWithExcuses(question, { isExact: true, mayBeSet: NO_VARIABLE });
  const { faults } = usual;
  // Only a script has branches that another start could take. Without one, the pass can only confirm an error.
  const isNeeded = usual.world.hasRunScript || (question.isDefaultUnused && hasError(faults));
  const others = isNeeded ? followWithExcuses(question, { isExact: false, mayBeSet: ANY_VARIABLE }).faults : [];
  // An error over all starts must hold for the default one too, unless that could not be followed as far.
  const isRefuted =
    usual.succeeds !== false && usual.trails.every(({ lost, kind }) => !lost && kind !== "failed") && !hasError(faults);
  const overAll = isRefuted ? others.map(asPossible) : others;
  if (!question.isDefaultUnused) return conclude([...faults, ...overAll], usual, question);
  // The workloads' own checks say what is verified, in the environment that is really used.
  const trails = usual.trails.filter(({ lost, kind }) => !lost && kind !== "failed");
  const warnings = faults.filter(({ rule }) => rule !== "undecided").map(asPossible);
  return conclude([...warnings, ...overAll], { ...usual, trails }, question);
}

/** Follows the command. An error becomes a warning if the start does not have it once an excuse is granted. */
function followWithExcuses(question: Question, pass: Pass): Result {
  const { subject, container } = question;
  const run = (excuses: Excuse[]): Result => {
    const result = follow(question, pass, excuses);
    const wanted = pass.isExact ? faultsForWants(result, subject.viewOf(container), container.isInPod) : [];
    return { ...result, faults: [...wanted, ...result.faults] };
  };
  const keyOf = ({ kind, names }: Excuse): string => JSON.stringify([kind, names]);
  const tried = new Set<string>();
  const granted: Excuse[] = [];
  const warnings: Fault[] = [];

  let result = run(granted);
  while (hasError(result.faults) && tried.size < MOST_ROUNDS) {
    const excuse = excusesFor(result, subject.bare, container).find((each) => !tried.has(keyOf(each)));
    if (!excuse) break;
    tried.add(keyOf(excuse));
    const next = run([...granted, excuse]);
    const remaining = new Set(next.faults.map(faultKey));
    const gone = result.faults.filter((fault) => fault.severity === "error" && !remaining.has(faultKey(fault)));
    // An unset variable that went into a failing command makes the failure doubtful, even if it keeps its name.
    if (gone.length === 0 && excuse.kind !== "variable") continue;
    granted.push(excuse);
    warnings.push(
      ...gone.map((fault) => ({ ...asPossible(fault), evidence: [...(fault.evidence ?? []), excuse.note] })),
    );
    result = next;
  }
  return { ...result, faults: [...result.faults, ...warnings] };
}

/** Follows the command. If a script exits because something is missing, continues as if that were given. */
function follow(question: Question, pass: Pass, excuses: Excuse[] = []): Result {
  const given: Want[] = [];
  for (let round = 1; ; round++) {
    const result = followOnce(question, pass, given, excuses);
    const isNew = (want: Want): boolean => !given.some(({ kind, name }) => kind === want.kind && name === want.name);
    const wants = result.succeeds === false && round < MOST_ROUNDS ? wantsOf(result).filter(isNew) : [];
    if (wants.length === 0) return result;
    for (const want of wants) if (isNew(want)) given.push(want);
  }
}

function wantsOf({ wants = [], world, trails, faults }: Result): Want[] {
  // Scripts often count their errors and exit later, so the exit itself does not show what is missing.
  const gaveUp = trails.find(({ lost }) => lost)?.lost;
  const named =
    gaveUp || !hasError(faults) ? [...world.printedNames].filter((name) => world.unsetVariables.has(name)) : [];
  const place = { chain: gaveUp?.chain ?? [], ...(gaveUp?.source && { source: gaveUp.source }) };
  return [...wants, ...named.map((name): Want => ({ kind: "variable", name, place, isGuess: true }))];
}

function followOnce(
  { subject, container, argv, calledBy, isMain = false, lines = [] }: Question,
  { isExact, mayBeSet }: Pass,
  given: Want[],
  excuses: Excuse[],
): Result {
  const assumed = (kind: Excuse["kind"]): string[] => excuses.flatMap((each) => (each.kind === kind ? each.names : []));
  const isEnvironmentFinal = isExact && container.isInPod;
  const first = processOf(subject, container, { isExact, isEnvironmentFinal });
  const { world, user, view } = first;
  for (const [index, line] of lines.entries()) if (line) world.origins.set(argv[index] ?? "", line);
  for (const { kind, name } of given) if (kind === "file") world.forget(name);
  for (const path of assumed("mounted")) world.forget(posix.resolve(path));
  world.suspectedWrites.push(...assumed("written"));
  if (calledBy === "later") world.strayWriters.set(undefined, { ...user, uid: undefined });

  for (const [name, value] of container.env) if (value === "") world.unsetVariables.add(name);
  // The runtime sets HOME and HOSTNAME.
  const home = user.uid === undefined ? FILLED : accountsOf(view).find(({ uid }) => uid === user.uid)?.home || "/";
  const names = [...given.filter(({ kind }) => kind === "variable").map(({ name }) => name), ...assumed("variable")];
  const variables = names.map((name) => [name, UNKNOWN] as const);
  const more = excuses.some(({ kind }) => kind === "argument") ? [UNKNOWN_WORDS] : [];
  const env = new Map([["HOME", home], ["HOSTNAME", FILLED], ...container.env, ...variables]);
  const outcome = start([...argv, ...more], first.with({ env, mayBeSet, isMain }), {
    kind: calledBy === "later" ? "runtime" : calledBy,
  });
  return { ...outcome, world, given };
}

/** One fault is reported once, at its highest severity. A start is either verified, or has an `undecided` notice. */
function conclude(all: Fault[], { trails, world, missed = [] }: Result, question: Question): Prediction {
  const byKey = new Map<string, Fault>();
  for (const fault of all.filter(({ severity, path }) => severity === "error" || !FOR_WINDOWS.test(path))) {
    const known = byKey.get(faultKey(fault));
    if (!known || (fault.severity === "error" && known.severity !== "error")) byKey.set(faultKey(fault), fault);
  }
  const faults = [...byKey.values()].sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
  if (hasError(faults)) return { faults, summary: { verified: true, routes: [] }, trails, missed, world };

  const notice = noticeFor(trails, question);
  if (notice && !faults.some(({ rule }) => rule === "undecided")) faults.push(notice);
  const reached = trails.filter(({ lost, kind }) => !lost && kind !== "failed");
  const routes = [...new Map(reached.map(({ route }) => [route.join("\0"), [...route]])).values()];
  return { faults, summary: { verified: !notice, routes }, trails, missed, world };
}

/** Why a start is not verified. A trail that ends in a warning was followed to its end, and needs no second finding. */
function noticeFor(trails: readonly Trail[], { calledBy }: Question): Fault | undefined {
  // A probe or a listed script that exits with a failure is only giving its answer.
  // What a listed script's `exec "$@"` runs is up to its caller, which has a check of its own.
  const isExpected = ({ kind }: Trail): boolean =>
    (kind === "gave-up" && calledBy !== "runtime") || (kind === "passed-on" && calledBy === "unknown");
  const lost = trails.find((trail) => trail.lost && !isExpected(trail))?.lost;
  if (!lost) return undefined;
  const hint = calledBy === "unknown" && lost.hint === RUN_IT ? TEST_IT : lost.hint;
  return { ...lost, path: isKnown(lost.path) ? lost.path : "command", hint };
}
