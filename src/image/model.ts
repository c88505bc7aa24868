import type { Fault } from "../domain/findings.ts";
import type { DockerEngine } from "../engine/docker.ts";
import type { Podman } from "../engine/podman.ts";
import type { ByteStream, FileRange } from "../foundation/bytes.ts";
import type { Descriptor } from "../oci/descriptor.ts";
import type { Platform } from "../oci/platform.ts";
import type { Repository } from "../oci/reference.ts";
import type { ImageConfig } from "./config.ts";

/** Content by digest. Nothing here is trusted: whoever reads a blob verifies it. */
export interface BlobStore {
  /** False only where the store knows that it lacks the blob. */
  has(descriptor: Descriptor): boolean;
  read(descriptor: Descriptor): ByteStream;
  /** Where the blob lies on disk, so that it need not be copied. */
  locate?(descriptor: Descriptor): FileRange | undefined;
}

/** A manifest or index. Its bytes are kept, because pushing anything else would change the digest. */
export interface Manifest {
  descriptor: Descriptor;
  bytes: Buffer;
  children: Manifest[];
  blobs: Descriptor[];
}

export interface Layer {
  descriptor: Descriptor;
  /** The digest of the uncompressed tar. */
  diffId: string;
  /** The Dockerfile step that made it, where the history tells. */
  step: string | undefined;
}

export interface PlatformImage {
  /** As the index entry names it, since that is what a node selects by. */
  platform: Platform;
  config: ImageConfig;
  /** Carries the config's bytes as `data`. */
  configBlob: Descriptor;
  layers: Layer[];
}

/** Where an image came from, which decides how it is pushed. */
export type Origin =
  | { kind: "docker"; engine: DockerEngine; id: string }
  | { kind: "podman"; podman: Podman; id: string }
  | { kind: "registry"; repository: Repository }
  | { kind: "layout" | "docker-archive" };

export interface Image {
  origin: Origin;
  root: Manifest;
  platforms: PlatformImage[];
  /** Index entries that an engine never pulled. They cannot be checked, so the index cannot be pushed. */
  absent: Descriptor[];
  blobs: BlobStore;
  notes: Fault[];
}

/** Takes a layer as it streams by, for sources that can be read only once. Resolves to its digest. */
export type LayerSink = (content: ByteStream) => Promise<string>;

export function allManifests(root: Manifest): Manifest[] {
  return [...root.children.flatMap(allManifests), root];
}
