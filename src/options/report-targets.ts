import { GateError } from "../foundation/errors.ts";
import type { RawOptions } from "./definitions.ts";
import { parseEach } from "./options.ts";

const FORMATS = ["text", "json", "junit", "sarif", "markdown"] as const;

export type ReportFormat = (typeof FORMATS)[number];

export interface ReportTarget {
  format: ReportFormat;
  /** `-` is standard output. */
  path: string;
}

/** Read apart from the other options, so that a usage error still reaches the reports that were named well. */
export function parseReportTargets(raw: RawOptions): { targets: ReportTarget[]; problem?: GateError } {
  const targets: ReportTarget[] = [];
  let problem: GateError | undefined;
  for (const text of parseEach(raw, "reports", String)) {
    const [, name, path] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
    const format = FORMATS.find((known) => known === name);
    if (!format || !path) {
      problem ??= new GateError(`reports: "${text}" is not FORMAT=PATH with one of ${FORMATS.join(", ")}`);
    } else if (targets.some((target) => target.path === path)) {
      problem ??= new GateError(`reports: two reports would go to ${path === "-" ? "standard output" : path}`);
    } else targets.push({ format, path });
  }
  return problem ? { targets, problem } : { targets };
}
