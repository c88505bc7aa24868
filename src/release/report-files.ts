import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { GateError } from "../foundation/errors.ts";
import { beneath, hostChoices, isFolder, isHostGlob, matchHostGlob } from "../foundation/host-paths.ts";
import type { JsonObject } from "../foundation/json.ts";
import type { RawOptions } from "../options/definitions.ts";
import { namedReports } from "../options/release-options.ts";
import type { ReportTarget } from "../options/report-targets.ts";
import { isReport, peekAt } from "../report/recognise.ts";

/**
 * The files that paths and globs name, each once. A push's own report is often among them, especially on a second
 * run, and is left out. `outputs` are the files that this run writes.
 */
export function findReportFiles(patterns: string[], outputs: string[]): string[] {
  const isOutput = (path: string): boolean => outputs.some((output) => resolve(output) === resolve(path));
  const folders: string[] = [];
  const paths = patterns.flatMap(hostChoices).flatMap((pattern) => {
    if (!isHostGlob(pattern)) return isOutput(pattern) ? [] : [pattern];
    const matches = matchHostGlob(pattern);
    for (const path of matches) if (isFolder(path)) folders.push(path);
    const files = matches.filter((path) => !isFolder(path) && !isOutput(path) && !isReportOfPush(peekAt(path)));
    if (files.length === 0) throw new GateError(`no report matches ${pattern}. Did the checks run?`);
    return files;
  });
  if (paths.length === 0) throw new GateError("no report was given, other than the one that this push writes");
  const files = new Map(paths.map((path) => [resolve(path), path]));

  // It may be a blocked one, or one that was never meant to be pushed.
  const overlooked = beneath(folders).find(
    (path) => path.endsWith(".json") && !files.has(resolve(path)) && isReportOfCheck(peekAt(path)),
  );
  if (overlooked) {
    throw new GateError(
      `a glob matches a folder that holds the report ${overlooked}. Name that report too, or end the glob in .json`,
    );
  }
  return [...files.values()];
}

/** Whether a push must not write here: the file is a check's report, or is named as one and is missing or damaged. */
export function isPlaceOfCheckReport({ path, format }: ReportTarget, raw: RawOptions): boolean {
  const document = peekAt(path);
  // With an image, the step may be meant as a check, and this as its report of an earlier run.
  if (isReport(document) && !raw.image?.length) return isReportOfCheck(document);
  // A shell's glob may have matched another report of the last push, such as its SARIF.
  if (isReportOfPush(document) || (format !== "json" && existsSync(path))) return false;
  try {
    return namedReports(raw)
      .flatMap(hostChoices)
      .some((named) => resolve(named) === resolve(path));
  } catch {
    // The run reports this usage error later.
    return false;
  }
}

export function isReportOfPush(document: JsonObject): boolean {
  return isReport(document) && "images" in document;
}

function isReportOfCheck(document: JsonObject): boolean {
  return isReport(document) && !isReportOfPush(document);
}
