import { type Fault, undecided } from "../../domain/findings.ts";
import type { RunContext } from "../../foundation/context.ts";
import { reasonOf } from "../../foundation/errors.ts";
import type { Item } from "../documents/item.ts";
import { inFile, parseYaml } from "../documents/yaml.ts";
import type { WorkloadSource } from "./find-files.ts";
import { render } from "./render.ts";
import { readTemplate } from "./template.ts";

export interface Manifests {
  documents: Item[];
  /** Gives a text its template actions back. */
  restore(text: string): string;
  /** What of a template could not be read. */
  notes: Fault[];
}

export async function readManifests(context: RunContext, source: WorkloadSource): Promise<Manifests> {
  if (source.kind === "file") return parseManifests(source.text, source.path);
  const { text, locate } = await render(context, source.kind, source);
  return { documents: parseYaml(text, { locate }), restore: String, notes: [] };
}

/** A file with `{{` may be a template, or plain YAML that merely quotes one. */
function parseManifests(text: string, file: string): Manifests {
  const parse = (yaml: string): Item[] => parseYaml(yaml, { locate: inFile(file) });
  if (!text.includes("{{")) return { documents: parse(text), restore: String, notes: [] };

  const { readings, isCut, restore } = readTemplate(text);
  const problems: unknown[] = [];
  const attempt = (yaml: string): Item[] | undefined => {
    try {
      return parse(yaml);
    } catch (error) {
      problems.push(error);
      return undefined;
    }
  };
  const parsed = readings.map(attempt).filter((documents) => documents !== undefined);
  if (parsed.length === 0) {
    const documents = attempt(text);
    if (!documents) throw problems[0];
    return { documents, restore: String, notes: [] };
  }
  const why = problems.length > 0 ? reasonOf(problems[0]) : isCut && "it has too many";
  const notes = why
    ? [
        undecided(
          file,
          `some branches of the template ${file} were not checked: ${why}`,
          "pass rendered output as well",
        ),
      ]
    : [];
  return { documents: parsed.flat(), restore, notes };
}
