import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Item } from "../../documents/item.ts";
import { readText } from "../../documents/text.ts";
import { inFile, parseYaml } from "../../documents/yaml.ts";
import type { RunContext } from "../../foundation/context.ts";

export const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/** What a kustomization is made of, with all that it includes. */
export interface Kustomization {
  folder: string;
  file: string;
  /** A component cannot be rendered by itself. */
  isComponent: boolean;
  /** The text of each file by its path. A patch comes before what it patches. */
  files: Map<string, string>;
  /** The absolute paths of the kustomizations that it includes. */
  included: Set<string>;
  /** What rendering would download. */
  remotes: string[];
}

const INCLUDES = ["resources", "bases", "components"];
const OTHER_FILES = [
  "patches",
  "patchesStrategicMerge",
  "patchesJson6902",
  "configMapGenerator",
  "transformers",
  "generators",
  "validators",
  "secretGenerator",
  "replacements",
  "configurations",
  "crds",
  "openapi",
];

export function kustomizationFile(folder: string): string | undefined {
  return KUSTOMIZATIONS.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** Follows references without rendering. kustomize itself reports those that lead nowhere. */
export async function readKustomization(context: RunContext, folder: string, file: string): Promise<Kustomization> {
  const all: Kustomization = { folder, file, isComponent: false, files: new Map(), included: new Set(), remotes: [] };
  const visit = async (at: string, path: string): Promise<void> => {
    const text = await readText(context, path);
    all.files.set(path, text);
    const [root] = parseYaml(text, { locate: inFile(path) });
    if (at === folder) all.isComponent = root?.get("kind")?.text === "Component";
    for (const key of [...OTHER_FILES, ...INCLUDES]) {
      for (const reference of referencesIn(root?.get(key))) {
        // A generator's file may be given as key=path.
        const target = join(at, INCLUDES.includes(key) ? reference : reference.replace(/^[\w.-]+=/, ""));
        const inner = existsSync(target) && kustomizationFile(target);
        if (!existsSync(target)) {
          if (/^(\w+:\/\/|git@|git::|[\w-]+(\.[\w-]+)+\/)/.test(reference)) all.remotes.push(reference);
        } else if (statSync(target).isFile()) {
          // A generator may take a binary file, which has no line to point at.
          if (!all.files.has(target)) all.files.set(target, await readText(context, target).catch(() => ""));
        } else if (inner && !all.included.has(resolve(target)) && resolve(target) !== resolve(folder)) {
          all.included.add(resolve(target));
          await visit(target, inner);
        }
      }
    }
  };
  await visit(folder, file);
  return all;
}

function referencesIn(item: Item | undefined): string[] {
  if (item?.scalar) return item.text && !item.text.includes("\n") ? [item.text] : [];
  return (item?.list ?? (item ? ["path", "files", "envs"].map((key) => item.get(key)) : [])).flatMap(referencesIn);
}
