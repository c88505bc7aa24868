import { exitCodeLine } from "../containers/container.ts";
import type { Target } from "../containers/images.ts";
import { lastLines } from "../containers/output.ts";
import type { Fault } from "../domain/findings.ts";
import { shorten } from "../foundation/wording.ts";
import { argvOf, writtenOf } from "../kubernetes/pod/model.ts";
import { nameCommand } from "../requirements/image-config.ts";
import { positionOf } from "./diagnosis/gaps.ts";
import { repetition } from "./repeat.ts";
import type { TrialVerdict, Tried } from "./verdict.ts";

/** `shown` is the image as the user would name it to Docker. */
export function faultOf(
  { pod, container, launch, attempt, diagnosis }: Tried,
  { severity, says, hint }: TrialVerdict,
  shown: Target,
  mask: (text: string) => string,
): Fault {
  const { stdout, stderr } = attempt;
  const { line, match } = diagnosis;
  const { command } = container;
  const argv = argvOf(command);
  const name = nameCommand(writtenOf(command));
  const isNotice = severity === "notice";
  const source = match?.culprit ? command.words[positionOf(match.culprit, argv)]?.source : undefined;
  const output =
    isNotice && diagnosis.kind !== "unexplained"
      ? []
      : [...lastLines("stdout", mask(stdout.text)), ...lastLines("stderr", mask(stderr.text))];
  return {
    rule: isNotice ? "undecided" : "trial-start-failed",
    severity,
    path: argv[0] ?? name,
    ...(match?.culprit && { subject: mask(match.culprit) }),
    distinct: JSON.stringify([argv, says]),
    message: `the trial start of ${name} ${isNotice ? "is not verified" : "failed"}: ${mask(says)}`,
    hint,
    ...(source && { source }),
    evidence: [
      ...exitCodeLine(attempt),
      ...(line ? [{ label: "cause", text: shorten(mask(line).trim(), 500) }] : []),
      ...output,
      ...(isNotice && output.length === 0
        ? []
        : repetition(pod, container, launch, shown).map((each) => ({ ...each, text: mask(each.text) }))),
    ],
  };
}
