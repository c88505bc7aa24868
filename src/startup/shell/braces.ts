import type { Word, WordPart } from "unbash";

const MOST_WORDS = 200;

/** Bash's `a{b,c}` and `{1..3}`, where the braces hold plain text. Any others are left, and expand to unknown text. */
export function expandBraces(word: Word): Word[] {
  if (!word.parts?.some(({ type }) => type === "BraceExpansion")) return [word];
  let variants: WordPart[][] = [[]];
  for (const part of word.parts) {
    const texts = part.type === "BraceExpansion" ? alternativesOf(part.text.slice(1, -1)) : undefined;
    const choices = texts?.map(
      (text): WordPart => ({ type: "Literal", pos: part.pos, end: part.end, text, value: text }),
    );
    variants = variants.flatMap((parts) => (choices ?? [part]).map((choice) => [...parts, choice]));
    if (variants.length > MOST_WORDS) return [word];
  }
  const { pos, end, text, value } = word;
  return variants.map((parts) => ({ type: "Word", pos, end, text, value, parts }));
}

function alternativesOf(text: string): string[] | undefined {
  const [, from, to] = (/^(0|[1-9]\d*)\.\.(0|[1-9]\d*)$/.exec(text) ?? []).map(Number);
  if (from === undefined || to === undefined)
    return /^[\w./:=+@-]+(,[\w./:=+@-]+)+$/.test(text) ? text.split(",") : undefined;
  const length = Math.abs(to - from) + 1;
  return length > MOST_WORDS
    ? undefined
    : Array.from({ length }, (_, index) => String(from + Math.sign(to - from) * index));
}
