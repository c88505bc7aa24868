// Tells imagegate's own reports from other files.

import { readFileSync, statSync } from "node:fs";
import { decodeText } from "../documents/text.ts";
import { asObject, type JsonObject, tryJson } from "../foundation/json.ts";
import { LIMITS } from "../foundation/limits.ts";
import type { ReportFormat, ReportTarget } from "../options/report-targets.ts";

const MARKS: [ReportFormat, RegExp][] = [
  ["junit", /^<\?xml.*\s*<testsuites name="imagegate /],
  ["sarif", /"driver": ?\{\s*"name": ?"imagegate"/],
  ["markdown", /^## \S+ imagegate: /],
  ["text", /^Passed: .*\d+ (check|image)/m],
];

export function isReport(document: JsonObject): boolean {
  return "version" in document && "result" in document && "exitCode" in document;
}

/** Empty for anything but a small JSON file. */
export function peekAt(path: string): JsonObject {
  return asObject(tryJson(textAt(path)));
}

/** The report that an earlier run left at this path, if there is one. */
export function olderReportAt(path: string): ReportTarget | undefined {
  const text = textAt(path);
  const format = isReport(asObject(tryJson(text))) ? "json" : MARKS.find(([, mark]) => mark.test(text))?.[0];
  return format && { format, path };
}

function textAt(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LIMITS.reportSize.most ? decodeText(readFileSync(path)) : "";
  } catch {
    return "";
  }
}
