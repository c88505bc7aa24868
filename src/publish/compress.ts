import { gzip } from "../archive/decompress.ts";
import { type FileRange, streamRange } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import type { Image } from "../image/model.ts";
import { type Descriptor, MEDIA_TYPES, writeManifest } from "../oci/descriptor.ts";
import { Digester, verified } from "../oci/digest.ts";

/**
 * `docker save` writes plain tars, under no manifest that a registry has seen. They go out gzipped under an OCI
 * manifest: Quay refuses plain layers in a Docker manifest, and a Docker config that has no history.
 * The config, and so the image ID, stays the same.
 */
export async function compressArchive(context: RunContext, image: Image): Promise<Image> {
  const [only] = image.platforms;
  if (image.origin.kind !== "docker-archive" || image.root.children.length > 0 || !only) return image;
  const plain = new Map(
    only.layers.filter((layer) => layer.descriptor.digest === layer.diffId).map((l) => [l.diffId, l]),
  );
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

  const layers = only.layers.map(({ descriptor }) => replacements.get(descriptor.digest) ?? asOciLayer(descriptor));
  const descriptor = writeManifest(only.configBlob, layers);
  return {
    ...image,
    root: { descriptor, bytes: descriptor.data as Buffer, children: [], blobs: [only.configBlob, ...layers] },
    blobs: {
      has: (blob) => files.has(blob.digest) || image.blobs.has(blob),
      read: (blob) => {
        const file = files.get(blob.digest);
        return file ? streamRange(file) : image.blobs.read(blob);
      },
    },
  };
}

function asOciLayer(layer: Descriptor): Descriptor {
  return { ...layer, mediaType: layer.mediaType.endsWith("zstd") ? MEDIA_TYPES.zstdLayer : MEDIA_TYPES.gzipLayer };
}
