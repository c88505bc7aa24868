import { comparePlatforms } from "./checks/baseline/platforms.ts";
import { Unpacker } from "./filesystem/unpacker.ts";
import type { RunContext } from "./foundation/context.ts";
import { failure, GateError } from "./foundation/errors.ts";
import { count } from "./foundation/wording.ts";
import { identify } from "./image/identity.ts";
import type { Image } from "./image/model.ts";
import { openImage } from "./image/open.ts";
import { platformName } from "./oci/platform.ts";
import type { Options } from "./options/options.ts";
import { finalReport } from "./report/journal.ts";
import { EXIT, errorReport, type Report } from "./report/model.ts";
import { readBaseline } from "./requirements/baseline.ts";
import type { Baseline } from "./requirements/model.ts";
import { makePlan, type Plan } from "./requirements/plan.ts";
import { runChecks } from "./run-checks.ts";
import type { PushRequest } from "./run-push.ts";
import { Subject } from "./startup/process/subject.ts";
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
  const { insecureRegistries, tags } = options;
  report.tags = tags.map(({ text }) => text);
  // The user's own files come first: a typo in them should not cost the reading of an image.
  const plan = await makePlan(context, options);
  const ledger = new Ledger(options.failOn, plan.options.ignore);
  progress.ledger = ledger;
  Object.assign(report, { failOn: options.failOn, baseline: plan.options.baseline?.text ?? null });

  context.log.phase(`Reading ${options.image.text}`);
  const unpacker = new Unpacker(context, { programStrings: Boolean(plan.options.baseline) });
  const { skipPlatforms } = plan.options;
  const image = await openImage(context, options.image, {
    insecureRegistries,
    skipPlatforms,
    sink: unpacker.sink,
    willPush: options.push,
  });
  Object.assign(report, identify(options.image, image));
  for (const name of new Set(image.skipped.map(platformName))) {
    const skipped = "it is named in skip-platforms, so nothing in it was checked";
    ledger.record([{ platform: name, name: `platform ${name}`, skipped }]);
  }
  if (image.platforms.length === 0)
    throw new GateError("nothing to check: skip-platforms names every platform of the image");
  report.platforms = [...new Set(image.platforms.map(({ platform }) => platformName(platform)))];
  const publisher = options.push ? await import("./run-push.ts") : undefined;
  publisher?.assertPublishable(image);
  const unpacking = unpack(context, options, unpacker, image);
  const readingBaseline = readBaseline(context, plan, image, unpacker);
  // The two are read at the same time. If both fail, the image's error is reported.
  readingBaseline.catch(() => {});
  const subjects = await unpacking;
  if (plan.options.baseline) context.log.phase(`Reading the baseline ${plan.options.baseline.text}`);

  const baseline = await readingBaseline;
  await runChecks(context, withBaseline(plan, baseline, image), image, subjects, ledger);
  const request: PushRequest = {
    deliveries: [{ images: [image], tags, role: "whole", hasBaseline: baseline !== undefined }],
    expected: plan.platforms.map(({ platform }) => platform),
    baselines: baseline && "release" in baseline ? [baseline.release] : [],
    engine: image.origin.push,
    options,
  };
  const push = await publisher?.preparePush(context, request, ledger, report);
  ledger.noteUnusedIgnores();
  if (ledger.isBlocked) {
    Object.assign(report, { result: "failed", exitCode: EXIT.blocked });
    return;
  }
  await push?.();
  Object.assign(report, { result: "passed", exitCode: EXIT.passed });
}

function withBaseline(plan: Plan, baseline: Baseline | undefined, image: Image): Plan {
  if (!baseline) return plan;
  const outcomes = comparePlatforms(baseline, image, plan.platforms.length > 0);
  return { ...plan, sources: [...plan.sources, ...baseline.sources], outcomes: [...plan.outcomes, ...outcomes] };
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
