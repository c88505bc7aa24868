import type { Evidence, Fault } from "../../domain/findings.ts";
import { expandGlob } from "../../filesystem/expand-glob.ts";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { findRemoved, type RemovedFile } from "../../filesystem/removed.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import { isGlob } from "../../foundation/glob.ts";
import { LIMITS } from "../../foundation/limits.ts";
import type { Requirement } from "../../requirements/model.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { baseLayersOf } from "../baseline/ownership.ts";

const KEEP_OUT = "keep it out of the build with .dockerignore or a secret mount";

export function checkAbsent(subject: Subject, { pattern, literal, inLayers }: Requirement<"absent">): Fault[] {
  const { bare, tree } = subject;
  const faults = new Map<string, Fault>();
  for (const path of literal || !isGlob(pattern) ? [pattern] : expandGlob(bare, pattern).paths) {
    const found = bare.lookup(path, { follow: false });
    if (found.status !== "found") continue;
    const layer = tree.layerOf(found.node);
    const evidence = layer < 0 ? [] : [{ label: "history", text: `added in ${tree.describeLayer(layer)}` }];
    const hint = `${KEEP_OUT}: if a later step deletes it, it stays in its layer`;
    faults.set(path, forbidden(path, `${path} is in the image, but must be absent`, hint, evidence));
  }

  const removed = inLayers ? [...findRemoved(tree, pattern)].filter(([path]) => !faults.has(path)) : [];
  const baseLayers = removed.length > 0 ? baseLayersOf(subject) : 0;
  for (const [path, files] of removed) {
    const file = files.find((each) => !isOfBase(tree, each, baseLayers));
    if (file) faults.set(path, stillPushed(tree, path, file));
  }
  return [...faults.values()];
}

function stillPushed(tree: FileTree, path: string, file: RemovedFile): Fault {
  const { how, layer } = file.change;
  const text = `${file.path} was added in ${tree.describeLayer(file.addedIn)}, and ${how} in ${tree.describeLayer(layer)}`;
  return forbidden(
    path,
    `${path} must be absent, but anyone who pulls the image can read it from layer ${file.addedIn + 1}`,
    `${KEEP_OUT}, or copy only what you need into a new stage`,
    [{ label: "history", text }],
  );
}

function forbidden(path: string, message: string, hint: string, evidence: Evidence[]): Fault {
  return { rule: "forbidden-file", severity: "error", path, message, hint, evidence };
}

/** A chmod or chown writes a file of the base image again. Only its content tells that from a secret put in its place. */
function isOfBase(tree: FileTree, { path, node, addedIn }: RemovedFile, baseLayers: number): boolean {
  if (addedIn < baseLayers) return true;
  const original = tree.changesAt(path).find(({ layer }) => layer >= baseLayers)?.before;
  return original?.type === "file" && tree.layerOf(original, baseLayers - 1) >= 0 && isSame(original, node);
}

function isSame(one: FileNode, other: FileNode): boolean {
  const { size } = one;
  if (size !== other.size || size > LIMITS.contentSize.most) return false;
  return readFile(one, 0, size).equals(readFile(other, 0, size));
}
