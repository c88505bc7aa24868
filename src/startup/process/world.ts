import { posix } from "node:path";
import type { Mount } from "../../domain/container.ts";
import type { Fault, SourceLocation } from "../../domain/findings.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import type { View } from "../../filesystem/view.ts";
import type { Identity } from "../access/identity.ts";

export const MOST_STEPS = 100_000;
const MOST_WRITES = 500;

/** Which starts of a container are followed. */
export interface Premises {
  /** One real start: volumes hold only what the image put there, so a missing file or a refused write is a fault. */
  isExact: boolean;
  /** No variable will be added, so a script that needs one stops. */
  isEnvironmentFinal: boolean;
}

/**
 * What all the processes of one container share. Changes only add up: what one branch may write counts for all, which
 * can hide a fault but never causes a false one.
 */
export class World {
  /** How much of its scripts has been followed, and how deep the walk is now. */
  steps = 0;
  depth = 0;
  hasRunScript = false;
  /** The users that have run a program with no model, which may have written data anywhere. */
  readonly strayWriters = new Map<number | undefined, Identity>();
  /** The working directories of those programs, where they may have written any file except a program. */
  readonly strayFolders = new Set<string>();
  /** Where the user wrote an inline script, by its text. */
  readonly origins = new Map<string, SourceLocation>();
  /** For each path that a file was copied to, where it came from. Undefined if that is not one known file. */
  readonly copies = new Map<string, string | undefined>();
  /** The real paths that a command writes. True where it replaces what was there, and does not only add to it. */
  readonly outputs = new Map<string, boolean>();
  /** The scripts that a shell has read. */
  readonly scripts = new Set<FileNode>();
  /** Paths that were to be executed or sourced, but whose content is not known. */
  readonly unknownCode = new Set<string>();
  /** The variables that were read while unset, and the words of printed messages that look like variables. */
  readonly unsetVariables = new Set<string>();
  readonly printedNames = new Set<string>();
  /** Unset variables that were expanded in a failing command. */
  readonly variablesInFaults = new Set<string>();
  /** A positional parameter that was not given was expanded in a failing command. */
  hasAbsentArgumentInFault = false;
  /** Paths that were to be sourced, copied or written, which a mount would supply. A folder's ends in a slash. */
  readonly dataPaths = new Set<string>();
  /** Missing paths that are taken to be written by the first program that names them. */
  readonly suspectedWrites: string[] = [];
  /** The warnings of binaries that have been found to start. Later writes cannot be known to break them. */
  readonly checkedBinaries = new Map<string, Fault[]>();
  private readonly written = new Set<string>();
  private readonly accessChanges = new Map<string, boolean>();
  private readonly guessedPrefixes = new Set<string>();
  private readonly guessedNames = new Set<string>();
  private readonly madeFolders: string[] = [];
  private hasRunUnknownCode = false;
  private readonly guessedFolders = new Set<string>();

  constructor(
    public view: View,
    readonly premises: Premises,
  ) {}

  /** From now on, nothing is known about this path or anything under it. */
  forget(path: string): void {
    if (this.written.has(path) || this.written.size > MOST_WRITES) return;
    this.written.add(path);
    const covered = this.written.size > MOST_WRITES ? "/" : path;
    this.view = this.view.with([{ path: covered, content: "unknown", label: "the script", isExact: true }]);
  }

  /** Whether this mount only stands for a path that was written. */
  hasWritten(mount: Mount | undefined): boolean {
    return mount !== undefined && this.written.has(mount.path);
  }

  /** From now on, the permissions of paths with this prefix are unknown. Without `mayAddX`, no x bit has been added. */
  changeAccess(prefix: string, mayAddX: boolean): void {
    this.accessChanges.set(prefix, mayAddX || (this.accessChanges.get(prefix) ?? false));
  }

  isAccessUnknown(path: string, needsX = false): boolean {
    return [...this.accessChanges].some(([prefix, mayAddX]) => `${path}/`.startsWith(prefix) && (mayAddX || !needsX));
  }

  /** Whether a change that may add an x bit named this path, or a folder above it. */
  isMadeExecutable(path: string): boolean {
    return [...this.accessChanges].some(([prefix, mayAddX]) => prefix && mayAddX && `${path}/`.startsWith(prefix));
  }

  /** Any file, even a program, may have been added at a path with this prefix. */
  guessWritesUnder(prefix: string): void {
    this.guessedPrefixes.add(prefix);
  }

  /** The same for the direct children of a folder. */
  guessWritesIn(folder: string): void {
    this.guessedFolders.add(folder);
  }

  mayBeWritten(path: string): boolean {
    return (
      path.split("/").some((name) => this.guessedNames.has(name)) ||
      this.guessedFolders.has(posix.dirname(path)) ||
      [...this.guessedPrefixes].some((prefix) => `${path}/`.startsWith(prefix))
    );
  }

  /** The same for a name, in any folder. */
  guessWritesNamed(name: string): void {
    this.guessedNames.add(name);
  }

  /** Code that could not be read has run, and may have changed any file. */
  noteUnknownCode(): void {
    this.guessWritesUnder("/");
    this.hasRunUnknownCode = true;
  }

  get mayHaveChangedAnything(): boolean {
    return this.hasRunUnknownCode || this.written.has("/");
  }

  /** The script makes this folder, on at least one path. It starts empty, and its owner is not known. */
  makeFolder(path: string): void {
    if (this.madeFolders.push(path) > MOST_WRITES) this.forget("/");
    else this.view = this.view.with([{ path, content: "made", label: "the script" }]);
  }

  mayBeMade(path: string): boolean {
    return this.madeFolders.some((folder) => `${folder}/`.startsWith(`${path}/`));
  }
}
