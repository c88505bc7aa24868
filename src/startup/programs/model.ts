import { readData } from "../../filesystem/elf-parts.ts";
import type { Named } from "../../filesystem/named.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import type { Outcome } from "../process/outcome.ts";
import type { Process, Start } from "../process/process.ts";

/** A program that has started, with its arguments. */
export interface Invocation {
  file: Named;
  /** Its name. A multi-call binary is what it was called as. */
  name: string;
  args: string[];
  process: Process;
  /** The script whose #! line named this program, if any. */
  script: string | undefined;
  start: Start;
}

/** One row of the table of programs. */
export interface ProgramModel {
  names: RegExp;
  /**
   * Texts of which the real program holds at least one: a user's own program may be called `timeout`. A model that only
   * makes us less sure of the files needs none.
   */
  marks?: readonly string[];
  /** The program is itself a shell script, which this model stands in for. */
  isShellScript?: boolean;
  follow(invocation: Invocation): Outcome;
}

export const MULTI_CALL = ["BusyBox v", "toybox", "Toybox"];
export const COREUTILS = ["GNU coreutils", "uutils", ...MULTI_CALL];
export const UTIL_LINUX = ["util-linux", ...MULTI_CALL];

/** Linkers put the names of dynamic symbols near the start, and small tools fit in whole. */
const SEARCHED = 16 * 2 ** 20;

const marksIn = oncePerFile(() => new Map<string, boolean>());

/** Whether a file holds any of these texts. */
export function holds(file: FileNode, ...marks: readonly string[]): boolean {
  const known = marksIn(file);
  let bytes: Buffer | undefined;
  return marks.some((mark) => {
    if (!known.has(mark)) {
      bytes ??= readData(file, SEARCHED);
      known.set(mark, bytes.includes(mark));
    }
    return known.get(mark);
  });
}
