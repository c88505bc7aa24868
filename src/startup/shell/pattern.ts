import { isKnown, UNKNOWN } from "../../domain/unknown.ts";

// Shell patterns. They come from the image, so they are matched without a backtracking regular expression.

type Token = "*" | ((character: string) => boolean);

const CLASSES: Record<string, string> = {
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
  const tokens = isKnown(text) && text.length <= LONGEST ? tokenize(pattern) : undefined;
  return tokens && matchingLengths(tokens, text.split("")).at(-1) === text.length;
}

/** `${text#pattern}` and its three siblings. */
export function removePattern(text: string, operator: string, pattern: string): string {
  const tokens = isKnown(text) && text.length <= LONGEST ? tokenize(pattern) : undefined;
  if (!tokens) return UNKNOWN;
  const isSuffix = operator.startsWith("%");
  const lengths = isSuffix
    ? matchingLengths(tokens.reverse(), text.split("").reverse())
    : matchingLengths(tokens, text.split(""));
  const length = (operator.length === 2 ? lengths.at(-1) : lengths[0]) ?? 0;
  return isSuffix ? text.slice(0, text.length - length) : text.slice(length);
}
