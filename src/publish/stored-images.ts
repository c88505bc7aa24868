import { collect } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, tryJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { type ImageConfig, parseConfig } from "../image/config.ts";
import type { Manifest } from "../image/model.ts";
import { INDEX_TYPES, MANIFEST_TYPES, MEDIA_TYPES, parseDescriptor } from "../oci/descriptor.ts";
import { verified } from "../oci/digest.ts";
import { normalizePlatform, type Platform, samePlatform } from "../oci/platform.ts";
import { type Repository, repositoryName } from "../oci/reference.ts";
import type { StoredManifest } from "../registry/client.ts";
import type { Registries } from "../registry/registries.ts";

/** Fewer than for a write: a registry that is down should fail the push soon. */
const MOST_TRIES = 4;

/** One platform's image in a registry. */
export interface StoredImage {
  manifest: Manifest;
  config: ImageConfig;
}

/** A manifest that a tag leads to. */
interface Leaf {
  reference: string;
  /** As its index lists it. */
  platform: Platform | undefined;
}

/** Reads what a registry holds before a push. Docker Hub counts each manifest as a pull, so none is fetched twice. */
export class StoredImages {
  private readonly manifests = new Map<string, Promise<StoredManifest>>();

  constructor(readonly registries: Registries) {}

  async platformsAt(repository: Repository, reference: string): Promise<Platform[]> {
    const found = await mapLimited(await this.leaves(repository, reference, 0), 4, async (leaf) => {
      return leaf.platform ?? (await this.platformOf(repository, leaf.reference));
    });
    return found.flatMap((platform) => (platform && platform.os !== "unknown" ? [platform] : []));
  }

  async imagesAt(repository: Repository, reference: string, wanted: Platform[]): Promise<StoredImage[]> {
    const leaves = (await this.leaves(repository, reference, 0)).filter(
      ({ platform }) => !platform || wanted.some((each) => samePlatform(each, platform)),
    );
    const images = await mapLimited(leaves, 4, (leaf) => this.image(repository, leaf.reference));
    return images.flatMap((image) => image ?? []);
  }

  /** Rejects with a NotFoundError if there is none. */
  manifest(repository: Repository, reference: string): Promise<StoredManifest> {
    const key = `${repositoryName(repository)} ${reference}`;
    const reading =
      this.manifests.get(key) ?? this.registries.client(repository, "pull").getManifest(reference, MOST_TRIES);
    this.manifests.set(key, reading);
    return reading;
  }

  private async leaves(repository: Repository, reference: string, depth: number): Promise<Leaf[]> {
    enforce("indexDepth", depth, "the tag");
    const { manifests } = asObject(tryJson((await this.manifest(repository, reference)).data));
    if (!manifests) return [{ reference, platform: undefined }];
    const entries = asArray(manifests).map((entry) => parseDescriptor(entry, "its index"));
    enforce("manifests", entries.length, "the tag");
    const found: Leaf[] = [];
    for (const { platform, mediaType, digest } of entries) {
      if (platform || MANIFEST_TYPES.includes(mediaType)) found.push({ reference: digest, platform });
      else if (INDEX_TYPES.includes(mediaType)) found.push(...(await this.leaves(repository, digest, depth + 1)));
    }
    return found;
  }

  private async platformOf(repository: Repository, reference: string): Promise<Platform | undefined> {
    const { schemaVersion, architecture } = asObject(tryJson((await this.manifest(repository, reference)).data));
    if (schemaVersion === 2) return (await this.image(repository, reference))?.config.platform;
    // Docker's schema 1 has no config.
    if (typeof architecture === "string") return normalizePlatform("linux", architecture);
    throw new GateError("the registry's answer is not a manifest");
  }

  /** Undefined for an artifact, such as a chart or a signature. */
  private async image(repository: Repository, reference: string): Promise<StoredImage | undefined> {
    const { data: bytes, digest, size, mediaType: served } = await this.manifest(repository, reference);
    const document = asObject(tryJson(bytes));
    const config = document.config ? parseDescriptor(document.config, "its manifest") : undefined;
    if (config?.mediaType !== MEDIA_TYPES.config && config?.mediaType !== MEDIA_TYPES.dockerConfig) return undefined;
    enforce("configSize", config.size, "its config");
    const content = verified(this.registries.client(repository, "pull").getBlob(config), config);
    const layers = asArray(document.layers).map((layer) => parseDescriptor(layer, "its manifest"));
    const descriptor = { mediaType: asString(document.mediaType) ?? served, digest, size };
    return {
      manifest: { descriptor, bytes, children: [], blobs: [config, ...layers] },
      config: parseConfig(await collect(content, config.size)),
    };
  }
}
