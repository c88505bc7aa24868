import { posix } from "node:path";
import { isKnown } from "../../domain/unknown.ts";
import { descendants, readFile } from "../../filesystem/nodes.ts";
import { rooted } from "../../foundation/names.ts";
import { readableFile } from "../access/permissions.ts";
import { zipOf } from "../files/zip.ts";
import type { Process } from "../process/process.ts";
import { namesIn } from "../process/reads.ts";

const MOST_ENTRIES = 5000;

export interface ClassSearch {
  /** The jar or folder that has it, and the major version of its class file. */
  found?: { path: string; version: number };
  /** Part of the class path could not be searched. */
  isOpen: boolean;
  /** The jars that are named, and do not exist. Java skips them. */
  missing: string[];
  mayAppear: boolean;
}

export function attributeOf(manifest: Buffer | null | undefined, name: string): string | undefined {
  const unfolded = manifest?.toString().replace(/\r?\n /g, "") ?? "";
  return new RegExp(`^${name}: *(.*)`, "im").exec(unfolded)?.[1]?.trim();
}

/** Searches a class path, and the Class-Path of each jar on it. An unknown entry may be any jar of the image. */
export function findClass(name: string, classPath: string[], process: Process): ClassSearch {
  const { view, cwd, world } = process;
  const classFile = `${name.replaceAll(".", "/")}.class`;
  const search: ClassSearch = { isOpen: false, missing: [], mayAppear: false };
  const entries = new Set(classPath.filter(isKnown).map((entry) => rooted(entry || ".", cwd)));
  const guesses = new Set<string>();
  if (!classPath.every(isKnown)) {
    search.isOpen = process.mayFindMore || view.tree.pathsNamed(posix.basename(classFile)).length > 0;
    for (const [path] of descendants(view.tree.root))
      if (/\.[jw]ar$/.test(path) && !entries.has(path)) guesses.add(path);
  }

  let searched = 0;
  const visit = (entry: string, isGuess: boolean): void => {
    if (entry.endsWith("/*")) {
      const names = namesIn(entry.slice(0, -1), process);
      search.isOpen ||= !names;
      search.mayAppear ||= world.mayBeWritten(entry);
      for (const jar of names?.filter((each) => /\.jar$/i.test(each)) ?? []) entries.add(entry.slice(0, -1) + jar);
      return;
    }
    const lookup = view.lookup(entry);
    search.isOpen ||= lookup.status === "unknown" || ++searched > MOST_ENTRIES;
    search.mayAppear ||= lookup.status === "missing" && process.mayAppear(lookup.path, true);
    if (lookup.status === "missing" && entry.endsWith(".jar") && !isGuess) search.missing.push(posix.normalize(entry));
    if (lookup.status !== "found" || searched > MOST_ENTRIES) return;

    const isFolder = lookup.node.type === "directory";
    const file = readableFile(process, isFolder ? `${entry}/${classFile}` : entry);
    const zip = file && !isFolder ? zipOf(file) : undefined;
    const bytes = zip ? zip.read(classFile) : file && isFolder ? readFile(file, 0, 8) : null;
    search.isOpen ||= bytes === undefined || (isFolder && view.lookup(`${entry}/${classFile}`).status === "unknown");
    // A guess shows that the class exists, but not which copy would be loaded.
    if (bytes && bytes.length >= 8)
      search.found ??= { path: posix.normalize(entry), version: isGuess ? 0 : bytes.readUInt16BE(6) };
    const listed = isGuess ? undefined : attributeOf(zip?.read("META-INF/MANIFEST.MF"), "Class-Path");
    for (const url of listed?.split(/\s+/).filter(Boolean) ?? []) {
      if (/[%:]/.test(url)) search.isOpen = true;
      else entries.add(posix.normalize(rooted(url, posix.dirname(lookup.path))));
    }
  };
  // The set grows while it is walked. Once the class is found, only missing entries still matter.
  for (const entry of entries) {
    if (!search.found) visit(entry, false);
    else if (entry.endsWith(".jar") && view.lookup(entry).status === "missing")
      search.missing.push(posix.normalize(entry));
  }
  for (const entry of guesses) if (!search.found) visit(entry, true);
  return search;
}
