import { skippedPlatforms } from "./checks/named-platforms.ts";
import type { RunContext } from "./foundation/context.ts";
import { GateError } from "./foundation/errors.ts";
import { identify } from "./image/identity.ts";
import { platformName } from "./oci/platform.ts";
import type { Options } from "./options/options.ts";
import { readImages } from "./read-images.ts";
import { finalReport } from "./report/journal.ts";
import { EXIT, errorReport, type Report } from "./report/model.ts";
import { makePlan } from "./requirements/plan.ts";
import { runChecks } from "./run-checks.ts";
import type { PushRequest } from "./run-push.ts";
import { Ledger } from "./verdict/ledger.ts";

/** What is known so far. After a failure, the report still shows all that happened before it. */
interface Progress {
  report: Report;
  ledger?: Ledger;
}

/** Checks one image and, only if it passes, pushes it. Whatever happens, the outcome is a report. */
export async function gate(options: Options, context: RunContext): Promise<Report> {
  const progress: Progress = { report: errorReport(options.image.text, null) };
  const report = await finalReport(context, progress.report, checkAndPush(options, context, progress));
  return { ...report, ...progress.ledger?.tally() };
}

async function checkAndPush(options: Options, context: RunContext, progress: Progress): Promise<void> {
  const { report } = progress;
  const { tags } = options;
  report.tags = tags.map(({ text }) => text);
  // The user's own files come first: a typo in them should not cost the reading of an image.
  const plan = await makePlan(context, options);
  const ledger = new Ledger(options.failOn, plan.options.ignore);
  progress.ledger = ledger;
  Object.assign(report, { failOn: options.failOn, baseline: plan.options.baseline?.text ?? null });

  // Its control plane starts while the image is read.
  const install = plan.options.trialInstall
    ? await (await import("./install/trial-install.ts")).TrialInstall.prepare(context, plan)
    : undefined;
  const publisher = options.push ? await import("./run-push.ts") : undefined;
  const reading = await readImages(context, plan, (image) => {
    Object.assign(report, identify(options.image, image));
    ledger.record(skippedPlatforms(image));
    if (image.platforms.length === 0)
      throw new GateError("nothing to check: skip-platforms names every platform of the image");
    report.platforms = [...new Set(image.platforms.map(({ platform }) => platformName(platform)))];
    publisher?.assertPublishable(image);
  });
  Object.assign(report, await runChecks(context, plan, reading, ledger, install));

  const { image, baseline } = reading;
  const request: PushRequest = {
    deliveries: [{ images: [image], tags, role: "whole", hasBaseline: baseline !== undefined }],
    expected: plan.platforms.map(({ platform }) => platform),
    baselines: baseline && "release" in baseline ? [baseline.release] : [],
    engine: image.origin.push,
    named: report.namedImages,
    options: plan.options,
  };
  if (plan.options.checkImages && !publisher)
    ledger.record(await (await import("./run-push.ts")).checkImages(context, request));
  const push = await publisher?.preparePush(context, request, ledger, report);
  ledger.noteUnusedIgnores();
  if (ledger.isBlocked) {
    Object.assign(report, { result: "failed", exitCode: EXIT.blocked });
    return;
  }
  await push?.();
  Object.assign(report, { result: "passed", exitCode: EXIT.passed });
}
