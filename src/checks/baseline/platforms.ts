import { type Fault, undecided } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { type Image, samePlatformIn } from "../../image/model.ts";
import { platformName } from "../../oci/platform.ts";
import type { Baseline } from "../../requirements/model.ts";

/** Compares the releases as a whole. With `platforms`, the user says which are expected, and its own check reports any loss. */
export function comparePlatforms(baseline: Baseline, image: Image, hasExpectedPlatforms: boolean): CheckResult[] {
  const { need } = baseline;
  if ("notFound" in baseline) {
    const message = `there is no baseline yet: ${baseline.notFound}`;
    const notice = undecided(baseline.name, message, "check the name, unless this is the first release");
    return [{ name: "baseline", need, faults: [notice] }];
  }

  const { release } = baseline;
  const onlyIn = (one: Image, other: Image): string[] =>
    one.platforms.filter((each) => !samePlatformIn(other, each)).map(({ platform }) => platformName(platform));
  const dropped = !hasExpectedPlatforms && isIndex(image) && isIndex(release) ? onlyIn(release, image) : [];
  const faults = [
    ...onlyIn(image, release).map((platform) =>
      undecided(platform, `the baseline has no ${platform} to compare with`, ""),
    ),
    ...dropped.map(droppedPlatform),
  ];
  return faults.length > 0 ? [{ name: "baseline platforms", need, faults }] : [];
}

/** Whether it was built as an index. */
function isIndex({ root, origin, platforms, skipped }: Image): boolean {
  return root.children.length > 0 && (!origin.wrapsInIndex || platforms.length + skipped.length > 1);
}

function droppedPlatform(platform: string): Fault {
  return {
    rule: "removed-since-baseline",
    severity: "error",
    path: platform,
    subject: platform,
    message: `the previous release was also built for ${platform}, and this one is not`,
    hint: "add it to the build. If this is intended, list the expected platforms in `platforms`",
  };
}
