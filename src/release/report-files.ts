import { existsSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { GateError } from "../foundation/errors.ts";
import { isGlob } from "../foundation/glob.ts";
import { asObject, type JsonObject, tryJson } from "../foundation/json.ts";
import { LIMITS } from "../foundation/limits.ts";
import { decodeText } from "../requirements/documents/text.ts";

/**
 * The files that paths and globs name, each once. A push's own report often lies among them, above all on a second
 * run, and is left out. `outputs` are the files that this run writes.
 */
export function findReportFiles(patterns: string[], outputs: string[]): string[] {
  const isOutput = (path: string): boolean => outputs.some((output) => resolve(output) === resolve(path));
  const paths = patterns.flatMap((pattern) => {
    if (!isGlob(pattern) || existsSync(pattern)) return isOutput(pattern) ? [] : [pattern];
    const options = { expandDirectories: false, extglob: false, absolute: isAbsolute(pattern) };
    const matches = globSync(pattern.replace(/[()]/g, "\\$&"), options).filter(
      (path) => !isOutput(path) && !isReportOfPush(glanceAt(path)),
    );
    if (matches.length === 0) throw new GateError(`no report matches ${pattern}. Did the checks run?`);
    return matches.sort();
  });
  if (paths.length === 0) throw new GateError("no report was given, other than the one that this push writes");
  return [...new Map(paths.map((path) => [resolve(path), path])).values()];
}

export function isReport(document: JsonObject): boolean {
  return "version" in document && "result" in document && "exitCode" in document;
}

export function isReportOfPush(document: JsonObject): boolean {
  return isReport(document) && "images" in document;
}

export function holdsReportOfCheck(path: string): boolean {
  const document = glanceAt(path);
  return isReport(document) && !isReportOfPush(document);
}

/** Empty for whatever is not a small JSON file. Reading it properly gives the reason. */
function glanceAt(path: string): JsonObject {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LIMITS.reportSize.most
      ? asObject(tryJson(decodeText(readFileSync(path))))
      : {};
  } catch {
    return {};
  }
}
