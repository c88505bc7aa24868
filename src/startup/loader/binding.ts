import { type Fault, undecided } from "../../domain/findings.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { count, someOf } from "../../foundation/wording.ts";
import { DT } from "../elf/dynamic.ts";
import { guarded, OversizedElf } from "../elf/elf.ts";
import { type Reference, Symbols } from "../elf/symbols.ts";
import { dynamicOf, type Libraries } from "./libraries.ts";
import { loadedBy } from "./missing-library.ts";
import type { Linking, Loaded, LoaderRules } from "./model.ts";

const symbolsOf = oncePerFile((file) => {
  const dynamic = dynamicOf(file);
  return dynamic instanceof Error ? dynamic : guarded(() => new Symbols(dynamic));
});

/** The files that resolved all of an object's references before. Shared libraries then need not be bound again. */
const sufficient = { glibc: new WeakMap<FileNode, Set<FileNode>>(), musl: new WeakMap<FileNode, Set<FileNode>>() };

const byVersion = (a: string, b: string): number => {
  const [one = [], other = []] = [a, b].map((version) => (version.match(/\d+/g) ?? []).map(Number));
  return one.map((part, index) => part - (other[index] ?? -1)).find(Boolean) ?? one.length - other.length;
};

export function checkVersions(rules: LoaderRules, libraries: Libraries): Fault[] {
  return libraries.scope.flatMap((object) => {
    const lacking = new Map<Loaded, string[]>();
    for (const { library: name, version, isWeak } of object.dynamic.versionsNeeded.values()) {
      const library = libraries.named(name);
      if (!library || isWeak) continue;
      // For a library that defines no versions the loader only warns, unless the version table is missing too.
      const { versionsDefined, tags } = library.dynamic;
      if (versionsDefined.size === 0 && (tags.has(DT.VERSYM) || !rules.needsVersionTable)) continue;
      if (![...library.dynamic.versionsDefined.values()].includes(version))
        lacking.set(library, [...(lacking.get(library) ?? []), version]);
    }
    return Array.from(lacking, ([library, versions]) => missingVersion(object, library, versions.sort(byVersion)));
  });
}

function missingVersion(object: Loaded, library: Loaded, versions: string[]): Fault {
  const wanted = versions.at(-1) as string;
  const family = wanted.replace(/[\d.]+$/, "");
  const defined = [...library.dynamic.versionsDefined.values()];
  const sameFamily = defined.filter((version) => version.replace(/[\d.]+$/, "") === family);
  const highest = (sameFamily.length > 0 ? sameFamily : defined).sort(byVersion).at(-1);
  const isGlibc = family === "GLIBC_";
  return {
    rule: "missing-symbol",
    severity: "error",
    path: object.path,
    subject: wanted,
    message: `${object.path} needs ${someOf(versions.toReversed())}, but ${library.path} ${highest ? `has only versions up to ${highest}` : "has no versions"}`,
    hint: `build on a base no newer than the final one, or use a newer final base${isGlibc ? "; for Go, build with CGO_ENABLED=0" : ""}`,
    evidence: object.parent ? [loadedBy(object)] : [],
  };
}

export function checkSymbols({ program }: Linking, rules: LoaderRules, { scope }: Libraries): Fault[] {
  const tables = new Map<Loaded, Symbols>();
  for (const object of scope) {
    const symbols = symbolsOf(object.file);
    if (symbols instanceof Error) return [unreadable(object.path, symbols)];
    tables.set(object, symbols);
  }
  const files = new Set(scope.map((object) => object.file));
  const faults: Fault[] = [];
  const lazy: string[] = [];

  const toBind = [...tables].filter(([object]) => {
    const known = sufficient[rules.name].get(object.file);
    return !known || [...known].some((file) => !files.has(file));
  });
  const definers = definersOf(
    toBind.flatMap(([, { references }]) => references),
    tables,
  );

  for (const [object, { references }] of toBind) {
    const providers = new Set<FileNode>();
    const unresolved = references.filter((reference) => {
      for (const [candidate, table] of definers.get(reference.name) ?? []) {
        if (reference.isCopy && candidate === object) continue;
        if (!table.definitionsOf(reference.name).some((definition) => rules.satisfies(definition, reference))) continue;
        providers.add(candidate.file);
        return false;
      }
      return true;
    });
    if (unresolved.length === 0) sufficient[rules.name].set(object.file, providers);

    const isEager = (reference: Reference): boolean => !reference.isLazy || rules.bindsAtLoad(object);
    if (unresolved.some(isEager)) faults.push(unbound(object, unresolved.filter(isEager), rules));
    for (const reference of unresolved) if (!isEager(reference)) lazy.push(reference.name);
  }
  if (lazy.length === 0 || faults.length > 0) return faults;
  return [
    {
      rule: "missing-symbol",
      severity: "warning",
      path: program.path,
      subject: lazy[0] as string,
      message: `${program.path} starts, but crashes when it first calls ${someOf([...new Set(lazy)])}, which no library defines`,
      hint: "build against the same library versions as the final stage has",
    },
  ];
}

/** For each name, the objects that define it, in lookup order. Asking every object for every name would be quadratic. */
function definersOf(references: Reference[], tables: Map<Loaded, Symbols>): Map<string, [Loaded, Symbols][]> {
  const definers = new Map<string, [Loaded, Symbols][]>();
  for (const { name } of references) definers.set(name, []);
  for (const pair of tables) for (const name of pair[1].definedAmong(definers)) definers.get(name)?.push(pair);
  return definers;
}

function unbound(object: Loaded, references: Reference[], rules: LoaderRules): Fault {
  const names = references.map(({ name, version }) =>
    version && rules.checksVersions ? `${name}@${version.version}` : name,
  );
  const isForGlibc = rules.name === "musl" && object.dynamic.needed.includes("libc.so.6");
  return {
    rule: "missing-symbol",
    severity: "error",
    path: object.path,
    subject: (references[0] as Reference).name,
    message: `${object.path} needs ${count(names.length, "symbol")} that no library defines: ${someOf(names, 8)}`,
    hint: isForGlibc
      ? "it was built for glibc, and this loader is musl's: build it on Alpine or statically, or use a glibc base"
      : "build against the same library versions as the final stage has",
    evidence: object.parent ? [loadedBy(object)] : [],
  };
}

/** For a file whose dynamic tables cannot be read. */
export function unreadable(path: string, problem: Error): Fault {
  const message = `${path} ${problem.message}`;
  if (problem instanceof OversizedElf)
    return undecided(path, `${message}, so its linking was not checked`, "add a smoke test");
  return {
    rule: "not-a-program",
    severity: "error",
    path,
    message,
    hint: "build or download it again, and verify its checksum",
  };
}
