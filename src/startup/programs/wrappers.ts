// Programs that change something that is not tracked here, and then execute their arguments.

import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Arguments, type Syntax } from "../process/arguments.ts";
import { type Outcome, ran } from "../process/outcome.ts";
import { handOver, usesGlibc } from "./hand-over.ts";
import { COREUTILS, holds, type Invocation, type ProgramModel, UTIL_LINUX } from "./model.ts";
import { refusedAfterCommand } from "./refusals.ts";
import { SYNTAX } from "./syntax.ts";

interface Usage {
  /** The command, from what follows the options. Undefined if it is not known where that starts. */
  commandIn?: (operands: string[]) => string[] | undefined;
  /** With these options it acts on a running process, or only reports. */
  idle?: string;
}

function run(invocation: Invocation, syntax: Syntax, { commandIn = (all) => all, idle = "" }: Usage): Outcome {
  const args = new Arguments(invocation.args, syntax);
  if (args.has(`version help ${idle}`)) return ran();
  const outcome = handOver(invocation, args.sureOperands && commandIn(args.sureOperands));
  // The wrapper's own work may fail, where the container lacks a privilege.
  return { ...outcome, succeeds: outcome.succeeds && undefined };
}

function wrapper(name: keyof typeof SYNTAX, marks: readonly string[], usage: Usage = {}): ProgramModel {
  return { names: new RegExp(`^${name}$`), marks, follow: (invocation) => run(invocation, SYNTAX[name], usage) };
}

const afterOperand = ([own, ...rest]: string[]): string[] | undefined => (own === UNKNOWN_WORDS ? undefined : rest);

interface Init {
  syntax: Syntax;
  idle: string;
  /** A text of the builds that read options. Docker's own tini reads none. */
  mark: string;
}

const INIT = /^(tini(-[\w-]+)?|docker-init|catatonit)$/;
const TINI: Init = { syntax: SYNTAX.tini, idle: "h l", mark: "-p SIGNAL" };
const CATATONIT: Init = { syntax: SYNTAX.catatonit, idle: "h L P V", mark: "\0ghLPV\0" };

export const WRAPPERS: ProgramModel[] = [
  { names: INIT, marks: ["catatonit"], follow: (invocation) => init(invocation, CATATONIT) },
  { names: INIT, marks: ["TINI_", "tini version"], follow: (invocation) => init(invocation, TINI) },
  { ...wrapper("dumb-init", ["dumb-init"], { idle: "h V" }), names: /^dumb-init([_-].*)?$/ },
  wrapper("timeout", COREUTILS, { commandIn: afterOperand }),
  wrapper("nohup", COREUTILS),
  wrapper("nice", COREUTILS),
  wrapper("stdbuf", COREUTILS),
  wrapper("setsid", UTIL_LINUX),
  wrapper("ionice", UTIL_LINUX, { idle: "p P u pid pgid uid" }),
  wrapper("chrt", UTIL_LINUX, {
    // Newer versions need no priority for a policy that has none.
    commandIn: (operands) => (/^[a-z/.]/i.test(operands[0] ?? "") ? operands : afterOperand(operands)),
    idle: "p m pid max",
  }),
  wrapper("taskset", UTIL_LINUX, { commandIn: afterOperand, idle: "p pid" }),
  wrapper("prlimit", UTIL_LINUX, { idle: "p pid" }),
  wrapper("flock", UTIL_LINUX, {
    commandIn: (operands) =>
      /^(-c|--command)$/.test(operands[1] ?? "") ? ["/bin/sh", "-c", ...operands.slice(2)] : afterOperand(operands),
  }),
  wrapper("numactl", ["interleave"], { idle: "s H f S show hardware file shm" }),
  wrapper("authbind", ["AUTHBIND"]),
];

/** A build with glibc takes every option for its own, up to a `--`. */
function init(invocation: Invocation, { syntax, idle, mark }: Init): Outcome {
  const { file, args, process } = invocation;
  const usage = { idle };
  const inOrder = { ...syntax, inOrder: true };
  const takesAll = usesGlibc(file.node) && holds(file.node, mark) && !process.env.has("POSIXLY_CORRECT");
  const { operands, hasDashes } = new Arguments(args, inOrder);
  if (!takesAll || hasDashes) return run(invocation, inOrder, usage);

  const refusal = refusedAfterCommand(invocation, syntax, (taken) => {
    const isSignal = /^(SIG|$)/.test(taken.get("p") ?? "");
    const letter = idle.split(" ").find((each) => taken.has(each)) ?? (isSignal ? undefined : "p");
    return letter && `-${letter}`;
  });
  if (refusal) return refusal;
  const rest = new Arguments(operands, syntax);
  if (!operands.every(isKnown)) return run(invocation, inOrder, usage);
  const outcome = run(invocation, inOrder, { ...usage, commandIn: () => rest.operands });
  const taken = operands.find((arg) => arg !== "--" && !rest.operands.includes(arg));
  if (taken === undefined) return outcome;
  const warning: Fault = {
    rule: "invalid-option",
    severity: "warning",
    path: file.asked,
    subject: taken,
    message: `${file.asked} takes ${taken} for its own option, so ${operands[0]} does not get it`,
    hint: `put -- before ${operands[0]}`,
  };
  return { ...outcome, faults: [warning, ...outcome.faults] };
}
