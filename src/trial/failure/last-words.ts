// Finds the line that says why a program ended. A program may log an error and go on, so only its last words count.

import { stripVTControlCharacters } from "node:util";
import { type Match, matchLine, PANIC_IN_INIT } from "./known.ts";
import { isAboutNetwork } from "./network.ts";

export interface Stream {
  text: string;
  /** In milliseconds, on any clock. */
  lastWrite: number;
}

export interface LastWords {
  /** The line that gives the cause best. Empty if it printed nothing. */
  line: string;
  /** Set if that line gives a known failure. */
  match?: Match | undefined;
  /** The program did not choose to end: it is a panic or an uncaught exception. */
  isCrash: boolean;
  /** All that belongs to its end, on both streams: the errors that caused this one, and any advice after it. */
  lines: string[];
}

const LONGEST_LINE = 1000;
/** Lines of two streams that are closer than this may have come in either order. */
const SAME_TIME_MS = 50;

/** Stack frames and help texts, which follow the message that matters. */
const DETAIL =
  /^\s|^[->] |^goroutine \d+ |^created by |^\[signal |^[\w./*()[\]{}%@-]+\(.*\)$|^[\w ]+:$|^usage\b|^(Try|Run|Use|For) .*help|^#\d+ |^\W*$/i;
/** What runtimes and supervisors print around the real error. */
export const ECHOES = [
  /^(Traceback |During handling|The above exception)/,
  /^Node\.js v\d|^Emitted 'error' event/,
  /^npm (ERR!|error|notice)/,
  /^note: run with/,
  /^BEGIN failed/,
  /^Error: (Could not create the Java|A fatal exception)|^Error occurred during init|^agent library failed/,
  /\b(INFO (exited|gave up|spawned)|WARN exited): |child process was not spawned/,
];
/** What a program says as it ends, whatever the cause. */
const FAREWELL = /shut(ting )?down|^(Error: )?exit status \d+$/i;
const ERROR_WORDS =
  /error|exception|fatal|panic|fail|abort|cannot|can't|could ?n[o']t|unable|invalid|missing|required?\b|must\b|please|\bnot\b|unset|unbound|denied|giving up|exiting|^[EF]\d{4} /i;
const HARMLESS =
  /\bwarn(ing)?\b|^[WI]\d{4} |\bignor(ed|ing)\b|\bskipping\b|falling back|using (the )?default|continuing|\boptional\b/i;
const LOW_LEVEL = /^.{0,40}\b(INFO|DEBUG|NOTICE)\b|level"?[=:] ?"?(info|debug)|\[(info|debug|notice)\]/;
const CRASH =
  /^(Caused by: |Exception in thread "main" )?([\w.$]+(Error|Exception)|Error|Exception)( \[\w+\])?(: |$)|^panic: |\((\w+::)*\w+\)$|Fatal error: /;
/** Node, and not a program's own "Error: ", is known by its stack. */
const HAS_STACK = /^Traceback |^\s+at |^\tfrom |^goroutine \d+ |^Stack trace:|panicked at /;
const GO_INIT_FRAME = /^\S+\.(init(\.\d+|\.func[\d.]+)*|glob\.\.func\d+)\(.*\)$/;

export function linesOf(text: string): string[] {
  return text
    .split("\n")
    .map((line) => stripVTControlCharacters(line.slice(0, LONGEST_LINE)).trimEnd())
    .filter(Boolean);
}

export function lastWordsOf(streams: Stream[]): LastWords {
  const endings = streams.flatMap(({ text, lastWrite }) => {
    const ending = endingOf(linesOf(text));
    return ending ? { ...ending, lastWrite } : [];
  });
  const lines = endings.flatMap((ending) => ending.lines);
  // Output that was buffered may follow a crash. After any other error, it shows that the program went on.
  const isOutlived = (ending: Ending & Pick<Stream, "lastWrite">): boolean =>
    !ending.isCrash &&
    !/option|argument/.test(ending.match?.failure.kind ?? "") &&
    endings.some(
      (other) =>
        other !== ending && !other.match && (other.isError || other.lastWrite > ending.lastWrite + SAME_TIME_MS),
    );
  const best =
    endings.find((ending) => ending.match && !isOutlived(ending)) ??
    endings.find(({ isCrash }) => isCrash) ??
    endings.find(({ match, isError }) => isError && !match) ??
    endings.findLast(({ match }) => !match);
  return { line: best?.line ?? "", match: best?.match, isCrash: best?.isCrash ?? false, lines };
}

interface Ending extends LastWords {
  isError: boolean;
}

/** The last error of one stream, or else its last statement. */
function endingOf(lines: string[]): Ending | undefined {
  const hasStack = lines.slice(-200).some((line) => HAS_STACK.test(line));
  const after: string[] = [];
  for (const [index, line] of [...lines.entries()].reverse()) {
    // An indented line is the message only if it names an error, as the JVM's launcher and Node's causes do.
    const isIndented = /^\s/.test(line);
    if (isIndented && !/^\s+(\[cause\]: )?[\w.]*(Error|Exception)\b.*: /.test(line)) continue;
    const match = isHarmless(line) ? undefined : matchLine(line);
    if (!match && !isIndented && [DETAIL, ...ECHOES].some((each) => each.test(line))) continue;
    const isCrash = (hasStack && CRASH.test(line.trim())) || /panicked at .*:$/.test(lines[index - 1] ?? "");
    if (!match && !isCrash && (FAREWELL.test(line) || isHarmless(line) || !ERROR_WORDS.test(line))) {
      if (!FAREWELL.test(line)) after.unshift(line);
      continue;
    }
    // A help text of any form may follow a refused argument. After any other error, more output shows that it went on.
    const isLast = after.length === 0 || isCrash || /option|argument/.test(match?.failure.kind ?? "");
    if (!isLast && (match || after.length > 3)) break;
    const causes = isCrash ? lines.slice(0, index).filter((each) => CRASH.test(each)) : [];
    // Java names the program or the class in the outer exception, and only the errno in its cause.
    const outer =
      line.startsWith("Caused by: ") && !isAboutNetwork(line) ? causes.map(matchLine).findLast(Boolean) : undefined;
    const known =
      match ?? outer ?? (isInGoInit(lines.slice(index)) ? { failure: PANIC_IN_INIT, culprit: "" } : undefined);
    return { line, match: known, isCrash, isError: true, lines: [...causes.slice(-3), line, ...after.slice(0, 3)] };
  }
  const line = after.at(-1);
  return line === undefined
    ? undefined
    : { line, isCrash: false, isError: false, lines: isHarmless(line) ? [] : [line] };
}

export function isHarmless(line: string): boolean {
  return (HARMLESS.test(line) || LOW_LEVEL.test(line)) && !/^[\w.]*Error: |^panic: |spawnerr/.test(line);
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
