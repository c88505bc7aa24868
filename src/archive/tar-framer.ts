import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { parsePax } from "./pax.ts";
import { cString, decodeHeader, type Extensions, readNumber, type TarEntry } from "./tar-entries.ts";

export const BLOCK = 512;

export interface TarSink {
  member(entry: TarEntry): void;
  /** A piece of the last member's content, and where in the tar it is. */
  content?(bytes: Buffer, position: number): void;
}

const SIZE_AT = 124;
const CHECKSUM_AT = 148;
const TYPE_AT = 156;

/**
 * Finds where a tar's members begin and end, as Go's archive/tar does, since that is what runtimes unpack with.
 * A library such as tar-stream obeys the size of a link or directory, reads past the end marker, applies global headers,
 * and refuses an unpadded last file. Each would show us another tree than the one that the container gets.
 */
export class TarFramer {
  /** Bytes consumed so far. */
  position = 0;
  ended = false;
  private content = 0;
  private padding = 0;
  private wanted = BLOCK;
  private held: Buffer[] = [];
  private heldSize = 0;
  private extension: string | undefined;
  private sawZeroBlock = false;
  private extensions: Extensions = {};

  constructor(private readonly sink: TarSink) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length && !this.ended) {
      const take = Math.min(chunk.length - at, this.content || this.padding || this.wanted - this.heldSize);
      const start = at;
      at += take;
      this.position += take;
      if (this.content > 0) {
        this.content -= take;
        this.sink.content?.(chunk.subarray(start, at), this.position - take);
      } else if (this.padding > 0) {
        this.padding -= take;
      } else {
        this.gather(chunk.subarray(start, at));
      }
    }
  }

  /** Passes over the current member's content, for a caller that can seek to `position`. */
  skipContent(): void {
    this.position += this.content;
    this.content = 0;
  }

  finish(): void {
    if (!this.ended && (this.content > 0 || this.heldSize > 0 || this.extension)) {
      throw new GateError("the tar ends in the middle of an entry");
    }
  }

  private gather(bytes: Buffer): void {
    this.held.push(bytes);
    this.heldSize += bytes.length;
    if (this.heldSize < this.wanted) return;
    const whole = this.held.length === 1 ? bytes : Buffer.concat(this.held);
    this.held = [];
    this.heldSize = 0;
    if (this.extension) this.readExtension(this.extension, whole);
    else this.readHeader(whole);
  }

  private readHeader(header: Buffer): void {
    const sum = byteSum(header);
    if (sum === 0) {
      this.ended = this.sawZeroBlock;
      this.sawZeroBlock = true;
      return;
    }
    if (this.sawZeroBlock || !hasValidChecksum(header, sum)) {
      throw new GateError(
        this.position === BLOCK ? "it is not a tar" : `bad tar header at byte ${this.position - BLOCK}`,
      );
    }
    const type = String.fromCharCode(header[TYPE_AT] ?? 0);
    const statedSize = readNumber(header, SIZE_AT, 12);
    if (Number.isNaN(statedSize)) throw new GateError(`bad size in the tar header at byte ${this.position - BLOCK}`);

    if ("xgLK".includes(type)) {
      enforce("extendedHeader", statedSize, "an extended tar header");
      this.extension = type;
      this.wanted = statedSize;
      if (statedSize === 0) this.readExtension(type, Buffer.alloc(0));
    } else {
      this.readMember(header, statedSize);
    }
  }

  private readMember(header: Buffer, statedSize: number): void {
    const entry = decodeHeader(header, this.extensions, this.position, statedSize);
    this.extensions = {};
    this.content = entry.size;
    this.padding = paddingAfter(entry.size);
    this.sink.member(entry);
  }

  private readExtension(type: string, body: Buffer): void {
    if (type === "x") this.extensions.pax = parsePax(body);
    else if (type === "L") this.extensions.longName = cString(body, 0, body.length);
    else if (type === "K") this.extensions.longLink = cString(body, 0, body.length);
    else this.extensions = {};
    this.extension = undefined;
    this.wanted = BLOCK;
    this.padding = paddingAfter(body.length);
  }
}

function paddingAfter(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}

function byteSum(bytes: Buffer, from = 0, to = BLOCK): number {
  let sum = 0;
  for (let index = from; index < to; index++) sum += bytes[index] as number;
  return sum;
}

function hasValidChecksum(header: Buffer, sum: number): boolean {
  const stated = readNumber(header, CHECKSUM_AT, 8);
  // The checksum counts its own field as eight spaces.
  const unsigned = sum - byteSum(header, CHECKSUM_AT, TYPE_AT) + 8 * 32;
  // Some old tars summed signed bytes.
  return stated === unsigned || stated === unsigned - 256 * header.filter((byte) => byte > 127).length;
}
