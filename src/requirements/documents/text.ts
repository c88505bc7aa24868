import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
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

export function readUserFile(path: string): string {
  try {
    enforce("yamlSize", statSync(path).size, "it");
    return decodeText(readFileSync(path));
  } catch (error) {
    throw failure(`cannot read ${path}`, error);
  }
}

/** Text as editors and PowerShell save it: UTF-8 or UTF-16, with or without a BOM, with any line endings. */
export function decodeText(bytes: Buffer): string {
  enforce("yamlSize", bytes.length, "it");
  const [first, second] = bytes;
  const isLittle = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBig = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (!isLittle && !isBig && !isUtf8(bytes)) {
    const line = bytes.toString().split("\uFFFD", 1)[0]?.split("\n").length;
    throw new GateError(`line ${line} is not UTF-8. Save the file as UTF-8`);
  }
  const text = new TextDecoder(isLittle ? "utf-16le" : isBig ? "utf-16be" : "utf-8").decode(bytes);
  if (text.includes("\0")) throw new GateError("it is not text. Save the file as UTF-8");
  // Joined files keep their BOMs, each at the start of a line.
  return text.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, "");
}
