import { argvOf, type PodContainer } from "../../kubernetes/pod/model.ts";
import type { Attempt } from "../group.ts";
import { type Gaps, positionOf } from "./gaps.ts";
import { isHarmless, lastErrorOf, lastStatement, linesOf } from "./output.ts";
import { outsideSign } from "./outside.ts";
import { EXIT_CODES, type Match, matchLine, NPM_CACHE, REFUSED, UNSET_VARIABLE } from "./reasons.ts";

/**
 * The result of one start, without the baseline.
 * - `up`, `done`: it is still running, or it exited with 0 and may do so.
 * - `broken`: it failed for a known reason in the image or its workload.
 * - `suspect`: it failed for such a reason, but may work where it is really run.
 * - `cluster`, `outside`: it needs its cluster, or something else that a trial cannot give.
 * - `quit`: it exited with 0, although it must keep running.
 * - `unexplained`: it failed for no known reason.
 */
export interface Diagnosis {
  kind: "up" | "done" | "broken" | "suspect" | "cluster" | "outside" | "quit" | "unexplained";
  says: string;
  /** The line of its output that gives the cause. */
  line?: string | undefined;
  match?: Match;
}

/** A supervisor stays up when the program that it runs is dead. */
const DEAD_CHILD = /\bspawnerr: |\bgave up: \S+ entered FATAL|^\[nodemon\] app crashed/;
const CHILD_EXIT = /\bexited: \S+ \(exit status (\d+); not expected/;

export function diagnose(start: PodContainer, { exit, stdout, stderr }: Attempt, gaps: Gaps): Diagnosis {
  if (exit && "refusal" in exit) {
    const line = exit.refusal;
    if (/operation not permitted/i.test(line) && gaps.hidden)
      return { kind: "outside", says: `the runtime refused to start it, but the trial lacks ${gaps.hidden}`, line };
    return judge({ reason: REFUSED, culprit: matchLine(line)?.culprit ?? "", line }, gaps);
  }
  const streams = [stderr, stdout].map(({ text }) => linesOf(text));
  if (!exit) return diagnoseRunning(start, streams, gaps);
  if (exit.code === 0 && !start.mustStayUp) return { kind: "done", says: "it exited with 0" };
  if (exit.isOutOfMemory) return { kind: "outside", says: "it reached the trial's limit on memory" };
  return explain(start, streams, exit.code, gaps);
}

function diagnoseRunning(start: PodContainer, streams: string[][], gaps: Gaps): Diagnosis {
  const lines = streams.flat();
  const exits = lines.filter((each) => CHILD_EXIT.test(each));
  const exitCode = Number(CHILD_EXIT.exec(exits.at(-1) ?? "")?.[1] ?? 1);
  // A program that failed once may have found what it was waiting for by its second start.
  const isDead = exits.length > 1 || EXIT_CODES.has(exitCode);
  const line = isDead ? exits.at(-1) : lines.findLast((each) => DEAD_CHILD.test(each));
  if (!line) return { kind: "up", says: "it kept running" };
  const child = explain(start, streams, exitCode, gaps);
  const says = "a program under its supervisor stopped";
  // Its output often goes to a file, so it may only have failed to reach a service.
  if (child.kind === "unexplained") return { kind: "outside", says, line };
  return { ...child, says: `${says}: ${child.says}`, line: child.line && !isHarmless(child.line) ? child.line : line };
}

function explain(start: PodContainer, streams: string[][], exitCode: number, gaps: Gaps): Diagnosis {
  const lines = streams.flat();
  const sign = outsideSign(lines);
  const refused = refusedArgument(start, lines, sign?.line);
  if (refused) return judge(refused, gaps);
  // After a failed download, for example, no later failure is certain.
  if (sign) return { kind: sign.isCluster ? "cluster" : "outside", says: sign.says, line: sign.line };

  // The order of lines is only known within one stream, so each has its own last error, and they must agree.
  const errors = streams.flatMap((stream) => lastErrorOf(stream) ?? []);
  const known = errors.find(({ match }) => match)?.match;
  const reason =
    exitCode === 243 && /\bnp[mx]\b/.test(argvOf(start.command).join(" ")) ? NPM_CACHE : EXIT_CODES.get(exitCode);
  if (known && (reason || !errors.some(({ match, isFinal }) => isFinal && !match))) return judge(known, gaps);
  const line = (errors.find(({ isFinal }) => isFinal) ?? errors[0])?.line ?? streams.map(lastStatement).find(Boolean);
  if (reason) return judge({ reason, culprit: matchLine(line ?? "")?.culprit ?? "", line: line ?? "" }, gaps);

  // An error message may be followed by advice, such as the name of a variable to set.
  const statements = streams.flatMap((each) => lastStatement(each) ?? []).filter((each) => !isHarmless(each));
  const said = [...errors.map((error) => error.line), ...statements];
  const isQuiet = exitCode === 0 && errors.length === 0;
  const asked = said.map((each) => gaps.namedIn(each)).find(Boolean);
  if (asked) return { kind: "outside", says: `it exited with ${exitCode}, and seems to need ${asked}`, line };
  const variable = line && gaps.unsetVariableIn(line);
  if (variable) return judge({ reason: UNSET_VARIABLE, culprit: variable, line }, gaps);
  if (isQuiet)
    return { kind: "quit", says: "it exited with 0 immediately, so its pod would restart it again and again", line };
  // A check such as `nc -z db 5432` fails in just this way. A crash has a higher code.
  if (lines.length === 0 && exitCode < 126)
    return { kind: "outside", says: `it exited with ${exitCode} and printed nothing` };
  return { kind: "unexplained", says: `it exited with ${exitCode}`, line };
}

function judge(match: Match, gaps: Gaps): Diagnosis {
  const { reason, culprit, line } = match;
  const [says, gap] = [reason.says(culprit), gaps.possibleCauseOf(match)];
  if (gap) return { kind: "outside", says: `${says}, perhaps because the trial lacks ${gap}`, line, match };
  return { kind: gaps.isCertain(match) ? "broken" : "suspect", says, line, match };
}

/** An argument of the command itself that the program refused. A help text of any form may follow that message. */
function refusedArgument({ command }: PodContainer, lines: string[], signLine: string | undefined): Match | undefined {
  const after = lines.slice(signLine ? lines.lastIndexOf(signLine) + 1 : 0);
  for (const line of after.filter((each) => !isHarmless(each))) {
    const match = matchLine(line);
    if (match?.reason.kind === "argument" && positionOf(match.culprit, argvOf(command)) >= 0) return match;
  }
  return undefined;
}
