import { UNKNOWN } from "../../domain/unknown.ts";

// Finds what may be paths in a command line, a variable, a script or a configuration file.

const SEPARATORS = "\\s\"'`=:,;()<>|&\\[\\]{}\\\\";
const WORD = new RegExp(`[^${SEPARATORS}]+`, "g");
const VARIABLE = /\$(?:(\w+)|\{(\w+)\}|\((\w+)\))/g;
/** What comes before the second half of a path that is built at run time. */
const JOINED = /([)}]["']?|\uE000["']|\+ ?["'])$/;
/** A line that tests for a path, makes it or removes it does not need it to exist. */
const OPTIONAL_USE =
  /(\[|\btest) +(! +)?-[defrsx] |\b(mkdir|touch|rm|makedirs|exists|isfile|isdir|is_file|is_dir|existsSync)\b/;

export interface Word {
  text: string;
  line: number;
  /** Its line shows that the path may be missing. */
  isOptional: boolean;
}

/** Words with a slash or a dot in them, after the variables of `env` are filled in. Comments are left out. */
export function* pathWords(text: string, env: ReadonlyMap<string, string>): Iterable<Word> {
  for (const [index, raw] of text.split("\n").entries()) {
    if (/^\s*(#(?!!)|\/\/ )/.test(raw)) continue;
    const line = raw.replace(VARIABLE, (_, plain, braced, ofPod) => {
      const value = env.get(plain ?? braced ?? ofPod);
      return value !== undefined && value.length < 1000 ? value : UNKNOWN;
    });
    const mayLack = OPTIONAL_USE.test(line) && !/\bexit\b/.test(line);
    for (const { 0: word, index: at } of line.matchAll(WORD)) {
      const lead = line.slice(Math.max(0, at - 3), at);
      if (!/[/.]/.test(word) || word.length > 4096 || word.startsWith("//")) continue;
      const start = word.startsWith("/") && JOINED.test(lead) ? UNKNOWN : "";
      // As in ${NAME:-/path}, -I/path and @/path.
      const path = word.replace(/^(-[a-zA-Z]?|#!)(?=\.?\/)|^@/, "");
      yield { text: start + path, line: index + 1, isOptional: mayLack || /> ?["']?$/.test(lead) };
    }
  }
}
