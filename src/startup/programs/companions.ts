// Launchers that only execute a server from a known path.

import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { ANYONE } from "../access/identity.ts";
import { handOver } from "./hand-over.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { guessWrites, unmodelled } from "./unmodelled.ts";

/** `serverOf` gives nothing where these arguments start no server. */
function launcher(names: RegExp, mark: string, serverOf: (invocation: Invocation) => string | undefined): ProgramModel {
  return {
    names,
    marks: [mark],
    follow(invocation) {
      const { args, process } = invocation;
      const server = serverOf(invocation);
      if (server === undefined) return unmodelled(args, process);
      const outcome = handOver(invocation, [server], process.with({ user: ANYONE }));
      guessWrites(args, process);
      return outcome;
    },
  };
}

const starts = (args: string[]): boolean => args.includes("start") || args.includes("restart");

export const COMPANIONS: ProgramModel[] = [
  launcher(/^erlexec$/, "BINDIR", ({ args, process }) =>
    args.some((arg) => arg.startsWith("-emu_")) ? UNKNOWN : `${process.env.get("BINDIR") ?? UNKNOWN}/beam.smp`,
  ),
  launcher(/^pg_ctl$/, "PGDATA", ({ args, file }) =>
    starts(args) && !args.includes("-p") ? `${posix.dirname(file.path)}/postgres` : undefined,
  ),
  launcher(/^pg_ctlcluster$/, "PgCommon", ({ args }) => {
    const version = args.map((arg) => /^\d+(\.\d+)?/.exec(arg)?.[0]).find(Boolean) ?? UNKNOWN;
    return starts(args) || !args.every(isKnown) ? `/usr/lib/postgresql/${version}/bin/postgres` : undefined;
  }),
];
