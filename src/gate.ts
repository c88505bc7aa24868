import { inspect } from "node:util";
import { Unpacker } from "./filesystem/unpacker.ts";
import { mapLimited } from "./foundation/concurrency.ts";
import type { RunContext } from "./foundation/context.ts";
import { failure, GateError, reasonOf } from "./foundation/errors.ts";
import { count } from "./foundation/wording.ts";
import { allPlatforms, type Image } from "./image/model.ts";
import { openImage } from "./image/open.ts";
import { platformName, samePlatform } from "./oci/platform.ts";
import type { Tag } from "./oci/reference.ts";
import type { Options } from "./options/options.ts";
import type { Journal } from "./publish/destination.ts";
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
  try {
    await context.untilStopped(checkAndPush(options, context, progress));
  } catch (error) {
    if (process.env.RUNNER_DEBUG === "1") for (const line of inspect(error).split("\n")) context.log.info(line);
    const reason = error instanceof GateError ? error.message : `unexpected failure: ${reasonOf(error)}`;
    const open = report.unconfirmed.map((tag) => `. The tag ${tag} may have been written`);
    report.error = context.redact(reason + open.join(""));
  }
  // Work that was cut off must not change the report any more.
  return { ...structuredClone(report), ...progress.ledger?.tally() };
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
  const { skipPlatforms } = plan.options;
  const image = await openImage(context, options.image, { insecureRegistries, skipPlatforms, sink: unpacker.sink });
  for (const name of new Set(image.skipped.map(platformName))) {
    ledger.skip(name, `platform ${name}`, "it is named in skip-platforms, so nothing in it was checked");
  }
  if (image.platforms.length === 0)
    throw new GateError("nothing to check: skip-platforms names every platform of the image");
  report.platforms = [...new Set(image.platforms.map(({ platform }) => platformName(platform)))];
  const publisher = options.push ? await import("./publish/publish.ts") : undefined;
  publisher?.assertPublishable(image);
  const subjects = await unpack(context, options, unpacker, image);
  const baseline = await readBaseline(context, plan, image, unpacker);
  const whole = {
    ...plan,
    // A skipped platform is there, and already has its line in the report.
    platforms: plan.platforms.filter(({ platform }) => !image.skipped.some((each) => samePlatform(each, platform))),
    sources: [...plan.sources, ...baseline.sources],
    outcomes: [...plan.outcomes, ...baseline.outcomes],
  };

  await runChecks(context, whole, image, subjects, ledger);
  // Only now, so that an image which fails its checks causes no request. `platforms` declares any loss intended.
  if (publisher && !ledger.isBlocked && plan.platforms.length === 0) {
    const settings = { insecureRegistries, hasBaseline: Boolean(plan.options.baseline) };
    const outcomes = await mapLimited(tags, 4, (tag) =>
      publisher.guardPlatforms(context, tag, allPlatforms(image), settings),
    );
    for (const outcome of outcomes.flatMap((each) => each ?? [])) {
      if ("skipped" in outcome) ledger.skip(null, outcome.name, outcome.skipped);
      else ledger.record(null, outcome.name, outcome.need, outcome.faults);
    }
  }
  ledger.noteUnusedIgnores();
  if (ledger.isBlocked) {
    Object.assign(report, { result: "failed", exitCode: EXIT.blocked });
    return;
  }

  if (publisher) {
    context.signal.throwIfAborted();
    context.log.phase(`Pushing ${count(tags.length, "tag")}`);
    report.exitCode = EXIT.pushFailed;
    await publisher.publish(context, image, { tags, insecureRegistries, journal: journalOf(context, report) });
  }
  Object.assign(report, { result: "passed", exitCode: EXIT.passed });
}

function journalOf(context: RunContext, report: Report): Journal {
  const settle = ({ text }: Tag): void => {
    report.unconfirmed = report.unconfirmed.filter((each) => each !== text);
  };
  return {
    sending(tag) {
      context.signal.throwIfAborted();
      report.unconfirmed.push(tag.text);
    },
    refused: settle,
    written(tag, digest) {
      settle(tag);
      context.log.info(`Wrote ${tag.text}`);
      report.pushed.push(tag.text);
      report.digest ??= digest || null;
    },
  };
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
