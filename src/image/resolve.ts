import { type ByteStream, collect, streamOf } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, type JsonObject, parseJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { type Descriptor, INDEX_TYPES, MEDIA_TYPES, parseDescriptor } from "../oci/descriptor.ts";
import { shortDigest, verified } from "../oci/digest.ts";
import type { Platform } from "../oci/platform.ts";
import { parseConfig } from "./config.ts";
import type { BlobStore, Image, Manifest, Origin, PlatformImage } from "./model.ts";

/** Never by tag: in a registry, the tag of a new build may still be the last release. */
export const WITHOUT_EXPORT =
  "Build to an archive (type=oci) and check that. If the image came from a registry, check docker://NAME@DIGEST";

interface Walk {
  blobs: BlobStore;
  mayBePartial: boolean;
  absent: Descriptor[];
  /** Entries for a platform that hold something other than a container image. */
  skipped: Platform[];
  seen: number;
}

interface Resolved {
  manifest: Manifest;
  platforms: PlatformImage[];
}

/** Follows a root descriptor down to every platform's config. All sources use it. */
export async function resolveImage(root: Descriptor, blobs: BlobStore, origin: Origin): Promise<Image> {
  const walk: Walk = { blobs, mayBePartial: origin.mayBePartial ?? false, absent: [], skipped: [], seen: 0 };
  const { manifest, platforms } = await resolve(walk, root, 0, undefined);
  if (platforms.length === 0) {
    const why = `the containerd store leaves some pulled layers out of its exports. ${WITHOUT_EXPORT}`;
    throw new GateError(walk.absent.length > 0 ? `no platform is complete: ${why}` : "it holds no container image");
  }
  const { absent, skipped } = walk;
  return { origin, root: manifest, platforms, skipped, absent, blobs };
}

export function readBlob(blobs: BlobStore, descriptor: Descriptor): ByteStream {
  return descriptor.data ? streamOf(descriptor.data) : blobs.read(descriptor);
}

async function readDocument(walk: Walk, descriptor: Descriptor, kind: "manifest" | "config"): Promise<Buffer> {
  const what = `${kind} ${shortDigest(descriptor.digest)}`;
  enforce(`${kind}Size`, descriptor.size, what);
  try {
    return await collect(verified(readBlob(walk.blobs, descriptor), descriptor), descriptor.size);
  } catch (error) {
    // A part that is missing makes the image broken, not non-existent.
    throw new GateError(failure(what, error).message, { cause: error });
  }
}

async function resolve(walk: Walk, entry: Descriptor, depth: number, outer: Platform | undefined): Promise<Resolved> {
  enforce("indexDepth", depth, "the image");
  if (depth > 0) enforce("manifests", ++walk.seen, "the image");
  const bytes = await readDocument(walk, entry, "manifest");
  const platform = entry.platform ?? outer;
  if (depth > 0 && !entry.platform && !/json|^$/.test(entry.mediaType)) {
    return { manifest: { descriptor: entry, bytes, children: [], blobs: [] }, platforms: [] };
  }

  const where = `manifest ${shortDigest(entry.digest)}`;
  const document = asObject(parseJson(bytes, where));
  const descriptor = { ...entry, mediaType: mediaTypeOf(document, entry, where) };
  const descriptors = (list: unknown): Descriptor[] => asArray(list).map((item) => parseDescriptor(item, where));

  if (INDEX_TYPES.includes(descriptor.mediaType)) {
    const entries = descriptors(document.manifests);
    const isAbsent = (child: Descriptor): boolean => walk.mayBePartial && !child.data && !walk.blobs.has(child);
    walk.absent.push(...entries.filter(isAbsent));
    const present = entries.filter((child) => !isAbsent(child));
    const children = await mapLimited(present, 6, (child) => resolve(walk, child, depth + 1, platform));
    return {
      manifest: { descriptor, bytes, children: children.map((child) => child.manifest), blobs: [] },
      platforms: children.flatMap((child) => child.platforms),
    };
  }

  const [config] = document.config ? descriptors([document.config]) : [];
  const layers = descriptors(document.layers ?? document.blobs);
  enforce("layers", layers.length, where);
  const manifest = { descriptor, bytes, children: [], blobs: config ? [config, ...layers] : layers };
  // Docker fetches the manifests of all platforms, but the content of only one.
  const isUnpulled = walk.mayBePartial && depth > 0 && config && !config.data && !walk.blobs.has(config);
  if (isUnpulled) {
    walk.absent.push({ ...entry, ...(platform && { platform }) });
    return { manifest, platforms: [] };
  }
  const image = config && (await resolvePlatform(walk, config, layers, platform));
  const isLabelled = entry.annotations?.["vnd.docker.reference.type"] || document.subject || document.artifactType;
  if (!image && entry.platform && entry.platform.os !== "unknown" && !isLabelled) {
    walk.skipped.push(entry.platform);
  }
  if (!image && walk.mayBePartial) walk.absent.push(...manifest.blobs.filter((b) => !b.data && !walk.blobs.has(b)));
  return { manifest, platforms: image ? [image] : [] };
}

function mediaTypeOf(document: JsonObject, entry: Descriptor, where: string): string {
  if (document.schemaVersion === 1)
    throw new GateError(`${where} is in Docker's schema 1, which runtimes no longer support`);
  const stated =
    asString(document.mediaType) ?? (entry.mediaType.startsWith("application/vnd.") ? entry.mediaType : "");
  const mediaType = stated || (document.manifests ? MEDIA_TYPES.index : MEDIA_TYPES.manifest);
  // Clients would disagree on what such a document is, and one of them would run something unchecked.
  if (INDEX_TYPES.includes(mediaType) ? document.layers : document.manifests) {
    throw new GateError(`${where} claims to be both an index and an image`);
  }
  return mediaType;
}

/** Undefined for an attestation, signature or other artifact. Content decides that, so a label cannot hide an image. */
async function resolvePlatform(
  walk: Walk,
  configBlob: Descriptor,
  layers: Descriptor[],
  listed: Platform | undefined,
): Promise<PlatformImage | undefined> {
  if (configBlob.mediaType !== MEDIA_TYPES.config && configBlob.mediaType !== MEDIA_TYPES.dockerConfig)
    return undefined;
  if (layers.length > 0 && !layers.some((layer) => /[./]tar\b/.test(layer.mediaType))) return undefined;

  const data = await readDocument(walk, configBlob, "config");
  const config = parseConfig(data);
  const platform = listed && listed.os !== "unknown" ? listed : config.platform;
  if (!platform) throw new GateError("its config names no os and architecture");
  if (platform.os === "unknown") return undefined;
  if (config.diffIds.length !== layers.length) {
    throw new GateError(`its manifest lists ${layers.length} layers, but its config ${config.diffIds.length}`);
  }
  return {
    platform,
    config,
    configBlob: { ...configBlob, data },
    layers: layers.map((descriptor, index) => ({
      descriptor,
      diffId: config.diffIds[index] as string,
      step: config.steps[index] || undefined,
    })),
  };
}
