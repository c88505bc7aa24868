import { type Dirent, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { failure, GateError } from "../../foundation/errors.ts";
import { globMatcher, isGlob } from "../../foundation/glob.ts";

export interface WorkloadSource {
  kind: "file" | "chart" | "kustomization";
  path: string;
}

export const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const MANIFEST_NAME = /\.(ya?ml|json)(\.(tmpl|tpl|gotmpl))?$/i;

/** What a path, folder or glob of the host stands for. */
export function findWorkloads(given: string): WorkloadSource[] {
  try {
    const found =
      !existsSync(given) && isGlob(given) ? matchGlob(normalize(given)).flatMap(sourcesAt) : sourcesNamed(given);
    if (found.length === 0) throw new GateError("it names no YAML or JSON file");
    return found;
  } catch (error) {
    throw failure(`cannot read the workloads at ${given}`, error);
  }
}

function sourcesNamed(path: string): WorkloadSource[] {
  const isMarker = ["Chart.yaml", ...KUSTOMIZATIONS].includes(basename(path)) && statSync(path).isFile();
  return sourcesAt(isMarker ? dirname(path) : path);
}

function sourcesAt(path: string): WorkloadSource[] {
  if (!statSync(path).isDirectory()) return [{ kind: /\.(tgz|tar\.gz)$/.test(path) ? "chart" : "file", path }];
  if (existsSync(join(path, "Chart.yaml"))) return [{ kind: "chart", path }];
  if (KUSTOMIZATIONS.some((name) => existsSync(join(path, name)))) return [{ kind: "kustomization", path }];
  return entriesOf(path)
    .filter((entry) => entry.isDirectory() || MANIFEST_NAME.test(entry.name))
    .flatMap((entry) => sourcesAt(join(path, entry.name)));
}

function entriesOf(folder: string): Dirent[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function matchGlob(pattern: string): string[] {
  const matches = globMatcher(pattern);
  const base = dirname(`${pattern.slice(0, pattern.search(/[*?[{]/))}x`);
  const walk = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (!matches(path)) return entry.isDirectory() ? walk(path) : [];
      // A glob that ends in * takes whatever lies about; one that names an ending means it.
      return entry.isDirectory() || !pattern.endsWith("*") || MANIFEST_NAME.test(entry.name) ? [path] : [];
    });
  return existsSync(base) ? walk(base) : [];
}
