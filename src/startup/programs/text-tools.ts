// Filters whose output follows from known input. Scripts often test their output, and each decided test removes a path.

import { isKnown, knownStart, UNKNOWN } from "../../domain/unknown.ts";
import { Arguments } from "../process/arguments.ts";
import { type Outcome, printed, ran } from "../process/outcome.ts";
import { textAt } from "../process/reads.ts";
import { MOST_STEPS } from "../process/world.ts";
import { noteOutput, noteStrayWrites } from "../process/writes.ts";
import { namesOtherSystem } from "../shell/pattern.ts";
import { escapeRegex, fromBasic, matchRegex } from "../shell/regex.ts";
import { COREUTILS, type Invocation, MULTI_CALL, type ProgramModel } from "./model.ts";
import { lacksOperand } from "./operands.ts";
import { SYNTAX, syntaxOf } from "./syntax.ts";

/** Undefined where an option is not understood. */
type Filter = (text: string, args: Arguments) => string | undefined;

const linesOf = (text: string): string[] => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
const textOf = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");
/** head and tail copy lines as they are, so a last line without a newline does not get one. */
const copyLines = (text: string, from: number, to?: number): string =>
  text
    .split(/(?<=\n)/)
    .slice(from, to)
    .join("");

function inputOf(files: string[], { process }: Invocation): string | undefined {
  const texts = (files.length > 0 ? files : ["-"]).map((path) =>
    path === "-" ? process.input : textAt(path, process),
  );
  return texts.includes(undefined) ? undefined : texts.join("");
}

function filter(names: RegExp, apply: Filter): ProgramModel {
  return {
    names,
    marks: COREUTILS,
    follow(invocation) {
      const args = new Arguments(invocation.args, syntaxOf(invocation.name));
      // A log that is followed may be yet to come.
      const isWaiting = invocation.name === "tail" && args.has("f F follow retry");
      const lack = isWaiting ? undefined : lacksOperand(invocation, args.operands);
      if (lack) return lack;
      const target = invocation.name === "sort" ? args.get("o output") : undefined;
      if (target) noteOutput(target, invocation.process);
      const input =
        args.operands.length <= 1 && invocation.args.every(isKnown) ? inputOf(args.operands, invocation) : undefined;
      return printed(input !== undefined && isKnown(input) ? apply(input, args) : undefined);
    },
  };
}

const byNumber = (a: string, b: string): number => (Number.parseFloat(a) || 0) - (Number.parseFloat(b) || 0);
const byVersion = new Intl.Collator("en", { numeric: true });

export const TEXT_TOOLS: ProgramModel[] = [
  {
    names: /^cat$/,
    marks: COREUTILS,
    follow(invocation) {
      const args = new Arguments(invocation.args);
      return (
        lacksOperand(invocation, args.operands) ??
        printed(args.hasOnly("") ? inputOf(args.operands, invocation) : undefined)
      );
    },
  },
  filter(/^sort$/, (text, args) => {
    if (!args.hasOnly("V n r u") || (args.has("n") && args.has("u"))) return undefined;
    const lines = linesOf(text);
    // Lines with the same number are in the order of their text.
    const sorted = (args.has("u") ? [...new Set(lines)] : lines).toSorted();
    if (args.has("n V")) sorted.sort(args.has("n") ? byNumber : byVersion.compare);
    return textOf(args.has("r") ? sorted.reverse() : sorted);
  }),
  filter(/^head$/, (text, args) =>
    args.hasOnly("n") && /^\d+$/.test(args.get("n") ?? "10")
      ? copyLines(text, 0, Number(args.get("n") ?? 10))
      : undefined,
  ),
  filter(/^tail$/, (text, args) =>
    args.hasOnly("n") && /^[1-9]\d*$/.test(args.get("n") ?? "10")
      ? copyLines(text, -Number(args.get("n") ?? 10))
      : undefined,
  ),
  {
    names: /^wc$/,
    marks: COREUTILS,
    follow: ({ args, process: { input = UNKNOWN } }) =>
      printed(args.join() === "-l" && isKnown(input) ? `${input.split("\n").length - 1}\n` : undefined),
  },
  filter(/^cut$/, (text, args) => {
    const [, from, range, to] = /^([1-9]\d*)(-?)(\d*)$/.exec(args.get("f") ?? "") ?? [];
    const delimiter = args.get("d") || "\t";
    if (!from || !args.hasOnly("d f")) return undefined;
    const cut = (line: string): string =>
      line
        .split(delimiter)
        .slice(Number(from) - 1, range ? Number(to) || undefined : Number(from))
        .join(delimiter);
    return textOf(linesOf(text).map((line) => (line.includes(delimiter) ? cut(line) : line)));
  }),
  { names: /^[gm]?awk$/, marks: ["SUBSEP"], follow: printField },
  { names: /^tr$/, marks: COREUTILS, follow: translate },
  { names: /^[ef]?grep$/, marks: ["GNU grep", "GREP_COLOR", ...MULTI_CALL], follow: grep },
];

function translate({ args, process: { input } }: Invocation): Outcome {
  if (input === undefined || !isKnown(input)) return ran();
  const sets = args
    .join(" ")
    .replace(/\[?\[:upper:\]\]?|\[A-Z\]/g, "A-Z")
    .replace(/\[?\[:lower:\]\]?|\[a-z\]/g, "a-z");
  if (sets === "A-Z a-z" || sets === "a-z A-Z")
    return printed(sets === "A-Z a-z" ? input.toLowerCase() : input.toUpperCase());
  const [from = "", to = ""] = args.map((arg) => arg.replace("\\n", "\n"));
  if (args.length !== 2 || to.length !== 1 || !isKnown(to)) return ran();
  if (from === "-d") return printed(input.replaceAll(to, ""));
  return printed(from.length === 1 && isKnown(from) ? input.split(from).join(to) : undefined);
}

/** Only awk programs that print one field are modelled. */
function printField(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, SYNTAX.awk);
  const [program = "", ...files] = args.operands;
  if (args.has("f") || /\bsystem\b|\bprintf?\b[^;}]*>/.test(program)) noteStrayWrites(invocation.process);
  const lack = lacksOperand(invocation, args.has("f") ? [...args.all("f"), ...args.operands] : files);
  if (lack) return lack;
  const [, field] = /^\s*\{\s*print\s+\$([1-9]\d*|NF)[\s;]*\}\s*$/.exec(program) ?? [];
  const separator = args.get("F") ?? " ";
  const input = field && args.hasOnly("F") && separator.length === 1 ? inputOf(files, invocation) : undefined;
  if (input === undefined || !isKnown(input + separator)) return ran();
  const fieldsOf = (line: string): string[] => (separator === " " ? line.trim().split(/\s+/) : line.split(separator));
  return printed(
    textOf(linesOf(input).map((line) => fieldsOf(line).at(field === "NF" ? -1 : Number(field) - 1) ?? "")),
  );
}

function grep(invocation: Invocation): Outcome {
  const { name, process } = invocation;
  const args = new Arguments(invocation.args, SYNTAX.grep);
  const [written, files] = args.has("e f file regexp")
    ? [args.all("e"), args.operands]
    : [args.operands.slice(0, 1), args.operands.slice(1)];
  // A quiet grep is a question, and a missing file is an answer to it.
  const lack = args.has("q quiet silent s no-messages") ? undefined : lacksOperand(invocation, files);
  if (lack) return lack;
  const isPlain = args.hasOnly("e q s i v x w E F c quiet") && written.length > 0 && !written.join().includes("\n");
  const input = isPlain && files.length <= 1 ? inputOf(files, invocation) : undefined;
  if (input === undefined) return ran();
  if (!isKnown(input)) {
    const isOther = written.every((text) => namesOtherSystem(text, knownStart(input))) && !args.has("v c");
    return isOther ? ran({ succeeds: false, output: "" }) : ran();
  }

  const patterns = written
    .map(args.has("F") || name === "fgrep" ? escapeRegex : args.has("E") || name === "egrep" ? String : fromBasic)
    .map((pattern) => (args.has("x") ? `^(${pattern})$` : args.has("w") ? `(^|\\W)(${pattern})(\\W|$)` : pattern));
  const selected: string[] = [];
  for (const line of linesOf(input)) {
    process.world.steps += patterns.length / 5;
    const matches = patterns.map((pattern) => matchRegex(pattern, line, args.has("i") ? "i" : ""));
    if (matches.includes(undefined) || process.world.steps > MOST_STEPS) return ran();
    if (matches.some(Boolean) !== args.has("v")) selected.push(line);
  }
  const output = args.has("q quiet") ? "" : args.has("c") ? `${selected.length}\n` : textOf(selected);
  return ran({ succeeds: selected.length > 0, output });
}
