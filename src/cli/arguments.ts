import { parseArgs } from "node:util";
import { GateError } from "../foundation/errors.ts";
import { didYouMean } from "../foundation/wording.ts";
import { DEFINITIONS, type Definition, OPTION_NAMES, type RawOptions } from "../options/definitions.ts";
import { FORMATS } from "../options/report-targets.ts";

export interface Arguments {
  command: "check" | "push" | "init" | "help" | "version";
  raw: RawOptions;
  /** The first usage error. Parsing continues after it, so that --report still takes effect. */
  problem: GateError | undefined;
  /** After a usage error: the words that may be meant for --report. */
  strays: string[];
}

const FLAGS = new Map(
  OPTION_NAMES.flatMap((name) => {
    const { flag, shape }: Definition = DEFINITIONS[name];
    return flag ? [[flag, { name, type: shape === "boolean" ? "boolean" : "string" }] as const] : [];
  }),
);

export function parseArguments(args: string[]): Arguments {
  const options = Object.fromEntries([...FLAGS].map(([flag, { type }]) => [flag, { type }]));
  const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const raw: RawOptions = {};
  const problems: string[] = [];
  const positionals: string[] = [];
  const asked = (command: "help" | "version"): Arguments => ({ command, raw, problem: undefined, strays: [] });

  for (const token of tokens) {
    if (token.kind === "positional") positionals.push(token.value);
    if (token.kind !== "option") continue;
    if (token.name === "help" || token.name === "h") return asked("help");
    if (token.name === "version") return asked("version");
    const flag = FLAGS.get(token.name);
    const value = token.value ?? (flag?.type === "boolean" ? "true" : undefined);
    const next = args[token.index + 1] ?? "";
    if (!flag) {
      problems.push(
        `unknown flag ${token.rawName}.${didYouMean(
          token.rawName,
          [...FLAGS.keys()].map((name) => `--${name}`),
        )}`,
      );
    } else if (value === undefined || (!token.inlineValue && value.startsWith("--"))) {
      problems.push(`${token.rawName} needs a value.`);
    } else if (flag.type === "boolean" && !token.inlineValue && /^(true|false)$/i.test(next)) {
      problems.push(`write ${token.rawName}=${next}, with no space.`);
    } else raw[flag.name] = [...(raw[flag.name] ?? []), value];
  }

  const [command, ...operands] = positionals;
  const [image, extra] = operands;
  if (command === "help") return asked(command);
  if (command === undefined) problems.push("no command was given.");
  else if (command === "push") {
    raw["push-reports"] = operands;
    // This comes from an unset variable. Skipping it would push only a part of the release.
    if (operands.some((path) => !path.trim())) problems.push("the path of a report is empty.");
  } else {
    if (command !== "check" && command !== "init")
      problems.push(`unknown command "${command}": use check, push or init.`);
    if (extra !== undefined) problems.push(`one run takes one image, but "${extra}" follows "${image}". Quote globs.`);
    if (image !== undefined) raw.image = [image];
  }
  if (command === "init" && Object.keys(raw).some((name) => name !== "image" && name !== "insecure-registries"))
    problems.push("init takes an image, and no flag but --insecure-registry.");
  const [first] = problems;
  if (!first) return { command: command as Arguments["command"], raw, problem: undefined, strays: [] };
  // Every usage error ends as a run that fails, so that it also reaches the reports.
  const problem = new GateError(`${first} See imagegate --help`);
  return { command: command === "push" ? command : "check", raw, problem, strays: args.filter(mayNameReport) };
}

const FORMAT = new RegExp(`^(-[\\w-]+=)?(${FORMATS.join("|")})=`, "i");

/** `json=PATH` in any place, or the value of a flag that is nearly --report. */
function mayNameReport(word: string, at: number, args: string[]): boolean {
  const isFlag = (text = ""): boolean =>
    text.startsWith("-") && didYouMean(text.replace(/=.*/s, ""), ["--report"]) !== "";
  const [before = "", flag] = [args[at - 1], args[at - 2]];
  return (
    FORMAT.test(word) ||
    isFlag(word) ||
    (isFlag(before) && !before.includes("=")) ||
    (isFlag(flag) && FORMAT.test(`${before}=`))
  );
}
