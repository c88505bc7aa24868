// Debian's tools that start a daemon, or a folder of scripts.

import { UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { isExecutable } from "../kernel/search-path.ts";
import { Arguments } from "../process/arguments.ts";
import { type Outcome, ran, together } from "../process/outcome.ts";
import { namesIn } from "../process/reads.ts";
import { matchRegex } from "../shell/regex.ts";
import { handOver, unfollowed } from "./hand-over.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";
import { runAsAccount } from "./user-switchers.ts";

export const DAEMON_LAUNCHERS: ProgramModel[] = [
  { names: /^start-stop-daemon$/, marks: ["--pidfile", "BusyBox v"], follow: startStopDaemon },
  { names: /^run-parts$/, marks: ["Debian run-parts", "BusyBox v"], follow: runParts },
];

function startStopDaemon(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, SYNTAX["start-stop-daemon"]);
  if (!args.has("S start") || args.has("t test")) return ran();
  const program = args.get("a startas") ?? args.get("x exec");
  if (program === undefined || args.has("r chroot")) return unfollowed(invocation);
  const process = invocation.process.with({ cwd: rooted(args.get("d chdir") ?? "/") });
  const outcome = runAsAccount(
    invocation,
    args.get("c chuid"),
    [args.get("g group")],
    [program, ...args.operands],
    process,
  );
  return { ...outcome, succeeds: undefined };
}

function runParts(invocation: Invocation): Outcome {
  const { process } = invocation;
  const args = new Arguments(invocation.args, SYNTAX["run-parts"]);
  const [folder = UNKNOWN] = args.operands;
  const names = namesIn(folder, process);
  const onlyLists = args.has("list test");
  if (!names) return onlyLists ? ran() : unfollowed(invocation, `the scripts in ${folder} are only known at run time`);
  const parts = names
    .filter((name) => matchRegex(args.get("regex") ?? "^[a-zA-Z0-9_-]+$", name))
    .map((name) => `${folder}/${name}`)
    .filter((path) => {
      const lookup = process.view.lookup(path, { cwd: process.cwd });
      return (
        lookup.status !== "found" ||
        (lookup.node.type === "file" && (args.has("list") || isExecutable(process, { lookup })))
      );
    });
  if (onlyLists) return ran({ output: parts.map((path) => `${path}\n`).join("") });
  const passed = [...args.all("a"), ...args.all("arg")];
  const run = (path: string): Outcome => handOver(invocation, [path, ...passed], process.with({ isMain: false }));
  return parts.length > 0 ? together(parts.map(run)) : ran();
}
