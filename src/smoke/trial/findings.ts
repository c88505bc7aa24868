import type { Evidence, Fault, Severity } from "../../domain/findings.ts";
import { shorten, someOf } from "../../foundation/wording.ts";
import type { ImageConfig } from "../../image/config.ts";
import { nameCommand } from "../../requirements/image-config.ts";
import { SERVICE_ACCOUNT, type TrialStart } from "../../requirements/trial.ts";
import { lastLines } from "../container.ts";
import type { Target } from "../engine.ts";
import type { Diagnosis } from "./diagnosis/diagnose.ts";
import { type Gaps, positionOf } from "./diagnosis/gaps.ts";
import type { Attempt } from "./start/group.ts";
import type { Launch } from "./start/launch.ts";
import { localCopyOf, repeatCommand } from "./start/settings.ts";

/** One container, after its trial. */
export interface Tried {
  start: TrialStart;
  launch: Launch;
  attempt: Attempt;
  gaps: Gaps;
  diagnosis: Diagnosis;
}

interface Verdict {
  severity: Severity;
  says: string;
  hint: string;
}

const COMPARE = "compare the output with what changed since the last release";

/** Whether the previous release could tell more. Without a workload, only it can show that ending is not the image's job. */
export function needsBaseline({ start, diagnosis: { kind } }: Tried): boolean {
  return kind === "outside" || kind === "unexplained" || kind === "quit" || (kind === "done" && !start.pod);
}

/** Undefined for a start that is verified. `old` is how the baseline did. An error must be certain. */
export function verdictOf(now: Tried, old: Diagnosis | undefined, config: ImageConfig): Verdict | undefined {
  const { kind, says, match } = now.diagnosis;
  const isWorse = old !== undefined && ["up", "done", "cluster"].includes(old.kind);
  const compared = `${says}, but with the baseline ${old?.says}`;
  const gap = now.gaps.hidden;
  const certain = (text: string, hint: string): Verdict =>
    gap
      ? { severity: "warning", says: text, hint: `${hint}. This may be no fault, since the trial lacks ${gap}` }
      : { severity: "error", says: text, hint };
  switch (kind) {
    case "up":
      return undefined;
    case "done": {
      if (now.start.pod || old?.kind !== "up") return undefined;
      const isServer = config.ports.length > 0 || config.healthcheck.length > 1;
      return isServer ? certain(compared, COMPARE) : { severity: "warning", says: compared, hint: COMPARE };
    }
    case "broken":
      return { severity: "error", says, hint: match?.reason.hint ?? "" };
    case "quit": {
      const hint = "keep the main program in the foreground, or run it as a Job";
      return old?.kind === "quit"
        ? { severity: "warning", says: `${says}. The baseline does the same`, hint }
        : certain(says, hint);
    }
    case "unexplained":
      if (isWorse) return certain(compared, COMPARE);
      return {
        severity: "notice",
        says: `${says}, for no known reason`,
        hint: old ? "" : "with a baseline, the trial can tell whether this is new",
      };
    case "outside":
      if (isWorse)
        return {
          severity: "warning",
          says: compared,
          hint: "check that every installation gives it what it now needs",
        };
      return { severity: "notice", says, hint: "" };
    case "cluster":
      return { severity: "notice", says, hint: "" };
  }
}

/** `shown` is the image as the user would name it to Docker. */
export function faultOf(
  { start, launch, attempt, diagnosis }: Tried,
  { severity, says, hint }: Verdict,
  shown: Target,
): Fault {
  const { ending, stdout, stderr } = attempt;
  const { line, match } = diagnosis;
  const name = nameCommand(start.argv);
  const isNotice = severity === "notice";
  const source = match?.culprit ? start.lines[positionOf(match.culprit, start.argv)] : undefined;
  const output =
    isNotice && diagnosis.kind !== "unexplained"
      ? []
      : [...lastLines("stdout", stdout), ...lastLines("stderr", stderr)];
  return {
    rule: isNotice ? "undecided" : "trial-start-failed",
    severity,
    path: start.argv[0] ?? name,
    ...(match?.culprit && { subject: match.culprit }),
    distinct: JSON.stringify([start.argv, says]),
    message: `the trial start of ${name} ${isNotice ? "is not verified" : "failed"}: ${says}`,
    hint,
    ...(source && { source }),
    evidence: [
      ...(typeof ending === "object" && "exitCode" in ending
        ? [{ label: "exit code", text: String(ending.exitCode) }]
        : []),
      ...(line ? [{ label: "cause", text: shorten(line.trim(), 500) }] : []),
      ...output,
      ...(isNotice && output.length === 0 ? [] : repetition(launch, shown)),
    ],
  };
}

function repetition(launch: Launch, shown: Target): Evidence[] {
  // A program that fails before it asks for its cluster rarely needs a token.
  const mounts = launch.mounts.filter(({ path }) => !path.endsWith(SERVICE_ACCOUNT.replace("/var", "")));
  const copies = mounts.filter(({ files }) => files.length > 0).map(localCopyOf);
  return [
    { label: "repeat", text: repeatCommand({ ...launch, mounts }, shown) },
    ...(copies.length > 0 ? [{ label: "repeat", text: `(first save the mounted files as ${someOf(copies)})` }] : []),
  ];
}
