import { type Compression, decompress } from "../archive/decompress.ts";
import { type Archive, streamMembers } from "../archive/tar-members.ts";
import type { ByteStream } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { LIMITS } from "../foundation/limits.ts";
import { DiskError } from "../foundation/temporary-file.ts";
import type { Again } from "../image/model.ts";
import { Digester, shortDigest } from "../oci/digest.ts";
import type { Range } from "./elf-parts.ts";
import { type Miss, miss } from "./kept-contents.ts";
import { type DirectoryNode, descendants, type FileNode, type Storage } from "./nodes.ts";
import { Spool } from "./spool.ts";

/** One read is mostly followed by others near it, so this much around it is fetched too. */
const MARGIN = 8 * 2 ** 20;
/** From this many fetches on, a check is probably going through the image file by file. */
const MANY_FETCHES = 3;

/** The contents of a layer that cannot be read in place: what its first reading kept, and what was fetched since. */
export class LayerContents implements Storage {
  /** Filled by the first reading. */
  readonly spool: Spool;
  private layer!: { root: DirectoryNode; diffId: string; tarSize: number };
  private readonly spools: Spool[];
  private readonly source: Source;

  constructor(
    private readonly context: RunContext,
    readonly again: Again,
    private readonly compression: Compression,
  ) {
    this.spool = new Spool(context);
    this.spools = [this.spool];
    this.source = sourceOf(again);
  }

  /** Call it when the first reading has ended. */
  finish(layer: LayerContents["layer"]): void {
    this.layer = layer;
    this.source.layers.push(this);
  }

  read(file: FileNode, start: number, length: number): Buffer {
    for (const spool of this.spools) {
      const bytes = spool.read(file.offset + start, length);
      if (bytes) return bytes;
    }
    const from = file.offset + Math.max(start - MARGIN, 0);
    const to = file.offset + Math.min(start + length + MARGIN, file.size);
    return miss(this.context, { file, range: { from, to }, source: this.source });
  }

  pathOf(file: FileNode): string {
    for (const [path, node] of descendants(this.layer.root)) if (node === file) return path;
    return "a file";
  }

  /** The files of at most this size that are not wholly kept. */
  *filesUpTo(largest: number): Iterable<Range> {
    for (const [, node] of descendants(this.layer.root)) {
      if (node.type !== "file" || node.size === 0 || node.size > largest) continue;
      if (!this.spools.some((spool) => spool.holds(node.offset, node.size)))
        yield { from: node.offset, to: node.offset + node.size };
    }
  }

  /** The whole tar is hashed again, so the new bytes are as trustworthy as the first. */
  async keep(blob: ByteStream, ranges: Range[], reason: string): Promise<void> {
    this.context.log.info(`Reading layer ${shortDigest(this.layer.diffId)} again, for ${reason}`);
    const pending = joined(ranges).reverse();
    const spool = new Spool(this.context);
    const digester = new Digester(this.layer.diffId);
    for await (const chunk of decompress(blob, this.compression)) {
      this.context.signal.throwIfAborted();
      const start = digester.size;
      const end = digester.update(chunk).size;
      if (end > this.layer.tarSize) break;
      for (let range = pending.at(-1); range && range.from < end; range = pending.at(-1)) {
        const from = Math.max(range.from, start);
        spool.add(chunk.subarray(from - start, range.to - start), from);
        if (range.to > end) break;
        pending.pop();
      }
      await spool.flush();
    }
    await spool.finish();
    if (digester.finish() !== this.layer.diffId) throw new GateError("it has changed since it was first read");
    this.spools.push(spool);
  }
}

/** The layers that one reading gives: a blob's own, or all those of an engine's export. */
class Source {
  readonly layers: LayerContents[] = [];
  private fetches = 0;

  async fetch(misses: Miss[]): Promise<void> {
    // With other files of about this size or less, many missed files cost only a few readings.
    const largest = misses.reduce((most, { file }) => Math.max(most, file.size), 0);
    const likely = ++this.fetches < MANY_FETCHES ? 0 : Math.min(4 * largest, LIMITS.contentSize.most);
    const wanted = new Map<LayerContents, Range[]>();
    for (const layer of this.layers) {
      const ranges = misses.filter(({ file }) => file.storage === layer).map(({ range }) => range);
      if (likely > 0) for (const range of layer.filesUpTo(likely)) ranges.push(range);
      if (ranges.length > 0) wanted.set(layer, ranges);
    }

    const nameIn = (layer: LayerContents): string => {
      const file = misses.find((each) => each.file.storage === layer)?.file;
      return file ? layer.pathOf(file) : "other files";
    };
    for await (const [layer, blob] of blobsOf([...wanted.keys()])) {
      const name = nameIn(layer);
      await layer.keep(blob, wanted.get(layer) ?? [], name).catch((error: unknown) => {
        throw error instanceof DiskError ? error : failure(`cannot read the layer of ${name} again`, error);
      });
    }
  }
}

const sources = new WeakMap<Archive, Source>();

function sourceOf(again: Again): Source {
  if (typeof again === "function") return new Source();
  const source = sources.get(again.archive) ?? new Source();
  sources.set(again.archive, source);
  return source;
}

/** An archive is read once for all its layers, and only as far as the last of them. */
async function* blobsOf(layers: LayerContents[]): AsyncIterable<[LayerContents, ByteStream]> {
  const [first] = layers;
  if (!first) return;
  if (typeof first.again === "function") return yield [first, first.again()];
  const left = new Set(layers);
  try {
    for await (const { entry, content } of streamMembers(first.again.archive())) {
      const layer = [...left].find(({ again }) => typeof again !== "function" && again.is(entry));
      if (layer && left.delete(layer)) yield [layer, content];
      if (left.size === 0) return;
    }
    throw new GateError("it no longer holds all its layers");
  } catch (error) {
    throw failure("cannot read the image again", error);
  }
}

/** In order, and with no overlap. */
function joined(ranges: Range[]): Range[] {
  const result: Range[] = [];
  for (const { from, to } of ranges.toSorted((a, b) => a.from - b.from)) {
    const last = result.at(-1);
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else result.push({ from, to });
  }
  return result;
}
