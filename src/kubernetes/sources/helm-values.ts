import { writeFileSync } from "node:fs";
import { readText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure } from "../../foundation/errors.ts";
import type { WorkloadSource } from "./find-files.ts";

/**
 * Copies of these values files, for helm. It is run more than once, so it could not read a pipe again, and it would take
 * a comma for two paths, or a URL for something to download.
 */
export async function readValues(context: RunContext, files: string[]): Promise<Map<string, string>> {
  const copies = new Map<string, string>();
  try {
    for (const file of files) {
      const text = await readText(context, file);
      if (!text.trim()) context.log.info(`The values file ${file} is empty`);
      const stray = parseYaml(text, { locate: inFile(file) }).find((document) => !document.map);
      if (stray) throw stray.problem('a values file must be a mapping, such as "replicas: 2"');
      const copy = context.temporaryPath("values");
      writeFileSync(copy, text, { mode: 0o600 });
      copies.set(file, copy);
    }
  } catch (error) {
    throw failure("helm-values", error);
  }
  return copies;
}

/** Every chart gets all the values. */
export function withValues(sources: WorkloadSource[], values: string[]): WorkloadSource[] {
  return sources.map((source) => (source.kind === "chart" ? { ...source, values } : source));
}
