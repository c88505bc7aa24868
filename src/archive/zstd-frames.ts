import type { ByteStream } from "../foundation/bytes.ts";
import { GateError } from "../foundation/errors.ts";

const FRAME_MAGIC = 0xfd2fb528;
/** The largest window that containerd's decoder accepts. */
const LARGEST_WINDOW = 2 ** 29;

const isSkippable = (magic: number): boolean => magic >>> 4 === 0x184d2a5;

export function isZstd(head: Buffer): boolean {
  return head.length >= 4 && (head.readUInt32LE(0) === FRAME_MAGIC || isSkippable(head.readUInt32LE(0)));
}

/** The next stretch of a stream: a field to look at, or bytes to pass over. */
interface Stretch {
  length: number;
  isField: boolean;
  keep: boolean;
}

const field = (length: number, keep = true): Stretch => ({ length, isField: true, keep });
const body = (length: number, keep = true): Stretch => ({ length, isField: false, keep });

/** One frame after its magic number, as RFC 8878 lays it out. */
function* frameLayout(magic: number): Generator<Stretch, void, Buffer> {
  if (isSkippable(magic)) {
    yield body((yield field(4, false)).readUInt32LE(0), false);
    return;
  }
  if (magic !== FRAME_MAGIC) throw new GateError("its zstd stream is corrupt (unknown frame)");
  const flags = (yield field(1)).readUInt8(0);
  const singleSegment = (flags & 0x20) !== 0;
  let window = 0;
  if (!singleSegment) {
    const descriptor = (yield field(1)).readUInt8(0);
    window = 2 ** (10 + (descriptor >> 3)) * (1 + (descriptor & 7) / 8);
  }
  yield body([0, 1, 2, 4][flags & 3] ?? 0);
  const contentSize = yield field([singleSegment ? 1 : 0, 2, 4, 8][flags >> 6] ?? 0);
  if (singleSegment) window = contentSize.reduceRight((size, byte) => size * 256 + byte, 0);
  if (window > LARGEST_WINDOW) throw new GateError("its zstd window is over the limit of 512 MiB");

  for (let last = false; !last; ) {
    const header = (yield field(3)).readUIntLE(0, 3);
    last = (header & 1) === 1;
    const isRunOfOneByte = ((header >> 1) & 3) === 1;
    yield body(isRunOfOneByte ? 1 : header >> 3);
  }
  if (flags & 4) yield body(4);
}

/**
 * Drops skippable frames and cuts the rest so that no piece crosses the end of a frame.
 * Node's decoder silently stops at the first frame in a write, and does not notice a stream that is cut short.
 */
export async function* zstdFrames(source: ByteStream): ByteStream {
  let layout: Generator<Stretch, void, Buffer> | undefined;
  let stretch = field(4, false);
  let left = stretch.length;
  let bytes: number[] = [];
  let output: Buffer[] = [];
  const flush = (): Buffer[] => {
    const pieces = output.length > 0 ? [Buffer.concat(output)] : [];
    output = [];
    return pieces;
  };

  for await (const chunk of source) {
    for (let at = 0; at < chunk.length || left === 0; ) {
      const piece = chunk.subarray(at, at + left);
      at += piece.length;
      left -= piece.length;
      if (stretch.keep) output.push(piece);
      if (stretch.isField) bytes.push(...piece);
      if (left > 0) break;

      const value = Buffer.from(bytes);
      bytes = [];
      if (!layout) {
        layout = frameLayout(value.readUInt32LE(0));
        if (isZstd(value) && !isSkippable(value.readUInt32LE(0))) output.push(value);
      }
      const next = layout.next(value);
      if (next.done) {
        layout = undefined;
        yield* flush();
      }
      stretch = next.done ? field(4, false) : next.value;
      left = stretch.length;
    }
    yield* flush();
  }
  if (layout || bytes.length > 0) throw new GateError("its zstd stream is cut short");
}
