import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { decompress } from "../archive/decompress.ts";
import { streamMembers } from "../archive/tar-members.ts";
import { decodeText, readText } from "../documents/text.ts";
import { inFile, parseYaml } from "../documents/yaml.ts";
import type { SourceLocation } from "../domain/findings.ts";
import { type ByteStream, collect } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { isObject } from "../foundation/json.ts";
import { enforce, LIMITS } from "../foundation/limits.ts";
import { readPath } from "../foundation/pipe.ts";
import type { Options } from "../options/options.ts";
import { jsonOf } from "./fields.ts";
import type { WorkloadSource } from "./sources/find-files.ts";

/** A CRD in a chart's crds/ folder. */
export interface Crd {
  name: string;
  spec: string;
  source: SourceLocation;
  /** Its file in the chart, where `source` is rendered output. */
  file?: string;
}

export type ChartCrds = { current: Crd[]; previous: Crd[] } | { missingChart: string };

/** Matches a path in a chart or in one of its subcharts. */
const CRD_FILE = /^(charts\/[^/]+\/)*crds\/.*\.(ya?ml|json)$/;
const SUBCHART = /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
const DEEPEST_SUBCHART = 8;

/** The CRDs of the new charts, and of those in `baseline-workloads`. */
export async function readCrds(
  context: RunContext,
  current: WorkloadSource[],
  { baselineWorkloads: previous, baselineOptional: isOptional }: Options,
): Promise<ChartCrds | undefined> {
  if (previous.length === 0) return undefined;
  const absent = previous.find((path) => !existsSync(path));
  if (absent && !isOptional)
    throw new GateError(`the baseline chart ${absent} does not exist. For a first release, set baseline-optional`);
  if (absent) return { missingChart: absent };

  const charts = current.filter(({ kind }) => kind === "chart");
  const rendered = current.flatMap((source) =>
    source.kind === "file" ? crdsOfRendered(source.path, source.text) : [],
  );
  if (charts.length === 0 && rendered.length === 0) {
    throw new GateError(
      "baseline-workloads needs the new chart in workloads: its folder, its .tgz, or the output of helm template --include-crds",
    );
  }
  const crdsOf = async (paths: string[]): Promise<Crd[]> =>
    (await Promise.all(paths.map((path) => crdsOfChart(context, path)))).flat();
  return {
    current: [...(await crdsOf(charts.map(({ path }) => path))), ...rendered],
    previous: await crdsOf(previous),
  };
}

async function crdsOfChart(context: RunContext, chart: string): Promise<Crd[]> {
  try {
    if (!statSync(chart).isDirectory()) return await crdsOfPackage(readPath(context, chart), chart, 0);
    if (!existsSync(join(chart, "Chart.yaml"))) throw new GateError("it has no Chart.yaml");
    const crds: Crd[] = [];
    for (const name of readdirSync(chart, { recursive: true, encoding: "utf8" }).sort()) {
      const path = join(chart, name);
      if (CRD_FILE.test(name)) crds.push(...crdsIn(await readText(context, path), inFile(path)));
      if (SUBCHART.test(name)) crds.push(...(await crdsOfPackage(readPath(context, path), path, 1)));
    }
    return crds;
  } catch (error) {
    throw failure(`cannot read the chart ${chart}`, error);
  }
}

async function crdsOfPackage(bytes: ByteStream, label: string, depth: number): Promise<Crd[]> {
  if (depth > DEEPEST_SUBCHART) throw new GateError(`its subcharts nest more than ${DEEPEST_SUBCHART} deep`);
  const crds: Crd[] = [];
  for await (const { entry, content } of streamMembers(decompress(bytes, "gzip"))) {
    const name = entry.name.replace(/^(\.\/)?[^/]*\//, "");
    if (SUBCHART.test(name)) crds.push(...(await crdsOfPackage(content, `${label}/${name}`, depth + 1)));
    if (!CRD_FILE.test(name)) continue;
    enforce("yamlSize", entry.size, name);
    crds.push(...crdsIn(decodeText(await collect(content, LIMITS.yamlSize.most)), inFile(`${label}/${name}`)));
  }
  return crds;
}

/** In Helm's output, a comment says which folder each document came from. */
function crdsOfRendered(path: string, text: string): Crd[] {
  let line = 0;
  return text.split(/^(?=# Source: )/m).flatMap((part) => {
    const start = line;
    line += part.split("\n").length - 1;
    const file = /^# Source: [^/\n]*\/(.*)/.exec(part)?.[1] ?? "";
    const crds = CRD_FILE.test(file) ? crdsIn(part, (each) => ({ file: path, line: start + each })) : [];
    return crds.map((crd) => ({ ...crd, file }));
  });
}

function crdsIn(text: string, locate: (line: number) => SourceLocation): Crd[] {
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return parseYaml(text, { locate })
    .flatMap((document) => document.get("items")?.list ?? [document])
    .filter((document) => document.get("kind")?.text === "CustomResourceDefinition")
    .map((crd) => ({
      name: crd.get("metadata", "name")?.text ?? "",
      spec: JSON.stringify(jsonOf(crd.get("spec") ?? crd, String), sorted),
      source: crd.source,
    }));
}
