// Text from an image stays text, wherever it is shown.

const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\uFFFE\uFFFF]|(?! )\p{Zs}/gu;
const SHORT_FORMS: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

const hex = (code: number): string => code.toString(16).padStart(4, "0");

/** One line that neither a terminal nor the Actions runner will act on. The runner acts on `##[` anywhere in a line. */
export function printable(text: string): string {
  return text
    .replace(UNPRINTABLE, (character) => SHORT_FORMS[character] ?? `\\u${hex(character.codePointAt(0) ?? 0)}`)
    .replaceAll("##[", "##\\[")
    .replace(/^(\s*)::/, "$1\\::");
}

/** The same for a program's output or a command, where a tab is part of the layout. */
export function printableCode(text: string): string {
  return text.split("\t").map(printable).join("\t");
}

/** A Markdown block that none of its lines can close. */
export function codeBlock(lines: string[], indent: string): string {
  const runs = lines.flatMap((line) => line.match(/`+/g) ?? []);
  const fence = "`".repeat(Math.max(2, ...runs.map(({ length }) => length)) + 1);
  return [`${fence}text`, ...lines.map(printableCode), fence].map((line) => indent + line).join("\n");
}

/** For XML, HTML and Markdown alike: character references mean the same in all three. */
function withReferences(text: string, special: RegExp): string {
  return printable(text).replace(special, (character) => `&#${character.charCodeAt(0)};`);
}

export function xml(text: string): string {
  return withReferences(text, /[&<>"']/g);
}

/** Also keeps addresses and @names from becoming links. */
export function markdown(text: string): string {
  return withReferences(text, /[&<>"\\`*_[\]|~$@#!]|:(?=\/\/|\w+:)|(?<=www)\./g);
}

/** The same value for a parser, but safe in a log. */
export function json(value: unknown): string {
  const escaped = JSON.stringify(value, null, 2)
    .replace(
      /[\u007F-\u00A0\u200B-\u200F\u2028-\u202E\u2066-\u2069\uFEFF]/g,
      (character) => `\\u${hex(character.charCodeAt(0))}`,
    )
    .replaceAll("##[", "#\\u0023[");
  return `${escaped}\n`;
}
