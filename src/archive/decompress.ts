import type { Transform } from "node:stream";
import zlib from "node:zlib";
import { type ByteStream, CHUNK_SIZE } from "../foundation/bytes.ts";
import { errorCode, GateError, reasonOf } from "../foundation/errors.ts";
import { readAhead } from "../foundation/read-ahead.ts";
import { isZstd, zstdFrames } from "./zstd-frames.ts";

export type Compression = "gzip" | "zstd" | "none";

/** Enough bytes for `compressionOf`. */
export const MAGIC_LENGTH = 10;

/** Decided by content, as runtimes do: media types are often wrong about it. */
export function compressionOf(head: Buffer): Compression {
  if (head[0] === 0x1f && head[1] === 0x8b) return "gzip";
  if (isZstd(head)) return "zstd";
  const start = head.toString("latin1", 0, MAGIC_LENGTH);
  const other = /^BZh\d1AY&SY/.test(start) ? "bzip2" : start.startsWith("\xfd7zXZ\0") ? "xz" : undefined;
  if (other) throw new GateError(`it is compressed with ${other}; use gzip or zstd`);
  return "none";
}

export function decompress(source: ByteStream, compression: Compression): ByteStream {
  if (compression === "none") return source;
  if (compression === "gzip") return through(inLargeChunks(source), zlib.createGunzip(STREAM_OPTIONS), "gzip");
  const { createZstdDecompress } = zlib as { createZstdDecompress?: (options: object) => Transform };
  if (!createZstdDecompress) return decodeZstdInJavaScript(zstdFrames(source));
  const params = { [ZSTD_D_WINDOW_LOG_MAX]: 29 };
  return through(zstdFrames(source), createZstdDecompress({ ...STREAM_OPTIONS, params }), "zstd");
}

export function gzip(source: ByteStream): ByteStream {
  return through(source, zlib.createGzip(STREAM_OPTIONS), "gzip");
}

const ZSTD_D_WINDOW_LOG_MAX = 100;

/** Room for a few chunks on each side lets the codec's thread work on while this one hashes and parses. */
const STREAM_OPTIONS = { chunkSize: CHUNK_SIZE, highWaterMark: 2 * CHUNK_SIZE };

/** A socket yields small chunks, and each one has a fixed cost in every later step. */
async function* inLargeChunks(source: ByteStream): ByteStream {
  const held: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    held.push(chunk);
    size += chunk.length;
    if (size < CHUNK_SIZE / 2) continue;
    yield held.length === 1 ? (held.pop() as Buffer) : Buffer.concat(held.splice(0));
    size = 0;
  }
  if (size > 0) yield Buffer.concat(held);
}

async function* through(source: ByteStream, codec: Transform, format: string): ByteStream {
  const feeding = feed(source, codec);
  try {
    yield* readAhead(codec, 2 * CHUNK_SIZE);
    // The codec may end before its input does, and only the input's end proves its digest.
    await feeding;
  } catch (error) {
    if (!/^(Z_|ZSTD_)/.test(errorCode(error) ?? "")) throw error;
    throw new GateError(`its ${format} stream is corrupt (${reasonOf(error)})`);
  } finally {
    codec.destroy();
  }
}

function feed(source: ByteStream, codec: Transform): Promise<void> {
  const room = (): Promise<void> =>
    new Promise((resolve) => {
      const proceed = (): void => {
        codec.off("drain", proceed).off("close", proceed);
        resolve();
      };
      codec.on("drain", proceed).on("close", proceed);
    });
  const feeding = (async () => {
    for await (const chunk of source) {
      if (codec.destroyed && !codec.readableEnded) return;
      if (!codec.destroyed && !codec.write(chunk)) await room();
    }
    codec.end();
  })();
  feeding.catch((error: Error) => codec.destroy(error));
  return feeding;
}

/** Node has no zstd before 22.15. */
async function* decodeZstdInJavaScript(frames: ByteStream): ByteStream {
  const { Decompress } = await import("fzstd");
  const output: Buffer[] = [];
  const decoder = new Decompress((bytes) => output.push(Buffer.from(bytes)));
  const decode = (bytes: Buffer, last: boolean): Buffer[] => {
    try {
      decoder.push(bytes, last);
    } catch (error) {
      throw new GateError(`its zstd stream is corrupt (${reasonOf(error)})`);
    }
    return output.splice(0).filter((piece) => piece.length > 0);
  };
  for await (const piece of frames) {
    // Small pieces bound the output of one call, however well the data compresses.
    for (let at = 0; at < piece.length; at += 4096) yield* decode(piece.subarray(at, at + 4096), false);
  }
  // fzstd waits for 18 bytes before it reads a frame; an empty skippable one flushes a shorter last frame.
  yield* decode(Buffer.concat([Buffer.from([0x50, 0x2a, 0x4d, 0x18, 24, 0, 0, 0]), Buffer.alloc(24)]), true);
}
