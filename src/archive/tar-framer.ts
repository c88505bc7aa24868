import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { type PaxRecords, parsePax } from "./pax.ts";

export const BLOCK = 512;

/** One member of a tar, delimited but not yet decoded. Strings hold one character a byte. */
export interface Frame {
  /** Rewritten as a valid header without content, which is safe to hand to tar-stream. */
  header: Buffer;
  offset: number;
  size: number;
  pax: PaxRecords | undefined;
  longName: string | undefined;
  longLink: string | undefined;
}

export interface FrameSink {
  member(frame: Frame): void;
  content?(bytes: Buffer): void;
}

const SIZE_AT = 124;
const CHECKSUM_AT = 148;
const TYPE_AT = 156;
const ZERO_SIZE = Buffer.from("00000000000\0");

/**
 * Finds where a tar's members begin and end, as Go's archive/tar does, since that is what runtimes unpack with.
 * Left to itself, tar-stream obeys the size of a link or directory, reads past the end marker, applies global headers,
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
  private pax: PaxRecords | undefined;
  private longName: string | undefined;
  private longLink: string | undefined;

  constructor(private readonly sink: FrameSink) {}

  push(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length && !this.ended) {
      const take = Math.min(chunk.length - at, this.content || this.padding || this.wanted - this.heldSize);
      const start = at;
      at += take;
      this.position += take;
      if (this.content > 0) {
        this.content -= take;
        this.sink.content?.(chunk.subarray(start, at));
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
    const whole = Buffer.concat(this.held);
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
      this.readMember(header, type, statedSize, sum);
    }
  }

  private readMember(header: Buffer, type: string, statedSize: number, sum: number): void {
    const { pax, longName, longLink } = this;
    this.pax = this.longName = this.longLink = undefined;
    const name = (): string => longName || pax?.path || cString(header.subarray(0, 100));
    if (type === "S" || pax?.sparse) throw new GateError(`${name()} is a sparse file, which imagegate cannot read`);
    if (!"\x0001234567".includes(type)) throw new GateError(`${name()} has the unknown tar type "${type}"`);

    // Only the oldest format marks a directory by its trailing slash alone.
    const actual = type === "\0" ? (name().endsWith("/") ? "5" : "0") : type === "7" ? "0" : type;
    const size = actual === "0" ? (pax?.size ?? statedSize) : 0;
    rewrite(header, actual, sum);
    this.content = size;
    this.padding = paddingAfter(size);
    this.sink.member({ header, offset: this.position, size, pax, longName, longLink });
  }

  private readExtension(type: string, body: Buffer): void {
    if (type === "x") this.pax = parsePax(body);
    else if (type === "L") this.longName = cString(body);
    else if (type === "K") this.longLink = cString(body);
    else this.pax = this.longName = this.longLink = undefined;
    this.extension = undefined;
    this.wanted = BLOCK;
    this.padding = paddingAfter(body.length);
  }
}

function paddingAfter(size: number): number {
  return (BLOCK - (size % BLOCK)) % BLOCK;
}

function cString(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return bytes.toString("latin1", 0, end < 0 ? bytes.length : end);
}

function byteSum(bytes: Buffer, from = 0, to = BLOCK): number {
  let sum = 0;
  for (let index = from; index < to; index++) sum += bytes[index] as number;
  return sum;
}

/** The checksum counts its own field as eight spaces. */
function checksumOf(header: Buffer, sum: number): number {
  return sum - byteSum(header, CHECKSUM_AT, TYPE_AT) + 8 * 32;
}

function hasValidChecksum(header: Buffer, sum: number): boolean {
  const stated = readNumber(header, CHECKSUM_AT, 8);
  const unsigned = checksumOf(header, sum);
  // Some old tars summed signed bytes.
  return stated === unsigned || stated === unsigned - 256 * header.filter((byte) => byte > 127).length;
}

function rewrite(header: Buffer, type: string, sum: number): void {
  let checksum = checksumOf(header, sum) - byteSum(header, SIZE_AT, SIZE_AT + 12) - (header[TYPE_AT] ?? 0);
  header.set(ZERO_SIZE, SIZE_AT);
  header[TYPE_AT] = type.charCodeAt(0);
  checksum += 11 * 48 + type.charCodeAt(0);
  for (let digit = 6; digit >= 0; digit--, checksum >>= 3) header[CHECKSUM_AT + digit] = 48 + (checksum & 7);
  header[CHECKSUM_AT + 7] = 0;
}

/** Octal, or base 256 when the top bit is set. NaN for what Go rejects. */
function readNumber(header: Buffer, at: number, length: number): number {
  const first = header[at] ?? 0;
  let value = 0;
  if (first & 0x80) {
    for (let index = 0; index < length; index++)
      value = value * 256 + (index ? (header[at + index] ?? 0) : first & 0x7f);
    return Number.isSafeInteger(value) ? value : Number.NaN;
  }
  let stage: "before" | "digits" | "after" = "before";
  for (let index = at; index < at + length; index++) {
    const byte = header[index] ?? 0;
    if (byte === 0 && stage === "digits") break;
    if (byte === 0 || byte === 32) {
      if (stage === "digits") stage = "after";
    } else if (byte >= 48 && byte <= 55 && stage !== "after") {
      value = value * 8 + byte - 48;
      stage = "digits";
    } else return Number.NaN;
  }
  return value;
}
