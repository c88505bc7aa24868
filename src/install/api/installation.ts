import { parseYaml } from "../../documents/yaml.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { escapeMarks } from "../../domain/unknown.ts";
import { Installation } from "../../kubernetes/installation.ts";

/** Objects from the API server, read as manifests are. They have no lines of their own, so `source` stands for all. */
export function installationOf(objects: unknown[], source: SourceLocation = { file: "", line: 1 }): Installation {
  const text = escapeMarks(objects.map((each) => JSON.stringify(each)).join("\n---\n"));
  const file = { kind: "file", path: source.file, text, isNamed: false } as const;
  const readings = [parseYaml(text, { locate: () => source })];
  return new Installation([{ source: file, readings, restore: String, omissions: [] }]);
}
