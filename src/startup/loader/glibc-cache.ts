import { readFile } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { decodeName } from "../../foundation/names.ts";

export interface CacheEntry {
  flags: number;
  path: string;
  /** Used only on CPUs with certain features. */
  needsFeatures: boolean;
}

const OLD_MAGIC = "ld.so-1.7.0";
const NEW_MAGIC = "glibc-ld.so.cache1.1";
const MOST_BYTES = 8 * 2 ** 20;

/** Library names to entries, in the loader's order. Like the loader, it treats a damaged cache as empty. */
function parseCache(bytes: Buffer, isLittle: boolean): Map<string, CacheEntry[]> {
  const entries = new Map<string, CacheEntry[]>();
  const u32 = (at: number): number => (isLittle ? bytes.readUInt32LE(at) : bytes.readUInt32BE(at));
  const has = (magic: string, at: number, length: number): boolean =>
    at + length <= bytes.length && bytes.toString("latin1", at, at + magic.length) === magic;

  // Up to glibc 2.31 the new format follows the old one, in the same file.
  const oldEnd = has(OLD_MAGIC, 0, 16) ? 16 + u32(12) * 12 : 0;
  const start = [oldEnd, Math.ceil(oldEnd / 8) * 8].find((at) => has(NEW_MAGIC, at, 48));
  if (start === undefined && oldEnd === 0) return entries;
  const [first, size, total, strings] =
    start === undefined ? [16, 12, u32(12), oldEnd] : [start + 48, 24, u32(start + 20), start];
  if (first + total * size > bytes.length) return entries;

  const string = (offset: number): string => {
    const text = bytes.subarray(strings + offset, strings + offset + 512);
    return decodeName(text.toString("latin1", 0, Math.max(text.indexOf(0), 0)));
  };
  for (let at = first; at < first + total * size; at += size) {
    const name = string(u32(at + 4));
    const needsFeatures = size === 24 && (u32(at + 16) !== 0 || u32(at + 20) !== 0);
    const named = entries.get(name) ?? [];
    named.push({ flags: u32(at), path: string(u32(at + 8)), needsFeatures });
    entries.set(name, named);
  }
  return entries;
}

export const littleEndianCache = oncePerFile((file) => parseCache(readFile(file, 0, MOST_BYTES), true));
export const bigEndianCache = oncePerFile((file) => parseCache(readFile(file, 0, MOST_BYTES), false));
