// runit, s6 and daemontools: each service is a folder with a program called `run`.

import { posix } from "node:path";
import { UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { notFound } from "../files/missing.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, lost, type Outcome, through, together, uncertain } from "../process/outcome.ts";
import { ANY_VARIABLE } from "../process/process.ts";
import { namesIn } from "../process/reads.ts";
import { handOver, unfollowed } from "./hand-over.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { SYNTAX } from "./syntax.ts";

export const SERVICE_FOLDERS: ProgramModel[] = [
  { names: /^runsvdir$/, marks: ["runsv"], follow: (invocation) => scan(invocation, "runsv") },
  {
    names: /^s6-svscan$/,
    marks: ["s6-svscan"],
    follow: (invocation) => scan(withOwnFolder(invocation), "s6-supervise"),
  },
  { names: /^svscan$/, marks: ["supervise"], follow: (invocation) => scan(invocation, "supervise") },
  {
    names: /^(runsv|s6-supervise|supervise)$/,
    marks: ["supervise"],
    follow: (invocation) => runService(invocation, invocation.args[0] ?? "."),
  },
  { names: /^s6-overlay-suexec$/, marks: ["s6-overlay"], follow: overlay },
  {
    names: /^with-contenv$/,
    marks: ["container_environment"],
    follow: (invocation) => handOver(invocation, invocation.args, invocation.process.with({ mayBeSet: ANY_VARIABLE })),
  },
];

/** Some builds of s6 have their own folder compiled in. */
function withOwnFolder(invocation: Invocation): Invocation {
  const { process, file } = invocation;
  const path = `${process.env.get("PATH") ?? ""}:${posix.dirname(file.path)}`;
  return { ...invocation, process: process.with({ env: new Map([...process.env, ["PATH", path]]) }) };
}

/** `supervisor` is the program that the scanner starts from PATH for each folder. */
function scan(invocation: Invocation, supervisor: string): Outcome {
  const { process, file } = invocation;
  const [given = "."] = new Arguments(invocation.args, SYNTAX["s6-svscan"]).operands;
  const lookup = process.view.lookup(given, { cwd: process.cwd });
  if (lookup.status === "missing" && !process.mayAppear(lookup.path, false))
    return through(file.asked, failed(notFound(process.view, given, lookup, process.cwd)));
  const services = servicesIn(rooted(given, process.cwd), invocation);
  if (!services) return unfollowed(invocation, `the services in ${given} are only known at run time`);
  if (services.length === 0)
    return lost(given, `${given} contains no service`, "copy the service folders into the image");
  return together(services.map((folder) => handOver(invocation, [supervisor, folder])));
}

function servicesIn(folder: string, { process }: Invocation): string[] | undefined {
  const paths = namesIn(folder, process)
    ?.filter((name) => !name.startsWith("."))
    .map((name) => `${folder.replace(/\/$/, "")}/${name}`);
  return paths?.filter((path) => {
    const lookup = process.view.lookup(path);
    return lookup.status !== "found" || lookup.node.type === "directory";
  });
}

function runService(invocation: Invocation, given: string): Outcome {
  const { process, start, file } = invocation;
  const cwd = rooted(given, process.cwd);
  const inner = process.with({ cwd, isMain: false, ancestors: [...process.ancestors, file.path] });
  const outcome = through(file.asked, start([`${cwd}/run`], inner, { kind: "wrapper", fallsBackOnShell: false }));
  // A file called `down` keeps a service from being started automatically.
  return process.view.lookup(`${cwd}/down`).status === "missing" ? outcome : { ...uncertain(outcome), trails: [] };
}

/** s6-overlay makes its scripts executable and runs them in an order of its own, so nothing here is certain. */
function overlay(invocation: Invocation): Outcome {
  const { process } = invocation;
  const folders = ["/etc/services.d", "/etc/s6-overlay/s6-rc.d"].flatMap(
    (folder) => servicesIn(folder, invocation) ?? [],
  );
  const services = folders.filter((folder) => process.view.file(`${folder}/run`));
  process.world.changeAccess("/etc/", true);
  const env = new Map([...process.env, ["PATH", `${UNKNOWN}:${process.env.get("PATH") ?? ""}`]]);
  const inner = { ...invocation, process: process.with({ env, mayBeSet: ANY_VARIABLE }) };
  const outcomes = services.map((folder) => uncertain(runService(inner, folder)));
  return together([...outcomes, unfollowed(invocation, "s6-overlay sets up its services at run time")]);
}
