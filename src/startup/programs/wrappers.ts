// Programs that change something that is not tracked here, and then execute their arguments.

import { UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Arguments, type Syntax } from "../process/arguments.ts";
import { ran } from "../process/outcome.ts";
import { handOver } from "./hand-over.ts";
import { COREUTILS, type ProgramModel, UTIL_LINUX } from "./model.ts";

interface Usage extends Syntax {
  /** How many operands of its own come before the command. */
  operands?: number;
  /** With these options it acts on a running process, or only reports. */
  idle?: string;
}

function wrapper(names: RegExp, marks: readonly string[], { operands = 0, idle = "", ...syntax }: Usage): ProgramModel {
  return {
    names,
    marks,
    follow(invocation) {
      const args = new Arguments(invocation.args, { ...syntax, inOrder: true });
      if (args.has(`version help ${idle}`)) return ran();
      const rest = args.sureOperands;
      const argv = rest?.slice(0, operands).includes(UNKNOWN_WORDS) ? undefined : rest?.slice(operands);
      // flock takes a shell command too.
      const outcome = handOver(invocation, argv?.[0] === "-c" ? ["/bin/sh", ...argv] : argv);
      // The wrapper's own work may fail, where the container lacks a privilege.
      return { ...outcome, succeeds: outcome.succeeds && undefined };
    },
  };
}

export const WRAPPERS: ProgramModel[] = [
  wrapper(/^(tini(-[\w-]+)?|docker-init|catatonit)$/, ["TINI_", "tini version", "catatonit"], {
    flags: "s v w g",
    valued: "p e",
    idle: "h l P",
  }),
  wrapper(/^dumb-init([_-].*)?$/, ["dumb-init"], { flags: "c v single-child verbose", valued: "r rewrite" }),
  wrapper(/^timeout$/, COREUTILS, {
    flags: "v f p foreground preserve-status verbose",
    valued: "s k signal kill-after",
    operands: 1,
  }),
  wrapper(/^nohup$/, COREUTILS, {}),
  wrapper(/^nice$/, COREUTILS, { valued: "n adjustment", number: "n" }),
  wrapper(/^stdbuf$/, COREUTILS, { valued: "i o e" }),
  wrapper(/^setsid$/, UTIL_LINUX, { flags: "c f w ctty fork wait" }),
  wrapper(/^ionice$/, UTIL_LINUX, { flags: "t ignore", valued: "c n class classdata", idle: "p P u" }),
  wrapper(/^chrt$/, UTIL_LINUX, { flags: "b f o r i R v batch fifo other rr idle", operands: 1, idle: "p m" }),
  wrapper(/^taskset$/, UTIL_LINUX, { flags: "c cpu-list", operands: 1, idle: "p" }),
  wrapper(/^prlimit$/, UTIL_LINUX, { idle: "p pid" }),
  wrapper(/^flock$/, UTIL_LINUX, {
    flags: "s x e u n o F shared exclusive unlock nonblock nb close no-fork verbose",
    valued: "w E timeout wait",
    operands: 1,
  }),
  wrapper(/^numactl$/, ["interleave"], {
    flags: "l a b localalloc all balancing",
    valued: "i m N C p interleave membind cpunodebind physcpubind preferred",
    idle: "s H show hardware",
  }),
  wrapper(/^authbind$/, ["AUTHBIND"], { flags: "deep", valued: "depth" }),
];
