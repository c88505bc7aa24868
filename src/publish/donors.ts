import { publishedRelatives } from "../engine/push.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import { NotFoundError, reasonOf } from "../foundation/errors.ts";
import { allPlatforms, type Image } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { type Reference, type Repository, repositoryName, type Tag } from "../oci/reference.ts";
import type { Donor } from "./reusable-layers.ts";
import type { StoredImages } from "./stored-images.ts";

/** How many other tags are read on each side of a new one. Docker Hub counts each as a pull. */
const NEIGHBOURS = 2;

/** The previous release: as the check has read it, or as a report names it. */
export type PreviousRelease = Image | Reference;

/** Looks for published images that share layers with one that goes to `tags`. What cannot be read is passed over. */
export class DonorSearch {
  constructor(
    private readonly stored: StoredImages,
    private readonly image: Image,
    private readonly tags: Tag[],
  ) {}

  /** Those in the likeliest place that has any. An earlier push of the same image comes first, and downloads last. */
  async find(baselines: PreviousRelease[]): Promise<Donor[]> {
    const { platforms } = this.image;
    const diffIds = new Set(platforms.flatMap(({ config }) => config.diffIds));
    const isRepeat = ({ manifest }: Donor): boolean =>
      platforms.some(({ configBlob }) => configBlob.digest === manifest?.blobs[0]?.digest);
    const rank = (donor: Donor): number => (isRepeat(donor) ? 0 : donor.readFrom ? 1 : 2);
    const places = [
      async () => [...(await this.at(this.tags)), ...(await this.inBaselines(baselines))],
      async () => this.at(await this.knownToEngine([...diffIds]), true),
      async () => this.at(await this.neighbours()),
    ];
    for (const look of places) {
      const donors = (await look()).filter(({ layers }) => layers.some(({ diffId }) => diffIds.has(diffId)));
      if (donors.length > 0) return donors.sort((a, b) => rank(a) - rank(b));
    }
    return [];
  }

  private async at(references: Reference[], isVerified = false): Promise<Donor[]> {
    const found = await mapLimited(references, 4, async (reference) => {
      const name = reference.digest ?? reference.tag ?? "latest";
      const reading = this.stored.imagesAt(reference, name, allPlatforms(this.image));
      return (await this.orNone(reading)).map(({ manifest, config }): Donor => {
        const layers = manifest.blobs
          .slice(1)
          .map((descriptor, at) => ({ descriptor, diffId: config.diffIds[at] ?? "" }));
        const isOwnTag = this.tags.some((tag) => tag === reference);
        return { layers, ...this.blobsIn(reference, isVerified), ...(isOwnTag && { manifest }) };
      });
    });
    return found.flat();
  }

  private async inBaselines(baselines: PreviousRelease[]): Promise<Donor[]> {
    const found = await mapLimited(baselines, 4, async (baseline): Promise<Donor[]> => {
      if (!("origin" in baseline)) return this.at([baseline]);
      const { repository, heldBy } = baseline.origin;
      // Docker's export of a baseline is not kept.
      if (heldBy) return [];
      const layers = baseline.platforms.flatMap((each) => each.layers);
      if (repository) return [{ layers, ...this.blobsIn(repository, false) }];
      return [{ layers, repository, read: (blob) => readBlob(baseline.blobs, blob) }];
    });
    return found.flat();
  }

  private blobsIn(repository: Repository, isVerified: boolean): Omit<Donor, "layers"> {
    const client = this.stored.registries.client(repository, "pull");
    const read = client.getBlob.bind(client);
    const isDestination = this.tags.some((tag) => repositoryName(tag) === repositoryName(repository));
    return { repository, read, ...((isVerified || isDestination) && { readFrom: read }) };
  }

  /** Such as the base image, if it was pulled from the same registry. No other host is asked. */
  private async knownToEngine(diffIds: string[]): Promise<Reference[]> {
    const engine = this.image.origin.heldBy?.engine;
    const hosts = this.tags.map(({ host }) => host);
    return engine ? this.orNone(publishedRelatives(engine, diffIds, hosts)) : [];
  }

  /** `latest`, and the tags that come next to a new one in version order. */
  private async neighbours(): Promise<Reference[]> {
    const { compare } = new Intl.Collator("en", { numeric: true });
    const firsts = new Map(this.tags.toReversed().map((tag) => [repositoryName(tag), tag]));
    const found = await mapLimited([...firsts.values()], 4, async ({ host, path, tag }) => {
      const all = await this.orNone(this.stored.registries.client({ host, path }, "pull").listTags());
      const others = all.filter((name) => name !== "latest" && !name.startsWith("sha256-")).sort(compare);
      const below = others.filter((name) => compare(name, tag) < 0).slice(-NEIGHBOURS);
      const above = others.filter((name) => compare(name, tag) > 0).slice(0, NEIGHBOURS);
      const names = [...below.reverse(), ...all.filter((name) => name === "latest"), ...above];
      return names.map((name) => ({ host, path, tag: name }));
    });
    return found.flat();
  }

  private async orNone<T>(reading: Promise<T[]>): Promise<T[]> {
    const { signal, log } = this.stored.registries.context;
    return reading.catch((error: unknown) => {
      signal.throwIfAborted();
      if (!(error instanceof NotFoundError)) log.info(`Could not look for layers to reuse: ${reasonOf(error)}`);
      return [];
    });
  }
}
