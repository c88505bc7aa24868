import type { Launch } from "../containers/launch.ts";
import type { Severity } from "../domain/findings.ts";
import type { ImageConfig } from "../image/config.ts";
import type { Pod, PodContainer } from "../kubernetes/pod/model.ts";
import type { Diagnosis } from "./diagnosis/diagnose.ts";
import type { Gaps } from "./diagnosis/gaps.ts";
import type { Attempt } from "./group.ts";

/** One container, after its trial. */
export interface Tried {
  pod: Pod;
  container: PodContainer;
  launch: Launch;
  attempt: Attempt;
  gaps: Gaps;
  diagnosis: Diagnosis;
}

export interface TrialVerdict {
  severity: Severity;
  says: string;
  hint: string;
}

const COMPARE = "compare the output with what changed since the last release";

/** Whether the previous release could change the verdict. With no workload, it also shows how the image should run. */
export function needsBaseline({
  container: {
    setting: { isInPod },
  },
  diagnosis: { kind, match },
}: Tried): boolean {
  if (kind === "done") return !isInPod;
  if (kind === "broken") return !isInPod && match?.reason.kind === "denied-path";
  return kind !== "up" && kind !== "cluster";
}

/** Undefined for a start that is verified. `before` is the same start of the baseline. */
export function verdictOf(now: Tried, before: Tried | undefined, config: ImageConfig): TrialVerdict | undefined {
  const { kind, says, match } = now.diagnosis;
  const old = before?.diagnosis;
  const isWorse = old?.kind === "up" || old?.kind === "done" || old?.kind === "cluster";
  const isSame = old?.says === says && needsBaseline(now);
  const compared = `${says}. With the baseline, ${old?.says}`;
  const hint = match?.reason.hint ?? COMPARE;
  const gap = now.gaps.hidden;
  const warning = (text: string, advice = hint): TrialVerdict => ({ severity: "warning", says: text, hint: advice });
  const errorUnlessGap = (text: string, advice = hint): TrialVerdict =>
    gap
      ? warning(text, `${advice}. This may not be a fault, since the trial lacks ${gap}`)
      : { severity: "error", says: text, hint: advice };

  switch (kind) {
    case "up":
      return undefined;
    case "done": {
      if (now.container.setting.isInPod || old?.kind !== "up") return undefined;
      const isServer = config.ports.length > 0 || config.healthcheck.length > 1;
      return isServer ? errorUnlessGap(compared) : warning(compared);
    }
    case "broken":
      return isSame ? warning(`${says}, as with the baseline`) : { severity: "error", says, hint };
    case "suspect":
      return isWorse ? { severity: "error", says: compared, hint } : warning(says);
    case "quit": {
      const advice = "keep the main program in the foreground, or run it as a Job";
      return isSame ? warning(`${says}, as with the baseline`, advice) : errorUnlessGap(says, advice);
    }
    case "unexplained": {
      if (isWorse) return errorUnlessGap(compared);
      const advice = old ? "" : "with a baseline, the trial can tell whether this is new";
      return { severity: "notice", says: `${says}, for no known reason`, hint: advice };
    }
    case "outside": {
      if (!isWorse) return { severity: "notice", says, hint: "" };
      // Users had no need to mount a file that came with the image.
      const isLost =
        !now.container.setting.isInPod && match?.reason.kind === "missing-path" && before?.gaps.holds(match.culprit);
      if (isLost) return errorUnlessGap(`${match.culprit} does not exist, but the baseline has it`);
      return warning(compared, "check that every installation provides what it now needs");
    }
    case "cluster":
      return { severity: "notice", says, hint: "" };
  }
}
