import { isDeepStrictEqual } from "node:util";
import { gzip } from "../archive/decompress.ts";
import { streamRange } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { asArray, asObject, tryJson } from "../foundation/json.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import { count } from "../foundation/wording.ts";
import type { Image, Manifest } from "../image/model.ts";
import { brief, type Descriptor, describe, MEDIA_TYPES } from "../oci/descriptor.ts";
import { Digester, verified } from "../oci/digest.ts";
import { type Donor, findReusable, type GzippedLayer } from "./reusable-layers.ts";

const DOCKER_TYPES = {
  manifest: MEDIA_TYPES.dockerManifest,
  config: MEDIA_TYPES.dockerConfig,
  gzipLayer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
};

/**
 * An engine exports plain tars, under no manifest that a registry has seen. They go out gzipped under a new manifest,
 * because Quay refuses plain layers. The config, and so the image ID, stays the same.
 */
export async function compressLayers(
  context: RunContext,
  image: Image,
  findDonors: () => Promise<Donor[]>,
): Promise<{ image: Image; layers: GzippedLayer[] }> {
  const all = image.origin.needsCompression ? image.platforms.flatMap((each) => each.layers) : [];
  const byDiffId = new Map(all.filter((each) => each.descriptor.digest === each.diffId).map((l) => [l.diffId, l]));
  const plain = Array.from(byDiffId.values(), ({ descriptor }) => descriptor);
  if (plain.length === 0) return { image, layers: [] };

  const donors = await findDonors();
  const gzipped = new Map<string, GzippedLayer>();
  let reused = 0;
  plain.sort((a, b) => b.size - a.size);
  await mapLimited(plain, 4, async (layer) => {
    context.log.progress(`Preparing layer ${gzipped.size + 1} of ${plain.length}`);
    const found = await findReusable(context, image, layer, donors);
    if (found) reused++;
    gzipped.set(layer.digest, found ?? (await compress(context, image, layer)));
  });
  context.log.info(`${count(reused, "published layer")} reused, ${plain.length - reused} compressed`);

  const layers = [...gzipped.values()];
  const byDigest = new Map(layers.map((layer) => [layer.blob.digest, layer]));
  const published = donors.flatMap(({ manifest }) => manifest ?? []);
  const blobs: Image["blobs"] = {
    has: (blob) => byDigest.has(blob.digest) || image.blobs.has(blob),
    read: (blob) => byDigest.get(blob.digest)?.read() ?? image.blobs.read(blob),
  };
  return { image: { ...image, root: rewrite(image.root, { image, gzipped, published }), blobs }, layers };
}

async function compress(context: RunContext, image: Image, layer: Descriptor): Promise<GzippedLayer> {
  const digester = new Digester();
  const file = await TemporaryFile.holding(context, digester.tap(gzip(verified(image.blobs.read(layer), layer))));
  const blob = { mediaType: MEDIA_TYPES.gzipLayer, digest: digester.finish(), size: file.size };
  return { blob, read: () => streamRange(file) };
}

interface Rewriting {
  image: Image;
  /** By diff ID. */
  gzipped: Map<string, GzippedLayer>;
  /** What the tags hold now. */
  published: Manifest[];
}

/** The same manifest, with its plain layers replaced. One that has none stays as it is. */
function rewrite(manifest: Manifest, rewriting: Rewriting): Manifest {
  const { image, gzipped, published } = rewriting;
  const children = manifest.children.map((child) => rewrite(child, rewriting));
  const hasPlainLayer = manifest.blobs.some(({ digest }) => gzipped.has(digest));
  if (!hasPlainLayer && children.every((child, at) => child === manifest.children[at])) return manifest;

  const document = asObject(tryJson(manifest.bytes));
  const finish = (mediaType: string, parts: object, blobs: Descriptor[]): Manifest => {
    const bytes = Buffer.from(JSON.stringify({ ...document, mediaType, ...parts }));
    return { descriptor: describe(mediaType, bytes), bytes, children, blobs };
  };
  const [config, ...old] = manifest.blobs;
  if (!config) {
    const entries = asArray(document.manifests).map(asObject);
    const manifests = children.map(({ descriptor }, at) => ({ ...entries[at], ...brief(descriptor) }));
    const isDocker =
      manifest.descriptor.mediaType === MEDIA_TYPES.dockerList &&
      children.every(({ descriptor }) => descriptor.mediaType === MEDIA_TYPES.dockerManifest);
    return finish(isDocker ? MEDIA_TYPES.dockerList : MEDIA_TYPES.index, { manifests }, []);
  }

  const types = wantsDockerFormat(image, manifest) ? DOCKER_TYPES : MEDIA_TYPES;
  const layers = old.map((layer) => {
    const { mediaType, digest, size } = gzipped.get(layer.digest)?.blob ?? layer;
    const stays = !gzipped.has(layer.digest) && layer;
    return { ...stays, digest, size, mediaType: mediaType.endsWith("zstd") ? MEDIA_TYPES.zstdLayer : types.gzipLayer };
  });
  const parts = { config: brief({ ...config, mediaType: types.config }), layers: layers.map(brief) };
  const written = finish(types.manifest, parts, [config, ...layers]);
  // A tag that already has this image keeps its digest, and so its signatures, whichever tool pushed it.
  const same = published.find((each) => isDeepStrictEqual(meaningOf(each), meaningOf(written)));
  return same ? { ...same, blobs: written.blobs } : written;
}

/**
 * Docker's format is kept where the engine's own push would have used it, and for a HEALTHCHECK, which Podman ignores
 * under an OCI manifest. But it has no annotations and no zstd, and Quay refuses it for a config without history.
 */
function wantsDockerFormat({ origin, platforms }: Image, { descriptor, bytes, blobs }: Manifest): boolean {
  const own = platforms.find(({ configBlob }) => configBlob.digest === blobs[0]?.digest);
  if (!own || asObject(tryJson(bytes)).annotations || blobs.some(({ mediaType }) => mediaType.endsWith("zstd")))
    return false;
  const isDocker = origin.heldBy !== undefined || descriptor.mediaType === MEDIA_TYPES.dockerManifest;
  return (isDocker || own.config.healthcheck.length > 0) && own.config.steps.length > 0;
}

/** All that a manifest says, apart from its format. */
function meaningOf({ bytes, blobs }: Manifest): object {
  const { mediaType: _type, config: _config, layers: _layers, ...rest } = asObject(tryJson(bytes));
  return { ...rest, blobs: blobs.map(({ digest, size, urls = [] }) => ({ digest, size, urls })) };
}
