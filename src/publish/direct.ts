import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { count, formatBytes } from "../foundation/wording.ts";
import { allManifests, type Image, type Manifest } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { type Descriptor, isForeign } from "../oci/descriptor.ts";
import { DigestError, shortDigest, verified } from "../oci/digest.ts";
import { platformName } from "../oci/platform.ts";
import { type Repository, repositoryName, type Tag } from "../oci/reference.ts";
import { RepositoryClient } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";
import { GaveUpError } from "../registry/retry.ts";
import { compressLayers } from "./compress.ts";
import type { Destination, Journal } from "./destination.ts";
import { type ReadBack, readBack } from "./read-back.ts";

// A direct push copies the image byte for byte, in two steps: `stage` sends all content, and `moveTags` the tags.

const PARALLEL_UPLOADS = 4;

/** A tag whose repository holds all that `root` refers to. */
export interface StagedTag {
  tag: Tag;
  root: Manifest;
  client: RepositoryClient;
}

/** Sends the content to every repository, and writes no tag. Resolves to the tags in the order to write them in. */
export async function stage(
  context: RunContext,
  checked: Image,
  { tags, insecureRegistries }: Omit<Destination, "journal">,
): Promise<StagedTag[]> {
  const image = await compressLayers(context, checked).catch((error: unknown) => {
    throw failure("cannot compress the layers", explainChange(error));
  });
  const { root, origin } = image;
  const clients = new Map<string, RepositoryClient>();
  const holders: Repository[] = origin.repository ? [origin.repository] : [];
  const staged: StagedTag[] = [];

  for (const tag of tags) {
    const name = repositoryName(tag);
    const known = clients.get(name);
    const client = known ?? new RepositoryClient(context, tag, "push", insecureRegistries);
    let goesFirst = false;
    try {
      if (!known) {
        const mountFrom = holders.findLast(({ host, path }) => host === tag.host && path !== tag.path)?.path;
        await pushContent(context, image, client, mountFrom);
        // The first tag needs no trial: if it is refused, nothing has moved.
        if (staged.length > 0 && !isExpiringIndex(image)) goesFirst = !(await tryRoot(context, client, root));
      }
    } catch (error) {
      throw new GateError(`${failure(`cannot push to ${name}`, explainChange(error)).message}. No tag was written`);
    }
    staged[goesFirst ? "unshift" : "push"]({ tag, root, client });
    clients.set(name, client);
    holders.push(tag);
  }
  return staged;
}

/** Older Quay ignores this label on an index that it first saw without a tag. */
function isExpiringIndex({ root, platforms }: Image): boolean {
  return root.children.length > 0 && platforms.every(({ config }) => config.labels.has("quay.expires-after"));
}

/**
 * Sends the root by digest, so that a manifest that one registry refuses moves no tag in another.
 * False if it is refused without a reason: Quay gives that only for a tag, so that tag should be the first.
 */
async function tryRoot(context: RunContext, client: RepositoryClient, root: Manifest): Promise<boolean> {
  const { digest } = root.descriptor;
  try {
    if (await client.putManifest(digest, root.descriptor, root.bytes)) return true;
  } catch (error) {
    if (isUnexplained(error)) return false;
    throw explainRefusal(error, root);
  }
  const found = await readBack(context, client, digest, ({ data }) => data.equals(root.bytes));
  if (found.state !== "expected") throw new GateError(`the manifest was not confirmed: ${found.reason}`);
  return true;
}

export async function moveTags(context: RunContext, staged: StagedTag[], journal: Journal): Promise<void> {
  for (const each of staged) {
    await moveTag(context, each, journal).catch((error: unknown) => {
      throw failure(`cannot write the tag ${each.tag.text}`, error);
    });
  }
}

async function moveTag(context: RunContext, { tag, root, client }: StagedTag, journal: Journal): Promise<void> {
  const look = (mostLooks?: number): Promise<ReadBack> =>
    readBack(context, client, tag.tag, ({ data }) => data.equals(root.bytes), mostLooks);
  journal.sending(tag);
  const answer = await client.putManifest(tag.tag, root.descriptor, root.bytes).catch((error: Error) => error);
  // Also after a failure: the answer may have been lost, or an immutable tag may hold this image already.
  const found = await look(answer instanceof Error ? 1 : undefined);
  // A login that may only push has no other confirmation than the digest in the answer.
  if (found.state === "expected" || (found.state === "forbidden" && answer === true)) {
    return journal.written(tag, root.descriptor.digest);
  }
  if (!(answer instanceof Error)) {
    const advice = found.state === "unreachable" ? ". Run again to finish" : "";
    throw new GateError(`it was not confirmed: ${found.reason}${advice}`);
  }
  const wasAnswered = answer instanceof GaveUpError && answer.cause instanceof Refusal;
  if (answer instanceof Refusal || (wasAnswered && found.state === "different")) journal.refused(tag);
  const explained = explainRefusal(answer, root);
  throw explained instanceof GaveUpError ? new GateError(`${explained.message}. Run again to finish`) : explained;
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
  // Children come before their parents. The root is the last, and is left to the caller.
  for (const manifest of manifests.slice(0, -1)) {
    const { descriptor, bytes } = manifest;
    await client.putManifest(descriptor.digest, descriptor, bytes).catch((error: unknown) => {
      const what = descriptor.platform ? platformName(descriptor.platform) : shortDigest(descriptor.digest);
      const explained = failure(`the manifest of ${what}`, explainRefusal(error, manifest));
      if (!isUnexplained(error)) throw explained;
      throw new GateError(
        `${explained.message}. Quay gives the reason only for a tag: push that platform alone to see it`,
      );
    });
  }
  context.log.info(
    `${name}: ${count(tally.uploaded, "blob")} uploaded, ${tally.mounted} mounted, ${tally.present} already there`,
  );
}

function isUnexplained(error: unknown): boolean {
  return error instanceof Refusal && error.codes.includes("MANIFEST_INVALID") && !error.hasDetail;
}

/** A registry that does not allow foreign layers answers with a bare 500, or says that a blob is unknown. */
function explainRefusal(error: unknown, { blobs }: Manifest): unknown {
  const foreign = blobs.find(isForeign);
  const refusal = error instanceof GaveUpError ? error.cause : error;
  if (!foreign || !(refusal instanceof Refusal) || ![400, 500].includes(refusal.status)) return error;
  return new GateError(
    `${refusal.message}. The image has a foreign layer, kept at ${foreign.urls?.[0]}, which many registries refuse. ` +
      "Allow that address in the registry, or rebuild on a base image that holds all its layers",
  );
}

function explainChange(error: unknown): unknown {
  return error instanceof DigestError ? failure("the source is no longer what was checked", error) : error;
}
