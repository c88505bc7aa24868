import type { Evidence, Fault } from "../../domain/findings.ts";
import { shorten, someOf } from "../../foundation/wording.ts";
import { nameCommand } from "../../requirements/image-config.ts";
import { SERVICE_ACCOUNT } from "../../requirements/trial.ts";
import { exitCodeLine, lastLines } from "../container.ts";
import type { Target } from "../engine.ts";
import { positionOf } from "./diagnosis/gaps.ts";
import type { Launch } from "./start/launch.ts";
import { localCopyOf, repeatCommand } from "./start/settings.ts";
import type { Tried, Verdict } from "./verdict.ts";

/** `shown` is the image as the user would name it to Docker. */
export function faultOf(
  { start, launch, attempt, diagnosis }: Tried,
  { severity, says, hint }: Verdict,
  shown: Target,
): Fault {
  const { stdout, stderr } = attempt;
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
      ...exitCodeLine(attempt),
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
