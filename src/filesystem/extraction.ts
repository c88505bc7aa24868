import { posix } from "node:path";
import type { TarEntry } from "../archive/tar-entries.ts";
import { escapeMarks } from "../domain/unknown.ts";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { type DirectoryNode, impliedDirectory, type Node, type Storage } from "./nodes.ts";
import { walkLayer } from "./walk-layer.ts";

const WHITEOUT = ".wh.";
const OPAQUE = ".wh..wh..opq";
const MOST_IMPLIED = 2000;

/** Something in a layer that some or all runtimes refuse to unpack, or unpack in their own way. */
export interface Defect {
  kind: "repeated" | "link-to-lower-layer" | "whiteout-of-own-file" | "beneath-lower-file" | "before-opaque-marker";
  path: string;
  target?: string;
}

/** One layer extracted into an empty directory of its own, as overlay runtimes do. Only metadata is kept. */
export class Extraction {
  readonly root: DirectoryNode;
  readonly defects: Defect[] = [];
  /** The directories that had to be made before any entry named them. */
  readonly implied: string[] = [];
  entries = 0;
  /** Neighbouring entries mostly share their parent. */
  private lastParent: { path: string; node: DirectoryNode } | undefined;

  constructor(private readonly storage: Storage) {
    this.root = impliedDirectory(storage);
  }

  add(entry: TarEntry): void {
    enforce("entries", ++this.entries, "the layer");
    const path = cleanName(escapeMarks(entry.name));
    if (path === "") return;
    const slash = path.lastIndexOf("/");
    const name = path.slice(slash + 1);
    const parent = this.parentAt(path.slice(0, Math.max(slash, 0)));

    if (name === OPAQUE) this.makeOpaque(parent, `/${path.slice(0, slash + 1)}`);
    else if (name.startsWith(WHITEOUT)) this.whiteOut(parent, name.slice(WHITEOUT.length), path);
    else if (entry.isNullDevice) this.whiteOut(parent, name, path);
    else this.place(parent, name, path, entry);
  }

  private makeOpaque(directory: DirectoryNode, prefix: string): void {
    const isLate = !directory.opaque && directory.children.size > 0;
    const isStillImplied = (at: string): boolean => {
      const node = walkLayer(this.root, at);
      return typeof node === "object" && node.type === "directory" && node.implicit === true;
    };
    const path = isLate ? this.implied.find((at) => at.startsWith(prefix) && isStillImplied(at)) : undefined;
    if (path) this.note({ kind: "before-opaque-marker", path });
    directory.opaque = true;
  }

  private whiteOut(parent: DirectoryNode, name: string, path: string): void {
    if (name === "" || name === "." || name === "..") throw new GateError(`/${path} is not a valid whiteout`);
    if (parent.children.delete(name)) {
      this.note({ kind: "whiteout-of-own-file", path: posix.join("/", posix.dirname(path), name) });
      this.lastParent = undefined;
    }
    parent.whiteouts ??= new Set();
    parent.whiteouts.add(name);
  }

  private place(parent: DirectoryNode, name: string, path: string, entry: TarEntry): void {
    const existing = parent.children.get(name);
    if (existing && !(existing.type === "directory" && existing.implicit))
      this.note({ kind: "repeated", path: `/${path}` });
    if (existing?.type === "directory" && entry.type === "directory") {
      Object.assign(existing, { mode: entry.mode, uid: entry.uid, gid: entry.gid, implicit: false });
      return;
    }
    const node = this.toNode(entry, path);
    if (!node) return;
    if (existing) this.lastParent = undefined;
    // The new entry takes the whiteout's place on disk, so a lower directory's children show through again.
    parent.whiteouts?.delete(name);
    parent.children.set(name, node);
  }

  private toNode(entry: TarEntry, path: string): Node | undefined {
    const { type, mode, uid, gid, offset, size, capability } = entry;
    const linkname = escapeMarks(entry.linkname);
    const { storage } = this;
    if (type === "file") return { type, mode, uid, gid, storage, offset, size, capability };
    if (type === "directory") return { type, mode, uid, gid, storage, children: new Map() };
    if (type === "symlink") return { type, mode: 0o777, uid, gid, storage, target: linkname };
    if (type !== "link") return { type: "special", mode, uid, gid, storage };

    const target = cleanName(linkname);
    const folder = walkLayer(this.root, posix.dirname(target));
    const isThere = typeof folder === "object" && folder.type === "directory";
    const shared = isThere ? folder.children.get(posix.basename(target)) : undefined;
    if (!shared || shared.type === "directory") {
      this.note({ kind: "link-to-lower-layer", path: `/${path}`, target: `/${target}` });
      return undefined;
    }
    // Runtimes apply the link's attributes to the shared inode, and chown clears its capabilities.
    return Object.assign(shared, { uid, gid }, shared.type === "file" ? { mode, capability } : {});
  }

  private parentAt(path: string): DirectoryNode {
    if (this.lastParent?.path === path) return this.lastParent.node;
    const node = walkLayer(this.root, path, (parent, name, at) => this.imply(parent, name, at));
    if (typeof node !== "object" || node.type !== "directory") {
      throw new GateError(`it has entries under /${path}, which is not a directory`);
    }
    this.lastParent = { path, node };
    return node;
  }

  private imply(parent: DirectoryNode, name: string, at: string): DirectoryNode {
    if (this.implied.length < MOST_IMPLIED) this.implied.push(at);
    enforce("entries", ++this.entries, "the layer");
    const directory = impliedDirectory(this.storage);
    if (parent.whiteouts?.delete(name)) directory.opaque = true;
    parent.children.set(name, directory);
    return directory;
  }

  private note(defect: Defect): void {
    if (this.defects.filter(({ kind }) => kind === defect.kind).length < 10) this.defects.push(defect);
  }
}

/** Relative to the root, without a trailing slash. Runtimes tidy names as text, before any link is followed. */
function cleanName(name: string): string {
  const plain = name.slice(name.startsWith("./") ? 2 : 0, name.endsWith("/") ? -1 : undefined);
  if (!/(^|\/)\.{0,2}(\/|$)/.test(plain)) return plain;
  const tidy = posix.normalize(name);
  if (tidy === ".." || tidy.startsWith("../")) throw new GateError(`the entry ${name} is outside the root`);
  return posix.resolve("/", tidy).slice(1);
}
