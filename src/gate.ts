import { inspect } from "node:util";
import { check } from "./checks/check.ts";
import { checkPlatform, checkStructure } from "./checks/image-structure.ts";
import { Unpacker } from "./filesystem/unpacker.ts";
import type { RunContext } from "./foundation/context.ts";
import { failure, GateError, reasonOf } from "./foundation/errors.ts";
import { count } from "./foundation/wording.ts";
import type { Image } from "./image/model.ts";
import { openImage } from "./image/open.ts";
import { platformName } from "./oci/platform.ts";
import type { Options } from "./options/options.ts";
import { EXIT, errorReport, type Report } from "./report/model.ts";
import { readBaseline } from "./requirements/baseline.ts";
import { appliesTo } from "./requirements/lists.ts";
import { makePlan, type Plan, requirementsOn } from "./requirements/plan.ts";
import type { PlannedTest } from "./smoke/run-tests.ts";
import { Subject } from "./startup/process/subject.ts";
import { Ledger } from "./verdict/ledger.ts";

/** What is known so far. It outlives a failure, so that the report tells all that happened before it. */
interface Progress {
  report: Report;
  ledger?: Ledger;
}

/** Checks one image and, only if it passes, pushes it. Whatever happens, the outcome is a report. */
export async function gate(options: Options, context: RunContext): Promise<Report> {
  const progress: Progress = { report: errorReport(options.image.text, null) };
  const { report } = progress;
  const interrupted = new Promise<never>((_, reject) => {
    context.signal.addEventListener("abort", () => reject(context.signal.reason));
  });
  try {
    await Promise.race([checkAndPush(options, context, progress), interrupted]);
  } catch (error) {
    if (process.env.RUNNER_DEBUG === "1") for (const line of inspect(error).split("\n")) context.log.info(line);
    const reason = error instanceof GateError ? error.message : `unexpected failure: ${reasonOf(error)}`;
    report.error = context.redact(reason);
  }
  return { ...report, ...progress.ledger?.tally() };
}

async function checkAndPush(options: Options, context: RunContext, progress: Progress): Promise<void> {
  const { report } = progress;
  const { insecureRegistries, tags } = options;
  // The user's own files come first: a typo in them should not cost the reading of an image.
  const plan = await makePlan(context, options);
  const ledger = new Ledger(options.failOn, plan.options.ignore);
  progress.ledger = ledger;

  context.log.phase(`Reading ${options.image.text}`);
  const unpacker = new Unpacker(context);
  const image = await openImage(context, options.image, { insecureRegistries, sink: unpacker.sink });
  report.platforms = [...new Set(image.platforms.map(({ platform }) => platformName(platform)))];
  const publisher = options.push ? await import("./publish/publish.ts") : undefined;
  publisher?.assertPublishable(image);
  const subjects = await unpack(context, options, unpacker, image);
  const baseline = await readBaseline(context, plan, image, unpacker);
  plan.sources.push(...baseline.sources);
  plan.outcomes.push(...baseline.outcomes);

  context.log.phase("Checking");
  const smokeTests = await runChecks(plan, image, subjects, ledger);
  if (smokeTests.length > 0)
    await (await import("./smoke/run-tests.ts")).runSmokeTests(context, image, smokeTests, ledger);
  ledger.noteUnusedIgnores();
  if (ledger.isBlocked) {
    Object.assign(report, { result: "failed", exitCode: EXIT.blocked });
    return;
  }

  if (publisher) {
    context.signal.throwIfAborted();
    context.log.phase(`Pushing ${count(tags.length, "tag")}`);
    report.exitCode = EXIT.pushFailed;
    await publisher.publish(context, image, {
      tags,
      insecureRegistries,
      written(tag, digest) {
        context.log.info(`Wrote ${tag.text}`);
        report.pushed.push(tag.text);
        report.digest ??= digest || null;
      },
    });
  }
  Object.assign(report, { result: "passed", exitCode: EXIT.passed });
}

async function unpack(context: RunContext, options: Options, unpacker: Unpacker, image: Image): Promise<Subject[]> {
  const trees = await unpacker.unpack(image).catch((error: unknown) => {
    throw failure(`cannot read ${options.image.text}`, error);
  });
  return Array.from(trees, ([each, tree]) => {
    const entries = tree.layers.reduce((sum, layer) => sum + layer.entries, 0);
    context.log.info(
      `${platformName(each.platform)}: ${count(each.layers.length, "layer")}, ${count(entries, "entry", "entries")}`,
    );
    return new Subject(each, tree);
  });
}

/** Runs every static check, and returns the smoke tests that are still to run. */
async function runChecks(plan: Plan, image: Image, subjects: Subject[], ledger: Ledger): Promise<PlannedTest[]> {
  const smokeTests: PlannedTest[] = [];
  for (const subject of subjects) {
    const platform = platformName(subject.image.platform);
    const defects = checkStructure(subject);
    if (defects.length > 0) ledger.record(platform, "image structure", { by: "the runtime" }, defects);
    for (const requirement of requirementsOn(plan, subject)) {
      if (requirement.kind === "smoke") smokeTests.push({ subject, requirement });
      else ledger.record(platform, requirement.name, requirement.need, check(subject, requirement));
    }
  }

  const present = image.platforms.map(({ platform }) => platform);
  for (const { platform, need } of plan.platforms) {
    ledger.record(platformName(platform), `platform ${platformName(platform)}`, need, checkPlatform(present, platform));
  }
  for (const { name, platforms } of plan.limited) {
    if (present.some((platform) => appliesTo(platforms, platform))) continue;
    ledger.skip(null, name, `it is for ${platforms.map(platformName).join(", ")}, which this image lacks`);
  }
  if (image.notes.length > 0) ledger.record(null, "image structure", { by: "image" }, image.notes);
  for (const outcome of plan.outcomes) {
    if ("skipped" in outcome) ledger.skip(null, outcome.name, outcome.skipped);
    else ledger.record(null, outcome.name, outcome.need, outcome.faults);
  }
  return smokeTests;
}
