import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { asInterpreterFault } from "../kernel/execve.ts";
import { failed, type Outcome } from "../process/outcome.ts";
import { ANY_VARIABLE } from "../process/process.ts";
import { handOver, unfollowed } from "./hand-over.ts";
import { COREUTILS, holds, type Invocation, MULTI_CALL, type ProgramModel } from "./model.ts";

export const ENV: ProgramModel = { names: /^env$/, marks: COREUTILS, follow };

const OPTION = /^-([iv]*)(?:(?:-(?=\w{2}))?([uCS]|unset|chdir|split-string)=?(.*))?$/s;

function follow(invocation: Invocation): Outcome {
  const { process, file } = invocation;
  const args = [...invocation.args];
  const env = new Map(process.env);
  let { cwd, mayBeSet } = process;
  for (let splits = 0; args[0]?.startsWith("-") && splits < 10; ) {
    const arg = args.shift() as string;
    if (arg === "--") break;
    const parsed = OPTION.exec(arg === "--ignore-environment" ? "-i" : arg);
    if (!parsed) return unfollowed(invocation);
    const [, flags = "", option, attached] = parsed;
    if (flags.includes("i") || arg === "-") env.clear();
    const value = option && (attached || args.shift());
    if (!option || value === undefined) continue;
    if (option.startsWith("u")) env.delete(value);
    else if (/^c/i.test(option)) cwd = rooted(value, cwd);
    else if (holds(file.node, ...MULTI_CALL, "GNU coreutils") && !holds(file.node, "split-string"))
      return lacksSplit(invocation);
    else {
      args.unshift(...splitString(value, env));
      splits++;
    }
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
