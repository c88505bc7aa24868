import { existsSync, mkdirSync, statSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode, failure } from "../foundation/errors.ts";
import { print, writePath } from "../foundation/pipe.ts";
import type { ReportFormat, ReportTarget } from "../options/report-targets.ts";
import { json } from "./escape.ts";
import { renderJunit } from "./junit.ts";
import { renderMarkdown } from "./markdown.ts";
import type { Report } from "./model.ts";
import { olderReportAt } from "./recognise.ts";
import { renderSarif } from "./sarif.ts";
import { renderText } from "./text.ts";

const RENDERERS: Record<ReportFormat, (report: Report) => string> = {
  text: renderText,
  json: (report) => json({ ...report, createdWorkloads: undefined }),
  junit: renderJunit,
  sarif: renderSarif,
  markdown: renderMarkdown,
  "created-workloads": ({ createdWorkloads }) => createdWorkloads ?? "# No trial install was completed.\n",
};

/** `signal` ends the wait for a pipe's reader. */
export async function writeReport(report: Report, { format, path }: ReportTarget, signal: AbortSignal): Promise<void> {
  const text = RENDERERS[format](report);
  if (path === "-") return print(text);
  try {
    makeFolder(dirname(path));
    await writePath(path, text, signal);
  } catch (error) {
    removeOlderReport(path);
    throw failure(`cannot write the ${format} report to ${path}`, error);
  }
}

/** One folder at a time: Node's `recursive` never ends where mkdir answers ENOENT, as it does in /proc. */
function makeFolder(path: string): void {
  if (existsSync(path) || dirname(path) === path) return;
  makeFolder(dirname(path));
  try {
    mkdirSync(path);
  } catch (error) {
    // Another job may have made it.
    if (errorCode(error) !== "EEXIST") throw error;
  }
}

/** A file that may not be written, such as one that root left, may still be removed from its folder. */
function removeOlderReport(path: string): void {
  try {
    if (olderReportAt(path)) unlinkSync(path);
  } catch {
    // The failure to write it is reported.
  }
}

/** False for standard output, devices and pipes, where a second report would follow the first. */
export function canBeRewritten({ path }: ReportTarget): boolean {
  try {
    return path !== "-" && !/^\/dev\/(?!shm\/)/.test(path) && !statSync(path).isFIFO();
  } catch {
    return true;
  }
}
