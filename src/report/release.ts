import { count } from "../foundation/wording.ts";
import { EXIT, type ReleasedImage, type Report } from "./model.ts";

// How the human-readable formats describe a release of several images.

const VERDICTS = { passed: "passed", failed: "blocked", error: "not usable" };

export function verdictOf({ result, note }: ReleasedImage): string {
  return note ? `${VERDICTS[result]}: ${note}` : VERDICTS[result];
}

export function platformsOf({ platforms, skippedPlatforms }: ReleasedImage): string {
  return [...platforms, ...skippedPlatforms.map((name) => `${name} (not checked)`)].join(", ");
}

/** The digest that a tag was given, or why it has none. */
export function stateOf({ digests, unconfirmed }: Report, tag: string): string {
  return digests[tag] ?? (unconfirmed.includes(tag) ? "not confirmed" : "not pushed");
}

/** `amounts` counts the findings. */
export function releaseHeadline(
  report: Report,
  images: ReleasedImage[],
  amounts: string[],
): { word: string; text: string } {
  const { exitCode, error, tags, pushed } = report;
  if (exitCode === EXIT.couldNotCheck) return { word: "Nothing was pushed", text: error ?? "" };
  const written = `${pushed.length} of ${count(tags.length, "tag")}`;
  if (exitCode === EXIT.pushFailed)
    return { word: "Passed, but the push failed", text: `${error}. Pushed: ${written}.` };
  const all = count(images.length, "image");
  const blocked = images.filter(({ result }) => result === "failed").length;
  const text = [blocked > 0 ? `${blocked} of ${all}` : `${all}, ${count(tags.length, "tag")}`, ...amounts].join(", ");
  if (exitCode === EXIT.blocked) return { word: "Blocked", text: `${text}. Nothing was pushed.` };
  return { word: "Passed", text: pushed.length > 0 ? text : `${text}. Nothing was pushed, because push is false.` };
}
