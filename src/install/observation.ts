// What was seen while one release was installed. It is plain data, and all that the verdict looks at.

import type { Exit } from "../containers/container.ts";
import type { DataObject } from "../kubernetes/pod/model.ts";
import type { Stream } from "../trial/failure/last-words.ts";
import type { Served } from "./api/discovery.ts";
import type { ObjectName } from "./api/objects.ts";
import type { Request } from "./control-plane/audit.ts";
import type { ObjectManifest } from "./release/manifest.ts";
import type { Release } from "./release/release.ts";

// Times are in seconds, on the clock of `now`.

export interface ApiRefusal {
  /** 0 if the kind is not served, so that nothing was sent. */
  code: number;
  message: string;
}

/** The last attempt to apply an object. */
export interface Applied {
  /** With the namespace that it went to. */
  manifest: ObjectManifest;
  at: number;
  uid?: string;
  refusal?: ApiRefusal | undefined;
  /** The object existed, and this was a change to it. */
  isChange?: boolean;
  isByHelm?: boolean;
  /** For a sample: the message of a condition in its status that reports an error. */
  failure?: string | undefined;
}

/** One start of a container. */
export interface Run {
  exit: Exit | undefined;
  stdout: Stream;
  stderr: Stream;
  startedAt: number;
  endedAt?: number;
}

export interface ProbeSeen {
  /** Its key in the manifest, such as "readinessProbe". */
  name: string;
  /** Why it failed the last time. Undefined once it has passed. */
  failure: string | undefined;
  /** For how long after the start the manifest lets it fail. */
  allowed: number;
}

export interface ContainerSeen {
  name: string;
  /** It is meant to end. */
  isTask: boolean;
  runs: Run[];
  probes: ProbeSeen[];
  /** Of the current run. */
  readyAt: number | undefined;
  /** What it asks for and is not given, such as hostNetwork. */
  withheld: string[];
  /** Whether a path is neither in its image, nor in a place that is filled at run time. */
  lacks(path: string): boolean;
}

/** A pod with a container of the image. Its other containers are left out. */
export interface PodSeen {
  uid: string;
  workload: ObjectName;
  /** The operator made its workload. */
  isCreated: boolean;
  isDeleted: boolean;
  /** What keeps it from starting. */
  waitsFor: (DataObject & { key?: string }) | undefined;
  /** A limit of the trial that keeps it from running. */
  obstacle: string | undefined;
  containers: ContainerSeen[];
}

export interface RolloutRecord {
  release: Release;
  prerequisites: ObjectManifest[];
  objects: Applied[];
  samples: Applied[];
  /** How helm failed, where no refused object says it. */
  helmFailures: { chart: string; message: string }[];
  /** Kinds of other projects that the release holds, and that the cluster lacked. */
  unknownKinds: ObjectManifest[];
  /** What another image would have served, or the trial cannot route. `service` is "name.namespace". */
  unserved: { type: "hook" | "webhook" | "api"; label: string; service?: string }[];
  pods: PodSeen[];
  refusedPods: { workload: ObjectName; message: string; first: number }[];
  /** Those of `pods`. */
  requests: Request[];
  served: Served[];
  /** The API groups of Kubernetes itself. */
  builtIn: string[];
  /** Helm may be waiting for a hook. */
  isApplying: boolean;
  startedAt: number;
  /** When something new last happened. */
  changedAt: number;
  now: number;
}
