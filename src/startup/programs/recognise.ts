import { posix } from "node:path";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import type { Named } from "../loader/link.ts";

const LARGEST = 16 * 2 ** 20;

/** Marks in a small program's own text, which tell what it is and how it was built. */
export interface Traits {
  shell: "bash" | "dash" | "ash" | undefined;
  hasPipefail: boolean;
  hasEnvSplit: boolean;
  /** Whether its execvp hands a script without #! to /bin/sh, as glibc's does and musl's does not. */
  usesGlibc: boolean;
  hasBashApplet: boolean;
  /** BusyBox applets that this build runs by name, without a link on PATH. */
  applets: ReadonlySet<string> | undefined;
}

export const traitsOf = oncePerFile((file: FileNode): Traits => {
  const bytes = readFile(file, 0, file.size <= LARGEST ? file.size : 0);
  const isBusyBox = bytes.includes("BusyBox v");
  const isBash = bytes.includes("GNU bash");
  const isDash = bytes.includes("Syntax error: %s") && bytes.includes("Bad substitution");
  // No mark tells that option itself. Debian's and Ubuntu's builds have it; Alpine's and the official image's do not.
  const isStandalone = isBusyBox && (bytes.includes(" (Debian 1:") || bytes.includes(" (Ubuntu 1:"));
  return {
    shell: isBusyBox ? "ash" : isBash ? "bash" : isDash ? "dash" : undefined,
    hasPipefail: bytes.includes("pipefail"),
    hasEnvSplit: bytes.includes("split-string") || file.size > LARGEST,
    usesGlibc: bytes.includes("GLIBC_") || bytes.includes("glibc"),
    hasBashApplet: isBusyBox && bytes.includes("\0bash\0"),
    applets: isStandalone ? appletsIn(bytes.toString("latin1")) : undefined,
  };
});

/** The names stand in one sorted table. */
function appletsIn(text: string): Set<string> {
  const names = text.slice(Math.max(text.indexOf("[\0[[\0"), 0)).split("\0", 1000);
  const end = names.findIndex((name, index) => index > 0 && name <= (names[index - 1] as string));
  return new Set(names.slice(0, Math.max(end, 0)));
}

/** The names that a program goes by, with its arguments. A multi-call binary is what it was called as. */
export function recognise(file: Named, argv: string[]): { names: string[]; args: string[] } {
  const called = posix.basename(argv[0] ?? "").replace(/^-/, "");
  const real = posix.basename(file.path);
  if (called.startsWith("busybox")) return { names: argv.slice(1, 2), args: argv.slice(2) };
  return { names: /^(busybox|coreutils|toybox)/.test(real) ? [called] : [real, called], args: argv.slice(1) };
}
