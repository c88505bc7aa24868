import { exitCodeLine } from "../containers/container.ts";
import type { Target } from "../containers/images.ts";
import { lastLines } from "../containers/output.ts";
import type { Fault } from "../domain/findings.ts";
import { shorten } from "../foundation/wording.ts";
import { argvOf, writtenOf } from "../kubernetes/pod/model.ts";
import { nameCommand } from "../requirements/image-config.ts";
import { positionOf } from "./failure/withheld.ts";
import { repetition } from "./repeat.ts";
import type { TrialVerdict, Tried } from "./verdict.ts";

/** `shown` is the image as the user would name it to Docker, and `mask` hides the workloads' Secrets. */
export function faultOf(
  tried: Tried,
  { severity, says, hint }: TrialVerdict,
  shown: Target,
  mask: (text: string) => string,
): Fault {
  const { pod, container, launch, seen, diagnosis } = tried;
  const { command } = container;
  const { line, match, rule = "trial-start-failed" } = diagnosis;
  const [written, culprit] = [writtenOf(command), match?.culprit];
  const isNotice = severity === "notice";
  const source =
    diagnosis.source ?? (culprit ? command.words[positionOf(culprit, argvOf(command))]?.source : undefined);
  const details = [
    ...lastLines("stdout", mask(seen.stdout.text)),
    ...lastLines("stderr", mask(seen.stderr.text)),
    ...repetition(pod, container, launch, shown).map((each) => ({ ...each, text: mask(each.text) })),
  ];
  return {
    rule: isNotice ? "undecided" : rule,
    severity,
    path: argvOf(command)[0] ?? "",
    ...(culprit && { subject: mask(culprit) }),
    distinct: JSON.stringify([written, says]),
    message: mask(
      `the trial start of ${nameCommand(written.map(mask))} ${isNotice ? "is not verified" : "failed"}: ${says}`,
    ),
    hint,
    ...(source && { source }),
    evidence: [
      ...exitCodeLine(seen),
      ...(line ? [{ label: "cause", text: shorten(mask(line).trim(), 500), isCode: true as const }] : []),
      // Most operators only get as far as their cluster, and there is nothing to look into.
      ...(isNotice && diagnosis.kind !== "unready" ? [] : details),
    ],
  };
}
