import { exitCodeLine } from "../containers/container.ts";
import type { Target } from "../containers/images.ts";
import type { Launch } from "../containers/launch.ts";
import { lastLines } from "../containers/output.ts";
import type { Evidence, Fault } from "../domain/findings.ts";
import { shorten, someOf } from "../foundation/wording.ts";
import { argvOf, SERVICE_ACCOUNT } from "../kubernetes/pod/model.ts";
import { nameCommand } from "../requirements/image-config.ts";
import { positionOf } from "./diagnosis/gaps.ts";
import { localCopyOf, repeatCommand } from "./repeat.ts";
import type { TrialVerdict, Tried } from "./verdict.ts";

/** `shown` is the image as the user would name it to Docker. */
export function faultOf(
  { container: { command }, launch, attempt, diagnosis }: Tried,
  { severity, says, hint }: TrialVerdict,
  shown: Target,
): Fault {
  const { stdout, stderr } = attempt;
  const { line, match } = diagnosis;
  const argv = argvOf(command);
  const name = nameCommand(argv);
  const isNotice = severity === "notice";
  const source = match?.culprit ? command.words[positionOf(match.culprit, argv)]?.source : undefined;
  const output =
    isNotice && diagnosis.kind !== "unexplained"
      ? []
      : [...lastLines("stdout", stdout.text), ...lastLines("stderr", stderr.text)];
  return {
    rule: isNotice ? "undecided" : "trial-start-failed",
    severity,
    path: argv[0] ?? name,
    ...(match?.culprit && { subject: match.culprit }),
    distinct: JSON.stringify([argv, says]),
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
