import { inflateRawSync } from "node:zlib";
import { type FileNode, readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";

const END = Buffer.from("PK\x05\x06", "latin1");
const LARGEST_DIRECTORY = 64 * 2 ** 20;
const LARGEST_ENTRY = 8 * 2 ** 20;

/** Reads single entries of a zip archive in place. Libraries want the whole archive in memory, or work asynchronously. */
export class Zip {
  constructor(
    private readonly file: FileNode,
    private readonly directoryStart: number,
    private readonly directorySize: number,
    /** The number of bytes before the archive, such as the launch script of an executable jar. */
    private readonly shift: number,
  ) {}

  /** Null if there is no such entry, and undefined if it cannot be read here. */
  read(name: string): Buffer | null | undefined {
    if (this.directorySize > LARGEST_DIRECTORY || this.shift < 0) return undefined;
    const directory = readFile(this.file, this.directoryStart, this.directorySize);
    const wanted = Buffer.from(name);
    for (let at = directory.indexOf(wanted, 46); at >= 0; at = directory.indexOf(wanted, at + 1)) {
      const header = directory.subarray(at - 46, at);
      if (header.readUInt32LE(0) === 0x02014b50 && header.readUInt16LE(28) === wanted.length)
        return this.content(header);
    }
    return null;
  }

  private content(header: Buffer): Buffer | undefined {
    const [method, size, offset] = [
      header.readUInt16LE(10),
      header.readUInt32LE(20),
      header.readUInt32LE(42) + this.shift,
    ];
    const local = readFile(this.file, offset, 30);
    if (local.length < 30 || size > LARGEST_ENTRY) return undefined;
    const bytes = readFile(this.file, offset + 30 + local.readUInt16LE(26) + local.readUInt16LE(28), size);
    try {
      return method === 0 ? bytes : inflateRawSync(bytes, { maxOutputLength: LARGEST_ENTRY });
    } catch {
      return undefined;
    }
  }
}

/** Undefined for a file that is not a zip archive, or is truncated. */
export const zipOf = oncePerFile((file): Zip | undefined => {
  const start = Math.max(file.size - 65_536 - 22 - 76, 0);
  const tail = readFile(file, start, file.size);
  const at = tail.lastIndexOf(END, -22);
  if (at < 0 || at + 22 > tail.length) return undefined;
  // With more than 65,535 entries, a zip64 record of 56 bytes and its locator of 20 come before the end.
  const is64 = at >= 76 && tail.readUInt32LE(at - 76) === 0x06064b50;
  const size = is64 ? Number(tail.readBigUInt64LE(at - 36)) : tail.readUInt32LE(at + 12);
  const offset = is64 ? Number(tail.readBigUInt64LE(at - 28)) : tail.readUInt32LE(at + 16);
  const directoryStart = start + at - (is64 ? 76 : 0) - size;
  return new Zip(file, directoryStart, size, directoryStart - offset);
});
