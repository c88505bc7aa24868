import { type ByteStream, drain, type FileRange, readRange } from "../foundation/bytes.ts";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { decodeFrames, type TarEntry } from "./tar-entries.ts";
import { BLOCK, type Frame, TarFramer } from "./tar-framer.ts";

/** Lists a tar on disk by seeking from header to header. */
export function listMembers(file: FileRange): Promise<TarEntry[]> {
  const frames: Frame[] = [];
  const framer = new TarFramer({ member: (frame) => frames.push(frame) });
  while (!framer.ended && framer.position < file.size) {
    const bytes = readRange(file, framer.position, 2 * BLOCK);
    if (bytes.length === 0) break;
    framer.push(bytes);
    framer.skipContent();
    enforce("entries", frames.length, "the archive");
  }
  if (framer.position > file.size) throw new GateError("the tar ends in the middle of an entry");
  framer.finish();
  return decodeFrames(frames);
}

/** Walks a tar as it arrives. Whatever the caller leaves of a member's content is skipped. */
export async function* streamMembers(source: ByteStream): AsyncIterable<{ entry: TarEntry; content: ByteStream }> {
  const queue: (Frame | Buffer)[] = [];
  const framer = new TarFramer({ member: (frame) => queue.push(frame), content: (bytes) => queue.push(bytes) });
  const chunks = source[Symbol.asyncIterator]();

  async function refill(): Promise<boolean> {
    while (queue.length === 0) {
      const next = await chunks.next();
      if (next.done) {
        framer.finish();
        return false;
      }
      framer.push(next.value);
    }
    return true;
  }

  let left = 0;
  async function* content(): ByteStream {
    while (left > 0 && (await refill())) {
      const bytes = queue.shift() as Buffer;
      left -= bytes.length;
      yield bytes;
    }
  }

  try {
    while (await refill()) {
      const [entry] = (await decodeFrames([queue.shift() as Frame])) as [TarEntry];
      left = entry.size;
      yield { entry, content: content() };
      await drain(content());
    }
  } finally {
    await chunks.return?.();
  }
}
