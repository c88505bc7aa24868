import { type FileNode, readFile } from "./nodes.ts";

// Much of an ELF file is machine code, which no check reads. The program headers at its start say where that is.
// If they are damaged or are elsewhere, the whole file counts as data. `startup/elf/` says what is wrong with it.

/** The part of a file that tells where the others are. */
export const ELF_HEAD = 4096;

/** Bytes of a file, from `from` up to but not including `to`. */
export interface Range {
  from: number;
  to: number;
}

export interface Segment extends Range {
  kind: "code" | "constants" | "variables" | "dynamic" | "interpreter" | "notes";
}

const [PF_X, PF_W] = [1, 2];

/** In the file's order. None unless constants have a segment of their own: older linkers put them in with the code. */
export function segmentsOf(head: Buffer): Segment[] {
  const segments = readSegments(head).sort((a, b) => a.from - b.from);
  const firstData = segments.find(({ kind }) => kind === "constants" || kind === "variables");
  return firstData?.kind === "constants" ? segments : [];
}

/** All of a file but its machine code, in order. A program's strings are in these parts. */
export function dataParts(segments: Segment[], size: number): Range[] {
  const parts: Range[] = [];
  let from = 0;
  for (const { kind, ...code } of segments) {
    if (kind !== "code" || code.to <= Math.max(from, ELF_HEAD) || code.to > size) continue;
    parts.push({ from, to: Math.max(code.from, ELF_HEAD) });
    from = code.to;
  }
  return [...parts, { from, to: size }].filter((part) => part.from < part.to);
}

/** The parts that the kernel and the loader read. Linkers put the loader's tables in the first segment of constants. */
export function startParts(segments: Segment[], size: number): Range[] {
  if (segments.length === 0) return [{ from: 0, to: size }];
  const tables = isDynamic(segments) ? segments.find(({ kind }) => kind === "constants") : undefined;
  const parts = segments.filter((each) => each === tables || (each.kind !== "code" && each.kind !== "constants"));
  return [{ from: 0, to: ELF_HEAD }, ...parts];
}

export function isDynamic(segments: Segment[]): boolean {
  return segments.some(({ kind }) => kind === "dynamic");
}

export function dataPartsOf(file: FileNode): Range[] {
  return dataParts(segmentsOf(readFile(file, 0, ELF_HEAD)), file.size);
}

/** The first `most` bytes of a file that are not machine code. */
export function readData(file: FileNode, most: number): Buffer {
  let left = most;
  const pieces = dataPartsOf(file).map(({ from, to }) => {
    const piece = readFile(file, from, Math.min(to - from, left));
    left -= piece.length;
    return piece;
  });
  return Buffer.concat(pieces);
}

function readSegments(head: Buffer): Segment[] {
  if (head.length < 64 || head.toString("latin1", 0, 4) !== "\x7fELF") return [];
  const [is64, isLittle] = [head[4] === 2, head[5] === 1];
  const view = new DataView(head.buffer, head.byteOffset, Math.min(head.length, ELF_HEAD));
  const u32 = (at: number): number => view.getUint32(at, isLittle);
  const word = (at: number): number =>
    is64 ? u32(isLittle ? at : at + 4) + u32(isLittle ? at + 4 : at) * 2 ** 32 : u32(at);
  const [table, total, step] = [word(is64 ? 32 : 28), view.getUint16(is64 ? 56 : 44, isLittle), is64 ? 56 : 32];
  if (table + total * step > view.byteLength) return [];

  const segments: Segment[] = [];
  for (let at = table; at < table + total * step; at += step) {
    const [type, flags, from] = [u32(at), u32(at + (is64 ? 4 : 24)), word(at + (is64 ? 8 : 4))];
    const loaded = flags & PF_W ? "variables" : flags & PF_X ? "code" : "constants";
    // By the numbers of PT_NULL, PT_LOAD, PT_DYNAMIC, PT_INTERP and PT_NOTE.
    const kind = ([undefined, loaded, "dynamic", "interpreter", "notes"] as const)[type];
    if (kind) segments.push({ kind, from, to: from + word(at + (is64 ? 32 : 16)) });
  }
  return segments;
}
