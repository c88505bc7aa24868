import { streamOf } from "../../foundation/bytes.ts";
import type { RunContext } from "../../foundation/context.ts";
import { INDEX_TYPES, MANIFEST_TYPES } from "../../oci/descriptor.ts";
import type { Reference } from "../../oci/reference.ts";
import { RepositoryClient } from "../../registry/client.ts";
import type { BlobStore, Image } from "../model.ts";
import { resolveImage } from "../resolve.ts";

/** The tag is asked for once. All else goes by digest, so a tag that moves meanwhile changes nothing. */
export async function openRegistryImage(context: RunContext, reference: Reference, insecure: string[]): Promise<Image> {
  const client = new RepositoryClient(context, reference, "pull", insecure);
  const root = await client.getManifest(reference.digest ?? reference.tag ?? "latest");
  const blobs: BlobStore = {
    has: () => true,
    async *read(descriptor) {
      const isManifest = [...INDEX_TYPES, ...MANIFEST_TYPES].includes(descriptor.mediaType);
      yield* isManifest ? streamOf((await client.getManifest(descriptor.digest)).data) : client.getBlob(descriptor);
    },
  };
  return resolveImage(root, blobs, { repository: reference, verifiesBlobs: true });
}
