import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { decompress } from "../archive/decompress.ts";
import { streamMembers } from "../archive/tar-members.ts";
import type { Item } from "../documents/item.ts";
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
import type { Previous } from "./previous.ts";
import type { WorkloadSource } from "./sources/find-files.ts";

/** A CRD in a chart's crds/ folder. */
export interface Crd {
  name: string;
  spec: string;
  item: Item;
  source: SourceLocation;
  /** Its file in the chart, where `source` is rendered output. */
  file?: string;
}

export type ChartCrds = { input: string } & ({ current: Crd[]; previous: Crd[] } | { missing: string; why: string });

/** Matches a path in a chart or in one of its subcharts. */
const CRD_FILE = /^(charts\/[^/]+\/)*crds\/.*\.(ya?ml|json)$/;
const SUBCHART = /^(charts\/[^/]+\/)*charts\/[^/]+\.tgz$/;
const DEEPEST_SUBCHART = 8;

/** The CRDs of the new charts, and of the last release's. Undefined if there is nothing to compare. */
export async function readCrds(
  context: RunContext,
  current: WorkloadSource[],
  previous: Previous,
  { trialInstall, upgradeCrds }: Options,
): Promise<ChartCrds | undefined> {
  const { input } = previous;
  if ("missing" in previous) return previous;
  const chartsOf = (sources: WorkloadSource[]): string[] =>
    sources.flatMap(({ kind, path }) => (kind === "chart" ? path : []));
  const [before, now] = [chartsOf(previous.sources), chartsOf(current)];
  const rendered = current.flatMap((source) =>
    source.kind === "file" ? crdsOfRendered(source.path, source.text) : [],
  );
  const lacking =
    before.length === 0
      ? "a chart, or trial-install: without that, only a chart's CRDs are compared"
      : now.length + rendered.length === 0 &&
        "the new chart in workloads: its folder, its .tgz, or the output of helm template --include-crds";
  if (lacking && !trialInstall) throw new GateError(`${input} needs ${lacking}`);
  if (lacking || upgradeCrds) return undefined;
  const crdsOf = async (paths: string[]): Promise<Crd[]> =>
    (await Promise.all(paths.map((path) => crdsOfChart(context, path)))).flat();
  return { input, current: [...(await crdsOf(now)), ...rendered], previous: await crdsOf(before) };
}

export async function crdsOfChart(context: RunContext, chart: string): Promise<Crd[]> {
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
      item: crd,
      source: crd.source,
    }));
}
