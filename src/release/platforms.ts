import { checkPlatform } from "../checks/image-structure.ts";
import type { Fault } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import type { RunContext } from "../foundation/context.ts";
import { someOf } from "../foundation/wording.ts";
import { allPlatforms } from "../image/model.ts";
import { mentionsArchitecture, type Platform, platformName } from "../oci/platform.ts";
import type { ReleaseOptions } from "../options/release-options.ts";
import { guardPlatforms } from "../publish/publish.ts";
import { bundleLabels } from "../requirements/bundle/labels.ts";
import type { Target } from "./targets.ts";

// Whether each tag of a release gets the platforms that it should have.

/** Applies `platforms`, and makes no request. */
export function assertPlatforms(targets: Target[], options: ReleaseOptions): CheckResult[] {
  return targets
    .filter((target) => isAsserted(target, targets, options))
    .map((target) => missingPlatforms(target, options, () => "error"));
}

/** Reads the other tags, to see what they would lose. As in a one-step push, `platforms` marks a loss as intended. */
export async function compareWithTags(
  context: RunContext,
  targets: Target[],
  options: ReleaseOptions,
): Promise<CheckResult[]> {
  const outcomes: CheckResult[] = [];
  for (const target of targets.filter((each) => !isAsserted(each, targets, options))) {
    const present = platformsOf(target);
    const hasBaseline = target.members.some(({ passes }) => passes.some((pass) => pass.hasBaseline));
    const settings = { insecureRegistries: options.insecureRegistries, hasBaseline };
    // Such as `latest`, if only one job of a matrix names it. It may also be intended, so only a loss is an error.
    const general = target.tags.filter(
      ({ path, tag }) =>
        options.platforms.length > 0 &&
        isPart(target, targets) &&
        !present.some((platform) => mentionsArchitecture(`${path}:${tag}`, platform)),
    );
    const others = target.tags.filter((tag) => !general.includes(tag));
    outcomes.push(...(await guardPlatforms(context, others, present, settings)));
    for (const tag of general) {
      const guarded = await guardPlatforms(context, [tag], present, settings);
      const lost = guarded.flatMap((outcome) => outcome.faults?.map(({ path }) => path) ?? []);
      const severityOf = (name: string): Fault["severity"] => (lost.includes(name) ? "error" : "warning");
      outcomes.push(missingPlatforms({ ...target, tags: [tag] }, options, severityOf));
    }
  }
  return outcomes;
}

/**
 * A single image counts too: it may be all that is left of a matrix.
 * The exceptions are an OLM bundle, which never runs, and another tag of an index's part, such as v1-arm64.
 */
function isAsserted(target: Target, all: Target[], { platforms }: ReleaseOptions): boolean {
  const [only, ...others] = target.members;
  const isBundle = others.length === 0 && only?.image.platforms.every(({ config }) => bundleLabels(config));
  return platforms.length > 0 && !isBundle && !isPart(target, all);
}

/** Whether it is a single image that also goes into an index. */
function isPart({ members: [only, ...others] }: Target, all: Target[]): boolean {
  return (
    only !== undefined && others.length === 0 && all.some(({ members }) => members.length > 1 && members.includes(only))
  );
}

function missingPlatforms(
  target: Target,
  { platforms }: ReleaseOptions,
  severityOf: (platform: string) => Fault["severity"],
): CheckResult {
  const tags = someOf(target.tags.map(({ text }) => text));
  const present = platformsOf(target);
  const faults = platforms
    .flatMap((platform) => checkPlatform(present, platform))
    .map((fault) => ({
      ...fault,
      severity: severityOf(fault.path),
      distinct: tags,
      message: `${tags} would have no ${fault.path}, only ${[...new Set(present.map(platformName))].join(", ")}`,
      hint: `check that the job for ${fault.path} ran, and that its report is here and names the same tags`,
    }));
  return { name: `platforms of ${tags}`, need: { by: "platforms" }, faults };
}

function platformsOf({ members }: Target): Platform[] {
  return members.flatMap(({ image }) => allPlatforms(image));
}
