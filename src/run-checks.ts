import { check } from "./checks/check.ts";
import { checkPlatform, checkStructure } from "./checks/image-structure.ts";
import { refuseJoinedPaths } from "./checks/joined-paths.ts";
import { checkWorkloads } from "./checks/workloads.ts";
import { eachWithContents, withContents } from "./filesystem/kept-contents.ts";
import type { RunContext } from "./foundation/context.ts";
import { allPlatforms, type Image } from "./image/model.ts";
import { platformName, samePlatform } from "./oci/platform.ts";
import { appliesTo } from "./requirements/lists.ts";
import { type Plan, requirementsOn } from "./requirements/plan.ts";
import type { PlannedTest } from "./smoke/run-tests.ts";
import type { PlannedTrial } from "./smoke/trial/run-trials.ts";
import type { Subject } from "./startup/process/subject.ts";
import type { Ledger } from "./verdict/ledger.ts";

/** Runs every check on an image that has been read: first the static ones, then those that need an engine. */
export async function runChecks(
  context: RunContext,
  plan: Plan,
  image: Image,
  subjects: Subject[],
  ledger: Ledger,
): Promise<void> {
  context.log.phase("Checking");
  const { trials, smokeTests } = await runStaticChecks(context, plan, image, subjects, ledger);
  // The trial comes first: with `fail-on: notice`, smoke tests run only once it has settled what it can.
  if (plan.options.trialStart)
    await (await import("./smoke/trial/run-trials.ts")).runTrials(context, plan, image, trials, ledger);
  if (smokeTests.length > 0)
    await (await import("./smoke/run-tests.ts")).runSmokeTests(context, image, smokeTests, ledger);
}

/** Runs every static check, and returns what is still to run on an engine. */
async function runStaticChecks(
  context: RunContext,
  plan: Plan,
  image: Image,
  subjects: Subject[],
  ledger: Ledger,
): Promise<{ trials: PlannedTrial[]; smokeTests: PlannedTest[] }> {
  const trials: PlannedTrial[] = [];
  const smokeTests: PlannedTest[] = [];
  for (const subject of subjects) {
    const platform = platformName(subject.image.platform);
    const defects = checkStructure(subject);
    if (defects.length > 0)
      ledger.record([{ platform, name: "image structure", need: { by: "the runtime" }, faults: defects }]);
    const requirements = await withContents(() => requirementsOn(plan, subject));
    trials.push({ subject, requirements });
    const standsAlone = requirements.every(({ kind }) => kind === "smoke" || kind === "user" || kind === "text");
    for (const requirement of requirements)
      if (requirement.kind === "smoke") smokeTests.push({ subject, requirement, standsAlone });
    const statics = requirements.filter((requirement) => requirement.kind !== "smoke");
    const results = await eachWithContents(statics, async (requirement) => {
      await context.checkpoint();
      refuseJoinedPaths(subject.bare, requirement);
      const { name, need } = requirement;
      return { platform, name, need, ...check(subject, requirement), id: JSON.stringify([name, need]) };
    });
    ledger.record(results);
  }

  const present = image.platforms.map(({ platform }) => platform);
  for (const { platform, need } of plan.platforms) {
    // A skipped platform is there, and already has its line in the report.
    if (image.skipped.some((each) => samePlatform(each, platform))) continue;
    const name = platformName(platform);
    ledger.record([{ platform: name, name: `platform ${name}`, need, faults: checkPlatform(present, platform) }]);
  }
  for (const { name, platforms } of plan.limited) {
    if (allPlatforms(image).some((platform) => appliesTo(platforms, platform))) continue;
    ledger.record([{ name, skipped: `it is for ${platforms.map(platformName).join(", ")}, which this image lacks` }]);
  }
  if (image.notes.length > 0) ledger.record([{ name: "image structure", need: { by: "image" }, faults: image.notes }]);
  if (plan.workloads) ledger.record(checkWorkloads(plan.workloads.facts, plan.options.tags));
  ledger.record(plan.outcomes);
  return { trials, smokeTests };
}
