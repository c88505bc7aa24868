import { statSync } from "node:fs";
import { constants } from "node:os";
import { type Log, RunContext } from "./foundation/context.ts";
import { GateError, reasonOf } from "./foundation/errors.ts";
import { gate } from "./gate.ts";
import type { RawOptions } from "./options/definitions.ts";
import { parseOptions } from "./options/options.ts";
import type { ReportTarget } from "./options/report-targets.ts";
import { EXIT, errorReport, type Report } from "./report/model.ts";
import { writeReport } from "./report/write.ts";

// The life of the process, which both front ends share: signals, clean-up, report files and the exit.

export interface Invocation {
  raw: RawOptions;
  targets: ReportTarget[];
  /** A usage error that the front end has already found. */
  problem: GateError | undefined;
  log: Log;
}

let signalled: NodeJS.Signals | undefined;

export async function run({ raw, targets, problem, log }: Invocation): Promise<Report> {
  const image = raw.image?.[0] ?? "";
  let report: Report;
  try {
    if (problem) throw problem;
    const options = parseOptions(raw);
    // A report that cannot be written must show before the push, and an old one must not outlive a crash.
    const unfinished = errorReport(image, "the run did not finish");
    for (const target of targets) if (isPlainFile(target.path)) writeReport(unfinished, target);
    report = await withContext(log, (context) => gate(options, context));
  } catch (error) {
    report = errorReport(image, reasonOf(error));
  }

  for (const target of targets) {
    try {
      writeReport(report, target);
    } catch (error) {
      const exitCode = report.pushed.length > 0 ? EXIT.pushFailed : EXIT.couldNotCheck;
      if (report.error === null) report = { ...report, result: "error", exitCode, error: reasonOf(error) };
    }
  }
  return report;
}

function isPlainFile(path: string): boolean {
  try {
    return path !== "-" && !path.startsWith("/dev/") && !statSync(path).isFIFO();
  } catch {
    return true;
  }
}

/** Runs a task with a context that is cleaned up afterwards, also on SIGINT and SIGTERM. */
export async function withContext<T>(log: Log, task: (context: RunContext) => Promise<T>): Promise<T> {
  const context = new RunContext(log);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      signalled ??= signal;
      void context.close(new GateError(`interrupted by ${signal}`));
    });
  }
  // Should a bug leave nothing to wait for, Node would exit with 0, and that must never pass for a pass.
  process.exitCode = EXIT.couldNotCheck;
  process.on("uncaughtException", (error) => void context.close(error));
  process.once("beforeExit", () => void context.close(new Error("the run stopped making progress")));
  try {
    return await task(context);
  } finally {
    await context.close();
  }
}

/** Leaves once all output is out, without waiting for sockets that a stalled peer holds open. */
export async function exit(code: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write("", resolve));
  process.exit(signalled && code !== EXIT.passed ? 128 + constants.signals[signalled] : code);
}
