import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { failure } from "../foundation/errors.ts";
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

export function writeReport(report: Report, { format, path }: ReportTarget): void {
  const text = RENDERERS[format](report);
  if (path === "-") {
    process.stdout.write(text);
    return;
  }
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  } catch (error) {
    throw failure(`cannot write the ${format} report to ${path}`, error);
  }
}
