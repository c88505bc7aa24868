import { posix } from "node:path";
import { expandGlob } from "./expand-glob.ts";
import { descendants, type FileNode, type Node } from "./nodes.ts";
import type { Change, FileTree } from "./tree.ts";
import { View } from "./view.ts";

/** A file that no container sees, but whose bytes are still in its layer. */
export interface RemovedFile {
  path: string;
  node: FileNode;
  addedIn: number;
  change: Change;
}

/** The image just before a layer that removed files. */
interface Stage {
  view: View;
  /** Those files, under their own path and under that of each folder above them. */
  removed: Map<string, RemovedFile[]>;
  /** These folders. A search enters no other. */
  folders: Set<Node>;
}

const stagesByTree = new WeakMap<FileTree, Stage[]>();

/** For each path that matched the pattern before some layer, the files at or under it that this layer removed. */
export function findRemoved(tree: FileTree, pattern: string): Map<string, RemovedFile[]> {
  const stages = stagesByTree.get(tree) ?? stagesOf(tree);
  stagesByTree.set(tree, stages);
  const found = new Map<string, RemovedFile[]>();
  for (const { view, removed, folders } of stages) {
    for (const path of expandGlob(view, pattern, (folder) => folders.has(folder)).paths) {
      const files = removed.get(view.lookup(path, { follow: false }).path);
      if (files) found.set(path, [...(found.get(path) ?? []), ...files]);
    }
  }
  return found;
}

function stagesOf(tree: FileTree): Stage[] {
  const stages: Stage[] = [];
  for (const { before, changes } of tree.replay()) {
    const stage: Stage = { view: new View(before), removed: new Map(), folders: new Set() };
    for (const [at, change] of changes) {
      const lost: Iterable<[string, Node]> =
        change.before.type === "directory" ? descendants(change.before, at) : [[at, change.before]];
      for (const [path, node] of lost) {
        if (node.type === "file" && node.size > 0)
          add(stage, { path, node, change, addedIn: tree.layerOf(node, change.layer - 1) });
      }
    }
    if (stage.removed.size > 0) stages.push(stage);
  }
  return stages;
}

function add({ view, removed, folders }: Stage, file: RemovedFile): void {
  for (let path = file.path; path !== "/"; path = posix.dirname(path)) {
    const files = removed.get(path) ?? [];
    if (files.push(file) > 1) continue;
    removed.set(path, files);
    const found = path === file.path ? undefined : view.lookup(path);
    if (found?.status === "found") folders.add(found.node);
  }
}
