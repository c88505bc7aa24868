import type { Container, Mount } from "../../domain/container.ts";
import type { Fault, SourceLocation } from "../../domain/findings.ts";
import type { View } from "../../filesystem/view.ts";
import { type Identity, resolveUser } from "../access/identity.ts";
import type { Actor } from "../access/permissions.ts";
import type { Subject } from "./subject.ts";

/** What all the processes of one container share. Changes only add up: what one branch may write counts for all. */
export class World {
  /** How much of its scripts has been followed. */
  steps = 0;
  /** A program has run that may have left data anywhere. */
  hasStrayData = false;
  /** Where the user wrote an inline script, by its text. */
  readonly origins = new Map<string, SourceLocation>();
  private readonly written = new Set<string>();
  private readonly unsettled = new Map<string, boolean>();
  private readonly suspects = new Set<string>();

  constructor(public view: View) {}

  /** From now on, nothing is known of this path or what lies beneath it. */
  forget(path: string): void {
    if (this.written.has(path)) return;
    this.written.add(path);
    const mount: Mount = {
      path: this.written.size > 500 ? "/" : path,
      content: "unknown",
      label: "the script",
      isExact: true,
    };
    if (this.written.size <= 501) this.view = this.view.with([mount]);
  }

  /** From now on, who may use the paths that start so is not known. Without `mayAddX`, no x bit has been added. */
  unsettle(prefix: string, mayAddX: boolean): void {
    this.unsettled.set(prefix, mayAddX || (this.unsettled.get(prefix) ?? false));
  }

  isUnsettled(path: string, needsX = false): boolean {
    return [...this.unsettled].some(([prefix, mayAddX]) => `${path}/`.startsWith(prefix) && (mayAddX || !needsX));
  }

  /** Programs may have been written somewhere beneath this folder, so faults there are no longer certain. */
  suspect(folder: string): void {
    this.suspects.add(folder);
  }

  isSuspect(path: string): boolean {
    return [...this.suspects].some((folder) => `${path}/`.startsWith(folder));
  }
}

interface Inherited {
  user: Identity;
  /** What is not in here may still be set at run time. */
  env: ReadonlyMap<string, string>;
  cwd: string;
  /** The scripts that led here, each with its arguments and user. */
  ancestors: string[];
}

/** The state in which a program is executed. */
export class Process implements Actor, Inherited {
  readonly user: Identity;
  readonly env: ReadonlyMap<string, string>;
  readonly cwd: string;
  readonly ancestors: string[];

  constructor(
    readonly subject: Subject,
    readonly container: Container,
    readonly world: World,
    { user, env, cwd, ancestors }: Inherited,
  ) {
    this.user = user;
    this.env = env;
    this.cwd = cwd;
    this.ancestors = ancestors;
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

  isUnsettled(path: string, needsX = false): boolean {
    return this.world.isUnsettled(path, needsX);
  }

  /** Whether something that ran before may have put this command in place, or mended it. */
  mayBeMended(name: string): boolean {
    const paths = name.includes("/")
      ? [name]
      : (this.env.get("PATH") ?? "").split(":").map((folder) => `${folder}/${name}`);
    return paths.some((path) => this.world.isSuspect(this.view.lookup(path, { cwd: this.cwd }).path));
  }

  /** Whether a path that the image lacks could be there by now. Volumes come with data, but hardly with programs. */
  mayAppear(path: string, isProgram: boolean): boolean {
    const volumes = this.subject.image.config.volumes.map((volume) => volume.replace(/\/?$/, "/"));
    const isMade = volumes.some((folder) => folder.startsWith(`${path}/`));
    const mayBeData = this.world.hasStrayData || volumes.some((volume) => path.startsWith(volume));
    return this.world.isSuspect(path) || isMade || (mayBeData && !isProgram);
  }

  with(changes: Partial<Inherited>): Process {
    const { user, env, cwd, ancestors } = this;
    return new Process(this.subject, this.container, this.world, { user, env, cwd, ancestors, ...changes });
  }
}

/** A container's first process. An unknown user is reported by the check of the user, and stands for anyone here. */
export function processOf(subject: Subject, container: Container): Process {
  const view = subject.viewOf(container);
  const user = resolveUser(view, container.user).identity;
  return new Process(subject, container, new World(view), {
    user,
    env: container.env,
    cwd: container.workingDir,
    ancestors: [],
  });
}

/** Who executes a program. They differ in how they search PATH, and in what they do with a script that has no #!. */
export type Caller =
  | { kind: "runtime" }
  /** An entry of `executables`: anybody might call it. */
  | { kind: "unknown" }
  | { kind: "wrapper"; fallsBackOnShell: boolean; applets?: ReadonlySet<string> | undefined }
  | { kind: "shell"; path: string; triesOn: boolean; applets?: ReadonlySet<string> | undefined };

/** Errors among the faults mean that it surely fails. */
export type Start = (argv: string[], process: Process, caller: Caller) => Fault[];
