import type { TrialStart } from "../../../requirements/trial.ts";
import type { Attempt } from "../start/group.ts";
import { type Gaps, positionOf } from "./gaps.ts";
import { isHarmless, lastStatement, lastWordOf, linesOf } from "./output.ts";
import { outsideSign } from "./outside.ts";
import { EXIT_CODES, type Match, matchLine, REFUSED } from "./reasons.ts";

/**
 * How one start went, judged by itself.
 * - `up`, `done`: it is still running, or it ended with 0 and may do so.
 * - `broken`: it failed for a known reason that lies in the image or its workload.
 * - `cluster`, `outside`: it needs its cluster, or something else that a trial cannot give.
 * - `quit`: it ended with 0, although it must keep running.
 * - `unexplained`: it failed for no known reason.
 */
export interface Diagnosis {
  kind: "up" | "done" | "broken" | "cluster" | "outside" | "quit" | "unexplained";
  says: string;
  /** The line of its output that tells the cause. */
  line?: string | undefined;
  match?: Match;
}

/** A supervisor stays up when the program that it runs is dead. */
const DEAD_CHILD =
  /\b(spawnerr: |gave up: \S+ entered FATAL|exited: \S+ \(exit status 12[67]; not expected)|^\[nodemon\] app crashed/;

export function diagnose(start: TrialStart, attempt: Attempt, gaps: Gaps): Diagnosis {
  const { ending } = attempt;
  const judged = (match: Match): Diagnosis => {
    const gap = gaps.excuse(match);
    const says = match.reason.says(match.culprit);
    if (gap) return { kind: "outside", says: `${says}, but the trial lacks ${gap}`, line: match.line };
    return { kind: "broken", says, line: match.line, match };
  };
  if (typeof ending === "object" && "refusal" in ending) {
    const line = ending.refusal;
    if (/operation not permitted/i.test(line) && gaps.hidden)
      return { kind: "outside", says: `the runtime refused to start it, but the trial lacks ${gaps.hidden}`, line };
    return judged({ reason: REFUSED, culprit: matchLine(line)?.culprit ?? "", line });
  }

  const streams = [attempt.stderr, attempt.stdout].map(({ text }) => linesOf(text));
  const lines = streams.flat();
  const exitCode = typeof ending === "object" ? ending.exitCode : undefined;
  const deadChild = lines.findLast((line) => DEAD_CHILD.test(line));
  if (exitCode === undefined && !deadChild) return { kind: "up", says: "it stayed up" };
  if (exitCode === 0 && !start.pod?.mustStayUp) return { kind: "done", says: "it ended with 0" };
  if (attempt.isOutOfMemory) return { kind: "outside", says: "it reached the trial's limit on memory" };

  const words = streams.flatMap((stream) => lastWordOf(stream) ?? []);
  const sign = outsideSign(lines);
  const refused = refusedArgument(start, lines, sign?.line);
  if (refused) return judged(refused);
  // A failed download, say, makes every later failure doubtful.
  if (sign) return { kind: sign.isCluster ? "cluster" : "outside", says: sign.says, line: sign.line };

  const known = words.find(({ match }) => match);
  const isContradicted = words.some(({ match, isFinal }) => isFinal && !match);
  const reason = EXIT_CODES.get(exitCode ?? 0);
  if (known?.match && (reason || !isContradicted)) return judged(known.match);
  const line = (words.find(({ isFinal }) => isFinal) ?? words[0])?.line ?? streams.map(lastStatement).find(Boolean);
  if (reason) return judged({ reason, culprit: matchLine(line ?? "")?.culprit ?? "", line: line ?? "" });

  const asked = [...words.map((word) => word.line), line ?? ""].map((each) => gaps.namedIn(each)).find(Boolean);
  if (asked && (exitCode !== 0 || words.length > 0))
    return { kind: "outside", says: `it seems to need ${asked}`, line };
  if (exitCode === undefined)
    return {
      kind: "unexplained",
      says: "its supervisor is up, but a program under it is not",
      line: line ?? deadChild,
    };
  if (exitCode === 0 && words.length === 0)
    return { kind: "quit", says: "it ended with 0 at once, so its pod would restart it again and again", line };
  return { kind: "unexplained", says: `it ended with ${exitCode}`, line };
}

/** An argument of the command itself that the program refused. A help text of any form may follow that message. */
function refusedArgument({ argv }: TrialStart, lines: string[], signLine: string | undefined): Match | undefined {
  const after = lines.slice(signLine ? lines.lastIndexOf(signLine) + 1 : 0);
  for (const line of after.filter((each) => !isHarmless(each))) {
    const match = matchLine(line);
    if (match?.reason.kind === "argument" && positionOf(match.culprit, argv) >= 0) return match;
  }
  return undefined;
}
