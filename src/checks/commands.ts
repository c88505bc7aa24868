import { providedAt } from "../domain/container.ts";
import { asPossible, type Fault, type StartSummary } from "../domain/findings.ts";
import { isKnown } from "../domain/unknown.ts";
import { expandGlob } from "../filesystem/expand-glob.ts";
import { isGlob } from "../foundation/glob.ts";
import type { ContainerStart, Requirement } from "../requirements/model.ts";
import { codePoint, INVISIBLE } from "../startup/files/invisible.ts";
import { matchesNothing } from "../startup/files/missing.ts";
import { type Prediction, predict, predictExecutable, type Question } from "../startup/passes.ts";
import type { Subject } from "../startup/process/subject.ts";

const MOST_ROUTES = 100;

interface Result {
  faults: Fault[];
  start?: StartSummary;
}

export function checkCommand(subject: Subject, requirement: Requirement<"command">): Result {
  const { argv, container, lines = [], mustStayUp = false, runsLater, workloadStarts = [] } = requirement;
  const [name] = argv;
  if (!name)
    return { faults: [noCommand("there is no command to run: neither the container nor the image names one")] };
  const { faults, summary, trails } = predictWith(workloadStarts, {
    subject,
    container,
    argv,
    lines,
    calledBy: runsLater ? "later" : "runtime",
    isMain: mustStayUp || (!runsLater && !container.isInPod),
  });
  const explain = (fault: Fault): Fault => {
    const mayBeMounted =
      container.hasUnknownMounts && /^(not-(found|writable)|missing-(library|interpreter))$/.test(fault.rule);
    const known = fault.rule === "not-found" && fault.path === name && !fault.chain ? explainFirstWord(fault) : fault;
    return mayBeMounted ? asPossible(known) : known;
  };
  const isBare = mustStayUp && trails.length > 0 && trails.every(({ kind }) => kind === "console");
  const idle = `the container only runs ${trails[0]?.route.at(-1)}, which has no input to read and exits immediately`;
  return { faults: [...faults.map(explain), ...(isBare ? [noCommand(idle)] : [])], start: summary };
}

/**
 * What a pod mounts is not missing from the image if the pod runs the same entrypoint, or reaches one of its scripts
 * through its own `command`. The pod has a check of its own.
 */
function predictWith(starts: ContainerStart[], question: Question): Prediction {
  const { subject, container, argv } = question;
  const asRunBy = (mounting: ContainerStart[], isDefaultUnused: boolean): Prediction => {
    const volumes = mounting.flatMap((each) => each.container.mounts).filter(({ isStandard }) => !isStandard);
    const mounts = [...container.mounts, ...volumes.map(({ path }) => providedAt(path))];
    return predict(
      mounting.length > 0 ? { ...question, container: { ...container, mounts }, isDefaultUnused } : question,
    );
  };
  const direct = starts.filter((each) => each.argv[0] === argv[0]);
  const prediction = asRunBy(direct, true);
  const scripts = [...prediction.world.scripts];
  if (prediction.faults.length === 0 || scripts.length === 0) return prediction;

  const others = starts
    .filter((each) => !direct.includes(each))
    .map((each) => ({ ...each, reached: predict({ subject, ...each, calledBy: "runtime" }).world.scripts }))
    .filter(({ reached }) => scripts.some((script) => reached.has(script)));
  const runsOutermost = others.some(({ reached }) => scripts[0] && reached.has(scripts[0]));
  return others.length > 0 ? asRunBy([...direct, ...others], direct.length > 0 || runsOutermost) : prediction;
}

function noCommand(message: string): Fault {
  return {
    rule: "not-found",
    severity: "error",
    path: "command",
    message,
    hint: "set command, or ENTRYPOINT in the image",
  };
}

/** Common mistakes in an exec-form command, which no shell splits or expands. */
function explainFirstWord(fault: Fault): Fault {
  const [invisible] = fault.path.match(INVISIBLE) ?? [];
  if (invisible) {
    const message = `the command ${fault.path} contains ${codePoint(invisible)}, so it is not found`;
    return {
      ...fault,
      rule: "invisible-character",
      subject: codePoint(invisible),
      message,
      hint: "type the command again",
    };
  }
  if (fault.path.includes("$"))
    return { ...fault, hint: "no shell expands variables here: write the full path, or use sh -c" };
  if (fault.path.includes(" "))
    return { ...fault, hint: "no shell splits the command here: make each argument a separate list item" };
  if (fault.path.startsWith("-"))
    return {
      ...fault,
      hint: "arguments have replaced CMD, and there is no ENTRYPOINT before them: name the program too",
    };
  return fault;
}

export function checkExecutable(subject: Subject, { pattern, container }: Requirement<"executable">): Result {
  const startAll = (paths: string[]): Result => {
    const all = paths.map((path) => predictExecutable(subject, container, path));
    const routes = all.flatMap(({ summary }) => summary.routes).slice(0, MOST_ROUTES);
    return {
      faults: all.flatMap(({ faults }) => faults),
      start: { verified: all.every(({ summary }) => summary.verified), routes },
    };
  };
  if (!isGlob(pattern)) return startAll([pattern]);

  const view = subject.viewOf(container);
  const folders = pattern.includes("/")
    ? [container.workingDir]
    : (container.env.get("PATH") ?? "").split(":").filter(isKnown);
  const patterns = pattern.startsWith("/")
    ? [pattern]
    : pattern.startsWith("**/")
      ? [`/${pattern}`]
      : folders.map((folder) => `${folder}/${pattern}`);
  const expansions = patterns.map((each) => expandGlob(view, each));
  const paths = expansions.flatMap((expansion) => expansion.paths);
  const programs = paths.filter((path) => {
    const lookup = view.lookup(path);
    return lookup.status !== "found" || lookup.node.type !== "directory";
  });
  if (programs.length > 0) return startAll(programs);
  const mayArrive = expansions.some((expansion) => expansion.incomplete);
  return { faults: [matchesNothing(pattern, mayArrive, paths.length > 0 ? "only directories" : "nothing")] };
}
