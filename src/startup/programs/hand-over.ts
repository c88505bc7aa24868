import { readData } from "../../filesystem/elf-parts.ts";
import type { Named } from "../../filesystem/named.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { elfOf } from "../elf/elf.ts";
import { asInterpreterFault } from "../kernel/execve.ts";
import { lost, mapFaults, type Outcome, ran, through } from "../process/outcome.ts";
import type { Applets, Process } from "../process/process.ts";
import { holds, type Invocation } from "./model.ts";

/** A program executes another, as execvp does. */
export function handOver(
  invocation: Invocation,
  argv: string[] | undefined,
  process: Process = invocation.process,
): Outcome {
  const { file, script, start } = invocation;
  if (!argv) return unfollowed(invocation);
  if (argv.length === 0) return ran();
  const inner = process.with({ ancestors: [...process.ancestors, file.path] });
  const outcome = start(argv, inner, {
    kind: "wrapper",
    fallsBackOnShell: usesGlibc(file.node),
    applets: appletsOf(file),
  });
  if (!script) return through(file.asked, outcome);
  // In `#!/usr/bin/env bash`, env is only how the interpreter is found.
  const trails = outcome.trails.map((trail) => ({ ...trail, route: trail.route.slice(1) }));
  return mapFaults({ ...outcome, trails }, (fault) =>
    fault.path === argv[0] && !fault.chain ? asInterpreterFault(fault, script) : fault,
  );
}

export function unfollowed({ file, process }: Invocation, why = "its arguments were not understood"): Outcome {
  process.world.noteUnknownCode();
  return lost(file.asked, `what ${file.asked} starts was not followed: ${why}`);
}

/** glibc's execvp hands a script without #! to /bin/sh, and musl's does not. */
export function usesGlibc(file: FileNode): boolean {
  return holds(file, "GLIBC_", "glibc");
}

/** The binary does not show this build option. Of the common builds, only Debian's and Ubuntu's static ones have it. */
export function appletsOf(file: Named): Applets | undefined {
  const isStandalone = holds(file.node, "BusyBox v") && holds(file.node, " (Debian 1:", " (Ubuntu 1:");
  const elf = elfOf(file.node);
  return isStandalone && !(elf instanceof Error) && elf.interpreter === undefined
    ? { file, names: appletNames(file.node) }
    : undefined;
}

/** The names are in one sorted table. */
const appletNames = oncePerFile((file) => {
  const text = readData(file, 16 * 2 ** 20).toString("latin1");
  const names = text.slice(Math.max(text.indexOf("[\0[[\0"), 0)).split("\0", 1000);
  const end = names.findIndex((name, index) => index > 0 && name <= (names[index - 1] as string));
  return new Set(names.slice(0, Math.max(end, 0)));
});
