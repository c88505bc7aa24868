import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { decodeName } from "../foundation/names.ts";
import type { PaxRecords } from "./pax.ts";

/** By the digit that stands for each in a header. */
const TYPES = ["file", "link", "symlink", "character-device", "block-device", "directory", "fifo", "file"] as const;

export interface TarEntry {
  name: string;
  type: (typeof TYPES)[number];
  mode: number;
  uid: number;
  gid: number;
  linkname: string;
  /** Where the content is in the tar. */
  offset: number;
  size: number;
  /** Device 0/0, which overlayfs takes for a whiteout. */
  isNullDevice: boolean;
  capability: Buffer | undefined;
}

/** What the extended headers before an entry say about it. Strings hold one character a byte. */
export interface Extensions {
  pax?: PaxRecords;
  longName?: string;
  longLink?: string;
}

/** Reads a header as Go's archive/tar does. There, a GNU long name takes priority over a PAX path. */
export function decodeHeader(header: Buffer, extensions: Extensions, offset: number, statedSize: number): TarEntry {
  const { pax, longName, longLink } = extensions;
  const name = longName || pax?.path || nameIn(header);
  const linkname = longLink || pax?.linkpath || cString(header, 157, 100);
  enforce("pathLength", Math.max(name.length, linkname.length), "an entry's name");

  const flag = String.fromCharCode(header[156] ?? 0);
  if (flag === "S" || pax?.sparse) throw new GateError(`${name} is a sparse file, which imagegate cannot read`);
  // Only the oldest format marks a directory by its trailing slash alone.
  const type = flag === "\0" ? (name.endsWith("/") ? "directory" : "file") : TYPES[flag.charCodeAt(0) - 48];
  if (!type) throw new GateError(`${name} has the unknown tar type "${flag}"`);

  const mode = readNumber(header, 100, 8);
  const uid = pax?.uid ?? readNumber(header, 108, 8);
  const gid = pax?.gid ?? readNumber(header, 116, 8);
  if (Number.isNaN(mode + uid + gid)) throw new GateError(`${name} has a bad tar header`);
  return {
    name: decodeName(name),
    type,
    mode: mode & 0o7777,
    uid,
    gid,
    linkname: decodeName(linkname),
    offset,
    size: type === "file" ? (pax?.size ?? statedSize) : 0,
    isNullDevice: type === "character-device" && readNumber(header, 329, 8) === 0 && readNumber(header, 337, 8) === 0,
    capability: pax?.capability,
  };
}

/** Only ustar has a field for the start of a long name. GNU's format keeps times there. */
function nameIn(header: Buffer): string {
  const name = cString(header, 0, 100);
  const hasPrefix = header[345] !== 0 && header.toString("latin1", 257, 263) === "ustar\0";
  return hasPrefix ? `${cString(header, 345, 155)}/${name}` : name;
}

export function cString(bytes: Buffer, at: number, most: number): string {
  let end = at;
  while (end < at + most && bytes[end] !== 0) end++;
  return end === at ? "" : bytes.toString("latin1", at, end);
}

/** Octal, or base 256 when the top bit is set. NaN for what Go rejects. */
export function readNumber(header: Buffer, at: number, length: number): number {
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
