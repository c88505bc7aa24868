import { read, readSync } from "node:fs";
import { promisify } from "node:util";
import { GateError } from "./errors.ts";

export type ByteStream = AsyncIterable<Buffer>;

/** A byte range of an open file. */
export interface FileRange {
  fd: number;
  offset: number;
  size: number;
}

/** Large chunks keep the cost per chunk, in streams and in the thread pool, small. */
export const CHUNK_SIZE = 2 ** 20;

const readAsync = promisify(read);

export async function* streamRange({ fd, offset, size }: FileRange): ByteStream {
  for (let done = 0; done < size; ) {
    const chunk = Buffer.allocUnsafeSlow(Math.min(CHUNK_SIZE, size - done));
    const { bytesRead } = await readAsync(fd, chunk, 0, chunk.length, offset + done);
    if (bytesRead === 0) throw new GateError("the file is cut short");
    done += bytesRead;
    yield chunk.subarray(0, bytesRead);
  }
}

/** Up to `length` bytes from `start` within the range; fewer where the range ends. */
export function readRange({ fd, offset, size }: FileRange, start: number, length: number): Buffer {
  if (!(start >= 0 && start < size && length > 0)) return Buffer.alloc(0);
  const buffer = Buffer.allocUnsafe(Math.min(length, size - start));
  return buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, offset + start));
}

/** Looks at the first `length` bytes, and gives back a stream that still starts with them. */
export async function peek(source: ByteStream, length: number): Promise<{ head: Buffer; stream: ByteStream }> {
  const iterator = source[Symbol.asyncIterator]();
  const seen: Buffer[] = [];
  let size = 0;
  while (size < length) {
    const next = await iterator.next();
    if (next.done) break;
    seen.push(next.value);
    size += next.value.length;
  }
  const head = Buffer.concat(seen, Math.min(size, length));
  async function* replay(): ByteStream {
    try {
      yield* seen.splice(0);
      for (let next = await iterator.next(); !next.done; next = await iterator.next()) yield next.value;
    } finally {
      await iterator.return?.();
    }
  }
  return { head, stream: replay() };
}

/** Reads a stream into memory, stopping once more than `most` bytes have come. */
export async function collect(source: ByteStream, most: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > most) break;
  }
  return Buffer.concat(chunks);
}

export async function drain(source: ByteStream): Promise<void> {
  for await (const _ of source);
}

export async function* streamOf(bytes: Buffer): ByteStream {
  yield bytes;
}
