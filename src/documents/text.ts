import { escapeMarks } from "../domain/unknown.ts";
import { collect } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { enforce, LIMITS } from "../foundation/limits.ts";
import { readPath } from "../foundation/pipe.ts";

/** The text of one of the user's files, which may be a pipe. */
export async function readText(context: RunContext, path: string): Promise<string> {
  try {
    return decodeText(await collect(readPath(context, path), LIMITS.yamlSize.most));
  } catch (error) {
    throw failure(`cannot read ${path}`, error);
  }
}

const ENCODING_BY_BOM: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };
const NOT_TEXT = "it is not UTF-8 text, or UTF-16 text with a BOM. Save the file as UTF-8";

/** Text as editors and PowerShell save it: UTF-8, or UTF-16 with its BOM, with any line endings. */
export function decodeText(bytes: Buffer): string {
  enforce("yamlSize", bytes.length, "it");
  let text: string;
  try {
    text = new TextDecoder(ENCODING_BY_BOM[bytes.toString("hex", 0, 2)], { fatal: true }).decode(bytes);
  } catch {
    throw new GateError(NOT_TEXT);
  }
  // UTF-16 without a BOM, and UTF-32, decode with no error but are full of NULs.
  if (text.includes("\0")) throw new GateError(NOT_TEXT);
  // Joined files keep their BOMs, each at the start of a line.
  return escapeMarks(text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, ""));
}
