import { enforce } from "../foundation/limits.ts";
import type { Defect } from "./extraction.ts";
import type { UnpackedLayer } from "./layer-reader.ts";
import { NameIndex } from "./name-index.ts";
import { type DirectoryNode, impliedDirectory, NO_LAYER, type Node } from "./nodes.ts";
import { walkLayer } from "./walk-layer.ts";

/** Runtimes stack no more layers than this. */
const MOST_STACKED = 128;

export interface TreeLayer extends UnpackedLayer {
  step: string | undefined;
}

/** What a layer took away from a path, kept to explain findings. */
export interface Change {
  layer: number;
  how: "deleted" | "hidden" | "replaced";
  /** With everything that was under it. */
  before: Node;
}

/** One platform's layers, merged as overlayfs does. Untouched directories are shared with their layer, not copied. */
export class FileTree {
  readonly root: DirectoryNode = impliedDirectory(NO_LAYER);
  private readonly changes = new Map<string, Change[]>();
  private names: NameIndex | undefined;

  constructor(readonly layers: TreeLayer[]) {
    enforce(
      "entries",
      layers.reduce((sum, layer) => sum + layer.entries, 0),
      "the image",
    );
    for (const [index, layer] of layers.entries()) this.root = this.merge(this.root, layer.root, "", index);
  }

  /** What keeps a layer from being unpacked, by itself or on top of the ones below it. */
  defectsOf(index: number): Defect[] {
    const { defects: all = [], implied = [] } = this.layers[index] ?? {};
    // Only in the bottom layer does containerd carry out an opaque marker, by deleting what no entry has named yet.
    const defects = all.filter(({ kind }) => kind !== "before-opaque-marker" || index === 0);
    const below = this.layers.slice(0, index).reverse().slice(0, MOST_STACKED);
    // containerd looks for an implicit directory in each layer below, to copy its mode, and gives up if that fails.
    const isBlocked = (path: string): boolean => {
      for (const { root } of below) {
        const found = walkLayer(root, path);
        // The bottom layer has nothing to hide, so its whiteouts are never written.
        if (found !== "absent")
          return found === "blocked" || (found === "behind-whiteout" && root !== this.layers[0]?.root);
      }
      return false;
    };
    const path = implied.find(isBlocked);
    return path ? [...defects, { kind: "beneath-lower-file", path }] : defects;
  }

  /** What a process sees after chroot to one of its directories. */
  rootedAt(root: DirectoryNode): FileTree {
    return Object.assign(new FileTree([]), { root });
  }

  /** Lays the layers again, one by one: the tree before each, and what that layer took away from it. */
  *replay(): Iterable<{ before: FileTree; changes: [string, Change][] }> {
    let root = impliedDirectory(NO_LAYER);
    for (const [index, layer] of this.layers.entries()) {
      const before = this.rootedAt(root);
      root = before.merge(root, layer.root, "", index);
      yield {
        before,
        changes: [...before.changes].flatMap(([path, all]) => all.map((each): [string, Change] => [path, each])),
      };
    }
  }

  /** Oldest first. */
  changesAt(path: string): Change[] {
    return this.changes.get(path) ?? [];
  }

  /** The index of the layer that a node came from, at or below `highest`. */
  layerOf(node: Node, highest = this.layers.length): number {
    return this.layers.findLastIndex((layer, index) => index <= highest && layer.storage === node.storage);
  }

  /** "layer 5 (RUN rm -rf /opt)" */
  describeLayer(index: number): string {
    const step = this.layers[index]?.step;
    return `layer ${index + 1}${step ? ` (${step})` : ""}`;
  }

  /** Every path that ends in this name, in any letter case. */
  pathsNamed(name: string): string[] {
    this.names ??= new NameIndex(this.root);
    return this.names.pathsNamed(name);
  }

  private merge(lower: DirectoryNode, upper: DirectoryNode, path: string, layer: number): DirectoryNode {
    // Runtimes differ on the mode and owner of an implicit directory. containerd's choice is the stricter one.
    const { mode, uid, gid, storage } = upper.implicit ? lower : upper;
    const children = new Map(lower.children);
    const remove = (name: string, how: Change["how"]): void => {
      const before = children.get(name);
      if (before) this.record(`${path}/${name}`, { layer, how, before });
      children.delete(name);
    };

    for (const name of upper.whiteouts ?? []) remove(name, "deleted");
    // overlayfs ignores an opaque marker on a layer's root.
    if (upper.opaque && path !== "") for (const name of lower.children.keys()) remove(name, "hidden");
    for (const [name, node] of upper.children) {
      const below = children.get(name);
      if (below?.type === "directory" && node.type === "directory") {
        const merged = this.merge(below, node, `${path}/${name}`, layer);
        if (merged.mode !== below.mode || merged.uid !== below.uid || merged.gid !== below.gid) {
          this.record(`${path}/${name}`, { layer, how: "replaced", before: { ...below, children: new Map() } });
        } else merged.storage = below.storage;
        children.set(name, merged);
      } else {
        remove(name, "replaced");
        children.set(name, node);
      }
    }
    return { type: "directory", mode, uid, gid, storage, children, isDisputed: upper.implicit ?? false };
  }

  private record(path: string, change: Change): void {
    this.changes.set(path, [...this.changesAt(path), change]);
  }
}
