import type { ByteStream } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { LIMITS } from "../foundation/limits.ts";
import { DiskError } from "../foundation/temporary-file.ts";
import { Digester, shortDigest } from "../oci/digest.ts";
import type { Range } from "./elf-parts.ts";
import { type DirectoryNode, descendants, type FileNode, type Storage } from "./nodes.ts";
import { Spool } from "./spool.ts";

/** One read is mostly followed by others near it, so this much around it is fetched too. */
const MARGIN = 8 * 2 ** 20;
/** From this many missed files on, a check is probably going through a whole folder. */
const MANY_MISSED = 3;

/** A read of bytes that were not kept. Unless `withContents` catches it, the run ends with exit status 2. */
export class NotKept extends GateError {
  constructor(
    path: string,
    readonly fetch: () => Promise<void>,
  ) {
    super(`the content of ${path} is needed, but was not kept when its layer was read`);
  }
}

/** Runs a step that reads files, and starts it again whenever it needed a layer to be read again. It must change nothing. */
export async function withContents<T>(step: () => T | Promise<T>): Promise<T> {
  for (;;) {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof NotKept)) throw error;
      await error.fetch();
    }
  }
}

/** The contents of a layer that cannot be read in place: what its first reading kept, and what was fetched since. */
export class KeptContents implements Storage {
  /** Filled by the first reading. */
  readonly spool: Spool;
  /** Set when the first reading has ended. */
  layer!: { root: DirectoryNode; diffId: string; tarSize: number };
  private readonly spools: Spool[];
  private readonly missed = new Set<FileNode>();

  constructor(
    private readonly context: RunContext,
    private readonly openTar: () => ByteStream,
  ) {
    this.spool = new Spool(context);
    this.spools = [this.spool];
  }

  read(file: FileNode, start: number, length: number): Buffer {
    const bytes = this.find(file.offset + start, length);
    if (bytes) return bytes;
    const path = this.pathOf(file);
    const from = file.offset + Math.max(start - MARGIN, 0);
    const to = file.offset + Math.min(start + length + MARGIN, file.size);
    throw new NotKept(path, async () => {
      this.context.log.info(`Reading layer ${shortDigest(this.layer.diffId)} again, for ${path}`);
      await this.fetch([{ from, to }, ...this.likelyNext(file)]).catch((error: unknown) => {
        throw error instanceof DiskError ? error : failure(`cannot read the layer of ${path} again`, error);
      });
    });
  }

  private find(position: number, length: number): Buffer | undefined {
    for (const spool of this.spools) {
      const bytes = spool.read(position, length);
      if (bytes) return bytes;
    }
    return undefined;
  }

  private pathOf(file: FileNode): string {
    for (const [path, node] of descendants(this.layer.root)) if (node === file) return path;
    return "a file";
  }

  /** Other files of about this size or less. With them, many missed files cost only a few readings. */
  private likelyNext(file: FileNode): Range[] {
    if (this.missed.add(file).size < MANY_MISSED) return [];
    const largest = Math.min(4 * file.size, LIMITS.contentSize.most);
    const others = new Set<FileNode>();
    for (const [, node] of descendants(this.layer.root))
      if (node.type === "file" && node !== file && node.size > 0 && node.size <= largest) others.add(node);
    return [...others]
      .filter(({ offset, size }) => !this.spools.some((spool) => spool.holds(offset, size)))
      .map(({ offset, size }) => ({ from: offset, to: offset + size }));
  }

  /** The whole tar is hashed again, so the new bytes are as trustworthy as the first. */
  private async fetch(ranges: Range[]): Promise<void> {
    const pending = ranges.sort((a, b) => b.from - a.from);
    const spool = new Spool(this.context);
    const digester = new Digester(this.layer.diffId);
    for await (const chunk of this.openTar()) {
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
