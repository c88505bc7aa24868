import { isFilled, isKnown, knownStart, UNKNOWN } from "../../domain/unknown.ts";

// Shell patterns. They come from the image, so they are matched without a backtracking regular expression.

type Token = "*" | ((character: string) => boolean);

export const CLASSES: Record<string, string> = {
  alpha: "A-Za-z",
  digit: "0-9",
  alnum: "A-Za-z0-9",
  upper: "A-Z",
  lower: "a-z",
  space: " \t-\r",
  blank: " \t",
  xdigit: "0-9A-Fa-f",
};

const LONGEST = 1024;
const LONGEST_TEXT = 16_384;

/** Whether a pattern looks for another operating system in the output of uname, whose details are not known. */
export function namesOtherSystem(pattern: string, text: string): boolean {
  return (
    /^linux /i.test(text) &&
    /cygwin|mingw|msys|darwin|bsd|sunos|aix|os.?[34][09]0/i.test(pattern) &&
    !/linux/i.test(pattern)
  );
}

export function escapePattern(text: string): string {
  return text.replace(/[\\*?[\]]/g, "\\$&");
}

/** Undefined for a pattern that is not known, or not understood. */
function tokenize(pattern: string): Token[] | undefined {
  if (!isKnown(pattern) || pattern.length > LONGEST) return undefined;
  const tokens: Token[] = [];
  for (const [text, negation, members] of pattern.matchAll(/\\.|\[([!^]?)(\]?(?:\[:\w+:\]|[^\]]){0,100}?)\]|./gs)) {
    if (text === "*") tokens.push("*");
    else if (text === "?") tokens.push(() => true);
    else if (members === undefined) tokens.push((character) => character === text.at(-1));
    else {
      const list = members.replace(/\[:(\w+):\]/g, (_, name) => CLASSES[name] ?? "\\");
      if (list === "" || list.includes("\\")) return undefined;
      const ranges = Array.from(list.matchAll(/(.)(?:-(.))?/gs), ([, from = "", to = from]) => [from, to] as const);
      tokens.push((character) => ranges.some(([from, to]) => character >= from && character <= to) === !negation);
    }
  }
  return tokens;
}

/** The lengths of the beginnings of `text` that the tokens match, shortest first. */
function matchingLengths(tokens: Token[], text: string[]): number[] {
  let lengths = [0];
  for (const token of tokens) {
    const [shortest] = lengths;
    if (shortest === undefined) break;
    lengths =
      token === "*"
        ? Array.from({ length: text.length - shortest + 1 }, (_, index) => shortest + index)
        : lengths.filter((at) => at < text.length && token(text[at] as string)).map((at) => at + 1);
  }
  return lengths;
}

export function matchesPattern(pattern: string, text: string): boolean | undefined {
  if (pattern === "*") return true;
  const tokens = text.length * pattern.length <= LONGEST ** 2 ? tokenize(pattern) : undefined;
  if (!tokens) return undefined;
  if (isKnown(text)) return matchingLengths(tokens, text.split("")).at(-1) === text.length;

  // If a text is partly unknown, its known start may still decide the match.
  const start = knownStart(text).split("");
  if (tokens.length === 0) return isFilled(text) ? false : undefined;
  if (namesOtherSystem(pattern, start.join(""))) return false;
  if (tokens.at(-1) === "*" && matchingLengths(tokens, start).length > 0) return true;
  const fixed = tokens.includes("*") ? tokens.slice(0, tokens.indexOf("*")) : tokens;
  const isTooLong = fixed === tokens && start.length > tokens.length;
  return isTooLong || matchingLengths(fixed.slice(0, start.length), start).length === 0 ? false : undefined;
}

/** `${text/pattern/replacement}` and its variants. */
export function replacePattern(text: string, operator: string, pattern: string, replacement: string): string {
  const tokens = isKnown(text) && text.length <= LONGEST && !replacement.includes("&") ? tokenize(pattern) : undefined;
  if (!tokens || (tokens.includes("*") && text.length * tokens.length > LONGEST * 8)) return UNKNOWN;
  const characters = text.split("");
  let result = "";
  for (let at = 0; at <= text.length; at++) {
    const length = matchingLengths(tokens, characters.slice(at)).at(-1);
    const isMatch =
      operator === "/#"
        ? at === 0 && length !== undefined
        : operator === "/%"
          ? length === text.length - at
          : Boolean(length);
    if (isMatch && operator !== "//") return result + replacement + text.slice(at + (length ?? 0));
    result += isMatch ? replacement : text.charAt(at);
    if (isMatch) at += (length ?? 1) - 1;
    if (result.length > LONGEST_TEXT) return UNKNOWN;
  }
  return result;
}

/** `${text#pattern}` and its three variants. */
export function removePattern(text: string, operator: string, pattern: string): string {
  const tokens = isKnown(text) && text.length * pattern.length <= LONGEST ** 2 ? tokenize(pattern) : undefined;
  if (!tokens) return UNKNOWN;
  const isSuffix = operator.startsWith("%");
  const lengths = isSuffix
    ? matchingLengths(tokens.reverse(), text.split("").reverse())
    : matchingLengths(tokens, text.split(""));
  const length = (operator.length === 2 ? lengths.at(-1) : lengths[0]) ?? 0;
  return isSuffix ? text.slice(0, text.length - length) : text.slice(length);
}
