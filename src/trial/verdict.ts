// The rule of docs/trial-start.md: a failure is an error if it is certain, or if the baseline gets further.

import type { Severity } from "../domain/findings.ts";
import type { View } from "../filesystem/view.ts";
import { type Case, CLUSTER, type Diagnosis, NETWORK } from "./diagnosis.ts";

/** One container, after its trial. */
export interface Tried extends Case {
  diagnosis: Diagnosis;
  /** The image that it ran. */
  image: View;
}

export interface TrialVerdict {
  severity: Severity;
  says: string;
  hint: string;
}

const COMPARE = "compare the output with what changed since the last release";

/** Whether the baseline could change the verdict. With no workload, it also shows how the image should run. */
export function needsBaseline({ container: { setting }, diagnosis: { kind, match, lacks }, seen }: Tried): boolean {
  if (kind === "ready") return !setting.isInPod && seen.exit !== undefined;
  if (kind === "certain") return !setting.isInPod && match?.failure.kind === "closed-path";
  return kind !== "unseen" && lacks !== CLUSTER;
}

/** Undefined for a start that is verified. `before` is the same start of the baseline. */
export function verdictOf(now: Tried, before: Tried | undefined): TrialVerdict | undefined {
  const { kind, says, mayLack, hint = "" } = now.diagnosis;
  const compared = `${says}. With the baseline, ${before?.diagnosis.says}`;
  if (kind === "ready") {
    const stayedUp = before?.diagnosis.kind === "ready" && !before.seen.exit && needsBaseline(now);
    return stayedUp ? { severity: "warning", says: compared, hint: COMPARE } : undefined;
  }
  if (kind === "certain") {
    // Users have had to mount something there all along.
    const isOld = needsBaseline(now) && before?.diagnosis.says === says;
    return isOld
      ? { severity: "warning", says: `${says}, as with the baseline`, hint }
      : { severity: "error", says, hint };
  }
  const isWorse = before !== undefined && needsBaseline(now) && progressOf(before) > progressOf(now);
  // What it lacks may be a download that is new. A connection that the baseline did without is no excuse.
  const download = mayLack === NETWORK && !before?.seen.askedForNetwork ? NETWORK : undefined;
  const lacks = isWorse && isLost(now, before) ? undefined : (now.diagnosis.lacks ?? download);
  if (isWorse && !lacks) return { severity: "error", says: compared, hint: hint || COMPARE };
  const perhaps =
    (lacks ?? mayLack) && kind !== "waiting" ? `, perhaps because the trial lacks ${lacks ?? mayLack}` : "";
  if (isWorse) {
    const text = `${says}${perhaps}. With the baseline, ${before.diagnosis.says}`;
    return { severity: "warning", says: text, hint: "check that every installation provides what it now needs" };
  }
  const advice = before || lacks || kind !== "failed" ? "" : "with a baseline, the trial can tell whether this is new";
  return { severity: kind === "failed" ? "warning" : "notice", says: says + perhaps, hint: hint || advice };
}

/** 2: it was ready. 1: it stayed up, or got as far as the network. 0: it ended before that. */
function progressOf({ diagnosis: { kind }, seen }: Tried): number {
  if (kind === "ready") return 2;
  return seen.askedForNetwork || kind === "waiting" || (!seen.exit && !seen.services.keepDying) ? 1 : 0;
}

/** Nobody had to supply a file that came with the last release. */
function isLost({ diagnosis: { match }, container, image }: Tried, before: Tried): boolean {
  const has = (view: View): boolean =>
    view.lookup(match?.culprit ?? "", { cwd: container.setting.workingDir }).status === "found";
  return Boolean(match?.culprit) && has(before.image) && !has(image);
}
