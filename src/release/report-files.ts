import { existsSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { decodeText } from "../documents/text.ts";
import { GateError } from "../foundation/errors.ts";
import { expandBraces, isGlob } from "../foundation/glob.ts";
import { asObject, type JsonObject, tryJson } from "../foundation/json.ts";
import { LIMITS } from "../foundation/limits.ts";
import type { RawOptions } from "../options/definitions.ts";
import { namedReports } from "../options/release-options.ts";
import type { ReportTarget } from "../options/report-targets.ts";

/**
 * The files that paths and globs name, each once. A push's own report is often among them, especially on a second
 * run, and is left out. `outputs` are the files that this run writes.
 */
export function findReportFiles(patterns: string[], outputs: string[]): string[] {
  const isOutput = (path: string): boolean => outputs.some((output) => resolve(output) === resolve(path));
  const paths = patterns.flatMap(choicesOf).flatMap((pattern) => {
    if (!isGlob(pattern) || existsSync(pattern)) return isOutput(pattern) ? [] : [pattern];
    const options = { expandDirectories: false, extglob: false, absolute: isAbsolute(pattern) };
    const matches = globSync(pattern.replace(/[()]/g, "\\$&"), options).filter(
      (path) => !isOutput(path) && !isReportOfPush(peekAt(path)),
    );
    if (matches.length === 0) throw new GateError(`no report matches ${pattern}. Did the checks run?`);
    return matches.sort();
  });
  if (paths.length === 0) throw new GateError("no report was given, other than the one that this push writes");
  return [...new Map(paths.map((path) => [resolve(path), path])).values()];
}

/** Each choice of `{manager,agent}.json` is an image of the release, so each must be there. */
function choicesOf(pattern: string): string[] {
  return existsSync(pattern) ? [pattern] : expandBraces(pattern);
}

/** Whether a push must not write here: the file is a check's report, or is named as one and is missing or damaged. */
export function isPlaceOfCheckReport({ path, format }: ReportTarget, raw: RawOptions): boolean {
  const document = peekAt(path);
  if (isReport(document)) return !isReportOfPush(document);
  // A shell's glob may have matched another report of the last push, such as its SARIF.
  if (format !== "json" && existsSync(path)) return false;
  try {
    return namedReports(raw)
      .flatMap(choicesOf)
      .some((named) => resolve(named) === resolve(path));
  } catch {
    // The run reports this usage error later.
    return false;
  }
}

export function isReport(document: JsonObject): boolean {
  return "version" in document && "result" in document && "exitCode" in document;
}

export function isReportOfPush(document: JsonObject): boolean {
  return isReport(document) && "images" in document;
}

/** Empty for anything but a small JSON file. `readCheckReport` gives the reason later. */
function peekAt(path: string): JsonObject {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LIMITS.reportSize.most
      ? asObject(tryJson(decodeText(readFileSync(path))))
      : {};
  } catch {
    return {};
  }
}
