// What the release names and does not push must already be in its registry.

import type { Fault } from "../../../domain/findings.ts";
import type { NamedImage } from "../../../domain/named-images.ts";
import { type CheckResult, notDone } from "../../../domain/results.ts";
import { someOf } from "../../../foundation/wording.ts";
import { type Platform, parsePlatform, platformName } from "../../../oci/platform.ts";
import type { Reference } from "../../../oci/reference.ts";
import {
  awaitsDigest,
  type ImageUse,
  ifSetLater,
  imageFault,
  isJoinedLater,
  mismatchOf,
  releasedAs,
  resultsFor,
} from "./release.ts";

export interface Question {
  reference: Reference;
  /** Otherwise a HEAD request is enough, which Docker Hub does not count as a pull. */
  needsPlatforms: boolean;
}

/** `platforms` is undefined if they were not asked for, or could not be read. */
export type Answer =
  | { state: "present"; platforms?: Platform[]; unread?: string }
  | { state: "missing" }
  | { state: "unknown"; reason: string };

/** Without `checkImages`, only the release's own repositories are asked, and only whether the image is there. */
export async function checkExistence(
  uses: ImageUse[],
  checkImages: boolean,
  ask: (questions: Question[]) => Promise<Answer[]>,
): Promise<CheckResult[]> {
  const open = uses.filter(
    (use) => (checkImages || use.own.length > 0) && !awaitsDigest(use) && mismatchOf(use)?.severity !== "error",
  );
  const asked = open.filter((use) => !releasedAs(use) && !isJoinedLater(use));
  const answers = await ask(
    asked.map((use) => ({ reference: use.reference, needsPlatforms: checkImages && needsPlatforms(use) })),
  );
  const answerTo = new Map(asked.map((use, at) => [use, answers[at]]));
  return open.flatMap((use): CheckResult[] => {
    const released = releasedAs(use);
    if (released)
      return checkImages && !released.isBundle ? resultsFor(use, lackOfPlatform(use, released.platforms)) : [];
    const answer = answerTo.get(use);
    return answer
      ? judge(use, answer)
      : [{ name: `image ${use.name}`, skipped: "it is taken to be made later, from the tags of its platforms" }];
  });
}

const isRun = ({ place }: NamedImage): boolean => place === "container" || place === "created";

/** No pod is known for a name in a variable. It is worth a pull only where the release has several platforms. */
function needsPlatforms({ mentions }: ImageUse): boolean {
  const all = new Set(mentions.flatMap(({ platforms }) => platforms));
  return all.size > 1 || mentions.some((each) => isRun(each) && each.platforms.length > 0);
}

function judge(use: ImageUse, answer: Answer): CheckResult[] {
  const { name, own, mentions } = use;
  const need = { by: mentions[0]?.neededBy ?? "workloads", ...(mentions[0]?.source && { source: mentions[0].source }) };
  const check = { name: `image ${name}`, need };
  if (answer.state === "unknown")
    return [notDone(check, answer.reason, "make sure that this job can reach the registry, and may pull from it")];
  if (answer.state === "missing") {
    const [message, hint] =
      own.length > 0
        ? [
            `${name} does not exist, and this release does not push it`,
            `correct the name, or push the report of that image together with this one. ${ifSetLater(use)}`,
          ]
        : [
            `${name} does not exist`,
            "correct the name, or push that image first. If it is part of this release, give check-images to the push of all its reports instead",
          ];
    return resultsFor(use, imageFault("error", name, message, hint));
  }
  if (answer.unread) return [notDone({ ...check, name: `platforms of ${name}` }, answer.unread, "try again later")];
  const fault = answer.platforms && lackOfPlatform(use, answer.platforms);
  return fault ? resultsFor(use, fault) : [check];
}

/** What has no platform at all is an artifact, such as a chart, which a program may well read. */
function lackOfPlatform({ name, mentions }: ImageUse, present: Platform[]): Fault | undefined {
  const lackedBy = (some: NamedImage[]): string[] =>
    [...new Set(some.flatMap(({ platforms }) => platforms))].filter(
      (node) => !present.some((each) => runsOn(each, parsePlatform(node))),
    );
  const forPods = lackedBy(mentions.filter(isRun));
  const lacked =
    forPods.length > 0 || present.length === 0 ? forPods : lackedBy(mentions.filter((each) => !isRun(each)));
  if (lacked.length === 0) return undefined;
  const has =
    present.length > 0 ? `only ${someOf([...new Set(present.map(platformName))], 10)}` : "and is not an image";
  return {
    rule: "missing-platform",
    severity: forPods.length > 0 ? "error" : "warning",
    path: name,
    subject: lacked.join(", "),
    message: `${name} has no ${lacked.join(" or ")}, ${has}`,
    hint: "use an image that has it, or keep the pod off those nodes with a nodeSelector for kubernetes.io/arch",
  };
}

/** A 32-bit ARM node also runs images for older CPUs. Other variants do not tell which CPUs the nodes have. */
function runsOn(image: Platform, node: Platform): boolean {
  const isTooNew = image.architecture === "arm" && image.variant > node.variant;
  return image.os === node.os && image.architecture === node.architecture && !isTooNew;
}
