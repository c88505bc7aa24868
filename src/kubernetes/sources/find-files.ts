import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { beneath, hostChoices, isFolder, isHostGlob, matchHostGlob, namesIn } from "../../foundation/host-paths.ts";
import { someOf } from "../../foundation/wording.ts";
import { isImageName } from "../../options/workload-names.ts";
import { JINJA_NAME, RENDER_JINJA } from "./jinja.ts";
import { KUSTOMIZATIONS, type Kustomization, kustomizationFile, readKustomization } from "./kustomization.ts";
import type { Omission } from "./omissions.ts";
import { chooseOverlays } from "./overlays.ts";

/** A file is read only once, because it may be a pipe. `isNamed` is false if a folder or a glob led to it. */
export type WorkloadSource = { path: string } & (
  | { kind: "file"; text: string; isNamed: boolean }
  /** `values` are the files to give helm. */
  | { kind: "chart"; values?: string[]; releaseName?: string }
  | { kind: "bundle" }
  | { kind: "kustomization"; parts: Kustomization }
);

const MANIFEST_NAME = /\.(ya?ml|json)(\.(tmpl|tpl|gotmpl))?$/i;
const MARKERS = ["Chart.yaml", ...KUSTOMIZATIONS];

/** What a search of folders finds. */
interface Contents {
  files: string[];
  charts: string[];
  kustomizations: { folder: string; file: string }[];
  /** Manifests in or below a kustomization's folder. They count only if a kustomization uses them. */
  hidden: string[];
  jinja: string[];
  /** Manifests in or below a name that starts with a dot. Most of these are settings of other tools. */
  dotted: string[];
}

/** Resolves the items of `workloads` to sources. */
export async function findWorkloads(
  context: RunContext,
  items: string[],
): Promise<{ sources: WorkloadSource[]; omissions: Omission[] }> {
  const sources = new Map<string, WorkloadSource>();
  const searches: (Search & { item: string })[] = [];
  for (const item of items.flatMap(hostChoices)) {
    try {
      const found = await search(context, item);
      for (const source of found.sources) {
        if (!sources.has(resolve(source.path)) || source.path === item) sources.set(resolve(source.path), source);
      }
      searches.push({ ...found, item });
    } catch (error) {
      throw error instanceof GateError ? error : failure(`cannot read the workloads at ${item}`, error);
    }
  }

  const used = new Set([...sources.keys(), ...searches.flatMap((each) => each.used).map((path) => resolve(path))]);
  const isStillUnread = ({ path, remedy }: Omission): boolean => remedy === undefined || !sources.has(resolve(path));
  const omissions = searches.flatMap((each) => each.omissions).filter(isStillUnread);
  for (const { item, hidden, jinja, dotted } of searches) {
    const note = async (paths: string[], why: string, remedy: string): Promise<void> => {
      const unread = await withContainers(
        context,
        paths.filter((path) => !used.has(resolve(path))),
      );
      if (unread.length === 0) return;
      omissions.push({
        what: `files not read in ${item}`,
        path: unread[0] ?? item,
        why: `${why}: ${someOf(unread, 10)}`,
        remedy,
      });
    };
    await note(
      hidden,
      "these manifests were not read, because no kustomization that was rendered uses them",
      "to check them, add them to workloads",
    );
    await note(
      dotted,
      "these manifests were not read, because a name in their path starts with a dot",
      "to check them, add them to workloads",
    );
    await note(jinja, "these Jinja templates were not read", RENDER_JINJA);
  }
  return { sources: [...sources.values()], omissions };
}

interface Search extends Pick<Contents, "hidden" | "jinja" | "dotted"> {
  sources: WorkloadSource[];
  omissions: Omission[];
  /** The files of its kustomizations. */
  used: string[];
}

async function search(context: RunContext, item: string): Promise<Search> {
  const isPresent = existsSync(item);
  if (!isPresent && isImageName(item))
    return { sources: [{ kind: "bundle", path: item }], omissions: [], used: [], hidden: [], jinja: [], dotted: [] };
  const isPattern = isHostGlob(item);
  const paths = isPattern ? matchGlob(item) : [item];
  // A path to Chart.yaml or kustomization.yaml means its folder.
  const starts = MARKERS.includes(basename(item)) && (isPresent || isPattern) ? paths.map(dirname) : paths;
  const contents: Contents = { files: [], charts: [], kustomizations: [], hidden: [], jinja: [], dotted: [] };
  for (const path of starts) collect(path, contents, [], false);

  // A kustomization that is named is rendered, and none of those in the folders below it.
  const named = contents.kustomizations.find(({ folder }) => !isPattern && starts.includes(folder));
  const kustomizations: Kustomization[] = [];
  for (const { folder, file } of named ? [named] : contents.kustomizations)
    kustomizations.push(await readKustomization(context, folder, file));
  const root = isPattern ? dirname(`${item.slice(0, item.search(/[*?[{]/))}x`) : item;
  const { chosen, omissions } = named
    ? { chosen: kustomizations, omissions: [] }
    : chooseOverlays(root, kustomizations);

  const charts: string[] = [];
  for (const path of contents.charts) if (path === item || !(await isLibrary(context, path))) charts.push(path);
  const sources: WorkloadSource[] = [
    ...charts.map((path) => ({ kind: "chart" as const, path })),
    ...chosen.map((parts) => ({ kind: "kustomization" as const, path: parts.folder, parts })),
  ];
  for (const path of contents.files)
    sources.push({ kind: "file", path, text: await readText(context, path), isNamed: path === item });
  if (sources.length + kustomizations.length === 0) {
    const jinja =
      contents.jinja.length > 0 ? `, only Jinja templates such as ${contents.jinja[0]}: ${RENDER_JINJA}` : "";
    throw new GateError(`the workloads at ${item} contain no YAML or JSON file${jinja}`);
  }
  // An overlay that is left out is reported as a whole, and not file by file.
  const accounted = kustomizations.filter(({ isComponent }) => named || !isComponent);
  return { ...contents, sources, omissions, used: accounted.flatMap(({ files }) => [...files.keys()]) };
}

function collect(path: string, contents: Contents, above: string[], isHidden: boolean): void {
  if (!statSync(path, { throwIfNoEntry: !isHidden })?.isDirectory()) {
    if (/\.(tgz|tar\.gz)$/.test(path)) contents.charts.push(path);
    else if (above.length > 0 && JINJA_NAME.test(path)) contents.jinja.push(path);
    else contents[isHidden ? "hidden" : "files"].push(path);
    return;
  }
  const real = realpathSync(path);
  if (above.includes(real)) return;
  if (existsSync(join(path, "Chart.yaml"))) {
    if (!isHidden) contents.charts.push(path);
    return;
  }
  const file = kustomizationFile(path);
  if (file) contents.kustomizations.push({ folder: path, file });
  for (const name of namesIn(path).sort()) {
    if (KUSTOMIZATIONS.includes(name)) continue;
    const child = join(path, name);
    if (name.startsWith(".")) {
      for (const each of isFolder(child) ? beneath([child]) : [child])
        if (MANIFEST_NAME.test(each)) contents.dotted.push(each);
      continue;
    }
    if (MANIFEST_NAME.test(name.replace(JINJA_NAME, "")) || statSync(child, { throwIfNoEntry: false })?.isDirectory())
      collect(child, contents, [...above, real], isHidden || file !== undefined);
  }
}

/** A glob that ends in * takes only manifests and folders. One with an extension takes every match. */
function matchGlob(pattern: string): string[] {
  const matches = new Set(matchHostGlob(pattern));
  const isInMatch = (path: string): boolean =>
    dirname(path) !== path && (matches.has(dirname(path)) || isInMatch(dirname(path)));
  return [...matches].filter(
    (path) => !isInMatch(path) && (!pattern.endsWith("*") || MANIFEST_NAME.test(path) || isFolder(path)),
  );
}

/** A library chart only lends templates to other charts, and cannot be rendered. */
async function isLibrary(context: RunContext, chart: string): Promise<boolean> {
  const file = join(chart, "Chart.yaml");
  if (!existsSync(file)) return false;
  return parseYaml(await readText(context, file), { locate: inFile(file) })[0]?.get("type")?.text === "library";
}

/** Patches, samples and RBAC are not worth a notice. */
async function withContainers(context: RunContext, paths: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const path of paths) {
    const text = await readText(context, path).catch(() => "");
    if (/containers"?:/i.test(text) && /\bimage"?: *\S/.test(text) && !/^kind: CustomResourceDefinition/m.test(text))
      found.push(path);
  }
  return found;
}
