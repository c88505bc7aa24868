import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import type { Fault } from "../../domain/findings.ts";
import { escapeMarks } from "../../domain/unknown.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import type { Lookup } from "../../filesystem/view.ts";
import { checkAccess, obstacle } from "../access/permissions.ts";
import { notFound } from "../files/missing.ts";
import type { Process } from "./process.ts";

const LONGEST_TEXT = 2 ** 18;

/** The start of a file as text. Only a file that a workload mounts may hold UNKNOWN. */
export function textOf(file: FileNode, most: number): string {
  const text = readFile(file, 0, most).toString();
  return file.mounted ? text : escapeMarks(text);
}

/** What the process would read from a small text file, if that is known. */
export function textAt(path: string, process: Process): string | undefined {
  if (path === "/dev/null") return "";
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  if (lookup.status !== "found" || lookup.node.type !== "file" || lookup.node.size > LONGEST_TEXT) return undefined;
  if (obstacle(process, "read", lookup) || process.world.mayBeWritten(lookup.path)) return undefined;
  // In another start than the default one, a volume holds other data.
  if (!process.world.premises.isExact && process.isInImageVolume(lookup.path)) return undefined;
  process.world.steps += lookup.node.size / 2000;
  // Only the start of a binary file is available without reading its layer again.
  if (readFile(lookup.node, 0, 4096).includes(0)) return undefined;
  const bytes = readFile(lookup.node, 0, LONGEST_TEXT);
  return isUtf8(bytes) && !bytes.includes(0) ? textOf(lookup.node, LONGEST_TEXT) : undefined;
}

/** Why a script or data file cannot be opened. Undefined also if it arrives at run time. */
export function checkReadable(asked: string, lookup: Lookup, process: Process): Fault | undefined {
  if (lookup.status === "unknown") return undefined;
  if (lookup.status === "missing") return notFound(process.view, asked, lookup, process.cwd);
  return checkAccess(process, "read", asked, lookup);
}

/** An image that declares a volume and puts nothing in it expects its users to mount their code there. */
export function isInEmptyVolume(path: string, process: Process): boolean {
  const folder = posix.dirname(path);
  return process.isInImageVolume(folder) && namesIn(folder, process)?.length === 0 && !process.container.isInPod;
}

/** The names in a folder, in order, unless some may have been added by now. */
export function namesIn(path: string, process: Process): string[] | undefined {
  const { view, cwd, world } = process;
  const folder = view.lookup(path, { cwd });
  if (folder.status === "unknown" || view.hasArrivalsUnder(folder.path)) return undefined;
  const names = folder.status === "found" && folder.node.type === "directory" ? [...folder.node.children.keys()] : [];
  world.steps += names.length / 20;
  return [...new Set([...names, ...view.mountPointsIn(folder.path)])].sort();
}
