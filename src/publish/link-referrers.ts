import { streamOf } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, type JsonObject, tryJson } from "../foundation/json.ts";
import type { Manifest } from "../image/model.ts";
import { brief, describe, MEDIA_TYPES } from "../oci/descriptor.ts";
import type { RepositoryClient } from "../registry/client.ts";
import { cosignTag, type Referrer, referrersTag } from "./find-referrers.ts";
import { readBack } from "./read-back.ts";

type Document = Pick<Manifest, "descriptor" | "bytes">;

/**
 * Makes referrers that a repository already holds by digest visible to cosign and others.
 * Referrers that the repository already has for the same digests are kept.
 */
export async function linkReferrers(context: RunContext, client: RepositoryClient, all: Referrer[]): Promise<void> {
  const write = async (tag: string, document: Document | undefined): Promise<void> => {
    if (!document || (await client.putManifest(tag, document.descriptor, document.bytes))) return;
    const found = await readBack(context, client, tag, document.bytes);
    if (found.state !== "expected") throw new GateError(`the tag ${tag} was not confirmed: ${found.reason}`);
  };
  const entries = new Map<string, JsonObject[]>();
  for (const { subject, manifest, link } of all) {
    if ("entry" in link) entries.set(subject, [...(entries.get(subject) ?? []), link.entry]);
    else await write(cosignTag(subject, link.suffix), await cosignManifest(client, subject, link.suffix, manifest));
  }
  for (const [subject, listed] of entries) {
    const known = new Set((await client.getReferrers(subject))?.map((entry) => asObject(entry).digest));
    // A registry with the referrers API has already listed them.
    if (listed.every(({ digest }) => known.has(digest))) continue;
    await write(referrersTag(subject), await referrersIndex(client, referrersTag(subject), listed));
  }
}

function documentOf(mediaType: string, content: object): Document {
  const bytes = Buffer.from(JSON.stringify(content));
  return { descriptor: describe(mediaType, bytes), bytes };
}

/** Undefined if the tag lists them all already. */
async function referrersIndex(client: RepositoryClient, tag: string, add: JsonObject[]): Promise<Document | undefined> {
  const stored = await client.findManifest(tag);
  const current = asObject(stored && tryJson(stored.data));
  if (current.config) throw new GateError(`the tag ${tag} points to an image, not to a list of referrers`);
  const present = asArray(current.manifests).map(asObject);
  const fresh = add.filter(({ digest }) => !present.some((entry) => entry.digest === digest));
  if (fresh.length === 0) return undefined;
  const mediaType = MEDIA_TYPES.index;
  return documentOf(mediaType, { ...current, schemaVersion: 2, mediaType, manifests: [...present, ...fresh] });
}

/** Under a cosign tag, each signature or attestation is a layer. Undefined if the tag has them all already. */
async function cosignManifest(
  client: RepositoryClient,
  subject: string,
  suffix: string,
  manifest: Manifest,
): Promise<Document | undefined> {
  const stored = await client.findManifest(cosignTag(subject, suffix));
  if (stored?.data.equals(manifest.bytes)) return undefined;
  // A digest has one SBOM, which cosign too replaces.
  if (!stored || suffix === ".sbom") return manifest;

  const layersOf = (bytes: Buffer): JsonObject[] => asArray(asObject(tryJson(bytes)).layers).map(asObject);
  const keyOf = ({ digest, annotations }: JsonObject): string =>
    JSON.stringify([digest, Object.entries(asObject(annotations)).sort()]);
  const [present, incoming] = [layersOf(stored.data), layersOf(manifest.bytes)];
  const layers = [...new Map([...present, ...incoming].map((layer) => [keyOf(layer), layer])).values()];
  if (layers.length === present.length) return undefined;
  if (layers.length === incoming.length) return manifest;

  const rootfs = { type: "layers", diff_ids: layers.map(({ digest }) => digest) };
  const { descriptor, bytes } = documentOf(MEDIA_TYPES.config, { architecture: "", os: "", config: {}, rootfs });
  await client.putBlob(descriptor, () => streamOf(bytes));
  const config = brief(descriptor);
  return documentOf(MEDIA_TYPES.manifest, { schemaVersion: 2, mediaType: MEDIA_TYPES.manifest, config, layers });
}
