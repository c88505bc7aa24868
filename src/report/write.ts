import { mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { failure } from "../foundation/errors.ts";
import { print, writePath } from "../foundation/pipe.ts";
import type { ReportFormat, ReportTarget } from "../options/report-targets.ts";
import { json } from "./escape.ts";
import { renderJunit } from "./junit.ts";
import { renderMarkdown } from "./markdown.ts";
import type { Report } from "./model.ts";
import { renderSarif } from "./sarif.ts";
import { renderText } from "./text.ts";

const RENDERERS: Record<ReportFormat, (report: Report) => string> = {
  text: renderText,
  json,
  junit: renderJunit,
  sarif: renderSarif,
  markdown: renderMarkdown,
};

/** `signal` ends the wait for a pipe's reader. */
export async function writeReport(report: Report, { format, path }: ReportTarget, signal: AbortSignal): Promise<void> {
  const text = RENDERERS[format](report);
  if (path === "-") return print(text);
  try {
    mkdirSync(dirname(path), { recursive: true });
    await writePath(path, text, signal);
  } catch (error) {
    throw failure(`cannot write the ${format} report to ${path}`, error);
  }
}

/** False for standard output, devices and pipes, where a second report would follow the first. */
export function canBeRewritten({ path }: ReportTarget): boolean {
  try {
    return path !== "-" && !path.startsWith("/dev/") && !statSync(path).isFIFO();
  } catch {
    return true;
  }
}
