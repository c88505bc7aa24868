import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError, reasonOf } from "../foundation/errors.ts";
import { asArray, asObject, asString, type JsonObject, tryJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { allManifests, type Image, type Manifest } from "../image/model.ts";
import { INDEX_TYPES, parseDescriptor } from "../oci/descriptor.ts";
import { digestOf, shortDigest } from "../oci/digest.ts";
import { repositoryName, type Tag } from "../oci/reference.ts";
import { RepositoryClient, type StoredManifest } from "../registry/client.ts";

// Signatures, attestations and SBOMs are attached to a digest in three ways: through the referrers API, in an index
// under the tag sha256-HEX, and under cosign's older tags sha256-HEX.sig, .att and .sbom.

const COSIGN_SUFFIXES = [".sig", ".att", ".sbom"];

export interface Referrer {
  /** The digest that it is attached to. */
  subject: string;
  manifest: Manifest;
  /** Its entry in a list of referrers, or the suffix of its cosign tag. */
  link: { entry: JsonObject } | { suffix: string };
}

/** The tag under which the referrers of a digest are listed where the registry has no API for them. */
export function referrersTag(digest: string): string {
  const [algorithm, hex = ""] = digest.split(":");
  return `${algorithm}-${hex.slice(0, 64)}`;
}

export function cosignTag(digest: string, suffix: string): string {
  return digest.replace(":", "-") + suffix;
}

export interface ReferrerSettings {
  copyReferrers: boolean;
  insecureRegistries: string[];
}

/** What is attached to an image in the registry that it comes from. Only `copyReferrers` makes a failure fatal. */
export async function findReferrers(
  context: RunContext,
  { origin: { repository }, root }: Image,
  tags: Tag[],
  { copyReferrers, insecureRegistries }: ReferrerSettings,
): Promise<Referrer[]> {
  if (!repository) {
    if (copyReferrers) context.log.info("There are no referrers to copy: the image does not come from a registry");
    return [];
  }
  const name = repositoryName(repository);
  if (!copyReferrers && tags.every((tag) => repositoryName(tag) === name)) return [];
  const client = new RepositoryClient(context, repository, "pull", insecureRegistries);
  try {
    return await new ReferrerSearch(client, copyReferrers ? undefined : 1).from(root);
  } catch (error) {
    context.signal.throwIfAborted();
    if (copyReferrers) throw failure(`cannot read the signatures and other referrers in ${name}`, error);
    context.log.info(`Could not look for signatures in ${name}: ${reasonOf(error)}`);
    return [];
  }
}

/** The referrers that belong to one of `manifests`, directly or through another, as the signature of an SBOM does. */
export function attachedTo(manifests: Manifest[], referrers: Referrer[]): Referrer[] {
  const subjects = new Set(manifests.map(digestOfManifest));
  const attached = new Set<Referrer>();
  for (const subject of subjects) {
    for (const referrer of referrers.filter((each) => each.subject === subject)) {
      attached.add(referrer);
      for (const manifest of allManifests(referrer.manifest)) subjects.add(digestOfManifest(manifest));
    }
  }
  return [...attached];
}

const digestOfManifest = ({ descriptor }: Manifest): string => descriptor.digest;

class ReferrerSearch {
  private manifestsRead = 0;

  constructor(
    private readonly client: RepositoryClient,
    private readonly mostTries: number | undefined,
  ) {}

  async from(root: Manifest): Promise<Referrer[]> {
    const found: Referrer[] = [];
    const seen = new Set<string>();
    for (let next = [root]; next.length > 0; ) {
      const subjects = [...new Set(next.flatMap(allManifests).map(digestOfManifest))].filter((each) => !seen.has(each));
      for (const subject of subjects) seen.add(subject);
      const referrers = (await mapLimited(subjects, 6, (subject) => this.of(subject))).flat();
      found.push(...referrers);
      next = referrers.map(({ manifest }) => manifest);
    }
    return found;
  }

  private async of(subject: string): Promise<Referrer[]> {
    const { client, mostTries } = this;
    const found: Referrer[] = [];
    const fromApi = (await client.getReferrers(subject, mostTries)) ?? [];
    // A registry that gained the API later may still hold the tag.
    const tagged = await client.findManifest(referrersTag(subject), mostTries);
    const entries = [...asArray(asObject(tagged && tryJson(tagged.data)).manifests), ...fromApi].map(asObject);
    const where = `the list of referrers of ${shortDigest(subject)}`;
    for (const [digest, entry] of new Map(entries.map((each) => [parseDescriptor(each, where).digest, each]))) {
      // The tag's list is not updated when a referrer is deleted.
      const stored = await client.findManifest(digest, mostTries);
      if (!stored || asObject(asObject(tryJson(stored.data)).subject).digest !== subject) continue;
      found.push({ subject, manifest: await this.read(stored, 0), link: { entry } });
    }
    for (const suffix of COSIGN_SUFFIXES) {
      const stored = await client.findManifest(cosignTag(subject, suffix), mostTries);
      if (stored) found.push({ subject, manifest: await this.read(stored, 0), link: { suffix } });
    }
    return found;
  }

  private async read(
    { data: bytes, digest, size, mediaType: served }: StoredManifest,
    depth: number,
  ): Promise<Manifest> {
    const where = `manifest ${shortDigest(digest)}`;
    enforce("referrers", ++this.manifestsRead, "the image");
    enforce("indexDepth", depth, where);
    if (digestOf(bytes, digest) !== digest) throw new GateError(`${where} does not match its digest`);
    const document = asObject(tryJson(bytes));
    const descriptor = { mediaType: asString(document.mediaType) ?? served, digest, size };
    const children: Manifest[] = [];
    for (const entry of INDEX_TYPES.includes(descriptor.mediaType) ? asArray(document.manifests) : []) {
      const child = await this.client.getManifest(parseDescriptor(entry, where).digest, this.mostTries);
      children.push(await this.read(child, depth + 1));
    }
    const blobs = [...(document.config ? [document.config] : []), ...asArray(document.layers ?? document.blobs)];
    return { descriptor, bytes, children, blobs: blobs.map((blob) => parseDescriptor(blob, where)) };
  }
}
