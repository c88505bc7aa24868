/** `list` takes one item a line or flag; `comma-list` also splits on commas. */
type Shape = "text" | "list" | "comma-list" | "boolean";

export interface Definition {
  flag?: string;
  shape: Shape;
  /** What the flag's value is called in --help. */
  value?: string;
  help: string;
}

/** Every option, under its Action input name. Both front ends and --help are driven by this table. */
export const DEFINITIONS = {
  image: { shape: "text", help: "what to check" },
  executables: { flag: "executable", shape: "list", value: "PATH", help: "a program, glob or name that must start" },
  files: { flag: "file", shape: "list", value: "PATH", help: "a path or glob that must exist and be readable" },
  absent: { flag: "absent", shape: "list", value: "PATH", help: "a path or glob that must not exist" },
  writable: { flag: "writable", shape: "list", value: "PATH", help: "a path that the user must be able to write" },
  provided: {
    flag: "provided",
    shape: "list",
    value: "PATH",
    help: "a path, glob, library or $VARIABLE that arrives at run time",
  },
  "run-as": { flag: "run-as", shape: "text", value: "USER[:GROUP]", help: "check as this user, not the image's" },
  platforms: { flag: "platform", shape: "comma-list", value: "OS/ARCH", help: "a platform that must be present" },
  "skip-platforms": {
    flag: "skip-platform",
    shape: "comma-list",
    value: "OS/ARCH",
    help: "an entry of the index to push unchecked",
  },
  workloads: { flag: "workload", shape: "list", value: "PATH", help: "Kubernetes YAML, a chart or a kustomization" },
  "workload-images": { flag: "workload-image", shape: "list", value: "NAME", help: "what workloads call this image" },
  baseline: {
    flag: "baseline",
    shape: "text",
    value: "IMAGE",
    help: "the previous release, with a prefix or as a path",
  },
  "baseline-optional": { flag: "baseline-optional", shape: "boolean", help: "the baseline may not exist yet" },
  "baseline-workloads": {
    flag: "baseline-workload",
    shape: "list",
    value: "PATH",
    help: "the previous release's chart",
  },
  "structure-tests": { flag: "structure-test", shape: "list", value: "FILE", help: "a container-structure-test file" },
  config: { flag: "config", shape: "text", value: "FILE", help: "a rules file; flags add to it" },
  ignore: { flag: "ignore", shape: "list", value: "'RULE [GLOB]'", help: "accept findings of this rule" },
  "fail-on": { flag: "fail-on", shape: "text", value: "LEVEL", help: "error (default), warning, notice or never" },
  push: { flag: "push", shape: "boolean", help: "push the image if it passes" },
  tags: { flag: "tag", shape: "comma-list", value: "REFERENCE", help: "where to push, such as quay.io/team/app:v1" },
  "insecure-registries": {
    flag: "insecure-registry",
    shape: "list",
    value: "HOST",
    help: "allow plain HTTP or unverified TLS",
  },
  reports: { flag: "report", shape: "list", value: "FORMAT=PATH", help: "text, json, junit, sarif or markdown" },
} satisfies Record<string, Definition>;

export type OptionName = keyof typeof DEFINITIONS;

export const OPTION_NAMES = Object.keys(DEFINITIONS) as OptionName[];

/** Options as typed: one string for each flag or line. */
export type RawOptions = Partial<Record<OptionName, string[]>>;
