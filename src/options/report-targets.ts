import { GateError } from "../foundation/errors.ts";
import type { RawOptions } from "./definitions.ts";
import { unquoted } from "./lists.ts";
import { parseEach } from "./options.ts";

const FORMATS = ["text", "json", "junit", "sarif", "markdown"] as const;

export type ReportFormat = (typeof FORMATS)[number];

export interface ReportTarget {
  format: ReportFormat;
  /** `-` is standard output. */
  path: string;
}

/** Read separately from the other options, so that a usage error is still written to the valid report paths. */
export function parseReportTargets(raw: RawOptions): { targets: ReportTarget[]; problem?: GateError } {
  const targets: ReportTarget[] = [];
  let problem: GateError | undefined;
  const add = (text: string): void => {
    const [, name, value] = /^(\w*) *= *(.+)$/s.exec(text) ?? [];
    const format = FORMATS.find((known) => known === name);
    const path = value && unquoted(value);
    if (!format || !path) {
      problem ??= new GateError(`reports: "${text}" is not FORMAT=PATH with one of ${FORMATS.join(", ")}`);
    } else if (targets.some((target) => target.path === path && target.format !== format)) {
      problem ??= new GateError(`reports: two reports would go to ${path === "-" ? "standard output" : path}`);
    } else if (!targets.some((target) => target.path === path)) targets.push({ format, path });
  };
  for (const given of raw.reports ?? []) {
    try {
      parseEach({ reports: [given] }, "reports", add);
    } catch (error) {
      if (!(error instanceof GateError)) throw error;
      problem ??= error;
    }
  }
  return problem ? { targets, problem } : { targets };
}
