import { posix } from "node:path";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Located, View } from "../../filesystem/view.ts";
import { rooted } from "../../foundation/names.ts";
import { describeMode, obstacle } from "../access/permissions.ts";
import { attributeHistory } from "../files/history.ts";
import { notFound } from "../files/missing.ts";
import type { Process } from "./process.ts";

/**
 * `content` opens the file, or creates it. `entry` adds, replaces or removes its name in the folder. `folders` also
 * makes the missing folders above it. `attributes` changes its mode or owner.
 */
export type Write = "content" | "entry" | "folders" | "attributes";

export function absolute(path: string, cwd: string): string {
  return path.startsWith(UNKNOWN) ? path : rooted(path, cwd);
}

/** The common prefix of all real paths that this one may expand to. Empty if it is completely unknown. */
export function prefixOf(path: string, { view, cwd }: Process): string {
  const full = absolute(path, cwd);
  return isKnown(full) ? view.lookup(full).path.replace(/\/?$/, "/") : full.slice(0, full.indexOf(UNKNOWN));
}

export function noteStrayWrites({ world, user, cwd }: Process): void {
  if (cwd !== "/") world.strayFolders.add(`${cwd}/`);
  world.strayWriters.set(user.uid, user);
}

/** The script writes this path, so the image no longer tells what is there. */
export function noteWrite(path: string, process: Process): void {
  const { world, cwd } = process;
  const full = absolute(path, cwd);
  if (isKnown(full)) world.forget(world.view.lookup(full).path);
  else if (prefixOf(path, process).length > 1) world.forget(full);
  else noteStrayWrites(process);
}

/** The same for a path that a command is told to write, which is more than a guess. */
export function noteOutput(path: string, process: Process, replaces = true): void {
  const { world, cwd } = process;
  const real = world.view.lookup(path, { cwd }).path;
  if (isKnown(real)) world.outputs.set(real, replaces || (world.outputs.get(real) ?? false));
  noteWrite(path, process);
}

/** Why a write always fails, if it does. Only one real start can tell: another may have a volume there. */
export function checkWrite(path: string, how: Write, process: Process): Fault | undefined {
  const { world, view, cwd, user } = process;
  if (!world.premises.isExact || path === "" || !isKnown(absolute(path, cwd))) return undefined;
  // On a read-only root, containerd makes an image's VOLUME writable. CRI-O may not, which is not certain enough to report.
  const follow = how !== "entry";
  const refusal = checkReadOnly(path, follow, process);
  if (refusal) return refusal;

  const lookup = view.lookup(path, { cwd, follow });
  if (lookup.status === "missing") world.dataPaths.add(how === "folders" ? `${lookup.path}/` : lookup.path);
  // A program of another user may have changed the path's owner.
  const mayHaveNewOwner = [...world.strayWriters.keys()].some((uid) => uid !== user.uid);
  if (lookup.status === "unknown" || world.mayBeWritten(lookup.path) || mayHaveNewOwner) return undefined;
  if (how === "attributes") {
    const isForeign = lookup.status === "found" && Boolean(user.uid) && lookup.node.uid !== user.uid;
    return isForeign && !process.isAccessUnknown(lookup.path) ? refused(path, lookup, "change", process) : undefined;
  }
  if (lookup.status === "missing" && lookup.at !== lookup.path && how !== "folders") {
    if (process.mayAppear(lookup.at, false)) return undefined;
    const message = `${path} cannot be written: its folder ${posix.dirname(lookup.path)} does not exist`;
    return {
      ...notFound(view, path, lookup, cwd),
      rule: "not-writable",
      message,
      hint: "create the folder first. If a volume is mounted there, list it in provided",
    };
  }
  const isOpened = lookup.status === "found" && how !== "entry";
  const target = isOpened ? lookup : view.lookup(posix.dirname(lookup.status === "found" ? lookup.path : lookup.at));
  // The owner of a folder that the script created is unknown.
  if (process.subject.viewOf(process.container).lookup(target.path).status !== "found") return undefined;
  const blocker = obstacle(process, "write", target);
  return blocker && refused(path, blocker, "write", process);
}

function checkReadOnly(path: string, follow: boolean, process: Process): Fault | undefined {
  const { subject, container, cwd } = process;
  const view = subject.viewOf(container);
  const lookup = view.lookup(path, { cwd, follow });
  const mount = view.mountOver(lookup.path);
  const isOnRoot = !mount && lookup.status !== "unknown" && !process.isInImageVolume(lookup.path);
  if (!(mount?.isReadOnly || (isOnRoot && container.hasReadOnlyRoot))) return undefined;
  const folder =
    lookup.status === "found" && lookup.node.type === "directory" ? lookup.path : posix.dirname(lookup.path);
  return {
    rule: "not-writable",
    severity: "error",
    path,
    message: `${path} cannot be written: ${mount ? `${mount.label} is mounted read-only at ${mount.path}` : "the root file system is read-only"}`,
    hint:
      mount || holdsFiles(folder, view)
        ? "write to an emptyDir volume instead"
        : `mount an emptyDir volume at ${folder}`,
  };
}

/** A volume at such a folder would hide the image's files, and write access would put them at risk. */
function holdsFiles(path: string, view: View): boolean {
  const lookup = view.lookup(path);
  return lookup.status === "found" && lookup.node.type === "directory" && lookup.node.children.size > 0;
}

function refused(path: string, blocker: Located, verb: "write" | "change", { user, view }: Process): Fault {
  const who = user.uid === 0 ? "root without DAC_OVERRIDE" : user.label;
  const isShared = blocker.path !== path && holdsFiles(blocker.path, view);
  const remedy = isShared
    ? `make ${path}, or a folder of its own for it, belong to the user`
    : `make ${blocker.path} writable for the user`;
  const what = `${blocker.path === path ? "it has" : `${blocker.path} has`} ${describeMode(blocker.node)}`;
  return {
    rule: "not-writable",
    severity: "error",
    path,
    message: `${who} may not ${verb === "write" ? "write" : "change the mode or owner of"} ${path}: ${what}`,
    hint:
      verb === "change"
        ? "set the mode and owner in the build instead"
        : `${remedy} in the build (for any uid on OpenShift: chgrp 0 and chmod g=u), or write to a volume instead`,
    evidence: attributeHistory(view.tree, blocker),
  };
}
