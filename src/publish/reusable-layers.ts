import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { decompress } from "../archive/decompress.ts";
import { type ByteStream, CHUNK_SIZE, collect, drain, streamRange } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { reasonOf } from "../foundation/errors.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import type { Image, Manifest } from "../image/model.ts";
import { type Descriptor, isForeign } from "../oci/descriptor.ts";
import { shortDigest, verified } from "../oci/digest.ts";
import type { Repository } from "../oci/reference.ts";

// gzip gives different bytes in each tool. If a base layer were compressed again, it would get a new digest, and every
// user would download it again. So a blob that is already published is used in its place.

/** A gzip stream ends with the CRC-32 and the length of its content. */
const TRAILER_LENGTH = 8;

/** A published image that may share layers with the one to push. */
export interface Donor {
  layers: { descriptor: Descriptor; diffId: string }[];
  repository: Repository | undefined;
  read(blob: Descriptor): ByteStream;
  /** Only where the blobs need no download: the destination has them already, or the engine has verified them. */
  readFrom?(blob: Descriptor, start: number): ByteStream;
  /** Only if a tag that is being pushed holds it. */
  manifest?: Manifest;
}

/** A gzipped blob to push in place of a plain layer. */
export interface GzippedLayer {
  blob: Descriptor;
  read(): ByteStream;
  /** Where it can be mounted from. */
  repository?: Repository | undefined;
}

/** The blob of the first donor that has this plain layer. */
export async function findReusable(
  context: RunContext,
  image: Image,
  layer: Descriptor,
  donors: Donor[],
): Promise<GzippedLayer | undefined> {
  for (const donor of donors) {
    const blob = donor.layers.find(({ diffId }) => diffId === layer.digest)?.descriptor;
    if (!blob?.mediaType.endsWith("gzip") || isForeign(blob)) continue;
    try {
      return { blob, read: await confirm(context, image, layer, donor, blob), repository: donor.repository };
    } catch (error) {
      context.signal.throwIfAborted();
      context.log.info(`Not reusing blob ${shortDigest(blob.digest)}: ${reasonOf(error)}`);
    }
  }
  return undefined;
}

/** A config only claims that a blob holds a layer, and a registry does not test that. Resolves to the way to read it. */
async function confirm(
  context: RunContext,
  image: Image,
  layer: Descriptor,
  donor: Donor,
  blob: Descriptor,
): Promise<() => ByteStream> {
  if (donor.readFrom && blob.size > TRAILER_LENGTH) {
    const [theirs, ours] = await Promise.all([
      collect(donor.readFrom(blob, blob.size - TRAILER_LENGTH), TRAILER_LENGTH),
      trailerOf(image.blobs.read(layer)),
    ]);
    if (theirs.equals(ours)) return () => donor.read(blob);
    // It may still be the layer: eStargz has many gzip members, and the trailer is that of the last.
  }
  const file = await TemporaryFile.holding(context, verified(donor.read(blob), blob));
  await drain(verified(decompress(streamRange(file), "gzip"), layer));
  return () => streamRange(file);
}

/** Level 0 only copies. zlib.crc32 would need Node 20.15. */
async function trailerOf(tar: ByteStream): Promise<Buffer> {
  let end: Buffer = Buffer.alloc(0);
  await pipeline(tar, createGzip({ level: 0, chunkSize: CHUNK_SIZE }), async (stream: ByteStream) => {
    for await (const chunk of stream)
      end = Buffer.concat([end, chunk.subarray(-TRAILER_LENGTH)]).subarray(-TRAILER_LENGTH);
  });
  return end;
}
