import type { ListKind } from "./lists.ts";

type Shape = "text" | "boolean" | ListKind;

export interface Definition {
  flag?: string;
  shape: Shape;
  /** What the value is called in --help. */
  value?: string;
  help: string;
}

/** Every option, under its Action input name. Both front ends and --help are driven by this table. */
export const DEFINITIONS = {
  image: { shape: "text", value: "IMAGE", help: "what to check" },
  "push-reports": { shape: "host-paths", value: "REPORT", help: "the reports of the images to push" },
  executables: {
    flag: "executable",
    shape: "paths-or-names",
    value: "PATH",
    help: "a program, glob or name that must start",
  },
  files: { flag: "file", shape: "image-paths", value: "PATH", help: "a path or glob that must exist and be readable" },
  absent: { flag: "absent", shape: "image-paths", value: "PATH", help: "a path or glob that must not exist" },
  writable: {
    flag: "writable",
    shape: "image-paths",
    value: "PATH",
    help: "a path that the user must be able to write",
  },
  provided: {
    flag: "provided",
    shape: "paths-or-names",
    value: "PATH",
    help: "a path, glob, library or $VARIABLE that is provided at run time",
  },
  "run-as": { flag: "run-as", shape: "text", value: "USER[:GROUP]", help: "check as this user, not the image's" },
  platforms: { flag: "platform", shape: "words", value: "OS/ARCH", help: "a platform that must be present" },
  "skip-platforms": {
    flag: "skip-platform",
    shape: "words",
    value: "OS/ARCH",
    help: "an entry of the index to push unchecked",
  },
  workloads: {
    flag: "workload",
    shape: "host-paths",
    value: "PATH",
    help: "Kubernetes YAML, a chart, a kustomization or an OLM bundle",
  },
  "workload-images": {
    flag: "workload-image",
    shape: "words",
    value: "NAME",
    help: "the name of this image in the workloads",
  },
  "helm-values": { flag: "helm-values", shape: "host-paths", value: "FILE", help: "a values file for the charts" },
  "check-images": {
    flag: "check-images",
    shape: "boolean",
    help: "the other images that the workloads name must exist",
  },
  baseline: {
    flag: "baseline",
    shape: "text",
    value: "IMAGE",
    help: "the previous release, with a prefix or as a path",
  },
  "baseline-optional": { flag: "baseline-optional", shape: "boolean", help: "the baseline may not exist yet" },
  "baseline-workloads": {
    flag: "baseline-workload",
    shape: "host-paths",
    value: "PATH",
    help: "the previous release's workloads",
  },
  "baseline-samples": {
    flag: "baseline-sample",
    shape: "host-paths",
    value: "PATH",
    help: "the previous release's samples",
  },
  "baseline-ref": { flag: "baseline-ref", shape: "text", value: "REF", help: "take those two from this git ref" },
  "upgrade-crds": { flag: "upgrade-crds", shape: "boolean", help: "users apply a chart's CRDs before they upgrade" },
  "structure-tests": {
    flag: "structure-test",
    shape: "host-paths",
    value: "FILE",
    help: "a container-structure-test file",
  },
  "trial-start": { flag: "trial-start", shape: "boolean", help: "start each pod, and wait until it is ready" },
  "trial-install": { flag: "trial-install", shape: "boolean", help: "install the workloads on a throw-away cluster" },
  samples: { flag: "sample", shape: "host-paths", value: "PATH", help: "resources to apply once the operator runs" },
  prerequisites: { flag: "prerequisite", shape: "host-paths", value: "PATH", help: "what the cluster already has" },
  "control-plane": {
    flag: "control-plane",
    shape: "text",
    value: "SOURCE",
    help: "a Kubernetes version, MIRROR:VERSION or a folder",
  },
  config: { flag: "config", shape: "text", value: "FILE", help: "a rules file; flags add to it" },
  ignore: { flag: "ignore", shape: "ignores", value: "'RULE [GLOB]'", help: "accept findings of this rule" },
  "fail-on": { flag: "fail-on", shape: "text", value: "LEVEL", help: "error (default), warning, notice or never" },
  push: { flag: "push", shape: "boolean", help: "push the image if it passes" },
  tags: { flag: "tag", shape: "words", value: "REFERENCE", help: "where to push, such as quay.io/team/app:v1" },
  "copy-referrers": {
    flag: "copy-referrers",
    shape: "boolean",
    help: "from a registry, also copy signatures, attestations and SBOMs",
  },
  "insecure-registries": {
    flag: "insecure-registry",
    shape: "words",
    value: "HOST",
    help: "allow plain HTTP or unverified TLS",
  },
  reports: { flag: "report", shape: "reports", value: "FORMAT=PATH", help: "text, json, junit, sarif or markdown" },
} satisfies Record<string, Definition>;

export type OptionName = keyof typeof DEFINITIONS;

export const OPTION_NAMES = Object.keys(DEFINITIONS) as OptionName[];

/** Options as typed: one string for each flag or input, which may contain a whole list. */
export type RawOptions = Partial<Record<OptionName, string[]>>;
