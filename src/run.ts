import type { Log, RunContext } from "./foundation/context.ts";
import { GateError, reasonOf } from "./foundation/errors.ts";
import type { Lifetime } from "./foundation/lifetime.ts";
import { gate } from "./gate.ts";
import type { RawOptions } from "./options/definitions.ts";
import { parseOptions } from "./options/options.ts";
import { parseReleaseOptions } from "./options/release-options.ts";
import type { ReportTarget, ReportTargets } from "./options/report-targets.ts";
import { printable } from "./report/escape.ts";
import { EXIT, errorReport, type Report, releaseErrorReport } from "./report/model.ts";
import { olderReportAt } from "./report/recognise.ts";
import { canBeRewritten, writeReport } from "./report/write.ts";

// One check or release as both front ends run it: the options, the gate, the reports and the exit code.

/** Its `problem` is a usage error that the front end has already found. */
export interface Invocation extends ReportTargets {
  raw: RawOptions;
  /** True to push the reports of earlier checks, and false to check an image. */
  isRelease: boolean;
  log: Log;
  /** The front end's own ways to show the outcome. They follow the reports, and each sees the error of an earlier one. */
  outputs: ((report: Report, written: ReportTarget[]) => void)[];
}

export async function run(lifetime: Lifetime, invocation: Invocation): Promise<number> {
  const { raw, isRelease, log, outputs } = invocation;
  const releases = isRelease ? await import("./release/release.ts") : undefined;
  const failed = (error: string): Report =>
    releases ? releaseErrorReport(error) : errorReport(raw.image?.[0] ?? "", error);
  // A run that is not understood still replaces the older reports that it may have meant, and no other file.
  const wanted = [...invocation.targets, ...invocation.guesses.flatMap((path) => olderReportAt(path) ?? [])];
  // A push must not destroy a report that it may be about to read.
  const inputs = wanted.filter((target) => releases?.isPlaceOfCheckReport(target, raw));
  const targets = wanted.filter((target) => !inputs.includes(target));
  const files = targets.filter(canBeRewritten);
  const write = (report: Report, target: ReportTarget): Promise<void> =>
    writeReport(report, target, lifetime.deadline());
  const prepare = (): ((context: RunContext) => Promise<Report>) => {
    if (invocation.problem) throw invocation.problem;
    if (inputs[0]) throw new GateError(`reports: ${inputs[0].path} is the report of a check. Choose another path`);
    if (!releases) return gate.bind(null, parseOptions(raw));
    const [options, written] = [parseReleaseOptions(raw), files.map(({ path }) => path)];
    return (context) => releases.release(options, context, written);
  };
  let report: Report;
  try {
    const task = prepare();
    // A report that cannot be written must fail before the push, and an old one must not remain after a crash.
    for (const target of files) await write(failed("the run did not finish"), target);
    report = await lifetime.within(log, task);
  } catch (error) {
    report = failed(reasonOf(error));
  }

  const verdict = report;
  for (const target of targets) {
    await write(report, target).catch((error: unknown) => {
      report = undelivered(report, error);
    });
  }
  for (const output of outputs) {
    try {
      output(report, targets);
    } catch (error) {
      report = undelivered(report, error);
      process.stderr.write(`imagegate: ${printable(reasonOf(error))}\n`);
    }
  }
  // No file may say "passed" if the exit code is not 0.
  if (report !== verdict) await Promise.allSettled(files.map((target) => write(report, target)));
  return report.exitCode;
}

/** A verdict that cannot be written is an error. Exit code 2 promises that nothing was pushed. */
function undelivered(report: Report, error: unknown): Report {
  if (report.error !== null) return report;
  const exitCode = report.pushed.length > 0 ? EXIT.pushFailed : EXIT.couldNotCheck;
  return { ...report, result: "error", exitCode, error: reasonOf(error) };
}
