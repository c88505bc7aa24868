import { posix } from "node:path";
import type { Container } from "../../domain/container.ts";
import { type Fault, type SourceLocation, undecided } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { expandGlob } from "../../filesystem/expand-glob.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { rooted } from "../../foundation/names.ts";
import { count, formatBytes } from "../../foundation/wording.ts";
import type { Mention } from "../../requirements/model.ts";
import { isElf } from "../../startup/elf/elf.ts";
import type { Process } from "../../startup/process/process.ts";
import { pathSearch } from "./binary-strings.ts";
import type { Releases } from "./changes.ts";
import { isSharedFolder } from "./packages.ts";
import { pathWords } from "./words.ts";

/** Something in the new release that still names a lost path. */
export interface Naming {
  by: string;
  /** False where the path may be optional, or may be another one. */
  isCertain: boolean;
  /** It tests for the path, or makes it, or the workloads mount it. */
  isOptional: boolean;
  source?: SourceLocation | undefined;
}

/** By the real path that was lost. */
export type Namings = Map<string, Naming[]>;

const MOST_BYTES = { programs: 2 ** 30, text: 32 * 2 ** 20 };
/** A longer text is data, or a script with an archive at its end. */
const MOST_OF_A_TEXT = 4 * 2 ** 20;
const MOST_NAMINGS = 5;

const SCRIPT = /\.(py|rb|pl|php|lua|(ba)?sh)$/;
const MAIN_SCRIPT = /\.[cm]?[jt]s$/;
/** In these, an entry that does not exist is skipped. */
const SEARCH_PATHS = /^(PATH|MANPATH|LD_LIBRARY_PATH|HOME|XDG_\w+)$/;
/** Standard libraries look for these, and continue without them. */
const PROBED = /^\/etc\/(passwd|group|nsswitch\.conf|mime\.types|services|protocols|localtime|os-release)$/;

/** Looks for the lost paths in the command line, the variables, the workloads, and the image's own programs. */
export function findNamings(
  releases: Releases,
  lost: Set<string>,
  mentions: Mention[],
): { namings: Namings; faults: Fault[] } {
  if (lost.size === 0) return { namings: new Map(), faults: [] };
  const search = new Search(releases, lost);
  const { container, subject } = releases.now;
  const { entrypoint, cmd, healthcheck, env } = subject.image.config;

  for (const [by, words] of Object.entries({ ENTRYPOINT: entrypoint, CMD: cmd, HEALTHCHECK: healthcheck }))
    search.inSetting(words.join("\n"), by, container);
  for (const [name, value] of env)
    if (!SEARCH_PATHS.test(name)) search.inSetting(value, `the variable ${name}`, container);
  for (const { text, need, container: own } of mentions) search.inSetting(text, need.by, own, need.source);
  const faults = search.inFiles();

  // Where every workload mounts a path, it is missing only when the image runs alone.
  const views = [...new Set(mentions.map((each) => subject.viewOf(each.container)))];
  for (const [path, namings] of search.namings) {
    const isMounted = views.length > 0 && views.every((view) => view.lookup(path).status !== "missing");
    if (isMounted) for (const naming of namings) Object.assign(naming, { isCertain: false, isOptional: true });
  }
  return { namings: search.namings, faults };
}

class Search {
  readonly namings: Namings = new Map();
  /** The files of the new release that a setting names: its main script, or its configuration. */
  private readonly named = new Set<string>();
  private readonly globs = new Map<string, string[]>();

  constructor(
    private readonly releases: Releases,
    private readonly lost: Set<string>,
  ) {}

  inSetting(text: string, by: string, container: Container, source?: SourceLocation): void {
    const view = this.releases.now.subject.viewOf(container);
    for (const word of pathWords(text, container.env)) {
      const lookup = view.lookup(word.text, { cwd: container.workingDir });
      if (lookup.status === "found") this.named.add(lookup.path);
      const { isOptional } = word;
      for (const path of this.lostAt(word.text, container))
        this.add(path, { by, isCertain: !isOptional && isKnown(word.text), isOptional, source });
    }
  }

  /** Reads each file once. */
  inFiles(): Fault[] {
    const { bare } = this.releases.now.subject;
    const { programs, data } = this.releases.inventories.now;
    const scripts = [...data.keys()].filter((path) => SCRIPT.test(path));
    const own = [...programs].filter(([, { owner }]) => owner === "own").map(([path]) => path);
    const mains = this.releases.starts().flatMap(({ trails }) => trails.flatMap(({ route }) => route.slice(-1)));
    const inBinary = this.binarySearch();
    const left = { ...MOST_BYTES };
    const seen = new Set<FileNode>();
    const skipped: string[] = [];

    for (const path of [...own, ...[...this.named].filter((each) => data.has(each)), ...scripts, ...mains]) {
      const file = bare.file(path);
      if (!file || seen.has(file)) continue;
      seen.add(file);
      const head = readFile(file, 0, 512);
      const kind = isElf(head) ? "programs" : head.includes(0) ? undefined : "text";
      if (!kind || (kind === "text" && !data.has(path) && programs.get(path)?.owner !== "own")) continue;
      const size = kind === "text" ? Math.min(file.size, MOST_OF_A_TEXT) : file.size;
      if (size > left[kind]) {
        skipped.push(path);
        continue;
      }
      left[kind] -= size;
      if (kind === "text") this.inText(path, readFile(file, 0, size).toString());
      else if (!inBinary(path, file)) skipped.push(path);
    }
    const [first] = skipped;
    if (!first) return [];
    const limits = `${formatBytes(MOST_BYTES.programs)} of programs and ${formatBytes(MOST_BYTES.text)} of scripts`;
    const message = `${count(skipped.length, "file")} could not be searched for the paths that are gone, such as ${first} (the limit is ${limits})`;
    return [undecided(first, message, "list the files that they need in files")];
  }

  private inText(file: string, text: string): void {
    const { container } = this.releases.now;
    const isScript = this.releases.inventories.now.programs.has(file) || SCRIPT.test(file) || MAIN_SCRIPT.test(file);
    const hits = new Map<string, Omit<Naming, "isOptional">>();
    const optional = new Set<string>();
    for (const { text: word, line, isOptional } of pathWords(text, container.env)) {
      for (const path of this.lostAt(word, container)) {
        // A script may change its directory, and a configuration file may hold anything.
        const isCertain = isScript && word.startsWith("/") && isKnown(word);
        if (!hits.has(path) || (isCertain && !hits.get(path)?.isCertain))
          hits.set(path, { by: `${file}:${line}`, isCertain });
        if (isOptional) optional.add(path);
      }
    }
    for (const [path, { by, isCertain }] of hits) {
      const isOptional = optional.has(path);
      this.add(path, { by, isCertain: isCertain && !isOptional, isOptional });
    }
  }

  private binarySearch(): (path: string, file: FileNode) => boolean {
    const { now, inventories } = this.releases;
    const cwd = now.cwd.replace(/\/?$/, "/");
    const spellings = [...this.lost]
      .filter((path) => !PROBED.test(path) && !isSharedFolder(path))
      .flatMap((path) => [
        path,
        path.replace(/^\/usr(?=\/(s?bin|lib))/, ""),
        ...(path.startsWith(cwd) ? [`./${path.slice(cwd.length)}`] : []),
      ]);
    const namesAnother = (path: string, text: string): boolean => {
      const [word = ""] = /^[^/\0]{0,40}/.exec(text.slice(path.length)) ?? [];
      return [...word].some((_, n) => now.view.lookup(path + word.slice(0, n + 1), { cwd }).status === "found");
    };
    const search = pathSearch({ paths: spellings, namesAnother });
    return (program, file) => {
      const found = search(file);
      // A packaged program names many files that it can do without.
      const isOwn = inventories.now.programs.get(program)?.owner === "own" || inventories.now.data.has(program);
      for (const spelling of found ?? []) {
        for (const path of this.lostAt(spelling, now.container))
          this.add(path, { by: `the program ${program}`, isCertain: isOwn, isOptional: !isOwn });
      }
      return found !== undefined;
    };
  }

  /** The lost paths that a word named in the previous release, if it now names nothing. */
  private lostAt(word: string, container: Container): string[] {
    if (!isKnown(word)) return this.programsEndingIn(word.slice(word.lastIndexOf(UNKNOWN) + 1));
    const full = rooted(word, container.workingDir);
    const before = this.releases.before.subject.bare;
    const view = this.releases.now.subject.viewOf(container);
    if (word.includes("*")) {
      // Such as a class path. It names the folder, or else the files that it matched.
      if (!/^\.?\/?[^*]+\/[^/]*$/.test(word) || /[?[{]|\*\*/.test(word)) return [];
      const folder = this.lostAt(posix.dirname(word), container);
      if (folder.length > 0) return folder;
      const key = posix.normalize(full);
      const matched = this.globs.get(key) ?? expandGlob(before, key).paths.filter((path) => this.lost.has(path));
      this.globs.set(key, matched);
      const rest = matched.length > 0 ? expandGlob(view, key) : undefined;
      return rest?.paths.length === 0 && !rest.incomplete ? matched : [];
    }
    const was = before.lookup(full, { follow: false });
    // A new file in a lost folder names the folder.
    const reached = was.status === "missing" && word.startsWith("/") ? was.searched.at(-1)?.path : undefined;
    const path =
      was.status === "found" ? [was.path, before.lookup(full).path].find((each) => this.lost.has(each)) : reached;
    if (was.status !== "found" && isSharedFolder(path ?? "")) return [];
    return path && this.lost.has(path) && view.lookup(full).status === "missing" ? [path] : [];
  }

  /** Scripts find their helpers beside themselves, as in `"$(dirname "$0")/helper"`. */
  private programsEndingIn(tail: string): string[] {
    const { before, now, inventories } = this.releases;
    const end = tail.replace(/^(\/\.\.?)+(?=\/)/, "");
    const endingIn = ({ view }: Process): string[] =>
      view.tree.pathsNamed(posix.basename(end)).filter((path) => path.endsWith(end));
    if (!end.startsWith("/") || endingIn(now).length > 0) return [];
    return endingIn(before).filter(
      (path) => this.lost.has(path) && inventories.before.programs.get(path)?.owner === "own",
    );
  }

  private add(path: string, naming: Naming): void {
    const others = this.namings.get(path) ?? [];
    if (others.some(({ by }) => by === naming.by)) return;
    const all = [...others, naming].sort(
      (a, b) => Number(b.isCertain) - Number(a.isCertain) || Number(a.isOptional) - Number(b.isOptional),
    );
    this.namings.set(path, all.slice(0, MOST_NAMINGS));
  }
}
