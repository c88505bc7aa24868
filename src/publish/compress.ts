import { gzip } from "../archive/decompress.ts";
import { type FileRange, streamRange } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { asArray, asObject, tryJson } from "../foundation/json.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import type { Image, Manifest } from "../image/model.ts";
import { brief, type Descriptor, describe, MEDIA_TYPES } from "../oci/descriptor.ts";
import { Digester, verified } from "../oci/digest.ts";

/**
 * An engine exports plain tars, under no manifest that a registry has seen. They go out gzipped under an OCI
 * manifest: Quay refuses plain layers in a Docker manifest, and a Docker config that has no history.
 * The config, and so the image ID, stays the same.
 */
export async function compressLayers(context: RunContext, image: Image): Promise<Image> {
  if (!image.origin.needsCompression) return image;
  const layers = image.platforms.flatMap((each) => each.layers);
  const plain = new Map(layers.filter((layer) => layer.descriptor.digest === layer.diffId).map((l) => [l.diffId, l]));
  if (plain.size === 0) return image;

  const files = new Map<string, FileRange>();
  const replacements = new Map<string, Descriptor>();
  await mapLimited([...plain.values()], 4, async ({ descriptor }) => {
    context.log.progress(`Compressing layer ${replacements.size + 1} of ${plain.size}`);
    const digester = new Digester();
    const file = await TemporaryFile.holding(
      context,
      digester.tap(gzip(verified(image.blobs.read(descriptor), descriptor))),
    );
    const digest = digester.finish();
    files.set(digest, file);
    replacements.set(descriptor.digest, { mediaType: MEDIA_TYPES.gzipLayer, digest, size: file.size });
  });

  return {
    ...image,
    root: rewrite(image.root, replacements),
    blobs: {
      has: (blob) => files.has(blob.digest) || image.blobs.has(blob),
      read: (blob) => {
        const file = files.get(blob.digest);
        return file ? streamRange(file) : image.blobs.read(blob);
      },
    },
  };
}

/** The same manifest in OCI form, with its plain layers replaced. One that has none stays as it is. */
function rewrite(manifest: Manifest, replacements: Map<string, Descriptor>): Manifest {
  const children = manifest.children.map((child) => rewrite(child, replacements));
  const hasPlainLayer = manifest.blobs.some(({ digest }) => replacements.has(digest));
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
    return finish(MEDIA_TYPES.index, { manifests }, []);
  }
  const layers = old.map((layer) => replacements.get(layer.digest) ?? asOciLayer(layer));
  const parts = { config: brief({ ...config, mediaType: MEDIA_TYPES.config }), layers: layers.map(brief) };
  return finish(MEDIA_TYPES.manifest, parts, [config, ...layers]);
}

function asOciLayer(layer: Descriptor): Descriptor {
  return { ...layer, mediaType: layer.mediaType.endsWith("zstd") ? MEDIA_TYPES.zstdLayer : MEDIA_TYPES.gzipLayer };
}
