import { type ByteStream, drain, type FileRange, readRange } from "../foundation/bytes.ts";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import type { TarEntry } from "./tar-entries.ts";
import { BLOCK, TarFramer } from "./tar-framer.ts";

/** Opens a tar that can only be read from its start, such as an engine's export. */
export type Archive = () => ByteStream;

export interface ArchiveMember {
  archive: Archive;
  is(entry: TarEntry): boolean;
}

/** Lists a tar on disk by seeking from header to header. */
export function listMembers(file: FileRange): TarEntry[] {
  const entries: TarEntry[] = [];
  const framer = new TarFramer({ member: (entry) => entries.push(entry) });
  while (!framer.ended && framer.position < file.size) {
    const bytes = readRange(file, framer.position, 2 * BLOCK);
    if (bytes.length === 0) break;
    framer.push(bytes);
    framer.skipContent();
    enforce("entries", entries.length, "the archive");
  }
  if (framer.position > file.size) throw new GateError("the tar ends in the middle of an entry");
  framer.finish();
  return entries;
}

/**
 * Walks a tar as it arrives. Whatever the caller leaves of a member's content is skipped.
 * After the tar's end marker, the rest of the source is read too, unless the caller `hasAll` that it needs.
 */
export async function* streamMembers(
  source: ByteStream,
  hasAll = (): boolean => false,
): AsyncIterable<{ entry: TarEntry; content: ByteStream }> {
  const queue: (TarEntry | Buffer)[] = [];
  const framer = new TarFramer({ member: (entry) => queue.push(entry), content: (bytes) => queue.push(bytes) });
  const chunks = source[Symbol.asyncIterator]();

  async function refill(): Promise<boolean> {
    while (queue.length === 0) {
      if (framer.ended && hasAll()) return false;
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
      const entry = queue.shift() as TarEntry;
      left = entry.size;
      const pieces = content()[Symbol.asyncIterator]();
      // Without `return`, a caller that stops early does not end the pieces.
      const rest = { [Symbol.asyncIterator]: () => ({ next: () => pieces.next() }) };
      yield { entry, content: rest };
      await drain(rest);
    }
  } finally {
    await chunks.return?.();
  }
}

/** The content of the first member that is wanted. The rest of the tar is not read. */
export async function* streamMember(source: ByteStream, isWanted: (entry: TarEntry) => boolean): ByteStream {
  for await (const { entry, content } of streamMembers(source)) if (isWanted(entry)) return yield* content;
  throw new GateError("the archive no longer holds it");
}
