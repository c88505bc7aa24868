// What a tool needs of the files and the accounts that it is given.

import type { Fault } from "../../domain/findings.ts";
import { checkAccount } from "../access/identity.ts";
import { wasDeleted } from "../files/history.ts";
import { notFound } from "../files/missing.ts";
import { failed, type Outcome, ran, through, uncertain } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { checkReadable, textAt } from "../process/reads.ts";
import type { Invocation } from "./model.ts";

/** Without a workload to say what is mounted, a file that is missing from these places is not a fault of the image. */
const USUALLY_MOUNTED = /^\/((var\/)?run\/secrets|secrets?|vault|mnt|config)\//;

/** Why a file cannot be copied. */
export function checkSource(path: string, keepsLinks: boolean, process: Process): Fault | undefined {
  const { view, cwd, world } = process;
  const lookup = view.lookup(path, { cwd, follow: !keepsLinks });
  const { isExact, isEnvironmentFinal } = world.premises;
  if (!isExact || (!isEnvironmentFinal && USUALLY_MOUNTED.test(lookup.path))) return undefined;
  if (lookup.status === "missing" && process.mayAppear(lookup.path, false)) return undefined;
  world.dataPaths.add(lookup.path);
  return lookup.status === "found" && keepsLinks ? undefined : checkReadable(path, lookup, process);
}

/**
 * The failure of a tool that is given a file which a layer deleted. A file that the image never had is left to its
 * users. An earlier program may make the file again, as ssh-keygen does with the keys that a build removed.
 */
export function lacksOperand({ file, process }: Invocation, paths: string[]): Outcome | undefined {
  const { view, cwd, world } = process;
  for (const path of world.premises.isExact ? paths : []) {
    const lookup = view.lookup(path, { cwd });
    if (lookup.status !== "missing" || !wasDeleted(view, lookup) || world.mayBeWritten(lookup.path)) continue;
    // A write to it has been refused, and that is the fault.
    if (world.dataPaths.has(lookup.path)) continue;
    const outcome = through(file.asked, failed(notFound(view, path, lookup, cwd)));
    return process.mayAppear(lookup.path, false) ? { ...uncertain(outcome), trails: ran().trails } : outcome;
  }
  return undefined;
}

/** Tools look names up through NSS, so they may know more accounts than the image's files have. `group` may be a list. */
export function checkOwner(
  { file, process }: Invocation,
  user = "",
  group = "",
  needsEntry = false,
): Fault | undefined {
  const { view, env } = process;
  const sources = textAt("/etc/nsswitch.conf", process)?.match(/^(passwd|group):[^#\n]*/gm) ?? [];
  const hasOthers = sources.some((line) => /\s(?!(files|compat|systemd|sss)\b)[a-z]/.test(line));
  if (hasOthers || env.has("NSS_WRAPPER_PASSWD")) return undefined;
  const groups = group.split(",").map((name) => checkAccount(view, "group", name, file.asked));
  return checkAccount(view, "user", user, file.asked, needsEntry) ?? groups.find(Boolean);
}
