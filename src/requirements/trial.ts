import type { Container, MountedFile } from "../domain/container.ts";
import type { SourceLocation } from "../domain/findings.ts";
import type { Need } from "../domain/results.ts";
import { isKnown } from "../domain/unknown.ts";
import type { ImageConfig } from "../image/config.ts";
import { argvOf, entrypointOf } from "./image-config.ts";

// What a trial start needs to know. Any string may hold UNKNOWN, for which the trial puts in a placeholder.

export const DEFAULT_TRIAL_SECONDS = 5;
export const TRIAL_MEMORY = 2 * 2 ** 30;
/** It ends in a number, as the pods of a StatefulSet do. */
export const TRIAL_POD = "trial-0";
export const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

export interface TrialVolume {
  path: string;
  label: string;
  isReadOnly: boolean;
  /** By paths relative to the mount. The path "" makes the mount itself a file. */
  files: MountedFile[];
  /**
   * - `known`: it holds what it would hold in the cluster.
   * - `faked`: the trial generates its files, as for a Secret.
   * - `withheld`: it lacks what the node, the storage or another container would put there.
   */
  content: "known" | "faked" | "withheld";
  /** Set for an emptyDir, which the pod's containers share. */
  emptyDir?: { name: string; subPath: string };
}

/** One container to start. */
export interface TrialStart {
  need: Need;
  argv: string[];
  lines: (SourceLocation | undefined)[];
  container: Container;
  /** The variables that are set in addition to the image's. */
  variables: [name: string, value: string][];
  /** The names of the variables whose values are not the real ones. */
  madeUp: string[];
  volumes: TrialVolume[];
  /** Undefined for the image's own command: nothing says how users run it. */
  pod?: {
    namespace: string;
    /** An init container ends before the next one starts. */
    isInit: boolean;
    mustStayUp: boolean;
    stdin: boolean;
    tty: boolean;
    /** Ports below this one need NET_BIND_SERVICE. */
    firstOpenPort: string;
    /** What the manifest asks of the node, such as "hostNetwork". A trial never grants it. */
    hostAccess: string[];
    /** Whether it gets variables from a source whose keys are not known, such as a Secret. */
    hasHiddenVariables: boolean;
  };
}

/** The containers of one pod that run this image, in the order in which they start. */
export type TrialPod = TrialStart[];

/** The image's own command. */
export function defaultStart(config: ImageConfig, container: Container): TrialStart {
  const variables = [...container.env].filter(([, value]) => !isKnown(value));
  return {
    need: { by: entrypointOf(config).length > 0 ? "ENTRYPOINT" : "CMD" },
    argv: argvOf(config),
    lines: [],
    container,
    variables,
    madeUp: variables.map(([name]) => name),
    volumes: [
      { path: SERVICE_ACCOUNT, label: "the service account's volume", isReadOnly: true, files: [], content: "faked" },
    ],
  };
}
