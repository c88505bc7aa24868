import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isRule } from "../domain/findings.ts";
import { GateError } from "../foundation/errors.ts";

// The one reader of lists, for inputs, flags and the entries of a rules file.
//
// People write lists with new lines, commas, spaces, quotes, YAML dashes or JSON brackets. A path may contain a comma or
// a space too, so each kind of list has its own test of whether a separator really ends an item.

interface Gap {
  /** The item so far. */
  before: string;
  separator: string;
  /** The rest of the line. */
  after: string;
  /** The base folder for relative paths on the host. */
  folder: string;
}

const startsImagePath = ({ after }: Gap): boolean => /^(\/|\*\*|~\/|\.\.?\/)/.test(after);

const ENDS_ITEM = {
  /** Items that never contain a separator: tags, platforms, hosts and image names. */
  words: () => true,
  "image-paths": startsImagePath,
  /** Paths in the image, among names of programs, libraries or variables. */
  "paths-or-names": (gap) =>
    startsImagePath(gap) || !gap.before.includes("/") || /^(\$|lib[^\s/]*\.so)/.test(gap.after),
  "host-paths": endsHostPath,
  ignores: ({ before, separator, after }) =>
    isRule(/^[^\s,;|]*/.exec(after)?.[0] ?? "") || (separator.includes(",") && !/\s/.test(before)),
  reports: ({ separator, after }) =>
    /^(text|json|junit|sarif|markdown) *=/i.test(after) || (/\s/.test(separator) && /^\w+=/.test(after)),
} satisfies Record<string, (gap: Gap) => boolean>;

export type ListKind = keyof typeof ENDS_ITEM;

const QUOTES: Record<string, string> = { '"': '"', "'": "'", "`": "`", "“": "”", "‘": "’" };
const BRACKETS: Record<string, string> = { "{": "}", "[": "]", "(": ")", "<": ">" };
/** Includes what separates items in a list that was folded into one line: a dash, "and", or a literal `\n`. */
const SEPARATOR = /(?:[\s,;|\p{Cf}]|\\n(?=\/))+(?:(?:-|and)\s+)?/uy;
const LINE_START = /^[\s,\p{Cf}]*(?:[-*•–](?:\s+|$))?/u;

/** The items of a list as the user typed it. Quotes keep an item whole. */
export function readList(text: string, kind: ListKind, folder = "."): string[] {
  return withoutBrackets(text.trim())
    .split(/[\r\n]+/)
    .flatMap((line) => readLine(line.replace(LINE_START, "").replace(/^#.*|\s\\$/, ""), kind, folder))
    .filter((item) => item.trim());
}

/** Unwraps `[a, b]`. A glob's `[a-z]`, a template's `[[ x ]]` and the host `[::1]` are not lists. */
function withoutBrackets(text: string): string {
  const isList = /^\[(?![[\da-f]*:)(?!\[)/.test(text) && endOfGroup(text, 0) === text.length;
  return isList && /^\[\]$|[\s,"'/.=]/.test(text) ? text.slice(1, -1) : text;
}

function readLine(line: string, kind: ListKind, folder: string): string[] {
  const items: string[] = [];
  for (let start = 0; start < line.length && !line.startsWith("# ", start); ) {
    const quote = QUOTES[line.charAt(start)];
    const end = quote ? endOfQuote(line, start, quote) : endOfPlain(line, start, kind, folder);
    items.push(quote ? line.slice(start + 1, end - 1) : line.slice(start, end));
    start = end + separatorAt(line, end).length;
  }
  return items;
}

function separatorAt(line: string, at: number): string {
  const pattern = new RegExp(SEPARATOR);
  pattern.lastIndex = at;
  return pattern.exec(line)?.[0] ?? "";
}

function endOfQuote(line: string, start: number, quote: string): number {
  for (let end = line.indexOf(quote, start + 1) + 1; end > 0; end = line.indexOf(quote, end) + 1) {
    if (end === line.length || separatorAt(line, end)) return end;
  }
  throw new GateError(`the quote that starts ${line.slice(start)} is not closed at the end of an item`);
}

function endOfPlain(line: string, start: number, kind: ListKind, folder: string): number {
  for (let at = start; at < line.length; ) {
    const separator = separatorAt(line, at);
    if (!separator) {
      at = endOfGroup(line, at) ?? at + 1;
      continue;
    }
    const gap = { before: line.slice(start, at), separator, after: line.slice(at + separator.length), folder };
    const quote = QUOTES[gap.after.charAt(0)];
    const next = quote ? { ...gap, after: gap.after.slice(1) } : gap;
    if (/^($|# )/.test(gap.after) || ENDS_ITEM[kind](next) || (quote && kind !== "ignores" && /,/.test(separator)))
      return at;
    at += separator.length;
  }
  return line.length;
}

/** Where the brackets or double quotes that open here are closed, as in `{a,b}` and `{{ .Values.image }}`. */
function endOfGroup(text: string, start: number): number | undefined {
  const open = text.charAt(start);
  if (open === '"') return text.indexOf(open, start + 1) + 1 || undefined;
  const close = BRACKETS[open];
  for (let at = start, depth = 0; close && at < text.length; at++) {
    if (text[at] === open) depth++;
    else if (text[at] === close && --depth === 0) return at + 1;
  }
  return undefined;
}

/** A separator inside the name of something that exists is part of that name. */
function endsHostPath({ before, separator, after, folder }: Gap): boolean {
  const exists = (path: string): boolean => existsSync(resolve(folder, path));
  const ends = Array.from(after.matchAll(/[/\s,;|]|$/g), ({ index }) => index);
  if (ends.some((end) => exists(before + separator + after.slice(0, end)))) return false;
  return /,\s/.test(separator) || exists(before) || /(\.(ya?ml|json|tgz)|\*)$|^[a-z-]+:/.test(before);
}

/** An item's value without the quotes around it. */
export function unquoted(text: string): string {
  return text.length > 1 && QUOTES[text.charAt(0)] === text.at(-1) ? text.slice(1, -1) : text;
}
