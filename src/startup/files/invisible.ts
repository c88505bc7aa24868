import { isUtf8 } from "node:buffer";
import type { Fault, SourceLocation } from "../../domain/findings.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";

/** Characters that look like a space or like nothing, and that programs treat as letters. */
export const INVISIBLE = /[\u00A0\u00AD\u1680\u180E\u2000-\u200F\u2028-\u202F\u205F-\u2064\u2066-\u2069\u3000\uFEFF]/g;

const NAMES: Record<string, string> = {
  "\r": "carriage return, from CRLF line endings",
  "\u00A0": "no-break space",
  "\u00AD": "soft hyphen",
  "\u200B": "zero-width space",
  "\u200C": "zero-width non-joiner",
  "\u200D": "zero-width joiner",
  "\u202F": "narrow no-break space",
  "\u2060": "word joiner",
  "\u3000": "ideographic space",
  "\uFEFF": "byte order mark, BOM",
};

const MOST_BYTES = 4 * 2 ** 20;
const MOST_PER_FILE = 10;

export function codePoint(character: string): string {
  return `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
}

export interface Position {
  line: number;
  column: number;
}

export function invisibleCharacter(path: string, character: string, { line, column }: Position, effect = ""): Fault {
  const name = NAMES[character] ?? (/\s/.test(character) ? "an unusual space" : "a formatting character");
  const hint =
    character === "\r"
      ? "save the file with LF line endings; in .gitattributes, *.sh text eol=lf"
      : /\s/.test(character) && character !== "\uFEFF"
        ? "replace it with a plain space"
        : "delete it";
  return {
    rule: "invisible-character",
    severity: "warning",
    path,
    subject: codePoint(character),
    // CRLF is one fault of the whole file, not one for each line.
    distinct: character === "\r" ? "" : `${line}:${column}`,
    message: `${path} has ${codePoint(character)} (${name}) at line ${line}, column ${column}${effect}`,
    hint,
  };
}

export function checkTextFile(path: string, file: FileNode): Fault[] {
  if (file.size > MOST_BYTES || readFile(file, 0, 4096).includes(0)) return [];
  const bytes = readFile(file, 0, file.size);
  return isUtf8(bytes) && !bytes.includes(0) ? checkText(path, bytes.toString()) : [];
}

/** In a line with other non-ASCII text, or in a comment, such a character is probably intended. */
export function checkText(path: string, text: string, start?: SourceLocation): Fault[] {
  if (text.search(INVISIBLE) < 0) return [];
  const faults: Fault[] = [];
  for (const [index, line] of text.split("\n").entries()) {
    const visible = line.replace(INVISIBLE, "");
    if (visible === line || /[^\0-\x7f\uE000]/.test(visible) || /^\s*(#|\/\/|;|!|--\s|<!--|\/\*|\* )/.test(visible))
      continue;
    for (const { 0: character, index: at } of line.matchAll(INVISIBLE)) {
      if (/\s(#|\/\/)/.test(line.slice(0, at).replace(/"[^"]*"/g, ""))) break;
      const fault = invisibleCharacter(path, character, { line: index + 1, column: at + 1 });
      faults.push(start ? { ...fault, source: { file: start.file, line: start.line + index } } : fault);
      if (faults.length === MOST_PER_FILE) return faults;
    }
  }
  return faults;
}
