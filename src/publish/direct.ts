import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, NotFoundError } from "../foundation/errors.ts";
import { count, formatBytes } from "../foundation/wording.ts";
import { allManifests, type Image } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import type { Descriptor } from "../oci/descriptor.ts";
import { DigestError, shortDigest, verified } from "../oci/digest.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";
import { RepositoryClient } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";
import { compressArchive } from "./compress.ts";
import type { Destination } from "./publish.ts";

const PARALLEL_UPLOADS = 4;

/** Copies the image byte for byte. All content reaches every repository before the first tag moves. */
export async function pushDirectly(context: RunContext, checked: Image, destination: Destination): Promise<void> {
  const image = await compressArchive(context, checked).catch((error: unknown) => {
    throw failure("cannot compress the layers", explainChange(error));
  });
  const { root, origin } = image;
  const clients = new Map<string, RepositoryClient>();
  const holders: Repository[] = origin.kind === "registry" ? [origin.repository] : [];

  for (const tag of destination.tags) {
    const name = repositoryName(tag);
    if (clients.has(name)) continue;
    const client = new RepositoryClient(context, tag, "push", destination.insecureRegistries);
    const mountFrom = holders.findLast(({ host, path }) => host === tag.host && path !== tag.path)?.path;
    await pushContent(context, image, client, mountFrom).catch((error: unknown) => {
      throw new GateError(`${failure(`cannot push to ${name}`, explainChange(error)).message}. No tag was written`);
    });
    clients.set(name, client);
    holders.push(tag);
  }

  for (const tag of destination.tags) {
    const client = clients.get(repositoryName(tag)) as RepositoryClient;
    await client.putManifest(tag.tag, root.descriptor, root.bytes).catch(async (error: unknown) => {
      // The write may have landed though its answer was lost.
      const current = await client.getManifest(tag.tag).catch((reason: unknown) => reason);
      if (!(current instanceof Error) && (current as Descriptor).data?.equals(root.bytes)) return;
      const isOpen = current instanceof Error && !(current instanceof NotFoundError) && !(error instanceof Refusal);
      const { message } = failure(`cannot write the tag ${tag.text}`, error);
      throw new GateError(`${message}. ${isOpen ? "It may have been written all the same. " : ""}Run again to finish`);
    });
    destination.written(tag, root.descriptor.digest);
  }
}

async function pushContent(
  context: RunContext,
  image: Image,
  client: RepositoryClient,
  mountFrom: string | undefined,
): Promise<void> {
  const manifests = [...new Map(allManifests(image.root).map((each) => [each.descriptor.digest, each])).values()];
  const blobs = new Map(manifests.flatMap((manifest) => manifest.blobs).map((blob) => [blob.digest, blob]));
  const tally = { present: 0, mounted: 0, uploaded: 0 };
  const name = repositoryName(client.repository);

  let sent = 0;
  async function* upload(blob: Descriptor): AsyncIterable<Buffer> {
    for await (const chunk of verified(readBlob(image.blobs, blob), blob)) {
      sent += chunk.length;
      context.log.progress(`${name}: ${formatBytes(sent)} uploaded`);
      yield chunk;
    }
  }
  const largestFirst = [...blobs.values()].filter((blob) => !isForeign(blob)).sort((a, b) => b.size - a.size);
  await mapLimited(largestFirst, PARALLEL_UPLOADS, async (blob) => {
    const outcome = await client
      .putBlob(blob, () => upload(blob), mountFrom)
      .catch((error: unknown) => {
        throw error instanceof DigestError
          ? new DigestError(`blob ${shortDigest(blob.digest)}: ${error.message}`)
          : error;
      });
    tally[outcome]++;
  });
  // Children come first, and the root goes by digest too: a manifest that one registry refuses then moves no tag in another.
  for (const { descriptor, bytes } of manifests) await client.putManifest(descriptor.digest, descriptor, bytes);
  context.log.info(
    `${name}: ${count(tally.uploaded, "blob")} uploaded, ${tally.mounted} mounted, ${tally.present} already there`,
  );
}

function isForeign({ mediaType, urls = [] }: Descriptor): boolean {
  return urls.length > 0 && /foreign|nondistributable/.test(mediaType);
}

function explainChange(error: unknown): unknown {
  return error instanceof DigestError ? failure("the source is no longer what was checked", error) : error;
}
