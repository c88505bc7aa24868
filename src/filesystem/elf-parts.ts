import { type FileNode, readFile } from "./nodes.ts";

// Most of an ELF file is machine code, which no check reads. The program headers at its start say where that is.
// If they are damaged or are elsewhere, the whole file counts as data. `startup/elf/` says what is wrong with it.

/** The part of a file that tells where the others are. */
export const ELF_HEAD = 4096;

/** Bytes of a file, from `from` up to but not including `to`. */
export interface Range {
  from: number;
  to: number;
}

interface Segment extends Range {
  kind: "code" | "constants" | "variables" | "dynamic" | "interpreter" | "notes";
}

const [PF_X, PF_W] = [1, 2];

/** All of a file but its machine code, in order. A program's strings are in these parts. */
export function dataParts(head: Buffer, size: number): Range[] {
  const parts: Range[] = [];
  let from = Math.min(ELF_HEAD, size);
  let start = 0;
  for (const code of separatedSegments(head).filter(({ kind }) => kind === "code")) {
    if (code.to <= from || code.to > size) continue;
    parts.push({ from: start, to: Math.max(from, code.from) });
    start = from = code.to;
  }
  return [...parts, { from: start, to: size }].filter((part) => part.from < part.to);
}

/** The parts that the kernel and the loader read. Linkers put the loader's tables in the first segment of constants. */
export function startParts(head: Buffer, size: number): Range[] {
  const segments = separatedSegments(head);
  if (segments.length === 0) return [{ from: 0, to: size }];
  const tables = isDynamic(head) ? segments.find(({ kind }) => kind === "constants") : undefined;
  const parts = segments.filter((each) => each === tables || (each.kind !== "code" && each.kind !== "constants"));
  return [{ from: 0, to: ELF_HEAD }, ...parts];
}

export function isDynamic(head: Buffer): boolean {
  return readSegments(head).some(({ kind }) => kind === "dynamic");
}

export function dataPartsOf(file: FileNode): Range[] {
  return dataParts(readFile(file, 0, ELF_HEAD), file.size);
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

/** None unless the linker gave constants a segment of their own. Older linkers put them in with the code. */
function separatedSegments(head: Buffer): Segment[] {
  const segments = readSegments(head).sort((a, b) => a.from - b.from);
  const firstData = segments.find(({ kind }) => kind === "constants" || kind === "variables");
  return firstData?.kind === "constants" ? segments : [];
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
