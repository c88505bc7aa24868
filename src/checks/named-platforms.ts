import { undecided } from "../domain/findings.ts";
import { type CheckResult, notDone } from "../domain/results.ts";
import { allPlatforms, type Image } from "../image/model.ts";
import { platformName, samePlatform } from "../oci/platform.ts";
import { appliesTo } from "../requirements/lists.ts";
import type { Plan } from "../requirements/plan.ts";
import { checkPlatform } from "./image-structure.ts";

export function skippedPlatforms({ skipped: platforms }: Image): CheckResult[] {
  const skipped = "it is named in skip-platforms, so nothing in it was checked";
  return platforms.map(platformName).map((platform) => ({ platform, name: `platform ${platform}`, skipped }));
}

/** Whether the image has the platforms that the user names. */
export function checkNamedPlatforms(image: Image, { platforms: expected, limited, workloads }: Plan): CheckResult[] {
  const present = image.platforms.map(({ platform }) => platform);
  // A skipped platform is there, and already has its line in the report.
  const checked = expected.filter(({ platform }) => !image.skipped.some((each) => samePlatform(each, platform)));
  const unmet = limited.filter(({ platforms }) => !allPlatforms(image).some((each) => appliesTo(platforms, each)));
  return [
    ...checked.map(({ platform, need }) => {
      const name = platformName(platform);
      return { platform: name, name: `platform ${name}`, need, faults: checkPlatform(present, platform) };
    }),
    ...unmet.map(({ name, platforms }) => lacking({ name }, platforms.map(platformName))),
    ...(workloads?.pinnedAwayFrom(allPlatforms(image)) ?? []).map(({ need, platforms }) =>
      lacking({ name: need.by, need }, platforms),
    ),
    ...unpulledPlatforms(image),
  ];
}

function lacking(check: Pick<CheckResult, "name" | "need">, platforms: string[]): CheckResult {
  const why = `it is for ${platforms.join(", ") || "another platform"}, which this image lacks`;
  return notDone(check, why, "build that platform too. If another job checks it, ignore this notice");
}

function unpulledPlatforms({ absent }: Image): CheckResult[] {
  const names = absent.flatMap(({ platform }) => (platform && platform.os !== "unknown" ? platformName(platform) : []));
  if (names.length === 0) return [];
  const message = `${names.join(", ")}: listed in the index but not pulled, so not checked`;
  const fault = undecided(
    "platforms",
    message,
    "to check all platforms, give the image by its digest, as docker://NAME@sha256:…",
  );
  return [{ name: "image structure", need: { by: "image" }, faults: [fault] }];
}
