// A container can be started in many ways, so its command is followed more than once:
// - over all starts, where any variable may be set and volumes may hold anything;
// - on the one start that users get by default, where a fault is certain.

import type { Container } from "../domain/container.ts";
import {
  asPossible,
  type Fault,
  faultKey,
  hasError,
  type SourceLocation,
  type StartSummary,
} from "../domain/findings.ts";
import { FILLED, isKnown, UNKNOWN } from "../domain/unknown.ts";
import { globMatcher } from "../foundation/glob.ts";
import { someOf } from "../foundation/wording.ts";
import { accountsOf } from "./access/accounts.ts";
import type { Trail, Want } from "./process/outcome.ts";
import { ANY_VARIABLE, type MayBeSet, processOf } from "./process/process.ts";
import type { Subject } from "./process/subject.ts";
import { MOST_STEPS, type World } from "./process/world.ts";
import { start } from "./start.ts";
import { judgeWants, type Result } from "./wanted.ts";

export interface Question {
  subject: Subject;
  container: Container;
  argv: string[];
  /**
   * `runtime`: it is the container's first process. `later`: a probe or hook, beside the main program.
   * `anybody`: an entry of `executables`.
   */
  calledBy: "runtime" | "later" | "anybody";
  /** It is what the container is for, and must not end without doing anything. */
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
  /** The files as the start leaves them. */
  world: World;
}

interface Pass {
  isExact: boolean;
  mayBeSet: MayBeSet;
}

const NO_VARIABLE: MayBeSet = () => false;
const MOST_ROUNDS = 8;
/** Portable scripts call these on a branch that no container takes. */
const FOR_WINDOWS = /^(cygpath|wslpath|winpty)$/;

/** Predicts how a command starts in a container, and says how far it could be followed. */
export function predict(question: Question): Prediction {
  const { container, calledBy } = question;
  const matchers = container.otherVariables?.map(globMatcher);
  const mayBeSet: MayBeSet = matchers ? (name) => matchers.some((matches) => matches(name)) : ANY_VARIABLE;
  if (calledBy === "runtime" && !matchers) return predictForImage(question);

  const main = follow(question, { isExact: calledBy === "runtime", mayBeSet });
  const faults = [
    ...(calledBy === "runtime" ? judgeWants(main, question.subject.viewOf(container), true) : []),
    ...main.faults,
  ];
  if (
    hasError(faults) ||
    main.world.steps <= 1 ||
    main.world.steps > MOST_STEPS / 10 ||
    !main.trails.some(({ lost }) => lost)
  )
    return conclude(faults, main, question);
  // The trail may be lost only in a `${PROGRAM:-default}`. What the default leads to is likely, but not certain.
  const likely = follow(question, { isExact: false, mayBeSet: NO_VARIABLE });
  const extra =
    likely.world.variablesInFaults.size > 0
      ? []
      : likely.faults.filter(({ path }) => !path.startsWith("-")).map(asPossible);
  return conclude([...faults, ...extra], main, question);
}

function predictForImage(question: Question): Prediction {
  const pass = { isExact: true, mayBeSet: NO_VARIABLE };
  let usual = follow(question, pass);
  let { faults } = usual;

  const unset = [...usual.world.variablesInFaults];
  if (unset.length > 0 && hasError(faults)) {
    // A path that is wrong only because a variable came out empty is right once the user sets it.
    usual = follow(question, pass, [...usual.given, ...unset.map((name) => ({ kind: "variable", name }) as const)]);
    const remaining = new Set(usual.faults.map(faultKey));
    const note = { label: "unset", text: `${someOf(unset)}. If set at run time, list it in provided, as $${unset[0]}` };
    const gone = faults.filter((fault) => !remaining.has(faultKey(fault)) && fault.severity === "error");
    faults = [
      ...usual.faults,
      ...gone.map((fault) => ({ ...asPossible(fault), evidence: [...(fault.evidence ?? []), note] })),
    ];
  }
  faults = [...judgeWants(usual, question.subject.viewOf(question.container), false), ...faults];
  const any = follow(question, { isExact: false, mayBeSet: ANY_VARIABLE });
  // An error over all starts must hold for the default one too, unless that could not be followed as far.
  const isRefuted =
    usual.succeeds !== false && usual.trails.every(({ lost, kind }) => !lost && kind !== "failed") && !hasError(faults);
  const overAll = isRefuted ? any.faults.map(asPossible) : any.faults;
  if (!question.isDefaultUnused) return conclude([...faults, ...overAll], usual, question);
  // The workloads' own checks say what is verified, in the setting that counts.
  const trails = usual.trails.filter(({ lost, kind }) => !lost && kind !== "failed");
  const warnings = faults.filter(({ rule }) => rule !== "undecided").map(asPossible);
  return conclude([...warnings, ...overAll], { ...usual, trails }, question);
}

/** Follows the command. Where a script gives up for lack of something, it goes on as if that had been given. */
function follow(question: Question, pass: Pass, already: Want[] = []): Result {
  const given = [...already];
  for (let round = 1; ; round++) {
    const result = once(question, pass, given);
    const isNew = (want: Want): boolean => !given.some(({ kind, name }) => kind === want.kind && name === want.name);
    const wants = result.succeeds === false && round < MOST_ROUNDS ? wantsOf(result).filter(isNew) : [];
    if (wants.length === 0) return result;
    for (const want of wants) if (isNew(want)) given.push(want);
  }
}

function wantsOf({ wants = [], world, trails, faults }: Result): Want[] {
  // Scripts often count their complaints and exit later, so the exit itself does not show what they lack.
  const gaveUp = trails.find(({ lost }) => lost)?.lost;
  const named =
    gaveUp || !hasError(faults) ? [...world.printedNames].filter((name) => world.unsetVariables.has(name)) : [];
  const place = { chain: gaveUp?.chain ?? [], ...(gaveUp?.source && { source: gaveUp.source }) };
  return [...wants, ...named.map((name): Want => ({ kind: "variable", name, place, isGuess: true }))];
}

function once(
  { subject, container, argv, calledBy, isMain = false, lines = [] }: Question,
  { isExact, mayBeSet }: Pass,
  given: Want[],
): Result {
  const isEnvironmentFinal = isExact && container.otherVariables !== undefined;
  const first = processOf(subject, container, { isExact, isEnvironmentFinal });
  const { world, user, view } = first;
  for (const [index, line] of lines.entries()) if (line) world.origins.set(argv[index] ?? "", line);
  for (const { kind, name } of given) if (kind === "file") world.forget(name);
  if (calledBy === "later") world.strayWriters.set(undefined, { ...user, uid: undefined });

  for (const [name, value] of container.env) if (value === "") world.unsetVariables.add(name);
  // The runtime sets HOME and HOSTNAME.
  const home = user.uid === undefined ? FILLED : accountsOf(view).find(({ uid }) => uid === user.uid)?.home || "/";
  const variables = given.filter(({ kind }) => kind === "variable").map(({ name }) => [name, UNKNOWN] as const);
  const env = new Map([["HOME", home], ["HOSTNAME", FILLED], ...container.env, ...variables]);
  const outcome = start(argv, first.with({ env, mayBeSet, isMain }), {
    kind: calledBy === "anybody" ? "unknown" : "runtime",
  });
  return { ...outcome, world, given };
}

/** One fault is reported once, at its highest severity. A lost trail is one notice, unless an error says more. */
function conclude(all: Fault[], { trails, world }: Result, { calledBy }: Question): Prediction {
  const faults = new Map<string, Fault>();
  for (const fault of all.filter(({ severity, path }) => severity === "error" || !FOR_WINDOWS.test(path))) {
    const known = faults.get(faultKey(fault));
    if (!known || (fault.severity === "error" && known.severity !== "error")) faults.set(faultKey(fault), fault);
  }
  // Whoever calls a listed script decides what its `exec "$@"` runs, and a probe that gives up is only saying no.
  const isExpected = ({ kind }: Trail): boolean =>
    calledBy === "anybody" ? kind === "gave-up" || kind === "unknown" : calledBy === "later" && kind === "gave-up";
  const lost = trails.find((trail) => trail.lost && !isExpected(trail))?.lost;
  const isBlocked = hasError([...faults.values()]);
  const isExplained = [...faults.values()].some(({ rule }) => rule === "undecided");
  if (lost && !isBlocked && !isExplained)
    faults.set(faultKey(lost), isKnown(lost.path) ? lost : { ...lost, path: "command" });

  const reached = trails.filter((trail) => !trail.lost && trail.kind !== "failed");
  const verified = isBlocked || (!lost && trails.every(({ kind }) => kind !== "failed"));
  const routes = [...new Map(reached.map(({ route }) => [route.join("\0"), [...route]])).values()];
  const sorted = [...faults.values()].sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
  return { faults: sorted, summary: { verified, routes: isBlocked ? [] : routes }, trails, world };
}
