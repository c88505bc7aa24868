import type { FileNode } from "../../filesystem/nodes.ts";
import type { Dynamic } from "../elf/dynamic.ts";
import type { Definition, Reference } from "../elf/symbols.ts";
import type { Process } from "../process/process.ts";

/** The program, the loader or a library, once it is in the process. */
export interface Loaded {
  /** As it was opened. */
  path: string;
  /** What $ORIGIN stands for. */
  origin: string;
  file: FileNode;
  dynamic: Dynamic;
  /** Whose need brought it in. */
  parent: Loaded | undefined;
}

export interface Linking {
  process: Process;
  program: Loaded;
  loader: Loaded;
  /** Set-id or with file capabilities: the environment is then not trusted. */
  isSecure: boolean;
}

/** What one C library's loader does in its own way. */
export interface LoaderRules {
  name: "glibc" | "musl";
  preloads: string[];
  /** Whether the loader itself stands in for this library. */
  answersFor(name: string): boolean;
  /** The paths to try, in order. One may hold UNKNOWN. */
  candidates(name: string, requester: Loaded): Iterable<string>;
  skipsOtherArchitectures: boolean;
  checksVersions: boolean;
  /** Whether it aborts when a version is asked of a library that has no version table. */
  needsVersionTable: boolean;
  bindsAtLoad(object: Loaded): boolean;
  satisfies(definition: Definition, reference: Reference): boolean;
  /** How to make it look in `directory`. */
  adviceFor(directory: string, requester: Loaded): string;
}

/** An object, then whoever needed it, up to the program. */
export function* lineage(object: Loaded): Iterable<Loaded> {
  for (let each: Loaded | undefined = object; each; each = each.parent) yield each;
}
