import { GateError } from "../foundation/errors.ts";
import { choicesOf } from "../foundation/glob.ts";

// Paths and globs in the image, as people type them. A glob that matches nothing passes `absent`, so a typo in one is
// either corrected or refused.

export function parseImagePath(text: string): string {
  if (text.startsWith("/")) return parseGlob(text);
  if (text.startsWith("**")) return parseGlob(`/${text}`);
  const name = text.replace(/^(~|\.\.?|\$HOME|\$\{HOME\})\//, "");
  const advice = /^[\w.*?{[][^\s\\]*$/.test(name) ? `To match it in any folder, write /**/${name}` : "Start it with /";
  throw new GateError(`"${text}" is not an absolute path. ${advice}`);
}

export function parseGlob(text: string): string {
  const refuse = (why: string): never => {
    throw new GateError(`"${text}" ${why}`);
  };
  const plain = text.replace(/\\.|\[[^\]]+\]/g, "_");
  const [opened, closed] = [plain.split("{").length, plain.split("}").length];
  if (opened !== closed && /[*?,]/.test(plain)) refuse("has an unmatched { or }. Write a literal one as [{] or [}]");
  if (/[*?].*[{(][^/]*\|[^/]*[})]/.test(plain)) refuse("has a | between its choices. Write them as {a,b}");
  if (/\*\.\[\w{2,}(\s*[,|]\s*\w{2,})+\]$/.test(text)) refuse("has [ ] around its choices. Write them as {a,b}");
  if (/^[^"]*"$/.test(text)) refuse("ends in a quote that was never opened");
  // Too many choices are refused before an image is read.
  choicesOf(text);
  return text
    .replace(/\{.*\}/s, withoutSpacesInChoices)
    .replace(/(?<=\*\.)\{(\w+)\}/g, "$1")
    .replace(/(?<=^|\/)\*{2,}(?=[^*/])/g, "**/*")
    .replace(/(?<=^|\/)([^/*{},]+)\*\*([^/*{},]+)$/, "{$1*$2,$1*/**/*$2}");
}

/** What `parseGlob` makes of `a**b`. These braces are not the user's, so either choice will do. */
const AT_ANY_DEPTH = /\{([^/*{},]+)\*([^/*{},]+),\1\*\/\*\*\/\*\2\}$/;

/** The patterns in an item of a list. Each of them must match. */
export function imageChoices(pattern: string): string[] {
  const end = pattern.search(AT_ANY_DEPTH);
  return end < 0 ? choicesOf(pattern) : choicesOf(pattern.slice(0, end)).map((start) => start + pattern.slice(end));
}

function withoutSpacesInChoices(braces: string): string {
  return braces.includes(",") ? braces.replace(/(?<=[{,])\s+|\s+(?=[,}])/g, "") : braces;
}

/** A path, a glob, a library's name, or a variable, which is returned as `$NAME`. */
export function parseProvided(text: string): string {
  if (!text.startsWith("$")) return parseGlob(text);
  const [, bare, braced] = /^\$(?:([a-z_]\w*)|\{([a-z_]\w*)\})$/i.exec(text) ?? [];
  if (bare ?? braced) return `$${bare ?? braced}`;
  throw new GateError(`"${text}" is not a variable. Write $NAME alone, with no value and no path after it`);
}
