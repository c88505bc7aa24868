import { UNKNOWN } from "../../domain/unknown.ts";
import { handOver } from "./hand-over.ts";
import type { ProgramModel } from "./model.ts";

/** The `erl` script ends in erlexec, which executes the virtual machine in the folder that the script names. */
export const ERLANG: ProgramModel = {
  names: /^erlexec$/,
  marks: ["BINDIR"],
  follow(invocation) {
    const { args, process } = invocation;
    const isPlain = !args.some((arg) => arg.startsWith("-emu_"));
    return handOver(invocation, isPlain ? [`${process.env.get("BINDIR") ?? UNKNOWN}/beam.smp`] : undefined);
  },
};
