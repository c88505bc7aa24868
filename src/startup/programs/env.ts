import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { asInterpreterFault } from "../kernel/execve.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, type Outcome } from "../process/outcome.ts";
import { ANY_VARIABLE } from "../process/process.ts";
import { handOver, unfollowed } from "./hand-over.ts";
import { COREUTILS, holds, type Invocation, MULTI_CALL, type ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

export const ENV: ProgramModel = { names: /^env$/, marks: COREUTILS, follow };

const MOST_SPLITS = 10;

function follow(invocation: Invocation): Outcome {
  const { process, file } = invocation;
  let { args } = invocation;
  const env = new Map(process.env);
  let { cwd, mayBeSet } = process;
  for (let splits = 0, text: string | undefined = ""; text !== undefined; splits++) {
    const options: Arguments = new Arguments([...splitString(text, env), ...args], SYNTAX.env);
    if (!options.sureOperands || splits > MOST_SPLITS) return unfollowed(invocation);
    // A lone dash is the old form of -i.
    args = options.operands.slice(options.operands[0] === "-" ? 1 : 0);
    if (options.has("i ignore-environment") || options.operands[0] === "-") env.clear();
    for (const name of [...options.all("u"), ...options.all("unset")]) env.delete(name);
    if (options.has("C chdir")) cwd = rooted(options.get("C chdir") ?? ".", cwd);
    text = options.get("S split-string");
    if (text !== undefined && holds(file.node, ...MULTI_CALL, "GNU coreutils") && !holds(file.node, "split-string"))
      return lacksSplit(invocation);
  }
  for (; args[0]?.includes("="); args.shift()) {
    const [name = "", ...value] = (args[0] as string).split("=");
    if (isKnown(name)) env.set(name, value.join("="));
    else mayBeSet = ANY_VARIABLE;
  }
  return handOver(invocation, args, process.with({ env, cwd, mayBeSet }));
}

function lacksSplit({ file: { asked: path }, script }: Invocation): Outcome {
  const message = `${path} does not support -S in this image`;
  const hint = "name the interpreter by its path, or install coreutils";
  const fault = { rule: "missing-interpreter", severity: "error", path, subject: "-S", message, hint } as const;
  return failed(script ? asInterpreterFault(fault, script) : fault);
}

/** env -S splits at blanks, with quotes and ${NAME}. An escape makes its word unknown. */
function splitString(text: string, variables: ReadonlyMap<string, string>): string[] {
  const words = text.replace(/(^|\s)#.*/s, "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  const expand = (part: string): string => part.replace(/\$\{(\w+)\}/g, (_, name) => variables.get(name) ?? UNKNOWN);
  return words.map((word) =>
    word.includes("\\")
      ? UNKNOWN_WORDS
      : word.replace(/'([^']*)'|"([^"]*)"|([^'"]+)/g, (_, single, double, bare) => single ?? expand(double ?? bare)),
  );
}
