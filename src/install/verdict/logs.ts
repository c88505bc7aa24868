// A container's output explains a fault. It decides only where no request or exit code can.

import { exitCodeLine } from "../../containers/container.ts";
import { lastLines } from "../../containers/output.ts";
import type { Evidence } from "../../domain/findings.ts";
import { shorten } from "../../foundation/wording.ts";
import { BY_EXIT_CODE, matchLine, REFUSED } from "../../trial/failure/known.ts";
import { isHarmless, lastWordsOf, linesOf } from "../../trial/failure/last-words.ts";
import { isAboutNetwork } from "../../trial/failure/network.ts";
import { API_SERVICE_IP } from "../control-plane/configuration.ts";
import type { ContainerSeen, Run } from "../observation.ts";

const COMPLAINT = /error|fail|fatal|panic|exception|cannot|unable|^[EF]\d{4} /i;
/** A bug in the program, which its framework may have caught. */
const CRASH = /\bpanic\b[: "]|nil pointer|NullPointerException|^(Key|Type|Attribute|Index|Name)Error: /;
/** What Go's server logs when the trial, or a TCP probe, only looks whether a port is open. */
const PORT_CHECK = /TLS handshake error from \S+ (EOF|read tcp)/;
const CLOUD = /NoCredential|(locate|find|load|retrieve|refresh)[a-z ]* credentials|\bIMDS\b|metadata server/i;

function outputOf(run: Run | undefined): string[] {
  return run ? [...linesOf(run.stdout.text), ...linesOf(run.stderr.text)] : [];
}

export function complaintsOf(run: Run | undefined): string[] {
  return outputOf(run).filter(
    (line) => !/^\s/.test(line) && COMPLAINT.test(line) && !isHarmless(line) && !PORT_CHECK.test(line),
  );
}

export function crashIn(run: Run | undefined): string | undefined {
  return outputOf(run).find((line) => CRASH.test(line) && !/^\s/.test(line));
}

export function logLine(line: string | undefined): Evidence[] {
  if (!line) return [];
  // A structured line has its error last, after many other fields.
  const error = /"error": ?"((?:[^"\\]|\\.)+)/.exec(line)?.[1]?.replaceAll('\\"', '"');
  return [{ label: "log", text: shorten(error ?? line.trim(), 600), isCode: true }];
}

export interface ExitCause {
  /** The line that says why. */
  line: string;
  /** Set if that is a fault of the program or its image, whatever the cluster has. */
  reason: { says: string; hint: string } | undefined;
  /** Set if it says that it needs something that no trial has, such as the network. */
  outside: string | undefined;
  evidence: Evidence[];
}

export function endingOf({ lacks, withheld }: ContainerSeen, run: Run): ExitCause {
  const { exit, stdout, stderr } = run;
  const refusal = exit && "refusal" in exit ? exit.refusal : undefined;
  const ended = exit && "code" in exit ? exit : undefined;
  const words = lastWordsOf([stderr, stdout]);
  const line = refusal ?? words.line;
  const failure = refusal ? REFUSED : (words.match?.failure ?? BY_EXIT_CODE.get(ended?.code ?? 0));
  const culprit = words.match?.culprit ?? "";
  const isOwn =
    failure?.kind === "option" || (withheld.length === 0 && (failure?.kind !== "missing-path" || lacks(culprit)));
  const lines = [...lastLines("stdout", stdout.text), ...lastLines("stderr", stderr.text)];
  return {
    line,
    reason: failure && isOwn ? { says: failure.says(culprit), hint: failure.hint } : undefined,
    outside: ended?.isOutOfMemory ? "it reached the trial's limit on memory" : outsideIn(words.lines),
    evidence: [
      ...exitCodeLine({ ...run, seconds: 0 }),
      ...(line ? [{ label: "cause", text: shorten(line.trim(), 600), isCode: true as const }] : []),
      ...lines.filter(({ text }) => !line.startsWith(text.slice(0, -1))).slice(-4),
    ],
  };
}

/** What these lines ask for that no trial has. */
export function outsideIn(lines: string[]): string | undefined {
  if (lines.some((line) => CLOUD.test(line))) return "it needs cloud credentials";
  if (lines.some((line) => /leader ?election lost/.test(line)))
    return "it lost its lease, as on a machine that is too busy";
  if (lines.some((line) => /:443\b.*address already in use/i.test(line)))
    return "it needs port 443, where the trial has the API server unless the pod declares that port";
  const needsNetwork = lines.some((line) => isAboutNetwork(line) && !line.includes(API_SERVICE_IP));
  return needsNetwork ? "it needs the network" : undefined;
}

/** The complaints that name a path which the image lacks. */
export function missingPathsIn({ runs, lacks }: ContainerSeen): { path: string; line: string }[] {
  return complaintsOf(runs.at(-1)).flatMap((line) => {
    const match = matchLine(line);
    const isPath = match?.failure.kind === "missing-path" || match?.failure.kind === "program";
    return isPath && lacks(match.culprit) ? { path: match.culprit, line } : [];
  });
}
