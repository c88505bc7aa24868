import { GateError } from "../foundation/errors.ts";
import type { RawOptions } from "./definitions.ts";
import { unquoted } from "./lists.ts";
import { parseEach } from "./options.ts";

export const FORMATS = ["text", "json", "junit", "sarif", "markdown", "created-workloads"] as const;

export type ReportFormat = (typeof FORMATS)[number];

export interface ReportTarget {
  format: ReportFormat;
  /** `-` is standard output. */
  path: string;
}

export interface ReportTargets {
  targets: ReportTarget[];
  /** What may be meant as the path of a report, in text that is not understood. */
  guesses: string[];
  problem: GateError | undefined;
}

/**
 * Read separately from the other options, so that a usage error is still written to the valid report paths.
 * `strays` are texts that the front end could not place, and that may be meant for `reports`.
 */
export function parseReportTargets(raw: RawOptions, strays: string[] = []): ReportTargets {
  const targets: ReportTarget[] = [];
  const unread = [...strays];
  let problem: GateError | undefined;
  const add = (text: string): void => {
    const [, name, value] = /^(\w*) *= *(.+)$/s.exec(text) ?? [];
    const format = FORMATS.find((known) => known === name);
    const path = value && unquoted(value);
    if (!format || !path) {
      problem ??= new GateError(`reports: "${text}" is not FORMAT=PATH with one of ${FORMATS.join(", ")}`);
      unread.push(text);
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
      unread.push(given);
    }
  }
  const pieces = unread.flatMap((text) => [...text.split(/[=\n]/), ...text.split(/[\s,;:='"[\]]/)]);
  const guesses = new Set(pieces.map((piece) => unquoted(piece.trim())));
  for (const { path } of targets) guesses.delete(path);
  return { targets, guesses: [...guesses], problem };
}
