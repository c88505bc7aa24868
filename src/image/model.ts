import type { ArchiveMember } from "../archive/tar-members.ts";
import type { DockerEngine } from "../engine/docker.ts";
import type { EnginePush } from "../engine/push.ts";
import type { ByteStream, FileRange } from "../foundation/bytes.ts";
import type { Descriptor } from "../oci/descriptor.ts";
import { type Platform, samePlatform } from "../oci/platform.ts";
import type { Repository } from "../oci/reference.ts";
import type { ImageConfig } from "./config.ts";

/** Content by digest. Nothing here is trusted: the reader of a blob must verify it. */
export interface BlobStore {
  /** False only where the store knows that it lacks the blob. */
  has(descriptor: Descriptor): boolean;
  read(descriptor: Descriptor): ByteStream;
  /** Where the blob is on disk, so that it need not be copied. */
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
  /** The Dockerfile step that made it, if the history has it. */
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

/** How a source differs from plain files. Each source sets its own fields. */
export interface Origin {
  /** The engine that can run the image as it is, and the image's ID there. */
  heldBy?: { engine: DockerEngine; id: string };
  /** The ID of a single image in Podman's storage. */
  podmanId?: string;
  /** The engine's own push, for a registry that only the engine can use. */
  push?: EnginePush;
  /** The repository from which blobs can be mounted. */
  repository?: Repository;
  /** An engine keeps the whole index of an image of which it pulled one platform. */
  mayBePartial?: boolean;
  /** The source verifies its own blobs, so those that no check needs are not read. */
  verifiesBlobs?: boolean;
  /** Its manifests were written for an export, with layers that no registry has seen uncompressed. */
  needsCompression?: boolean;
  /** Even a build for one platform may come in an index. */
  wrapsInIndex?: boolean;
}

export interface Image {
  origin: Origin;
  root: Manifest;
  /** The platforms to check. */
  platforms: PlatformImage[];
  /** Platforms that are pushed, but not checked. Once an image is open, the user has named each in skip-platforms. */
  skipped: Platform[];
  /** Index entries that an engine never pulled. They cannot be checked, so the index cannot be pushed. */
  absent: Descriptor[];
  blobs: BlobStore;
}

/** How to get a layer's blob once more: by itself, or out of an archive that can only be read from its start. */
export type Again = (() => ByteStream) | ArchiveMember;

/**
 * Takes a layer as it streams by, and resolves to its digest. `again` fetches it a second time, which is slow and seldom
 * needed. If the source states a `digest` whose layer has been read before, the content is left unread. `range` is where
 * it will be on disk once the source has ended.
 */
export type LayerSink = (content: ByteStream, again: Again, digest?: string, range?: FileRange) => Promise<string>;

/** Every platform that a push would publish. */
export function allPlatforms({ platforms, skipped }: Image): Platform[] {
  return [...platforms.map(({ platform }) => platform), ...skipped];
}

export function allManifests(root: Manifest): Manifest[] {
  return [...root.children.flatMap(allManifests), root];
}

/** Every config and layer below a manifest, each once. */
export function allBlobs(root: Manifest): Descriptor[] {
  const blobs = allManifests(root).flatMap((manifest) => manifest.blobs);
  return [...new Map(blobs.map((blob) => [blob.digest, blob])).values()];
}

export function samePlatformIn(image: Image, { platform }: PlatformImage): PlatformImage | undefined {
  return image.platforms.find((each) => samePlatform(each.platform, platform));
}
