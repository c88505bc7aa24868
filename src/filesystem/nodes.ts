import type { SourceLocation } from "../domain/findings.ts";

/** Where a layer's file contents can be read back. It also identifies the layer that a node came from. */
export interface Storage {
  /** A range that lies within the file. Call it within `withContents`: the layer may have to be read again. */
  read(file: FileNode, start: number, length: number): Buffer;
}

/** For nodes that no layer holds. */
export const NO_LAYER: Storage = {
  read: (file, start, length) => file.mounted?.bytes.subarray(start, start + length) ?? Buffer.alloc(0),
};

export interface Attributes {
  mode: number;
  uid: number;
  gid: number;
  storage: Storage;
}

/** Hard links are one object under several names. */
export interface FileNode extends Attributes {
  type: "file";
  /** Where the content is in the layer's tar. */
  offset: number;
  size: number;
  capability: Buffer | undefined;
  /** Set for a file that a workload mounts, and that is in no layer. */
  mounted?: { bytes: Buffer; source: SourceLocation | undefined };
}

export interface SymlinkNode extends Attributes {
  type: "symlink";
  target: string;
}

/** A device or a named pipe. */
export interface SpecialNode extends Attributes {
  type: "special";
}

export interface DirectoryNode extends Attributes {
  type: "directory";
  children: Map<string, Node>;
  /** A later layer left it implicit: containerd then keeps these attributes, and Docker's classic store uses 0755. */
  isDisputed?: boolean;
  // These three say how a layer's directory is laid over the lower one.
  /** The layer has entries beneath it, but none for it. */
  implicit?: boolean;
  opaque?: boolean;
  whiteouts?: Set<string>;
}

export type Node = FileNode | SymlinkNode | SpecialNode | DirectoryNode;

export function impliedDirectory(storage: Storage): DirectoryNode {
  return { type: "directory", mode: 0o755, uid: 0, gid: 0, storage, children: new Map(), implicit: true };
}

/** Up to `length` bytes from `start`. Any numbers are safe: what lies outside the file is left out. */
export function readFile(file: FileNode, start: number, length: number): Buffer {
  if (!(start >= 0 && start < file.size && length > 0)) return Buffer.alloc(0);
  return file.storage.read(file, start, Math.min(length, file.size - start));
}

/** A directory and every one beneath it, without following links. The root's path is empty. */
export function* directories(directory: DirectoryNode, path = ""): Iterable<[string, DirectoryNode]> {
  const pending: [string, DirectoryNode][] = [[path === "/" ? "" : path, directory]];
  for (let next = pending.pop(); next; next = pending.pop()) {
    yield next;
    for (const [name, node] of next[1].children)
      if (node.type === "directory") pending.push([`${next[0]}/${name}`, node]);
  }
}

/** Every path beneath a directory, without following links. */
export function* descendants(directory: DirectoryNode, path = ""): Iterable<[string, Node]> {
  for (const [folder, { children }] of directories(directory, path))
    for (const [name, node] of children) yield [`${folder}/${name}`, node];
}
