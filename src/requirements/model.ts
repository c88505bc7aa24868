import type { RE2JS } from "re2js";
import type { Container } from "../domain/container.ts";
import type { SourceLocation } from "../domain/findings.ts";
import type { CheckResult, Need } from "../domain/results.ts";
import type { FileTree } from "../filesystem/tree.ts";
import type { Image, PlatformImage } from "../image/model.ts";

// The few plain records that every source of requirements yields. Any string in them may hold UNKNOWN.

/** Text of a workload that may name a path: one argument, a variable's value, or a mounted file. It may be a whole script. */
export interface Mention {
  text: string;
  need: Need;
  container: Container;
}

/** The main command of a workload's container. */
export interface ContainerStart {
  argv: string[];
  container: Container;
}

export interface Pattern {
  text: string;
  /** Undefined if it does not compile. */
  compiled: RE2JS | undefined;
}

export interface TextExpectation {
  matches: Pattern[];
  notMatches: Pattern[];
}

export interface FileExpectation {
  type?: "file" | "directory" | "symlink" | undefined;
  mode?: number | undefined;
  /** At least one of these bits. */
  anyModeBit?: number | undefined;
  owner?: string | undefined;
  group?: string | undefined;
  target?: string | undefined;
  minSize?: number | undefined;
  content?: TextExpectation | undefined;
}

/** Exact text, a pattern, or null for "must not be set". */
export type ValueExpectation = string | Pattern | null;

export interface ConfigExpectation {
  entrypoint?: string[] | undefined;
  cmd?: string[] | undefined;
  user?: string | undefined;
  workdir?: string | undefined;
  env?: [string, ValueExpectation][] | undefined;
  labels?: [string, ValueExpectation][] | undefined;
  /** True: must be there. False: must not. */
  ports?: [string, boolean][] | undefined;
  volumes?: [string, boolean][] | undefined;
  healthcheck?: boolean | string[] | undefined;
}

export interface SmokeTest {
  /** Replaces entrypoint and command. */
  command: string[] | undefined;
  /** Replaces the command only. */
  args: string[] | undefined;
  /** Commands whose files carry forward into the test. */
  setup: string[][];
  env: [string, string][];
  user: string | undefined;
  workdir: string | undefined;
  network: boolean;
  timeoutSeconds: number;
  until: { exitCode: number } | { log: Pattern } | { staysUpSeconds: number };
  stdout: TextExpectation;
  stderr: TextExpectation;
  host: { privileged?: boolean; binds?: string[]; capabilities?: string[]; tty?: boolean };
}

interface Kinds {
  /** The runtime executes this argv. `lines` places each argument in the user's file. */
  command: {
    argv: string[];
    container: Container;
    lines?: (SourceLocation | undefined)[];
    /** It is restarted when it ends, and has no standard input: for example, a Deployment's container. */
    mustStayUp?: boolean;
    /** For the image's own command: how the workloads start the image. */
    workloadStarts?: ContainerStart[];
    /** It runs beside the main program, which may have written files by then: a probe or a hook. */
    runsLater?: boolean;
  };
  /** An init container runs this argv, and another container then executes `path`, as the init container sees it. */
  copied: { argv: string[]; container: Container; path: string };
  /** The container's user must be able to write this path, or to create it. */
  writable: { pattern: string; container: Container };
  /** A path, glob or name that somebody will call with unknown arguments. */
  executable: { pattern: string; container: Container };
  file: {
    pattern: string;
    container: Container;
    /** Whether the container's user must be able to read it. */
    readable: boolean;
    /** Turns globs off. */
    literal?: boolean;
    /** Whether a link at the end of the path is followed. */
    follow: boolean;
    expect?: FileExpectation;
  };
  /** With `inLayers`, a file that a later layer removed counts too. */
  absent: { pattern: string; literal?: boolean; inLayers?: boolean };
  /** The container's user and working directory must be usable. */
  user: { container: Container; nonRoot?: "required" | "assigned-by-openshift" };
  /** Text from outside the image that must be free of invisible characters. */
  text: { path: string; text: string };
  config: { expect: ConfigExpectation };
  /** `previous` is one platform of `release`. `absent` lists the removals that are intended. */
  baseline: {
    release: Image;
    previous: PlatformImage;
    tree: FileTree;
    absent: string[];
    container: Container;
    mentions?: Mention[];
    workloadStarts?: ContainerStart[];
  };
  smoke: { test: SmokeTest };
  /** A requirement that no image can meet: a test with a mistake in it, or a broken OLM bundle. `undecided` leaves it out. */
  impossible: { rule: "file-mismatch" | "smoke-test-failed" | "undecided"; why: string; hint?: string };
}

export type Requirement<K extends keyof Kinds = keyof Kinds> = {
  [Kind in K]: { kind: Kind; need: Need } & Pick<CheckResult, "name" | "id"> & Kinds[Kind];
}[K];

/** Yields the requirements on one platform. `container` is how the image runs by default. */
export type RequirementSource = (image: PlatformImage, container: Container, tree: FileTree) => Requirement[];

/** The previous release, or why an optional one was not found. */
export type Baseline = { need: Need; sources: RequirementSource[] } & (
  | { release: Image }
  | { name: string; notFound: string }
);
