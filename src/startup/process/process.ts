import { posix } from "node:path";
import type { Container } from "../../domain/container.ts";
import type { Named } from "../../filesystem/named.ts";
import type { View } from "../../filesystem/view.ts";
import { type Identity, resolveUser } from "../access/identity.ts";
import { type Actor, obstacle } from "../access/permissions.ts";
import { explainLoss } from "../files/history.ts";
import type { Outcome } from "./outcome.ts";
import type { Subject } from "./subject.ts";
import { type Premises, World } from "./world.ts";

/** Tells whether a variable that an environment does not list may still be set. */
export type MayBeSet = (name: string) => boolean;

export const ANY_VARIABLE: MayBeSet = () => true;

interface Inherited {
  user: Identity;
  env: ReadonlyMap<string, string>;
  mayBeSet: MayBeSet;
  cwd: string;
  /** The scripts and wrappers that led here. */
  ancestors: string[];
  /** Its standard input, if that is known. */
  input: string | undefined;
  /** This is the container's main program, so it must not exit without doing anything. */
  isMain: boolean;
}

/** Builds put code here. Programs that run at start-up write data, and write it elsewhere. */
const CODE = /\/(s?bin|libexec|scripts?)\/|(?<!^\/var)\/lib(64)?\/|\.(jar|py|[cm]?js|rb|pl)$/;

/** Only some runtimes make these. */
const RUNTIME_MARKERS = ["/.dockerenv", "/run/.containerenv"];

/** The state in which a program is executed. */
export class Process implements Actor, Inherited {
  readonly user: Identity;
  readonly env: ReadonlyMap<string, string>;
  readonly mayBeSet: MayBeSet;
  readonly cwd: string;
  readonly ancestors: string[];
  readonly input: string | undefined;
  readonly isMain: boolean;

  constructor(
    readonly subject: Subject,
    readonly container: Container,
    readonly world: World,
    private readonly inherited: Inherited,
  ) {
    this.user = inherited.user;
    this.env = inherited.env;
    this.mayBeSet = inherited.mayBeSet;
    this.cwd = inherited.cwd;
    this.ancestors = inherited.ancestors;
    this.input = inherited.input;
    this.isMain = inherited.isMain;
  }

  get view(): View {
    return this.world.view;
  }

  get capabilities(): Container["capabilities"] {
    return this.container.capabilities;
  }

  get isRuntime(): boolean {
    return this.ancestors.length === 0 && this.capabilities.granted.has("DAC_OVERRIDE");
  }

  /** Whether a file that is nowhere in the image could be found through a search path that is not known. */
  get mayFindMore(): boolean {
    const hasVolumes = this.container.mounts.some(({ content, isStandard }) => content === "unknown" && !isStandard);
    return hasVolumes || this.world.mayHaveChangedAnything || this.world.mayBeWritten("/");
  }

  isAccessUnknown(path: string, needsX = false): boolean {
    return this.world.isAccessUnknown(path, needsX);
  }

  isInImageVolume(path: string): boolean {
    return this.subject.image.config.volumes.some((volume) => `${path}/`.startsWith(volume.replace(/\/?$/, "/")));
  }

  /** Whether a real path that the image lacks could be there by now. */
  mayAppear(path: string, isProgram: boolean): boolean {
    if (this.world.mayBeWritten(path)) return true;
    if (isProgram) return false;
    if (this.container.hasUnknownMounts || RUNTIME_MARKERS.includes(path)) return true;
    if (this.isInImageVolume(path) && !this.world.premises.isExact) return true;
    const writers = [...this.world.strayWriters.values()];
    return writers.some((user) => this.with({ user }).mayCreate(path)) && !this.belongsToBuild(path);
  }

  with(changes: Partial<Inherited>): Process {
    return new Process(this.subject, this.container, this.world, { ...this.inherited, ...changes });
  }

  /** Programs do not write code at start-up that a layer deleted, or that is missing from an existing folder. */
  private belongsToBuild(path: string): boolean {
    const lookup = this.view.lookup(path);
    if (!CODE.test(path) || lookup.status !== "missing" || this.isInImageVolume(path)) return false;
    const isInWorkingDirectory = [...this.world.strayFolders].some((folder) => path.startsWith(folder));
    return (lookup.at === lookup.path && !isInWorkingDirectory) || explainLoss(this.view, lookup) !== undefined;
  }

  private mayCreate(path: string): boolean {
    const lookup = this.view.lookup(path);
    const parent = this.view.lookup(posix.dirname(lookup.status === "missing" ? lookup.at : path));
    return !obstacle(this, "write", parent);
  }
}

const ANY_START: Premises = { isExact: false, isEnvironmentFinal: false };

/** A container's first process. An unknown user has its own check, and counts as any user here. */
export function processOf(subject: Subject, container: Container, premises = ANY_START): Process {
  const view = subject.viewOf(container);
  return new Process(subject, container, new World(view, premises), {
    user: resolveUser(view, container.user).identity,
    env: container.env,
    mayBeSet: ANY_VARIABLE,
    cwd: container.workingDir,
    ancestors: [],
    input: undefined,
    isMain: false,
  });
}

/** The applets that a BusyBox build runs by name, without a link on PATH. */
export interface Applets {
  file: Named;
  names: ReadonlySet<string>;
}

/** Who executes a program. They differ in how they search PATH, and in what they do with a script that has no #!. */
export type Caller =
  | { kind: "runtime" }
  /** An entry of `executables`: any program might call it. */
  | { kind: "unknown" }
  | { kind: "wrapper"; fallsBackOnShell: boolean; applets?: Applets | undefined }
  | { kind: "shell"; path: string; triesNextMatch: boolean; applets?: Applets | undefined };

export type Start = (argv: string[], process: Process, caller: Caller) => Outcome;
