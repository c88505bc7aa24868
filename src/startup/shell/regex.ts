import { isKnown, knownStart } from "../../domain/unknown.ts";
import { CLASSES, namesOtherSystem } from "./pattern.ts";

/** Patterns come from the image, so one that could backtrack for long is not run at all. */
const MOST_WORK = 2_000_000;

const TOKEN = /\[\^?\]?(?:\[:\w+:\]|[^\]]){0,100}\]|\\.|./gs;

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** A basic regular expression, as grep reads it, written as an extended one. */
export function fromBasic(pattern: string): string {
  return pattern.replace(TOKEN, (token) =>
    /^\\[(){}|+?]$/.test(token) ? token.slice(1) : /^[(){}|+?]$/.test(token) ? `\\${token}` : token,
  );
}

/** Matches a POSIX extended regular expression: the match and its groups, null for none, undefined for unknown. */
export function matchRegex(pattern: string, text: string, flags = ""): string[] | null | undefined {
  if (!isKnown(pattern) || pattern.length > 500) return undefined;
  if (!isKnown(text)) return namesOtherSystem(pattern, knownStart(text)) ? null : undefined;
  const tokens = (pattern.match(TOKEN) ?? []).map(translate);
  const source = tokens.join("");
  const repeats = tokens.filter((token) => /^[*+{]$/.test(token ?? "")).length + (pattern.startsWith("^") ? 0 : 1);
  const forks = tokens.filter((token) => token === "?" || token === "(").length;
  const isNested = tokens.some((token, index) => token === ")" && /^[*+{]$/.test(tokens[index + 1] ?? ""));
  if (tokens.includes(undefined) || isNested || /\(\?|[*+?}]\?/.test(pattern)) return undefined;
  const alternatives = tokens.filter((token) => token === "|").length + 1;
  if ((text.length + 1) ** repeats * Math.max(alternatives, 2) ** forks > MOST_WORK) return undefined;
  try {
    const match = new RegExp(source, `s${flags}`).exec(text);
    return match && Array.from(match, (group) => group ?? "");
  } catch {
    return undefined;
  }
}

function translate(token: string): string | undefined {
  if (token.length > 2 && token.startsWith("[")) {
    const members = token
      .slice(1, -1)
      .replace(/\[:(\w+):\]|[\\[\]]/g, (text, name) => (name ? (CLASSES[name] ?? "\0") : `\\${text}`));
    return members.includes("\0") ? undefined : `[${members}]`;
  }
  // Escaped letters and digits are back-references or extensions.
  return /^\\[\w<>'`]$/.test(token) && !/^\\[swSWb]$/.test(token) ? undefined : token;
}
