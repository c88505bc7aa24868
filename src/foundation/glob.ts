import picomatch from "picomatch/posix.js";
import { enforce } from "./limits.ts";

export function isGlob(pattern: string): boolean {
  return /[*?]|\[.+\]|\{.*,.*\}/.test(pattern);
}

/** `*`, `?`, `[…]`, `{a,b}` and `**`. Dot files are not special, and a pattern always matches its own text. */
export function globMatcher(pattern: string): (text: string) => boolean {
  if (!isGlob(pattern)) return (text) => text === pattern;
  const glob = new PathGlob(pattern);
  // Most texts lack the pattern's longest plain piece, and that is much faster to test.
  const pieces = pattern.split(/[[{\\].*[\]}]|[[{\\].*|[/*?]/s);
  const plain = pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest));
  const start = pattern.slice(0, pattern.search(/\/?[*?[{\\]/));
  return (text) => text.includes(plain) && text.startsWith(start) && (text === pattern || glob.matches(text));
}

/** The places in a pattern that a path so far may have reached. */
export type GlobState = ReadonlySet<number>;

type Part = ((name: string) => boolean) | "**" | "end";

/**
 * Matches a path one name at a time, following every place in the pattern at once. One regular expression for the
 * whole path would try each way to share the folders among several `**`.
 */
export class PathGlob {
  readonly start: GlobState;
  /** The parts of every alternative, each followed by "end". */
  private readonly parts: Part[] = [];

  constructor(pattern: string) {
    const starts = expandBraces(pattern.replace(/\[[!^]\/\]/g, "?"), /\/|\*\*/).map((alternative) => {
      const first = this.parts.length;
      this.parts.push(...alternative.split("/").map((part) => (part === "**" ? part : nameMatcher(part))), "end");
      return first;
    });
    this.start = this.withSkips(starts);
  }

  /** The state one name deeper. */
  step(state: GlobState, name: string): GlobState {
    const next: number[] = [];
    for (const at of state) {
      const part = this.parts[at];
      if (part === "**") next.push(at);
      else if (part !== "end" && part?.(name)) next.push(at + 1);
    }
    return this.withSkips(next);
  }

  accepts(state: GlobState): boolean {
    for (const at of state) if (this.parts[at] === "end") return true;
    return false;
  }

  /** Whether a longer path could match. */
  canGoOn(state: GlobState): boolean {
    for (const at of state) if (this.parts[at] !== "end") return true;
    return false;
  }

  matches(path: string): boolean {
    return this.accepts(path.split("/").reduce((state, name) => this.step(state, name), this.start));
  }

  /** `**` may match no folder at all. A set's iterator also visits what is added on the way. */
  private withSkips(places: number[]): GlobState {
    const state = new Set(places);
    for (const at of state) if (this.parts[at] === "**") state.add(at + 1);
    return state;
  }
}

function nameMatcher(pattern: string): (name: string) => boolean {
  if (!isGlob(pattern) && !pattern.includes("\\")) return (name) => name === pattern;
  const literalGroups = pattern.replace(/(?<!\\)[()|]/g, "\\$&");
  const matches = picomatch(literalGroups, { dot: true, nonegate: true, noextglob: true, posix: true, flags: "s" });
  return (name) => name === pattern || matches(name);
}

/** The innermost braces with a comma. Escapes and brackets are matched so that they are skipped. */
const BRACES = /\\.|\[[^\]/]+\]|\{((?:[^{}]|(?<=\[)[{}](?=\]))*)\}/gs;
const COMMA = /(?<!\\|\[(?=,\])),/;

/** Expands `{a,b}`, because a choice may hold slashes. With `only`, only braces whose text matches it are expanded. */
export function expandBraces(pattern: string, only = /,/): string[] {
  if (!only.test(/\{.*\}/s.exec(pattern)?.[0] ?? "")) return [pattern];
  for (const { 0: whole, 1: inside = "", index } of pattern.matchAll(BRACES)) {
    if (!COMMA.test(inside)) continue;
    const [before, after] = [pattern.slice(0, index), pattern.slice(index + whole.length)];
    return inside.split(COMMA).flatMap((choice) => expandBraces(before + choice + after, only));
  }
  return [pattern];
}

/** In a list, each choice of `{a,b}` is an item of its own, and so must match. */
export function choicesOf(item: string): string[] {
  const groups = Array.from(item.matchAll(BRACES), ([, inside = ""]) => inside.split(COMMA).length);
  enforce(
    "choices",
    groups.reduce((product, size) => product * size, 1),
    `"${item}"`,
  );
  return [...new Set(expandBraces(item))];
}
