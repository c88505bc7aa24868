// Where an operator's repository keeps the ways to install it, and its samples.

import { type Dirent, existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import type { Item } from "../documents/item.ts";
import { readText } from "../documents/text.ts";
import { inFile, parseYaml } from "../documents/yaml.ts";
import type { RunContext } from "../foundation/context.ts";
import type { Installation } from "../kubernetes/installation.ts";
import { kustomizationFile } from "../kubernetes/sources/kustomization.ts";
import { FOR_TESTS } from "../kubernetes/sources/overlays.ts";

/** `init` may be run anywhere, such as in a home folder. */
const [DEEPEST, MOST_FOLDERS] = [6, 5000];
const OTHER_PEOPLES = /^(\..*|vendor|node_modules|third[-_]party|hack|integration|docs?|site|website)$/;
const FOR_SAMPLES = /(^|\/)(samples?|examples?|crs?)(\/|$)|(^|\/)deploy(\/crds)?$/;
const FOR_MANIFESTS = /(^|\/)(deploy(ment)?|manifests|install)(\/kubernetes)?$/;
const MOST_SAMPLE_FILES = 500;

/** Nearest to the top first. A chart's own folders are left out. */
export function foldersOf(root: string): string[] {
  const found = [root];
  for (const folder of found) {
    if (found.length > MOST_FOLDERS || folder.split(sep).length >= DEEPEST || isChart(folder)) continue;
    const inner = entriesOf(folder).filter(
      (each) => each.isDirectory() && !OTHER_PEOPLES.test(each.name) && !FOR_TESTS.test(each.name),
    );
    found.push(...inner.map(({ name }) => join(folder, name)).sort());
  }
  return found;
}

/** In the order in which users are likely to choose them: charts, Kubebuilder's overlay, bundles, plain manifests. */
export function waysToInstall(folders: string[]): string[] {
  const own = folders.filter((folder) => !/(^|\/)(samples?|examples?)(\/|$)/.test(folder));
  const isBundle = (folder: string): boolean =>
    basename(folder) === "manifests" && existsSync(join(folder, "../metadata/annotations.yaml"));
  const isPlain = (folder: string): boolean =>
    FOR_MANIFESTS.test(folder) &&
    !isBundle(folder) &&
    basename(dirname(folder)) !== "config" &&
    manifestsIn(folder).length > 0;
  return [
    ...own.filter(isChart),
    ...own.filter((folder) => /(^|\/)config\/(default|install(ation)?)$/.test(folder) && kustomizationFile(folder)),
    // Some repositories keep the bundle of every release.
    ...own.filter(isBundle).slice(0, 1),
    ...own.filter((folder) => isPlain(folder) && !isChart(folder)),
  ];
}

/** One file for each kind that the installation defines, since two samples of one kind often have the same name. */
export async function samplesFor(
  context: RunContext,
  folders: string[],
  installation: Installation,
): Promise<string[]> {
  const typeOf = (group: string | undefined, kind: string | undefined): string => `${group}/${kind}`;
  const wanted = new Set(
    installation
      .ofKind("CustomResourceDefinition")
      .map(({ item }) => typeOf(item.get("spec", "group")?.text, item.get("spec", "names", "kind")?.text)),
  );
  const kinds = [...wanted].map((type) => basename(type).toLowerCase());
  const signs = (path: string): boolean[] => [
    path.includes("config/samples"),
    /simple|minimal|basic|hello/.test(path),
    kinds.some((kind) => basename(path).includes(kind)),
  ];
  const rankOf = (path: string): number => signs(path).reduce((rank, holds) => 2 * rank + Number(!holds), 0);
  const files = folders
    .filter((folder) => FOR_SAMPLES.test(folder))
    .flatMap(manifestsIn)
    .sort((a, b) => rankOf(a) - rankOf(b) || a.length - b.length)
    .slice(0, MOST_SAMPLE_FILES);
  const chosen: string[] = [];
  for (const file of files) {
    const documents = await documentsOf(context, file);
    const types = documents.map((each) => typeOf(each.get("apiVersion")?.text?.split("/")[0], each.get("kind")?.text));
    // Kubebuilder's scaffold has no spec until its author writes one.
    const isWritten = documents.some((each) => each.get("spec")?.map?.size);
    if (isWritten && types.filter((type) => wanted.delete(type)).length > 0) chosen.push(file);
  }
  return chosen;
}

const isChart = (folder: string): boolean => existsSync(join(folder, "Chart.yaml"));

function manifestsIn(folder: string): string[] {
  return entriesOf(folder).flatMap((each) =>
    each.isFile() && /\.ya?ml$/.test(each.name) ? join(folder, each.name) : [],
  );
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** What cannot be applied as it is, such as a template, is no sample. */
async function documentsOf(context: RunContext, file: string): Promise<Item[]> {
  try {
    const text = await readText(context, file);
    return /\{\{|\$\{/.test(text) ? [] : parseYaml(text, { locate: inFile(file) });
  } catch {
    context.signal.throwIfAborted();
    return [];
  }
}
