import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SourceLocation } from "../../domain/findings.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { findProgram, runProgram } from "../../foundation/programs.ts";
import { decodeText } from "../documents/text.ts";
import { KUSTOMIZATIONS, type WorkloadSource } from "./find-files.ts";

export interface Rendered {
  text: string;
  locate(line: number): SourceLocation;
}

const RENDERERS = {
  chart: { tools: [["helm", "template"]], instead: "helm template -f values.yaml CHART" },
  kustomization: {
    tools: [
      ["kustomize", "build"],
      ["kubectl", "kustomize"],
    ],
    instead: "kustomize build FOLDER",
  },
};

/** Renders with default values. */
export async function render(
  context: RunContext,
  kind: keyof typeof RENDERERS,
  { path }: WorkloadSource,
): Promise<Rendered> {
  const { tools, instead } = RENDERERS[kind];
  const cannot = (why: string): GateError =>
    new GateError(
      `cannot render the ${kind} ${path}: ${why}. Rendered output can be passed instead: ${instead} > rendered.yaml`,
    );
  const [name = "", verb = ""] = tools.find(([tool = ""]) => findProgram(tool)) ?? [];
  if (!name) throw cannot(`${tools.map(([tool]) => tool).join(" or ")} is not on PATH`);
  // An absolute path cannot be taken for a flag, a chart repository or a URL.
  const { ok, stdout, complaint } = await runProgram(context, findProgram(name) as string, [verb, resolve(path)]);
  if (!ok) throw cannot(complaint.replace(/\s*Use --debug.*/, ""));

  const text = decodeText(Buffer.from(stdout));
  if (kind === "chart") return { text, locate: templateLocator(path, text.split("\n")) };
  const file = KUSTOMIZATIONS.map((each) => join(path, each)).find((each) => existsSync(each)) ?? path;
  return { text, locate: () => ({ file, line: 1 }) };
}

/** Helm names each document's template. The line is the one there that reads the same, or has the same key. */
function templateLocator(chart: string, lines: string[]): Rendered["locate"] {
  return (line) => {
    const start = lines.findLastIndex((text, index) => index < line && text.startsWith("# Source: "));
    const file = join(chart, lines[start]?.replace(/^# Source: [^/]*\//, "") ?? "Chart.yaml");
    if (!existsSync(file)) return { file: chart, line: 1 };
    const template = readFileSync(file, "utf8").split("\n");
    const ways = [(text: string): string => text.trim(), (text: string): string => text.trim().split(":")[0] ?? ""];
    for (const key of ways) {
      const wanted = key(lines[line - 1] ?? "");
      const nth = lines.slice(start, line - 1).filter((text) => key(text) === wanted).length;
      const same = template.flatMap((text, index) => (key(text) === wanted ? [index + 1] : []));
      const found = same[nth] ?? same.at(-1);
      if (found) return { file, line: found };
    }
    return { file, line: 1 };
  };
}
