import type { Log } from "./foundation/context.ts";
import { type GateError, reasonOf } from "./foundation/errors.ts";
import type { Lifetime } from "./foundation/lifetime.ts";
import { gate } from "./gate.ts";
import type { RawOptions } from "./options/definitions.ts";
import { parseOptions } from "./options/options.ts";
import type { ReportTarget } from "./options/report-targets.ts";
import { printable } from "./report/escape.ts";
import { EXIT, errorReport, type Report } from "./report/model.ts";
import { canBeRewritten, writeReport } from "./report/write.ts";

// One check as both front ends run it: the options, the gate, the reports and the exit code.

export interface Invocation {
  raw: RawOptions;
  targets: ReportTarget[];
  /** A usage error that the front end has already found. */
  problem: GateError | undefined;
  log: Log;
  /** The front end's own ways to show the outcome. They follow the reports, and each is told if an earlier one failed. */
  outputs: ((report: Report) => void)[];
}

export async function run(lifetime: Lifetime, { raw, targets, problem, log, outputs }: Invocation): Promise<number> {
  const image = raw.image?.[0] ?? "";
  const files = targets.filter(canBeRewritten);
  const write = (report: Report, target: ReportTarget): Promise<void> =>
    writeReport(report, target, lifetime.deadline());
  let report: Report;
  try {
    if (problem) throw problem;
    const options = parseOptions(raw);
    // A report that cannot be written must show before the push, and an old one must not outlive a crash.
    for (const target of files) await write(errorReport(image, "the run did not finish"), target);
    report = await lifetime.within(log, (context) => gate(options, context));
  } catch (error) {
    report = errorReport(image, reasonOf(error));
  }

  const verdict = report;
  for (const target of targets) {
    await write(report, target).catch((error: unknown) => {
      report = undelivered(report, error);
    });
  }
  for (const output of outputs) {
    try {
      output(report);
    } catch (error) {
      report = undelivered(report, error);
      process.stderr.write(`imagegate: ${printable(reasonOf(error))}\n`);
    }
  }
  // No file may say "passed" beside an exit code that says otherwise.
  if (report !== verdict) await Promise.allSettled(files.map((target) => write(report, target)));
  return report.exitCode;
}

/** A verdict that does not reach its reader is an error. Exit code 2 promises that nothing was pushed. */
function undelivered(report: Report, error: unknown): Report {
  if (report.error !== null) return report;
  const exitCode = report.pushed.length > 0 ? EXIT.pushFailed : EXIT.couldNotCheck;
  return { ...report, result: "error", exitCode, error: reasonOf(error) };
}
