import { comparePlatforms } from "./checks/baseline/platforms.ts";
import { checkRequirements } from "./checks/check.ts";
import { checkNamedPlatforms } from "./checks/named-platforms.ts";
import { hasError } from "./domain/findings.ts";
import { type CheckResult, notDone } from "./domain/results.ts";
import type { RunContext } from "./foundation/context.ts";
import type { Aftermath } from "./install/aftermath.ts";
import type { TrialInstall } from "./install/trial-install.ts";
import { bundleLabels } from "./kubernetes/sources/bundle-labels.ts";
import { platformName } from "./oci/platform.ts";
import type { Reading } from "./read-images.ts";
import type { Report } from "./report/model.ts";
import type { Plan } from "./requirements/plan.ts";
import type { PlannedTest } from "./smoke/run-tests.ts";
import type { Ledger } from "./verdict/ledger.ts";

const AFTER_A_FAILURE = "an earlier check failed";

/** Runs every check on an image that has been read: first the static ones, then those that need an engine. */
export async function runChecks(
  context: RunContext,
  plan: Plan,
  reading: Reading,
  ledger: Ledger,
  install?: TrialInstall,
): Promise<Pick<Report, "createdWorkloads" | "namedImages">> {
  const { image, baseline, platforms } = reading;
  context.log.phase("Checking");
  for (const { subject, requirements } of platforms)
    ledger.record(await checkRequirements(context, subject, requirements));
  ledger.record(checkNamedPlatforms(image, plan));
  const hasManifests = plan.workloads || image.platforms.some(({ config }) => bundleLabels(config));
  const manifests = hasManifests ? await import("./checks/manifests/manifests.ts") : undefined;
  const read = await manifests?.checkManifests(plan, image, platforms[0]?.subject);
  ledger.record(read?.results ?? []);
  if (!read && plan.options.checkImages)
    ledger.record([notDone({ name: "check-images" }, "there are no manifests that name images", "give workloads")]);
  if (baseline) ledger.record(comparePlatforms(baseline, image, plan.platforms.length > 0));

  // The trials come first: with `fail-on: notice`, smoke tests run only once they have settled what they can.
  const installed = install && (await runInstall(context, install, reading, ledger));
  if (!install && plan.options.samples.length + plan.options.prerequisites.length > 0)
    ledger.record([{ name: "samples and prerequisites", skipped: "trial-install is not set" }], "install");
  const created = installed && manifests?.checkCreatedImages(plan, image, read?.named ?? [], installed);
  ledger.record(created?.results ?? []);
  const unstarted = installed?.unstarted ?? (plan.options.trialStart ? platforms : []);
  if (unstarted.length > 0) {
    if (ledger.isBlockedForCertain) ledger.record([{ name: "trial start", skipped: AFTER_A_FAILURE }], "start");
    else
      ledger.record(await (await import("./trial/run-trials.ts")).runTrials(context, plan, image, unstarted), "start");
  }
  const tests = platforms.flatMap(smokeTestsOf);
  if (ledger.isBlocked) ledger.record(tests.map(skipped), "smoke");
  else if (tests.length > 0) {
    const { runSmokeTests } = await import("./smoke/run-tests.ts");
    for await (const result of runSmokeTests(context, image, tests)) ledger.record([result], "smoke");
  }
  return { createdWorkloads: installed?.yaml, namedImages: (created ?? read)?.named ?? [] };
}

/** The workloads that the operator creates are then read like any other. */
async function runInstall(
  context: RunContext,
  install: TrialInstall,
  { image, platforms }: Reading,
  ledger: Ledger,
): Promise<Aftermath | undefined> {
  if (ledger.isBlockedForCertain) {
    ledger.record([{ name: "trial install", skipped: AFTER_A_FAILURE }], "install");
    return undefined;
  }
  const { results, ...aftermath } = await install.run(image, platforms);
  const read: CheckResult[] = [];
  for (const { subject, requirements } of aftermath.created)
    read.push(...(await checkRequirements(context, subject, requirements)));
  const isExplained = read.some(({ faults = [] }) => hasError(faults));
  ledger.record([...read, ...results, ...(isExplained ? [] : aftermath.createdStarts)], "install");
  return aftermath;
}

function smokeTestsOf({ subject, requirements }: Reading["platforms"][number]): PlannedTest[] {
  const standsAlone = requirements.every(({ kind }) => kind === "smoke" || kind === "user" || kind === "text");
  return requirements.flatMap((requirement) =>
    requirement.kind === "smoke" ? { subject, requirement, standsAlone } : [],
  );
}

function skipped({ subject, requirement }: PlannedTest): CheckResult {
  return { platform: platformName(subject.image.platform), name: requirement.name, skipped: AFTER_A_FAILURE };
}
