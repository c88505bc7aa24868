// biome-ignore-all lint/suspicious/noControlCharactersInRegex: file signatures are made of them

import type { Fault } from "../../domain/findings.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { decodeName } from "../../foundation/names.ts";
import { shorten } from "../../foundation/wording.ts";

/** Linux looks at no more than this to decide how to execute a file. */
export const HEAD_SIZE = 256;

export interface Shebang {
  interpreter: string;
  /** All the rest of the line is one argument. */
  argument: string | undefined;
}

export function parseShebang(head: Buffer): Shebang | undefined {
  const text = head.toString("latin1", 0, HEAD_SIZE);
  const [line, interpreter, rest] = /^#![ \t]*([^ \t\n\0]+)([^\n\0]*)/.exec(text) ?? [];
  const isNameCutOff = line?.length === HEAD_SIZE && !rest;
  if (!interpreter || isNameCutOff) return undefined;
  const argument = rest?.replace(/^[ \t]+|[ \t]+$/g, "");
  return { interpreter: decodeName(interpreter), argument: argument ? decodeName(argument) : undefined };
}

/** What a file is, when the kernel knows neither an ELF header nor a #! line in it. */
export interface NonProgram {
  /** Follows the file's name. */
  what: string;
  hint: string;
  /** An `other-script` has a misplaced #! line that names no shell. */
  kind: "empty" | "data" | "shell-script" | "other-script";
  preview?: string;
}

const DOWNLOAD = "a download probably failed: use curl --fail --location, and verify a checksum";
const UNPACK = "unpack it in the build, and install the program from it";
const FOR_LINUX = "build or download it for Linux (GOOS=linux)";

const SIGNATURES: [RegExp, what: string, hint: string][] = [
  [
    /^(\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba[\xbe\xbf]\0\0\0[^\x20-\xff])/,
    "a Mach-O program for macOS",
    FOR_LINUX,
  ],
  [/^\xca\xfe\xba\xbe/, "a Java class file", "start it with java"],
  [/^MZ(?!qFpD)[^\0]*\0/, "a PE program for Windows", FOR_LINUX],
  [/^\0asm/, "a WebAssembly module", "start it with a WebAssembly runtime"],
  [/^\x1f\x8b/, "a gzip archive", UNPACK],
  [/^PK\x03\x04/, "a zip or jar archive", "unpack it in the build; start a jar with java -jar"],
  [/^(\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|7z\xbc\xaf)/, "a compressed archive", UNPACK],
  [/^.{257}ustar/s, "a tar archive", UNPACK],
  [/^(!<arch>\n|\xed\xab\xee\xdb)/, "a package or static library archive", UNPACK],
  [/^(\xff\xfe|\xfe\xff)/, "UTF-16 text", "save it as UTF-8 without a BOM"],
  [
    /^version https:\/\/git-lfs\./,
    "a Git LFS pointer",
    "check out with lfs: true, or run git lfs pull before the build",
  ],
  [/^(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|h1|title|a href)/i, "an HTML page", DOWNLOAD],
  [/^(\xef\xbb\xbf)?\s*<(\?xml|!--|!doctype|[a-z][\w:-]*(>|\s+[\w:]+=))/i, "an XML document", DOWNLOAD],
  [/^(\xef\xbb\xbf)?\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\{\}\s*\]?\s*$)/, "a JSON document", DOWNLOAD],
  [
    /^\s*([345]\d\d\b|not found|forbidden|unauthorized|access denied|bad request|moved |error[: ]).{0,200}\s*$/i,
    "an error message",
    DOWNLOAD,
  ],
];

export function identify(file: FileNode): NonProgram {
  const head = readFile(file, 0, 1024).toString("latin1");
  if (head.trim() === "" && file.size <= 1024) {
    return { what: "is empty", hint: "the step that writes it failed or was skipped", kind: "empty" };
  }
  // Shells refuse a file with a zero byte in its first line.
  const isBinary = /^[^\n]*\0/.test(head);
  const preview = isBinary ? {} : { preview: shorten(decodeName(head.trim().split("\n")[0] ?? ""), 100) };
  const [, what, hint = ""] = SIGNATURES.find(([pattern]) => pattern.test(head)) ?? [];
  if (what)
    return {
      what: `is ${what}, not a Linux program`,
      hint,
      kind: "data",
      ...(head.includes("\0") ? {} : preview),
    };
  if (isBinary)
    return {
      what: "is binary data, not a Linux program",
      hint: "copy the program itself into the image",
      kind: "data",
    };

  const [, before, line = ""] = /^(\xef\xbb\xbf|\s+)(#!.*)/.exec(head) ?? [];
  if (!before) return { what: "has no #! line", hint: "start it with #!/bin/sh or #!/bin/bash", kind: "shell-script" };
  const isBom = before.startsWith("\xef");
  return {
    what: `has ${isBom ? "a BOM (U+FEFF)" : before.includes("\n") ? "a blank line" : "a space"} before its #! line`,
    hint: isBom ? "save it as UTF-8 without a BOM" : "make #! the first two bytes of the file",
    kind: /\b(ba|da|a)?sh\b/.test(line) ? "shell-script" : "other-script",
  };
}

export function notAProgram(path: string, { what, hint, preview }: Omit<NonProgram, "kind">): Fault {
  const evidence = preview ? [{ label: "begins", text: preview }] : [];
  return { rule: "not-a-program", severity: "error", path, message: `${path} ${what}`, hint, evidence };
}
