import { parseArgs } from "node:util";
import { GateError } from "../foundation/errors.ts";
import { didYouMean } from "../foundation/wording.ts";
import { DEFINITIONS, type Definition, OPTION_NAMES, type RawOptions } from "../options/definitions.ts";

export interface Arguments {
  command: "check" | "push" | "init" | "help" | "version";
  raw: RawOptions;
  /** The first usage error. Parsing continues after it, so that --report still takes effect. */
  problem: GateError | undefined;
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

  for (const token of tokens) {
    if (token.kind === "positional") positionals.push(token.value);
    if (token.kind !== "option") continue;
    if (token.name === "help" || token.name === "h") return { command: "help", raw, problem: undefined };
    if (token.name === "version") return { command: "version", raw, problem: undefined };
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
  if (command === "help") return { command, raw, problem: undefined };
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
  const problem = problems[0] ? new GateError(`${problems[0]} See imagegate --help`) : undefined;
  return { command: command === "init" || command === "push" ? command : "check", raw, problem };
}
