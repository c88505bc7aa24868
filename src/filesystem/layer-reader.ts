import { type Compression, compressionOf, decompress, MAGIC_LENGTH } from "../archive/decompress.ts";
import { decodeFrames } from "../archive/tar-entries.ts";
import { type Frame, TarFramer } from "../archive/tar-framer.ts";
import { type ByteStream, CHUNK_SIZE, type FileRange, peek } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { enforce } from "../foundation/limits.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import { Digester } from "../oci/digest.ts";
import { type Defect, Extraction } from "./extraction.ts";
import type { DirectoryNode, Storage } from "./nodes.ts";

export interface UnpackedLayer {
  root: DirectoryNode;
  storage: Storage;
  defects: Defect[];
  implied: string[];
  entries: number;
  compression: Compression;
  /** What the bytes turned out to be. The caller compares them with what was promised. */
  digest: string;
  size: number;
  diffId: string;
  tarSize: number;
}

export interface LayerInput {
  stream: ByteStream;
  /** Where the blob lies on disk. If it is a plain tar, contents are later read from there. */
  range?: FileRange | undefined;
  digest?: string;
  diffId?: string;
  /** Told of each file's size as soon as its header is seen. */
  onFile(size: number): void;
  /** Told how many entries the layer has so far. It may throw, to stop an image that is over its limit. */
  onEntries?(count: number): void;
}

/** The one pass over a layer: hash, decompress, hash again, index, and spool the file contents. */
export async function readLayer(context: RunContext, input: LayerInput): Promise<UnpackedLayer> {
  const { head, stream } = await peek(input.stream, MAGIC_LENGTH);
  const compression = compressionOf(head);
  const blobDigester = new Digester(input.digest);
  const isHashedOnce = compression === "none" && input.digest?.slice(0, 6) === input.diffId?.slice(0, 6);
  const tarDigester = isHashedOnce ? blobDigester : new Digester(input.diffId);
  const tar = isHashedOnce ? stream : decompress(blobDigester.tap(stream), compression);

  const inPlace = compression === "none" ? input.range : undefined;
  const spool = inPlace ? undefined : new TemporaryFile(context);
  const storage: Storage = { fd: (inPlace ?? (spool as TemporaryFile)).fd };
  const extraction = new Extraction(storage);

  const frames: Frame[] = [];
  const contents: Buffer[] = [];
  let spooled = 0;
  const framer = new TarFramer({
    member(frame) {
      input.onFile(frame.size);
      frame.offset = inPlace ? inPlace.offset + frame.offset : spooled;
      spooled += frame.size;
      frames.push(frame);
    },
    content: (bytes) => spool && contents.push(bytes),
  });

  let writing: Promise<void> | undefined;
  let flushedAt = 0;
  const flush = async (): Promise<void> => {
    flushedAt = tarDigester.size;
    // One write stays under way while the next chunk is worked on.
    await writing;
    writing = contents.length > 0 ? spool?.append(contents.splice(0)) : undefined;
    writing?.catch(() => {});
    for (const entry of await decodeFrames(frames.splice(0))) extraction.add(entry);
    input.onEntries?.(extraction.entries);
  };
  for await (const chunk of tar) {
    context.signal.throwIfAborted();
    tarDigester.update(chunk);
    framer.push(chunk);
    enforce("trailingBytes", tarDigester.size - framer.position, "the layer");
    if (tarDigester.size - flushedAt >= CHUNK_SIZE) await flush();
  }
  await flush();
  await writing;
  framer.finish();

  const digest = blobDigester.finish();
  const diffId = isHashedOnce ? digest : tarDigester.finish();
  const { root, defects, implied, entries } = extraction;
  return {
    root,
    storage,
    defects,
    implied,
    entries,
    compression,
    digest,
    size: blobDigester.size,
    diffId,
    tarSize: tarDigester.size,
  };
}
