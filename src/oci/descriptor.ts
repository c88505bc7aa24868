import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, asStringMap } from "../foundation/json.ts";
import { digestOf, isDigest } from "./digest.ts";
import { normalizePlatform, type Platform } from "./platform.ts";

export const MEDIA_TYPES = {
  index: "application/vnd.oci.image.index.v1+json",
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar",
  gzipLayer: "application/vnd.oci.image.layer.v1.tar+gzip",
  zstdLayer: "application/vnd.oci.image.layer.v1.tar+zstd",
  dockerList: "application/vnd.docker.distribution.manifest.list.v2+json",
  dockerManifest: "application/vnd.docker.distribution.manifest.v2+json",
  dockerConfig: "application/vnd.docker.container.image.v1+json",
} as const;

export const INDEX_TYPES: string[] = [MEDIA_TYPES.index, MEDIA_TYPES.dockerList];
export const MANIFEST_TYPES: string[] = [MEDIA_TYPES.manifest, MEDIA_TYPES.dockerManifest];

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  platform?: Platform;
  annotations?: Record<string, string>;
  /** A foreign layer is stored at these addresses, and is never uploaded. */
  urls?: string[];
  /** Small content may be included in the descriptor itself. */
  data?: Buffer;
}

export function parseDescriptor(value: unknown, where: string): Descriptor {
  const { mediaType, digest, size, platform, annotations, urls, data } = asObject(value);
  // The digest becomes a file name and a URL, so its form is checked before any use.
  if (!isDigest(digest)) throw new GateError(`${where} contains a malformed digest`);
  if (typeof size !== "number" || !Number.isSafeInteger(size) || size < 0) {
    throw new GateError(`${where} has no valid size for ${digest}`);
  }
  const { os, architecture, variant } = asStringMap(platform);
  return {
    mediaType: asString(mediaType) ?? "",
    digest,
    size,
    annotations: asStringMap(annotations),
    urls: asArray(urls).map(String),
    ...(os && architecture ? { platform: normalizePlatform(os, architecture, variant) } : {}),
    ...(typeof data === "string" && data ? { data: Buffer.from(data, "base64") } : {}),
  };
}

export function isForeign({ mediaType, urls = [] }: Descriptor): boolean {
  return urls.length > 0 && /foreign|nondistributable/.test(mediaType);
}

/** A descriptor for these bytes, which also holds them. */
export function describe(mediaType: string, data: Buffer): Descriptor {
  return { mediaType, digest: digestOf(data), size: data.length, data };
}

/** The fields that every descriptor in a manifest must have. */
export function brief({ mediaType, digest, size }: Descriptor): object {
  return { mediaType, digest, size };
}

/** An OCI manifest for an image that came without one. */
export function writeManifest(config: Descriptor, layers: Descriptor[]): Descriptor {
  const manifest = {
    schemaVersion: 2,
    mediaType: MEDIA_TYPES.manifest,
    config: brief({ ...config, mediaType: MEDIA_TYPES.config }),
    layers: layers.map(brief),
  };
  return describe(MEDIA_TYPES.manifest, Buffer.from(JSON.stringify(manifest)));
}
