export type Severity = "error" | "warning" | "notice";

/** Rule names are public: reports carry them and `ignore` selects by them. */
export const RULES = {
  "not-found": "No such path or command",
  "not-readable": "The user may not read it",
  "not-writable": "The user may not write it, or the file system is read-only",
  "not-executable": "The user may not execute it, or it is a directory",
  "forbidden-file": "A path that must be absent exists",
  "file-mismatch": "A file differs from a rule",
  "config-mismatch": "The image config differs from a rule",
  "unknown-user": "The user or group cannot be resolved",
  "run-as-non-root": "The kubelet would refuse the user",
  "not-a-program": "The kernel cannot execute this kind of file",
  "wrong-architecture": "Built for another CPU",
  "cpu-level": "Needs a newer CPU than the platform requires",
  "missing-platform": "The image lacks a platform",
  "missing-interpreter": "The #! program or the ELF loader is missing",
  "missing-library": "A shared library is missing",
  "missing-symbol": "A symbol or symbol version is missing",
  "missing-capability": "A file capability will not be granted",
  "missing-variable": "A script needs a variable that its pod does not set",
  "invalid-option": "A program that the start goes through refuses an option",
  "script-syntax": "The script's shell cannot parse it",
  "invisible-character": "An invisible character breaks a script or a file",
  "removed-since-baseline": "Something in the previous release is missing from this one",
  "changed-since-baseline": "Something differs from the previous release",
  "workload-image": "An image that the manifests name is invalid, missing, or not this release",
  "crd-not-upgraded": "helm upgrade will not apply this CRD",
  "smoke-test-failed": "A command that was run did not behave as expected",
  "trial-start-failed": "The container was started, and failed because of the image or its workload",
  "probe-failed": "The program runs, and its own probe fails",
  "invalid-manifest": "Kubernetes refuses an object, a sample or a pod",
  "missing-permission": "The service account may not do what the program needs",
  "missing-crd": "The release needs a kind that is not installed",
  "trial-install-failed": "The operator exits, never becomes ready, or does not do its work",
  "upgrade-failed": "An upgrade from the last release does not work",
  undecided: "Something could not be decided",
  "broken-layer": "A runtime cannot unpack or stack the layers",
  "unportable-layer": "Some runtimes refuse this layer",
  "unused-ignore": "An ignore entry matches nothing",
} as const;

export type Rule = keyof typeof RULES;

export function isRule(name: string): name is Rule {
  return Object.hasOwn(RULES, name);
}

/** A place in one of the user's own files. */
export interface SourceLocation {
  file: string;
  line: number;
}

export interface Evidence {
  label: string;
  text: string;
  /** It is a line of output or a command, and is shown as it is. */
  isCode?: true;
}

/** A problem that a check found. The ledger adds the platform and the requirements that lead to it. */
export interface Fault {
  rule: Rule;
  severity: Severity;
  /** The file or command at fault. */
  path: string;
  /** The path with the working directory and links resolved. All faults of one file become one finding. */
  file?: string;
  /** What it lacks: a library, symbol, capability or platform. */
  subject?: string;
  message: string;
  hint: string;
  evidence?: Evidence[];
  /** The steps from the required command to this one, outermost first. */
  chain?: string[];
  /** Set where a check knows the line better than its requirement does. */
  source?: SourceLocation;
  /** Distinguishes faults that share rule, path and subject, such as two lines of one script. */
  distinct?: string;
}

/** A step that could not be decided. It blocks a release only with `fail-on: notice`. */
export function undecided(path: string, message: string, hint: string): Fault {
  return { rule: "undecided", severity: "notice", path, message, hint };
}

/** For an error that is no longer certain. */
export function asPossible(fault: Fault): Fault {
  return fault.severity === "error" ? { ...fault, severity: "warning" } : fault;
}

/** Faults with the same key are the same fault. */
export function faultKey({ rule, path, subject, distinct }: Fault): string {
  return JSON.stringify([rule, path, subject, distinct]);
}

export function hasError(faults: Fault[]): boolean {
  return faults.some((fault) => fault.severity === "error");
}

export interface Finding extends Omit<Fault, "distinct" | "file"> {
  /** Null for what concerns the whole image. */
  platform: string | null;
  neededBy: string[];
  ignored?: true;
  ignoreReason?: string;
}

/** How far the start of a command was followed. */
export interface StartSummary {
  /** False where the hand-over to the main program could not be followed. */
  verified: boolean;
  /** For each program that the start may end in, the paths of the programs that lead to it, and its own. */
  routes: string[][];
}
