// Paths and globs on the host, for every list that takes them. The syntax is that of the globs for the image.

import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, normalize } from "node:path";
import { failure } from "./errors.ts";
import { choicesOf, globMatcher, isGlob } from "./glob.ts";

/** No wildcard matches these: they hold other people's files, or are macOS's copies of a file's attributes. */
const NOT_THE_USERS = /^(\.git|node_modules|\._.*)$/s;

/** Each choice of `{a,b}` is an item of its own, and so must be there. A name that exists is taken as it is. */
export function hostChoices(item: string): string[] {
  const folders = Array.from(`${item}/`.matchAll(/\//g), ({ index }) => item.slice(0, index + 1));
  const existing = folders.findLast((path) => existsSync(path)) ?? "";
  return choicesOf(item.slice(existing.length)).map((rest) => existing + rest);
}

export function isHostGlob(choice: string): boolean {
  return isGlob(choice) && !existsSync(choice);
}

/** The files and folders that match, sorted. So that none is overlooked, a dangling link is a match too. */
export function matchHostGlob(pattern: string): string[] {
  const parts = pattern.split("/").filter(Boolean);
  let paths = [pattern.startsWith("/") ? "/" : "."];
  for (const [at, part] of parts.entries()) {
    if (part === "**") paths = beneath(paths).filter((path) => at < parts.length - 1 || path !== ".");
    else if (isGlob(part) || part.includes("\\")) {
      const matches = globMatcher(isGlob(part) ? part : part.replace(/\\(.)/g, "$1"));
      paths = paths.flatMap((path) => namesIn(path).flatMap((name) => (matches(name) ? join(path, name) : [])));
    } else paths = paths.filter(isFolder).map((path) => join(path, part));
  }
  const isThere = (path: string): boolean =>
    pattern.endsWith("/") ? isFolder(path) : lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  return [...new Set(paths.map(normalize))].filter(isThere).sort();
}

/** The paths that an item names. A choice that matches nothing stays, so that its reader reports it as missing. */
export function expandHostPath(item: string): string[] {
  return hostChoices(item).flatMap((choice) => {
    const matches = isHostGlob(choice) ? matchHostGlob(choice) : [];
    return matches.length > 0 ? matches : choice;
  });
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** The folders themselves, and everything in them. Links are followed, but not in circles. */
export function beneath(folders: string[]): string[] {
  const found = new Set<string>();
  const visit = (path: string, above: string[]): void => {
    if (found.has(path)) return;
    const real = isFolder(path) ? realpathSync(path) : undefined;
    if (real && above.includes(real)) return;
    found.add(path);
    if (real) for (const name of namesIn(path)) visit(join(path, name), [...above, real]);
  };
  for (const folder of folders.filter(isFolder)) visit(folder, []);
  return [...found];
}

/** A folder that cannot be listed may hold a match, so it is not passed over. */
export function namesIn(path: string): string[] {
  try {
    return isFolder(path) ? readdirSync(path).filter((name) => !NOT_THE_USERS.test(name)) : [];
  } catch (error) {
    throw failure(`cannot search the folder ${path}`, error);
  }
}
