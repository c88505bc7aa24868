import { type ByteStream, CHUNK_SIZE, drain } from "../foundation/bytes.ts";
import { limiter, mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { DiskError } from "../foundation/temporary-file.ts";
import { formatBytes } from "../foundation/wording.ts";
import { allManifests, type Image, type Layer, type LayerSink, type PlatformImage } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { type Descriptor, isForeign } from "../oci/descriptor.ts";
import { shortDigest, verified } from "../oci/digest.ts";
import { platformName } from "../oci/platform.ts";
import { readLayer, type UnpackedLayer } from "./layer-reader.ts";
import type { Needs } from "./selection.ts";
import { FileTree } from "./tree.ts";

const PARALLEL_LAYERS = 4;

const NO_NEEDS: Needs = { programStrings: false };

/** The reading of one image. Two may run at the same time. */
interface Job {
  image: Image;
  platforms: PlatformImage[];
  needs: Needs;
  /** A layer whose content is already being read is not fetched, even if it is compressed in another way. */
  trustsDiffIds: boolean;
}

/** Turns layers into trees. A layer that platforms, or two releases, share is read once. */
export class Unpacker {
  private readonly byDigest = new Map<string, Promise<UnpackedLayer>>();
  private readonly byDiffId = new Map<string, Promise<UnpackedLayer>>();
  private readonly inTurn = limiter(PARALLEL_LAYERS);
  private readonly entryCounts = new Map<string, number>();
  private bytesRead = 0;
  private bytesShown = 0;
  private bytesExpected = 0;
  private bytesUnpacked = 0;

  /** For the layers of the image itself, where its source sends them before the manifest. */
  readonly sink: LayerSink;
  readonly baselineSink = this.newSink(NO_NEEDS);

  constructor(
    private readonly context: RunContext,
    private readonly needs = NO_NEEDS,
  ) {
    this.sink = this.newSink(needs);
  }

  /** For the image to be pushed: every blob is verified, even where another held the same files. */
  async unpack(image: Image): Promise<Map<PlatformImage, FileTree>> {
    const trees = await this.trees({ image, platforms: image.platforms, needs: this.needs, trustsDiffIds: false });
    await this.verifyAttachments(image);
    return trees;
  }

  /** For an image that is only compared with. Call it after `unpack`, which need not have finished. */
  unpackBaseline(image: Image, platforms: PlatformImage[]): Promise<Map<PlatformImage, FileTree>> {
    return this.trees({ image, platforms, needs: NO_NEEDS, trustsDiffIds: true });
  }

  /** Which platform a streamed layer belongs to is known only at the end, so the limit on entries holds for their sum. */
  private newSink(needs: Needs): LayerSink {
    let entries = 0;
    const onEntries = (count: number): void => enforce("entries", entries + count, "the image");
    return async (content, again, digest = "", range) => {
      if (this.byDigest.has(digest)) return digest;
      const stream = this.counted(content);
      const layer = await readLayer(this.context, { stream, again, range, needs, onFile: this.onFile, onEntries });
      entries += layer.entries;
      if (!this.byDigest.has(layer.digest)) this.byDigest.set(layer.digest, Promise.resolve(layer));
      return layer.digest;
    };
  }

  private async trees(job: Job): Promise<Map<PlatformImage, FileTree>> {
    const { platforms } = job;
    // The largest layer decides how long it all takes, so it starts first.
    const wanted = platforms.flatMap((each) => each.layers.map((layer, index) => ({ each, layer, index })));
    wanted.sort((a, b) => b.layer.descriptor.size - a.layer.descriptor.size);
    const unpacked = new Map<Layer, UnpackedLayer>();
    await Promise.all(
      wanted.map(async ({ each, layer, index }) => {
        try {
          const reading = (job.trustsDiffIds && this.byDiffId.get(layer.diffId)) || this.layer(job, layer);
          this.byDiffId.set(layer.diffId, reading);
          unpacked.set(layer, await reading);
        } catch (error) {
          if (error instanceof DiskError) throw error;
          throw failure(
            `${platformName(each.platform)}, layer ${index + 1} (${shortDigest(layer.descriptor.digest)})`,
            error,
          );
        }
      }),
    );
    const treeOf = ({ layers }: PlatformImage): FileTree =>
      new FileTree(layers.map((layer) => ({ ...(unpacked.get(layer) as UnpackedLayer), step: layer.step })));
    return new Map(platforms.map((each) => [each, treeOf(each)]));
  }

  private async layer(job: Job, { descriptor, diffId }: Layer): Promise<UnpackedLayer> {
    const reading = this.byDigest.get(descriptor.digest) ?? this.read(job, descriptor, diffId);
    this.byDigest.set(descriptor.digest, reading);
    const layer = await reading.catch((error: unknown) => {
      if (!isForeign(descriptor) || error instanceof DiskError) throw error;
      throw failure(
        `it is a foreign layer, kept at ${descriptor.urls?.[0]}, and imagegate reads only the image's own source. ` +
          "Rebuild on a base image that holds all its layers, or, to push the platform unchecked, add it to skip-platforms. The source said",
        error,
      );
    });
    if (layer.digest !== descriptor.digest || layer.size !== descriptor.size) {
      throw new GateError(
        `its content does not match its digest and size (it is ${layer.digest}, ${layer.size} bytes)`,
      );
    }
    if (layer.diffId !== diffId)
      throw new GateError(`it does not match its diff ID in the config (it is ${layer.diffId})`);
    return layer;
  }

  private async read({ image, platforms, needs }: Job, descriptor: Descriptor, diffId: string): Promise<UnpackedLayer> {
    if (!descriptor.data && !image.blobs.has(descriptor)) throw new GateError("the blob is missing");
    const range = image.blobs.locate?.(descriptor);
    if (range && range.size !== descriptor.size) {
      const how = range.size < descriptor.size ? "is cut short" : "does not match its digest";
      throw new GateError(`it ${how}: ${range.size} bytes instead of ${descriptor.size}`);
    }
    this.bytesExpected += descriptor.size;
    const { digest } = descriptor;
    return this.inTurn(() => {
      const again = (): ByteStream => readBlob(image.blobs, descriptor);
      const stream = this.counted(again());
      const onEntries = (count: number): void => this.countEntries(platforms, digest, count);
      return readLayer(this.context, { stream, again, range, digest, diffId, needs, onFile: this.onFile, onEntries });
    });
  }

  /** Stops an image that has too many entries while it is read, before they have all taken memory. */
  private countEntries(platforms: PlatformImage[], digest: string, count: number): void {
    this.entryCounts.set(digest, count);
    for (const { layers } of platforms) {
      const total = layers.reduce((sum, { descriptor }) => sum + (this.entryCounts.get(descriptor.digest) ?? 0), 0);
      enforce("entries", total, "the image");
    }
  }

  /** Attestations are pushed too, so a broken one must show before the first write. A registry verifies its own. */
  private async verifyAttachments(image: Image): Promise<void> {
    if (image.origin.verifiesBlobs) return;
    const configs = image.platforms.map(({ configBlob }) => configBlob.digest);
    // What is partly absent is never pushed.
    if (image.absent.length > 0) return;
    const others = allManifests(image.root)
      .flatMap((manifest) => manifest.blobs)
      .filter((blob) => !this.byDigest.has(blob.digest) && !configs.includes(blob.digest))
      .filter((blob) => !blob.urls?.length);
    await mapLimited(others, PARALLEL_LAYERS, (blob) =>
      drain(verified(readBlob(image.blobs, blob), blob)).catch((error: unknown) => {
        throw failure(`attachment ${shortDigest(blob.digest)}`, error);
      }),
    );
  }

  private readonly onFile = (size: number): void => {
    this.bytesUnpacked += size;
    enforce("unpackedBytes", this.bytesUnpacked, "the image");
  };

  private showProgress(): void {
    this.bytesShown = this.bytesRead;
    const total = this.bytesExpected >= this.bytesRead ? ` of ${formatBytes(this.bytesExpected)}` : "";
    this.context.log.progress(`Reading layers: ${formatBytes(this.bytesRead)}${total}`);
  }

  private async *counted(stream: ByteStream): ByteStream {
    for await (const chunk of stream) {
      this.bytesRead += chunk.length;
      if (this.bytesRead - this.bytesShown >= CHUNK_SIZE || this.bytesRead === this.bytesExpected) this.showProgress();
      yield chunk;
    }
  }
}
