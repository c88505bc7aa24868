import { type Dirent, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import { failure, GateError } from "../../foundation/errors.ts";
import { globMatcher, isGlob } from "../../foundation/glob.ts";
import { readUserFile } from "../documents/text.ts";

/** A file is read at once, and only once: it may be a pipe. */
export type WorkloadSource = { path: string } & ({ kind: "file"; text: string } | { kind: "chart" | "kustomization" });

export const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const MANIFEST_NAME = /\.(ya?ml|json)(\.(tmpl|tpl|gotmpl))?$/i;

/** What a path, folder or glob of the host stands for. */
export function findWorkloads(given: string): WorkloadSource[] {
  try {
    const found =
      !existsSync(given) && isGlob(given)
        ? matchGlob(normalize(given)).flatMap((path) => sourcesAt(path))
        : sourcesNamed(given);
    if (found.length === 0) throw new GateError(`the workloads at ${given} hold no YAML or JSON file`);
    return found;
  } catch (error) {
    throw error instanceof GateError ? error : failure(`cannot read the workloads at ${given}`, error);
  }
}

function sourcesNamed(path: string): WorkloadSource[] {
  const isMarker = ["Chart.yaml", ...KUSTOMIZATIONS].includes(basename(path)) && statSync(path).isFile();
  return sourcesAt(isMarker ? dirname(path) : path);
}

function sourcesAt(path: string, above: string[] = []): WorkloadSource[] {
  if (!statSync(path).isDirectory())
    return [/\.(tgz|tar\.gz)$/.test(path) ? { kind: "chart", path } : { kind: "file", path, text: readUserFile(path) }];
  const real = realpathSync(path);
  if (above.includes(real)) return [];
  if (existsSync(join(path, "Chart.yaml"))) return [{ kind: "chart", path }];
  if (KUSTOMIZATIONS.some((name) => existsSync(join(path, name)))) return [{ kind: "kustomization", path }];
  return entriesOf(path)
    .filter(
      ({ name }) => MANIFEST_NAME.test(name) || statSync(join(path, name), { throwIfNoEntry: false })?.isDirectory(),
    )
    .flatMap((entry) => sourcesAt(join(path, entry.name), [...above, real]));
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
