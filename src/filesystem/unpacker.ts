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
import { FileTree } from "./tree.ts";

const PARALLEL_LAYERS = 4;

/** Turns layers into trees. A layer that platforms, or two releases, share is read once. */
export class Unpacker {
  private readonly byDigest = new Map<string, Promise<UnpackedLayer>>();
  private readonly byDiffId = new Map<string, UnpackedLayer>();
  private readonly inTurn = limiter(PARALLEL_LAYERS);
  private readonly entryCounts = new Map<string, number>();
  private platforms: PlatformImage[] = [];
  private streamedEntries = 0;
  private bytesRead = 0;
  private bytesShown = 0;
  private bytesExpected = 0;
  private bytesUnpacked = 0;

  constructor(private readonly context: RunContext) {}

  /** Which platform a streamed layer belongs to is known only at the end, so the limit on entries holds for their sum. */
  readonly sink: LayerSink = async (content, again, digest = "") => {
    if (this.byDigest.has(digest)) return digest;
    const onEntries = (count: number): void => enforce("entries", this.streamedEntries + count, "the image");
    const stream = this.counted(content);
    const layer = await readLayer(this.context, { stream, again, onFile: this.onFile, onEntries });
    this.streamedEntries += layer.entries;
    if (!this.byDigest.has(layer.digest)) this.byDigest.set(layer.digest, Promise.resolve(layer));
    return layer.digest;
  };

  /** For the image to be pushed: every blob is verified, even where another held the same files. */
  async unpack(image: Image): Promise<Map<PlatformImage, FileTree>> {
    const trees = await this.trees(image, image.platforms, false);
    await this.verifyAttachments(image);
    return trees;
  }

  /** For an image that is only compared with: a layer whose content is already known is not fetched. */
  unpackBaseline(image: Image, platforms: PlatformImage[]): Promise<Map<PlatformImage, FileTree>> {
    return this.trees(image, platforms, true);
  }

  private async trees(image: Image, platforms: PlatformImage[], reuse: boolean): Promise<Map<PlatformImage, FileTree>> {
    this.platforms = platforms;
    this.streamedEntries = 0;
    // The largest layer decides how long it all takes, so it starts first.
    const wanted = platforms.flatMap((each) => each.layers.map((layer, index) => ({ each, layer, index })));
    wanted.sort((a, b) => b.layer.descriptor.size - a.layer.descriptor.size);
    const unpacked = new Map<Layer, UnpackedLayer>();
    await Promise.all(
      wanted.map(async ({ each, layer, index }) => {
        try {
          unpacked.set(layer, (reuse && this.byDiffId.get(layer.diffId)) || (await this.layer(image, layer)));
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

  private async layer(image: Image, { descriptor, diffId }: Layer): Promise<UnpackedLayer> {
    const reading = this.byDigest.get(descriptor.digest) ?? this.read(image, descriptor, diffId);
    this.byDigest.set(descriptor.digest, reading);
    const layer = await reading.catch((error: unknown) => {
      if (!isForeign(descriptor) || error instanceof DiskError) throw error;
      throw failure(
        `it is a foreign layer, kept at ${descriptor.urls?.[0]}, and imagegate reads only the image's own source. ` +
          "Rebuild on a base image that holds all its layers, or add the platform to skip-platforms. The source said",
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
    this.byDiffId.set(diffId, layer);
    return layer;
  }

  private async read(image: Image, descriptor: Descriptor, diffId: string): Promise<UnpackedLayer> {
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
      const onEntries = (count: number): void => this.countEntries(digest, count);
      return readLayer(this.context, { stream, again, range, digest, diffId, onFile: this.onFile, onEntries });
    });
  }

  /** Stops an image that has too many entries while it is read, before they have all taken memory. */
  private countEntries(digest: string, count: number): void {
    this.entryCounts.set(digest, count);
    for (const { layers } of this.platforms) {
      const total = layers.reduce((sum, { descriptor }) => sum + (this.entryCounts.get(descriptor.digest) ?? 0), 0);
      enforce("entries", total, "the image");
    }
  }

  /** Attestations are pushed too, so a broken one must show before the first write. Registries vouch for their own. */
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
