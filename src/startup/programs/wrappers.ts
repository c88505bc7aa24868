// Programs that change something that is not tracked here, and then execute their arguments.

import { UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { afterOptions } from "../process/arguments.ts";
import { ran } from "../process/outcome.ts";
import { handOver } from "./hand-over.ts";
import { COREUTILS, type ProgramModel, UTIL_LINUX } from "./model.ts";

interface Syntax {
  flags?: RegExp;
  valued?: RegExp;
  /** How many operands of its own come before the command. */
  operands?: number;
  /** With such an option it acts on a running process, or only reports. */
  idle?: RegExp;
}

function wrapper(
  names: RegExp,
  marks: readonly string[],
  { flags = /^$/, valued, operands = 0, idle }: Syntax,
): ProgramModel {
  return {
    names,
    marks,
    follow(invocation) {
      const { args } = invocation;
      if (/^--(version|help)$/.test(args[0] ?? "") || idle?.test(args[0] ?? "")) return ran();
      const rest = afterOptions(args, flags, valued);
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
    flags: /^-[svwg]+$|^-[pe].+/,
    valued: /^-[svwg]*[pe]$/,
    idle: /^-[hlP]$/,
  }),
  wrapper(/^dumb-init([_-].*)?$/, ["dumb-init"], {
    flags: /^(-[cv]+|--single-child|--verbose|--rewrite=.*|-r.+)$/,
    valued: /^(-r|--rewrite)$/,
  }),
  wrapper(/^timeout$/, COREUTILS, {
    flags: /^(-[vfp]+|-[sk].+|--(foreground|preserve-status|verbose|signal=.*|kill-after=.*))$/,
    valued: /^(-[sk]|--signal|--kill-after)$/,
    operands: 1,
  }),
  wrapper(/^nohup$/, COREUTILS, {}),
  wrapper(/^nice$/, COREUTILS, { flags: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^(-n|--adjustment)$/ }),
  wrapper(/^stdbuf$/, COREUTILS, { flags: /^(-[ioe].+|--(input|output|error)=.*)$/, valued: /^-[ioe]$/ }),
  wrapper(/^setsid$/, UTIL_LINUX, { flags: /^(-[cfw]+|--(ctty|fork|wait))$/ }),
  wrapper(/^ionice$/, UTIL_LINUX, {
    flags: /^(-t|-[cn].+|--(ignore|class(data)?=.*))$/,
    valued: /^(-[cn]|--class(data)?)$/,
    idle: /^-[pPu]/,
  }),
  wrapper(/^chrt$/, UTIL_LINUX, {
    flags: /^(-[bforiRv]+|--(batch|fifo|other|rr|idle))$/,
    operands: 1,
    idle: /^-\w*[pm]/,
  }),
  wrapper(/^taskset$/, UTIL_LINUX, { flags: /^(-c|--cpu-list)$/, operands: 1, idle: /^-\w*p/ }),
  wrapper(/^prlimit$/, UTIL_LINUX, { flags: /^--(?!pid)\w+=/, idle: /^(-p|--pid)/ }),
  wrapper(/^flock$/, UTIL_LINUX, {
    flags: /^(-[sxeunoF]+|--[a-z-]+(=.*)?)$/,
    valued: /^(-[wE]|--(timeout|wait))$/,
    operands: 1,
  }),
  wrapper(/^numactl$/, ["interleave"], {
    flags: /^(-[lab]|-[imNCp].+|--(localalloc|all|balancing|[a-z-]+=.*))$/,
    valued: /^(-[imNCp]|--(interleave|membind|cpunodebind|physcpubind|preferred))$/,
    idle: /^(-[sH]|--show|--hardware)$/,
  }),
  wrapper(/^authbind$/, ["AUTHBIND"], { flags: /^--deep$/, valued: /^--depth$/ }),
];
