import type { Fault } from "../../domain/findings.ts";
import type { DirectoryNode, FileNode, Node } from "../../filesystem/nodes.ts";
import type { Located, Lookup, View } from "../../filesystem/view.ts";
import { formatMode } from "../../foundation/wording.ts";
import { attributeHistory } from "../files/history.ts";
import type { Identity } from "./identity.ts";

/** The process that opens or executes a file. */
export interface Actor {
  view: View;
  user: Identity;
  capabilities: { granted: ReadonlySet<string> };
  /** Whether a script may have changed this path's mode or owner. */
  isAccessUnknown?(path: string, needsX?: boolean): boolean;
  /** The runtime looks up the first program before it drops DAC_OVERRIDE, wherever containerd unpacked the image. */
  readonly isRuntime?: boolean;
}

const BITS = { read: 4, write: 2, execute: 1 };

export type Access = keyof typeof BITS;

/** Exactly one of owner, group and other applies, even where a later one would allow more. */
function classesOf({ uid, groups }: Identity, node: Node): ("u" | "g" | "o")[] {
  if (uid === node.uid) return ["u"];
  return groups ? [groups.has(node.gid) ? "g" : "o"] : ["g", "o"];
}

function may({ user, capabilities }: Actor, access: Access, node: Node): boolean {
  const isExecutingFile = access === "execute" && node.type !== "directory";
  // Only root keeps capabilities across exec. Even with them, a file needs one x bit.
  const has = (name: string): boolean => user.uid === 0 && capabilities.granted.has(name);
  if (user.uid === undefined || has("DAC_OVERRIDE")) return !isExecutingFile || (node.mode & 0o111) !== 0;
  if (has("DAC_READ_SEARCH") && !isExecutingFile && access !== "write") return true;
  return classesOf(user, node).some((each) => (node.mode >> { u: 6, g: 3, o: 0 }[each]) & BITS[access]);
}

export function inaccessibleDirectory(actor: Actor, lookup: Lookup, access: Access = "execute"): Located | undefined {
  const mayBeOpen = ({ path, node }: Located<DirectoryNode>): boolean =>
    Boolean(actor.isAccessUnknown?.(path) || (node.isDisputed && actor.isRuntime && access === "execute"));
  return lookup.searched.find((directory) => !may(actor, "execute", directory.node) && !mayBeOpen(directory));
}

/** What denies the access: a directory on the path, or the file itself. */
export function obstacle(actor: Actor, access: Access, lookup: Lookup): Located | undefined {
  const directory = inaccessibleDirectory(actor, lookup, access);
  if (directory || lookup.status !== "found") return directory;
  const needsX = access === "execute" && lookup.node.type === "file" && (lookup.node.mode & 0o111) === 0;
  return may(actor, access, lookup.node) || actor.isAccessUnknown?.(lookup.path, needsX) ? undefined : lookup;
}

export function readableFile(actor: Actor, path: string): FileNode | undefined {
  const lookup = actor.view.lookup(path);
  return lookup.status === "found" && lookup.node.type === "file" && !obstacle(actor, "read", lookup)
    ? lookup.node
    : undefined;
}

export function describeMode({ mode, uid, gid }: Node): string {
  return `mode ${formatMode(mode)}, owner ${uid}:${gid}`;
}

/** The fault, if the actor may not read or execute what `path` led to. */
export function checkAccess(actor: Actor, access: "read" | "execute", path: string, lookup: Lookup): Fault | undefined {
  const blocker = obstacle(actor, access, lookup);
  if (!blocker) return undefined;
  const { node } = blocker;
  const isParent = blocker !== lookup;
  const letter = isParent || access === "execute" ? "x" : "r";
  const hasNoBit = !isParent && access === "execute" && (node.mode & 0o111) === 0;
  const isLimitedRoot = actor.user.uid === 0 && !hasNoBit;
  const who = `${actor.user.label}${isLimitedRoot ? " without DAC_OVERRIDE" : ""}`;

  const message = isParent
    ? `${path} cannot be reached: ${who} may not search the directory ${blocker.path} (${describeMode(node)})`
    : `${path} is not ${access === "read" ? "readable" : "executable"} by ${who} (${describeMode(node)})`;
  const hint = hasNoBit
    ? `chmod +x ${blocker.path} in the build, or COPY --chmod=755; in Git, git update-index --chmod=+x`
    : `change the owner of ${blocker.path} in the build, or chmod ${classesOf(actor.user, node).at(-1)}+${letter} it if it holds no secret`;
  return {
    rule: access === "read" ? "not-readable" : "not-executable",
    severity: "error",
    path,
    file: lookup.path,
    message,
    hint,
    evidence: [
      ...(!isParent && blocker.path !== path ? [{ label: "really", text: blocker.path }] : []),
      ...attributeHistory(actor.view.tree, blocker),
    ],
  };
}
