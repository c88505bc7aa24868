// Finds the line that says why a program ended. A program may log an error and continue, so only the last error counts.

import { stripVTControlCharacters } from "node:util";
import { type Match, matchLine, PANIC_IN_INIT } from "./reasons.ts";

const MOST_READ = 40_000;
const LONGEST_LINE = 1000;

/** Stack frames and help texts, which follow the message that matters. */
const DETAIL =
  /^\s|^[->] |^goroutine \d+ |^created by |^\[signal |^[\w./*()[\]{}%@-]+\(.*\)$|^[\w ]+:$|^[Uu]sage\b|^(Try|Run|Use|See|For more) .*help|^\W*$/;

/** What runtimes and supervisors print after the real error. */
const ECHO = new RegExp(
  [
    String.raw`^(Node\.js v\d|Traceback |During handling|The above exception|note: run with|make(\[\d\])?: \*\*\*|BusyBox v)`,
    "^npm (ERR!|error|notice)|^error Command failed|ELIFECYCLE|^info Visit|^(BEGIN failed|Compilation failed)",
    "^Error: (Could not create the Java|A fatal exception|A JNI error)|^Error occurred during init|^agent library failed",
    "^(Error: )?exit status \\d+$|Worker (exiting|failed to boot|.* exited with code)|[Ss]hutting down|HaltServer",
    String.raw`\b(INFO (exited|gave up|spawned)|WARN exited): |child process was not spawned|^\[nodemon\]`,
  ].join("|"),
);

const ERROR_WORDS =
  /error|exception|fatal|panic|fail|abort|cannot|can't|could ?n[o']t|unable|invalid|missing|required?\b|must\b|please|not (set|found|defined|configured|provided|specified)|unset|unbound|denied|giving up|^[EF]\d{4} /i;
const HARMLESS =
  /\bwarn(ing)?\b|^[WI]\d{4} |\bignor(ed|ing)\b|\bskipping\b|falling back|using (the )?default|continuing|\boptional\b/i;
const LOW_LEVEL = /^.{0,40}\b(INFO|DEBUG|NOTICE)\b|level"?[=:] ?"?(info|debug)|\[(info|debug|notice)\]/;
/** A program rarely continues after one of these, although buffered output may still follow it. */
const UNCAUGHT =
  /^(Caused by: |Exception in thread "main" )?[\w.$]*(Error|Exception)\b|^panic: |\bfatal\b|^F\d{4} |\((\w+::)?\w+\)$/i;

const GO_INIT_FRAME = /^\S+\.(init(\.\d+|\.func[\d.]+)*|glob\.\.func\d+)\(.*\)$/;

export function linesOf(text: string): string[] {
  const read = text.length > 2 * MOST_READ ? `${text.slice(0, MOST_READ)}\n${text.slice(-MOST_READ)}` : text;
  return read
    .split("\n")
    .map((line) => stripVTControlCharacters(line.slice(0, LONGEST_LINE)).trimEnd())
    .filter(Boolean);
}

export interface LastError {
  line: string;
  /** Set if the line gives a known reason. */
  match?: Match;
  /** Only stack frames, help texts and the like follow it. */
  isFinal: boolean;
}

/** The last error message in one stream. */
export function lastErrorOf(lines: string[]): LastError | undefined {
  const panic = lines.findLastIndex((line) => line.startsWith("panic: "));
  if (panic >= 0 && isInGoInit(lines.slice(panic))) {
    const line = lines[panic] as string;
    return { line, match: matchLine(line) ?? { reason: PANIC_IN_INIT, culprit: "", line }, isFinal: true };
  }
  let isFinal = true;
  for (const [index, line] of [...lines.entries()].reverse()) {
    const match = isHarmless(line) ? undefined : matchLine(line);
    // An indented line is the message only if it names an error, as the JVM's launcher and Node's causes do.
    if (match && (!/^\s/.test(line) || /^\s+(\[cause\]: )?[\w.]*(Error|Exception)\b.*: |\(os error \d+\)$/.test(line)))
      return isFinal || UNCAUGHT.test(line) ? { line, match, isFinal } : { line, isFinal };
    if (DETAIL.test(line) || ECHO.test(line)) continue;
    const isRustPanic = /panicked at .*:$/.test(lines[index - 1] ?? "");
    if (isRustPanic || (ERROR_WORDS.test(line) && !isHarmless(line))) return { line, isFinal };
    isFinal = false;
  }
  return undefined;
}

/** The last line that is not a stack frame or help text, for a program that printed no clear error. */
export function lastStatement(lines: string[]): string | undefined {
  return lines.findLast((line) => !DETAIL.test(line) && !ECHO.test(line));
}

export function isHarmless(line: string): boolean {
  return (
    (HARMLESS.test(line) || LOW_LEVEL.test(line)) && !/^[\w.]*Error: |^panic: /.test(line) && !line.includes("spawnerr")
  );
}

/** Judged by the first stack, which is that of the goroutine that panicked. */
function isInGoInit(lines: string[]): boolean {
  const [, stack = ""] = lines.join("\n").split(/^goroutine \d+ .*$/m);
  const frames = stack.split("\n");
  return (
    frames.some((frame) => GO_INIT_FRAME.test(frame)) &&
    !frames.some((frame) => /^(main\.main\(|created by )/.test(frame))
  );
}
