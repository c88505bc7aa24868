// A pod as the kubelet resolves it for one platform's image. Reading and running both start from this.

import type { Container, Mount, MountedFile } from "../../domain/container.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import type { Need } from "../../domain/results.ts";

export const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** A Secret or a ConfigMap. */
export interface DataObject {
  from: "secret" | "configMap";
  name: string;
}

/** Where text comes from that the manifests do not spell out. */
export type Origin =
  | (DataObject & { key: string })
  | { from: "field"; path: string }
  | { from: "resource"; resource: string; divisor: string }
  | { from: "token"; audience?: string | undefined }
  /** A variable that the manifest does not list, but that the container may be given. */
  | { from: "variable"; name: string }
  | { from: "template" };

export interface Value {
  /** It holds UNKNOWN for each part that only a cluster can supply. */
  text: string;
  /** One for each of those parts, in order. A literal has none. */
  origins: Origin[];
}

export interface Variable extends Value {
  source?: SourceLocation | undefined;
}

/** One argument. Those that come from the image have no source. */
export interface Word extends Value {
  /** Before `$(NAME)` is expanded, and so without the value of any variable. */
  written: (string | { variable: string })[];
  source?: SourceLocation;
}

export interface Command {
  need: Need;
  words: Word[];
}

export interface Port {
  port: number;
  protocol: "tcp" | "udp";
}

export interface Probe {
  /** "readinessProbe", or "HEALTHCHECK". */
  name: string;
  source?: SourceLocation;
  action:
    | { kind: "exec"; command: Command }
    /** A template fills it in, it names a port that is not declared, or it asks another host. */
    | { kind: "unknown" }
    /** It asks the pod's address, unless it names the loopback. */
    | ({ port: number; isOnLoopback: boolean } & (
        | { kind: "tcp" }
        | { kind: "grpc"; service: string }
        | { kind: "http"; path: string; isTls: boolean; headers: [name: string, value: string][] }
      ));
  timeoutSeconds: number;
  /** How long the manifest lets the program take before this probe counts. */
  allowedSeconds: number;
}

export type VolumeFile = MountedFile & Value;

/** A volume as one container mounts it. `content` and `files` say what reading may rely on. */
export interface Volume extends Mount {
  /** Empty for one that the cluster adds. */
  name: string;
  /** The key that gives its source, such as "emptyDir". Undefined if that is not known. */
  type: string | undefined;
  /** The part of the volume that is mounted, or "" for all of it. */
  subPath: Value;
  /** The files that the manifests name, by their paths in the whole volume. */
  listed: VolumeFile[];
  /** Each key of these is a file too. */
  unlisted: (DataObject & Pick<MountedFile, "mode" | "gid">)[];
  /** For an emptyDir: something other than an earlier init container of this image may write to it. */
  isFilledByOthers?: boolean;
  /** For an emptyDir, in bytes. */
  sizeLimit?: number;
  /** For a hostPath: it is the node's whole file system. */
  isNodesRoot?: boolean;
  /** For a hostPath: it is a file, a socket or a device. */
  isFile?: boolean;
}

export interface PodContainer {
  /** The same on every platform, with every image, and in every reading of a template. */
  id: string;
  name: string;
  /** "Deployment web, init container setup" */
  label: string;
  source?: SourceLocation;
  /** An init container ends before the next container starts. A sidecar is listed with them, but keeps running. */
  role: "init" | "sidecar" | "main";
  /** Whether it runs the image that is checked. For any other, all that would come from its image is unknown. */
  isOurs: boolean;
  /** What its processes start with. Its mounts include `volumes`. */
  setting: Container;
  command: Command;
  /** Exec probes and hooks. */
  laterCommands: Command[];
  probes: Probe[];
  ports: Port[];
  /** Those that are set in addition to the image's. */
  variables: ReadonlyMap<string, Variable>;
  /** Each key of these is a variable too. */
  unlisted: (DataObject & { prefix: string })[];
  volumes: Volume[];
  /** The names of the volumes that it may write. UNKNOWN stands for any. */
  writes: string[];
  nonRoot?: "required" | "assigned-by-openshift" | undefined;
  /** Where its user is set, or would be. */
  userSource?: SourceLocation;
  /** It is restarted when it ends, and has no terminal or input to wait on. */
  mustStayUp: boolean;
  /** Its `terminationMessagePath`. */
  messagePath?: string;
  stdin: boolean;
  tty: boolean;
  /** What the manifest asks of the node, such as "hostNetwork". It is never granted. */
  hostAccess: string[];
}

export interface Pod {
  /** Equal for the pods that one template gives with different images. */
  id: number;
  /** "Deployment web" */
  label: string;
  /** A name of the form that its owner would give it. */
  name: string;
  /** Set where it is not the pod's name. */
  hostname?: string | undefined;
  subdomain?: string | undefined;
  hostAliases: [name: string, address: string][];
  namespace: string;
  serviceAccount: string;
  labels: ReadonlyMap<string, string>;
  annotations: ReadonlyMap<string, string>;
  fsGroup?: number | undefined;
  /** Ports below this one need NET_BIND_SERVICE. */
  firstOpenPort: number;
  /** In the order in which they start. */
  containers: PodContainer[];
  /** A template adds init containers. */
  hasUnknownInit: boolean;
}

/** How an image starts where no manifest says otherwise. */
export interface ImageDefaults {
  entrypoint: string[];
  cmd: string[];
  /** The command of its HEALTHCHECK, if it has one. */
  healthcheck: string[];
  /** As in its config: "80/tcp". */
  ports: string[];
  /** Its USER. `container` has `run-as` instead, if that is given. */
  user: string;
  container: Container;
}

export function argvOf({ words }: Command): string[] {
  return words.map(({ text }) => text);
}

/** For names in reports, which must not show a variable's value. */
export function writtenOf({ words }: Command): string[] {
  return words.map(({ written }) =>
    written.map((part) => (typeof part === "string" ? part : `$(${part.variable})`)).join(""),
  );
}
