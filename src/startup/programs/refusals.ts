// Options that a program certainly refuses.

import { isKnown } from "../../domain/unknown.ts";
import { Arguments, type Syntax } from "../process/arguments.ts";
import { failed, type Outcome } from "../process/outcome.ts";
import { holds, type Invocation } from "./model.ts";
import { syntaxOf } from "./syntax.ts";

export function refuseOption({ file }: Invocation, option: string, why: string, hint: string): Outcome {
  const message = `${file.asked} refuses ${option}: ${why}`;
  return failed({ rule: "invalid-option", severity: "error", path: file.asked, subject: option, message, hint });
}

/** BusyBox has few long options, and the name of each one that it has is in its binary. */
export function refusedByBusyBox(invocation: Invocation): Outcome | undefined {
  const { file, name, args } = invocation;
  const syntax = args.some((arg) => /^--./.test(arg)) ? syntaxOf(name) : undefined;
  if (!syntax || !holds(file.node, "BusyBox v")) return undefined;
  const lacking = new Arguments(knownPart(args), syntax).longNames.find((option) => !holds(file.node, option));
  const hint = `install the full ${name}, or use only the options that BusyBox has`;
  return lacking ? refuseOption(invocation, `--${lacking}`, `it is BusyBox's ${name}`, hint) : undefined;
}

/**
 * glibc's getopt also reads the options that follow a command's name, unless `--` comes first. Gives the first of them
 * that is not the program's own, or that `isFatal` names.
 */
export function refusedAfterCommand(
  invocation: Invocation,
  syntax: Syntax,
  isFatal: (taken: Arguments) => string | undefined = () => undefined,
): Outcome | undefined {
  const known = knownPart(invocation.args);
  const { operands, hasDashes } = new Arguments(known, { ...syntax, inOrder: true });
  if (hasDashes || invocation.process.env.has("POSIXLY_CORRECT")) return undefined;
  const taken = new Arguments(operands, syntax);
  const option =
    taken.unlisted[0] ?? taken.longNames.find((name) => !taken.isListed(name))?.replace(/^/, "--") ?? isFatal(taken);
  const why = `it also reads the options that follow ${operands[0]}`;
  return option ? refuseOption(invocation, option, why, "put -- between its own options and the command") : undefined;
}

/** An argument that is not known may be `--`. */
function knownPart(args: string[]): string[] {
  const end = args.findIndex((arg) => !isKnown(arg) && !/^--\w[\w-]*=/.test(arg));
  return end < 0 ? args : args.slice(0, end);
}
