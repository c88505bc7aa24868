import { isUtf8 } from "node:buffer";
import { escapeMarks } from "../../domain/unknown.ts";
import { collect } from "../../foundation/bytes.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { enforce, LIMITS } from "../../foundation/limits.ts";
import { readPath } from "../../foundation/pipe.ts";

/** The text of one of the user's files, which may be a pipe. */
export async function readText(context: RunContext, path: string): Promise<string> {
  try {
    return decodeText(await collect(readPath(context, path), LIMITS.yamlSize.most));
  } catch (error) {
    throw failure(`cannot read ${path}`, error);
  }
}

const ENCODING_BY_BOM: Record<string, string> = { fffe: "utf-16le", feff: "utf-16be" };

/** Text as editors and PowerShell save it: UTF-8, or UTF-16 with its BOM, with any line endings. */
export function decodeText(bytes: Buffer): string {
  enforce("yamlSize", bytes.length, "it");
  const encoding = ENCODING_BY_BOM[bytes.toString("hex", 0, 2)] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  const flaw = text.search(encoding === "utf-8" && isUtf8(bytes) ? /\0/ : /[\0\uFFFD]/);
  if (flaw >= 0)
    throw new GateError(`line ${text.slice(0, flaw).split("\n").length} is not UTF-8 text. Save the file as UTF-8`);
  // Joined files keep their BOMs, each at the start of a line.
  return escapeMarks(text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, ""));
}
