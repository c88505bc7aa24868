import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../documents/text.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import type { RunContext } from "../../foundation/context.ts";

const SOURCE = /^# Source: [^/]*\/(.*)/;
const WAYS = [(text: string): string => text.trim(), (text: string): string => text.trim().split(":")[0] ?? ""];

/**
 * Helm names each document's template. The line is the one there that reads the same, or has the same key. For what comes
 * from values or a helper, it is that of the nearest key around it.
 */
export async function templateLocator(
  context: RunContext,
  chart: string,
  output: string,
): Promise<(line: number) => SourceLocation> {
  const lines = output.split("\n");
  const starts = lines.flatMap((text, index) => {
    const name = SOURCE.exec(text)?.[1];
    return name ? [{ index, file: join(chart, name) }] : [];
  });
  const templates = new Map<string, string[]>();
  for (const file of new Set(starts.map((start) => start.file))) {
    // The templates of a packaged chart are not on disk.
    if (existsSync(file)) templates.set(file, (await readText(context, file).catch(() => "")).split("\n"));
  }

  return (line) => {
    const start = starts.findLast(({ index }) => index < line);
    const template = start && templates.get(start.file);
    if (!template) return { file: chart, line: 1 };
    for (let at = line - 1; at > start.index; at = parentOf(lines, at)) {
      for (const key of WAYS) {
        const wanted = key(lines[at] ?? "");
        const nth = lines.slice(start.index, at).filter((text) => key(text) === wanted).length;
        const same = template.flatMap((text, index) => (key(text) === wanted ? [index + 1] : []));
        const found = same[nth] ?? same.at(-1);
        if (found) return { file: start.file, line: found };
      }
    }
    return { file: start.file, line: 1 };
  };
}

/** The line of the key that holds this one, or -1. */
function parentOf(lines: string[], at: number): number {
  const depthOf = (index: number): number => lines[index]?.search(/[^ -]/) ?? -1;
  let parent = at - 1;
  while (parent >= 0 && (depthOf(parent) < 0 || depthOf(parent) >= depthOf(at))) parent--;
  return parent;
}
