import type { FileNode } from "../../filesystem/nodes.ts";
import type { Dynamic } from "../elf/dynamic.ts";
import type { Definition, Reference } from "../elf/symbols.ts";
import type { Process } from "../process/process.ts";

/** The program, the loader or a library, once it is in the process. */
export interface Loaded {
  /** As it was opened. */
  path: string;
  /** The value of $ORIGIN. */
  origin: string;
  file: FileNode;
  dynamic: Dynamic;
  /** The object that needed it first. */
  parent: Loaded | undefined;
}

export interface Linking {
  process: Process;
  program: Loaded;
  loader: Loaded;
  /** Set-id or with file capabilities: the environment is then not trusted. */
  isSecure: boolean;
}

/** The rules in which the loaders of C libraries differ. */
export interface LoaderRules {
  name: "glibc" | "musl";
  preloads: string[];
  /** Whether the loader itself provides this library. */
  provides(name: string): boolean;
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

/** An object, then the object that needed it, and so on up to the program. */
export function* lineage(object: Loaded): Iterable<Loaded> {
  for (let each: Loaded | undefined = object; each; each = each.parent) yield each;
}
