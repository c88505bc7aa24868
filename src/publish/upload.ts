import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { asObject, asString, tryJson } from "../foundation/json.ts";
import { count, formatBytes } from "../foundation/wording.ts";
import { allBlobs, allManifests, type Image, type Manifest } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { type Descriptor, isForeign } from "../oci/descriptor.ts";
import { DigestError, shortDigest, verified } from "../oci/digest.ts";
import { platformName } from "../oci/platform.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";
import type { RepositoryClient } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";
import { GaveUpError } from "../registry/retry.ts";

const PARALLEL_UPLOADS = 4;

/** Sends content by digest, and never a tag. It remembers what is where, so that nothing is sent twice. */
export class Uploader {
  /** The repositories that were given each digest in this run. */
  private readonly holders = new Map<string, Repository[]>();

  /** `sources` has the repository of each blob that is reused. */
  constructor(
    private readonly context: RunContext,
    private readonly sources: Map<string, Repository | undefined>,
  ) {}

  /** Sends these manifests with all that they refer to. `from` holds the blobs. */
  async send(client: RepositoryClient, from: Image, manifests: Manifest[], blobs: Descriptor[] = []): Promise<void> {
    await this.sendBlobs(client, from, [...blobs, ...manifests.flatMap(allBlobs)]);
    for (const manifest of inOrder(manifests)) {
      const { descriptor, bytes } = manifest;
      if (this.holds(client, descriptor)) continue;
      await client.putManifest(descriptor.digest, descriptor, bytes).catch((error: unknown) => {
        const image = from.platforms.find(({ configBlob }) => configBlob.digest === manifest.blobs[0]?.digest);
        const platform = descriptor.platform ?? image?.platform;
        const what = platform ? platformName(platform) : shortDigest(descriptor.digest);
        const explained = failure(`the manifest of ${what}`, explainRefusal(error, manifest));
        if (!isUnexplained(error) || !platform) throw explained;
        throw new GateError(
          `${explained.message}. Quay gives the reason only for a tag: to see it, push that platform alone to a tag that nobody uses`,
        );
      });
      this.note(client, descriptor);
    }
  }

  async sendBlobs(client: RepositoryClient, from: Image, all: Descriptor[]): Promise<void> {
    const { context } = this;
    const { host, path } = client.repository;
    const name = repositoryName(client.repository);
    const blobs = [...new Map(all.map((blob) => [blob.digest, blob])).values()]
      .filter((blob) => !isForeign(blob) && !this.holds(client, blob))
      .sort((a, b) => b.size - a.size);
    if (blobs.length === 0) return;

    let sent = 0;
    async function* upload(blob: Descriptor): AsyncIterable<Buffer> {
      for await (const chunk of verified(readBlob(from.blobs, blob), blob)) {
        sent += chunk.length;
        context.log.progress(`${name}: ${formatBytes(sent)} uploaded`);
        yield chunk;
      }
    }
    const tally = { present: 0, mounted: 0, uploaded: 0 };
    await mapLimited(blobs, PARALLEL_UPLOADS, async (blob) => {
      const holders = [from.origin.repository, this.sources.get(blob.digest), ...(this.holders.get(blob.digest) ?? [])];
      const mountFrom = holders.findLast((holder) => holder?.host === host && holder.path !== path)?.path;
      const outcome = await client
        .putBlob(blob, () => upload(blob), mountFrom)
        .catch((error: unknown) => {
          throw error instanceof DigestError
            ? new DigestError(`blob ${shortDigest(blob.digest)}: ${error.message}`)
            : error;
        });
      this.note(client, blob);
      tally[outcome]++;
    });
    context.log.info(
      `${name}: ${count(tally.uploaded, "blob")} uploaded, ${tally.mounted} mounted, ${tally.present} already there`,
    );
  }

  private holds({ repository }: RepositoryClient, { digest }: Descriptor): boolean {
    return this.holders.get(digest)?.includes(repository) ?? false;
  }

  private note({ repository }: RepositoryClient, { digest }: Descriptor): void {
    this.holders.set(digest, [...(this.holders.get(digest) ?? []), repository]);
  }
}

/** Children come before their parents, and a subject before what is attached to it: gitlab.com insists on that. */
function inOrder(roots: Manifest[]): Manifest[] {
  const all = new Map(roots.flatMap(allManifests).map((each) => [each.descriptor.digest, each]));
  const [seen, ordered] = [new Set<Manifest>(), [] as Manifest[]];
  const visit = (manifest: Manifest | undefined): void => {
    if (!manifest || seen.has(manifest)) return;
    seen.add(manifest);
    const subject = asString(asObject(asObject(tryJson(manifest.bytes)).subject).digest);
    for (const digest of [subject, ...manifest.children.map(({ descriptor }) => descriptor.digest)])
      visit(all.get(digest ?? ""));
    ordered.push(manifest);
  };
  for (const manifest of all.values()) visit(manifest);
  return ordered;
}

export function isUnexplained(error: unknown): boolean {
  return error instanceof Refusal && error.codes.includes("MANIFEST_INVALID") && !error.hasDetail;
}

/** A registry that does not allow foreign layers answers with a bare 500, or says that a blob is unknown. */
export function explainRefusal(error: unknown, { blobs }: Manifest): unknown {
  const foreign = blobs.find(isForeign);
  const refusal = error instanceof GaveUpError ? error.cause : error;
  if (!foreign || !(refusal instanceof Refusal) || ![400, 500].includes(refusal.status)) return error;
  return new GateError(
    `${refusal.message}. The image has a foreign layer, stored at ${foreign.urls?.[0]}, which many registries refuse. ` +
      "Allow that address in the registry, or rebuild on a base image that contains all its layers",
  );
}

export function explainChange(error: unknown): unknown {
  return error instanceof DigestError ? failure("the image has changed since it was checked", error) : error;
}
