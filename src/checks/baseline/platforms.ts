import { undecided } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { type Image, samePlatformIn } from "../../image/model.ts";
import { platformName } from "../../oci/platform.ts";
import type { Baseline } from "../../requirements/model.ts";
import { lostSinceBaseline } from "../platforms.ts";

/** Compares the releases as a whole. With `platforms`, the user says which are expected, and its own check reports any loss. */
export function comparePlatforms(baseline: Baseline, image: Image, hasExpectedPlatforms: boolean): CheckResult[] {
  const { need } = baseline;
  if ("notFound" in baseline) {
    const message = `there is no baseline yet: ${baseline.notFound}`;
    const notice = undecided(baseline.name, message, "check the name, unless this is the first release");
    return [{ name: "baseline", need, faults: [notice] }];
  }

  const { release } = baseline;
  const added = image.platforms
    .filter((each) => !samePlatformIn(release, each))
    .map(({ platform }) => platformName(platform));
  const faults = [
    ...added.map((platform) => undecided(platform, `the baseline has no ${platform} to compare with`, "")),
    ...(hasExpectedPlatforms ? [] : lostSinceBaseline(release, image)),
  ];
  return faults.length > 0 ? [{ name: "baseline platforms", need, faults }] : [];
}
