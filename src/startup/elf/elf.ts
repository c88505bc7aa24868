import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { decodeName } from "../../foundation/names.ts";
import { formatBytes } from "../../foundation/wording.ts";
import { type Architecture, architectureOf } from "./architectures.ts";

export const ET = { REL: 1, EXEC: 2, DYN: 3 };
export const PT = { LOAD: 1, DYNAMIC: 2, INTERP: 3, NOTE: 4, GNU_PROPERTY: 0x6474e553 };
export const PF = { X: 1, W: 2 };

/** No table is read whole beyond this, whatever size a file states. */
const LARGEST_TABLE = 64 * 2 ** 20;

export interface Segment {
  type: number;
  flags: number;
  offset: number;
  address: number;
  fileSize: number;
  memorySize: number;
}

/** The message follows a file's name: "/app is cut short". */
export class MalformedElf extends Error {}

/** Larger than we read. That is our limit, not the file's fault. */
export class OversizedElf extends Error {}

/** Bytes read in a file's own class and byte order. Reading outside them throws. */
export class Fields {
  private readonly view: DataView;

  constructor(
    readonly bytes: Buffer,
    private readonly shape: { is64: boolean; isLittle: boolean },
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  u8(at: number): number {
    return this.view.getUint8(at);
  }

  u16(at: number): number {
    return this.view.getUint16(at, this.shape.isLittle);
  }

  u32(at: number): number {
    return this.view.getUint32(at, this.shape.isLittle);
  }

  /** An address or size: 4 or 8 bytes, by class. */
  word(at: number): number {
    if (!this.shape.is64) return this.u32(at);
    const [low, high] = this.shape.isLittle ? [at, at + 4] : [at + 4, at];
    return this.u32(high) * 2 ** 32 + this.u32(low);
  }
}

/** An ELF file as the kernel and the loader see it: by program headers, since section headers may be stripped. */
export class Elf {
  readonly architecture: Architecture;
  readonly type: number;
  readonly wordSize: number;
  readonly entry: number;
  private readonly header: Fields;
  private parsedSegments: Segment[] | undefined;

  constructor(readonly file: FileNode) {
    const bytes = readFile(file, 0, 64);
    const shape = { is64: bytes[4] === 2, isLittle: bytes[5] === 1 };
    if (bytes.length < (shape.is64 ? 64 : 52))
      throw new MalformedElf(`is cut short: it has only ${bytes.length} bytes`);
    if (![1, 2].includes(bytes[4] ?? 0) || ![1, 2].includes(bytes[5] ?? 0))
      throw new MalformedElf("has a damaged ELF header");
    this.header = new Fields(bytes, shape);
    this.architecture = architectureOf(this.header.u16(18), shape.is64, shape.isLittle);
    this.type = this.header.u16(16);
    this.wordSize = shape.is64 ? 8 : 4;
    this.entry = this.header.word(24);
  }

  get segments(): Segment[] {
    this.parsedSegments ??= this.readSegments();
    return this.parsedSegments;
  }

  get interpreter(): string | undefined {
    const segment = this.segments.find(({ type }) => type === PT.INTERP);
    if (!segment) return undefined;
    const bytes = segment.fileSize <= 4096 ? this.at(segment.offset, segment.fileSize).bytes : undefined;
    if (!bytes || bytes.length < 2 || bytes.at(-1) !== 0) throw new MalformedElf("names its loader in a damaged field");
    return decodeName(bytes.toString("latin1", 0, bytes.indexOf(0)));
  }

  /** Exactly these bytes of the file. */
  at(offset: number, length: number): Fields {
    if (offset + length > this.file.size) throw this.cutShort(offset + length);
    if (length > LARGEST_TABLE) throw new OversizedElf(`has a table of over ${formatBytes(LARGEST_TABLE)}`);
    return new Fields(readFile(this.file, offset, length), this.architecture);
  }

  /** The bytes that will be mapped at an address: `length` of them, or with `orFewer` as many as there are. */
  mapped(address: number, length: number, orFewer = false): Fields {
    const segment = this.segmentAt(address);
    const available = segment ? segment.address + segment.fileSize - address : 0;
    if (!segment || (length > available && !orFewer))
      throw new MalformedElf("is damaged: a table is outside its segments");
    return this.at(segment.offset + address - segment.address, Math.min(length, available));
  }

  segmentAt(address: number): Segment | undefined {
    return this.segments.find(
      (each) => each.type === PT.LOAD && address >= each.address && address < each.address + each.fileSize,
    );
  }

  private readSegments(): Segment[] {
    const { is64 } = this.architecture;
    const size = is64 ? 56 : 32;
    const total = this.header.u16(is64 ? 56 : 44);
    if (this.header.u16(is64 ? 54 : 42) !== size || total === 0 || total * size > 65_536) {
      throw new MalformedElf("has damaged program headers");
    }
    const table = this.at(this.header.word(is64 ? 32 : 28), total * size);
    const segments = Array.from({ length: total }, (_, index): Segment => {
      const at = index * size;
      const word = (nth: number): number => table.word(at + nth * this.wordSize);
      const flags = table.u32(at + (is64 ? 4 : 24));
      return { type: table.u32(at), flags, offset: word(1), address: word(2), fileSize: word(4), memorySize: word(5) };
    });
    const loads = segments.filter(({ type, fileSize }) => type === PT.LOAD && fileSize > 0);
    const end = Math.max(0, ...loads.map(({ offset, fileSize }) => offset + fileSize));
    if (end > this.file.size) throw this.cutShort(end);
    if (loads.some(({ fileSize, memorySize }) => fileSize > memorySize))
      throw new MalformedElf("has damaged program headers");
    return segments;
  }

  private cutShort(needed: number): MalformedElf {
    return new MalformedElf(`is cut short: it has ${this.file.size} bytes, and its headers need ${needed}`);
  }
}

export function isElf(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "\x7fELF";
}

/** Runs a parser over untrusted bytes. A read outside a table means that the file is damaged, and is returned as an error. */
export function guarded<T>(parse: () => T): T | MalformedElf | OversizedElf {
  try {
    return parse();
  } catch (error) {
    if (error instanceof MalformedElf || error instanceof OversizedElf) return error;
    if (error instanceof RangeError) return new MalformedElf("is damaged: its tables point outside themselves");
    throw error;
  }
}

export const elfOf = oncePerFile((file) =>
  isElf(readFile(file, 0, 4)) ? guarded(() => new Elf(file)) : new MalformedElf("is not an ELF file"),
);
