import { inspect } from "node:util";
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
import { makePlan } from "./requirements/plan.ts";
import { runChecks } from "./run-checks.ts";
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
  report.tags = tags.map(({ text }) => text);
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
  const whole = {
    ...plan,
    sources: [...plan.sources, ...baseline.sources],
    outcomes: [...plan.outcomes, ...baseline.outcomes],
  };

  await runChecks(context, whole, image, subjects, ledger);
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
