import type { Fault } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import { someOf } from "../foundation/wording.ts";
import { allPlatforms, type Image } from "../image/model.ts";
import { mentionsArchitecture, type Platform, platformName, samePlatform } from "../oci/platform.ts";
import type { Tag } from "../oci/reference.ts";
import { checkPlatform } from "./image-structure.ts";

// Whether an image, and each tag that gets it, has the platforms that it should have.
// `expected` is always the input `platforms`. Giving it declares that any other platform may go.

/** What a push puts under some tags. */
export interface Delivery {
  tags: Tag[];
  /** One image as it is, or the parts of an index. */
  images: Image[];
  /** A `part` is a single image that also goes into an index. An OLM `bundle` never runs. Neither needs every platform. */
  role: "whole" | "part" | "bundle";
  hasBaseline: boolean;
}

/** What a tag has before the push: no platforms if it is new. Or why the login may not read it. */
export type TagPlatforms = { platforms: Platform[] } | { forbidden: string };

const DECLARE = "If this is intended, list the expected platforms in `platforms`";

/** For a release. A single image counts too: it may be all that is left of a matrix. */
export function checkExpectedPlatforms(deliveries: Delivery[], expected: Platform[]): CheckResult[] {
  return deliveries
    .filter((delivery) => hasToBeComplete(delivery, expected))
    .map(({ tags, images }) => missingFrom(tags, images.flatMap(allPlatforms), expected, () => "error"));
}

/** The tags that `checkLostPlatforms` needs. The others get every expected platform, so they lose none. */
export function tagsAtRisk(deliveries: Delivery[], expected: Platform[]): Tag[] {
  return deliveries.flatMap((delivery) => (hasToBeComplete(delivery, expected) ? [] : delivery.tags));
}

export function checkLostPlatforms(
  deliveries: Delivery[],
  expected: Platform[],
  before: Map<Tag, TagPlatforms>,
): CheckResult[] {
  return deliveries.flatMap((delivery) =>
    delivery.tags.flatMap((tag) => {
      const found = before.get(tag);
      return found ? checkTag(delivery, tag, found, expected) : [];
    }),
  );
}

function checkTag(delivery: Delivery, tag: Tag, before: TagPlatforms, expected: Platform[]): CheckResult[] {
  const { images, role, hasBaseline } = delivery;
  const present = images.flatMap(allPlatforms);
  const name = `platforms of ${tag.text}`;
  const unread = "forbidden" in before ? [{ name, skipped: `the tag could not be read: ${before.forbidden}` }] : [];
  const lost = lostPlatforms("platforms" in before ? before.platforms : [], present, expected);

  // Such as `latest`, if only one job of a matrix names it. That may be intended, so only a loss is an error.
  const namesItsPlatform = present.some((platform) => mentionsArchitecture(`${tag.path}:${tag.tag}`, platform));
  if (expected.length > 0 && role === "part" && !namesItsPlatform) {
    return [...unread, missingFrom([tag], present, expected, (each) => (lost.includes(each) ? "error" : "warning"))];
  }
  const hint =
    expected.length > 0
      ? "give this tag an image for that platform too, or use a new tag"
      : `add it to the build. In a matrix, push the reports of all jobs together. ${DECLARE}`;
  const rule = hasBaseline ? "removed-since-baseline" : "missing-platform";
  const faults = lost.map((each) => loss(rule, each, `${tag.text} has ${each} now, and this push removes it`, hint));
  return faults.length > 0 ? [{ name, need: { by: `tag ${tag.text}` }, faults }] : unread;
}

/** An image for a single platform may be one job of a matrix, so only two indexes are compared. */
export function lostSinceBaseline(release: Image, image: Image): Fault[] {
  if (!isIndex(release) || !isIndex(image)) return [];
  const checkedIn = ({ platforms }: Image): Platform[] => platforms.map(({ platform }) => platform);
  return lostPlatforms(checkedIn(release), checkedIn(image), []).map((each) => {
    const message = `the previous release was also built for ${each}, and this one is not`;
    return loss("removed-since-baseline", each, message, `add it to the build. ${DECLARE}`);
  });
}

/** Whether it was built as an index. */
function isIndex({ root, origin, platforms, skipped }: Image): boolean {
  return root.children.length > 0 && (!origin.wrapsInIndex || platforms.length + skipped.length > 1);
}

function loss(rule: Fault["rule"], platform: string, message: string, hint: string): Fault {
  return { rule, severity: "error", path: platform, subject: platform, message, hint };
}

function lostPlatforms(before: Platform[], present: Platform[], expected: Platform[]): string[] {
  const isIn = (list: Platform[], platform: Platform): boolean => list.some((each) => samePlatform(each, platform));
  const lost = before.filter((each) => !isIn(present, each) && (expected.length === 0 || isIn(expected, each)));
  return [...new Set(lost.map(platformName))];
}

function hasToBeComplete({ role }: Delivery, expected: Platform[]): boolean {
  return expected.length > 0 && role === "whole";
}

function missingFrom(
  tags: Tag[],
  present: Platform[],
  expected: Platform[],
  severityOf: (platform: string) => Fault["severity"],
): CheckResult {
  const names = someOf(tags.map(({ text }) => text));
  const faults = expected
    .flatMap((platform) => checkPlatform(present, platform))
    .map((fault) => ({
      ...fault,
      severity: severityOf(fault.path),
      distinct: names,
      message: `${names} would have no ${fault.path}, only ${[...new Set(present.map(platformName))].join(", ")}`,
      hint: `check that the job for ${fault.path} ran, and that its report is here and names the same tags`,
    }));
  return { name: `platforms of ${names}`, need: { by: "platforms" }, faults };
}
