import { type Compression, compressionOf, decompress, MAGIC_LENGTH } from "../archive/decompress.ts";
import { TarFramer } from "../archive/tar-framer.ts";
import { type ByteStream, CHUNK_SIZE, type FileRange, peek, readRange } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { enforce } from "../foundation/limits.ts";
import type { Again } from "../image/model.ts";
import { Digester } from "../oci/digest.ts";
import { type Defect, Extraction } from "./extraction.ts";
import { LayerContents } from "./layer-contents.ts";
import type { DirectoryNode, Storage } from "./nodes.ts";
import { type Needs, Selection } from "./selection.ts";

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
  /** The blob once more, for contents that were not kept. */
  again: Again;
  /** Where the blob is on disk. If it is a plain tar, contents are later read from there. */
  range?: FileRange | undefined;
  digest?: string;
  diffId?: string;
  needs: Needs;
  /** Called with each file's size as soon as its header is seen. */
  onFile(size: number): void;
  /** Called with the number of entries so far. It may throw, to stop an image that is over its limit. */
  onEntries?(count: number): void;
}

/** The one pass over a layer: hash, decompress, hash again, index, and keep the contents that checks are likely to read. */
export async function readLayer(context: RunContext, input: LayerInput): Promise<UnpackedLayer> {
  const { head, stream } = await peek(input.stream, MAGIC_LENGTH);
  const compression = compressionOf(head);
  const blobDigester = new Digester(input.digest);
  const isHashedOnce = compression === "none" && input.digest?.slice(0, 6) === input.diffId?.slice(0, 6);
  const tarDigester = isHashedOnce ? blobDigester : new Digester(input.diffId);
  const tar = isHashedOnce ? stream : decompress(blobDigester.tap(stream), compression);

  const inPlace = compression === "none" ? input.range : undefined;
  const kept = new LayerContents(context, input.again, compression);
  const storage = inPlace ? storageAt(inPlace) : kept;
  const extraction = new Extraction(storage);
  const selection = new Selection(input.needs, (bytes, position) => kept.spool.add(bytes, position));
  const framer = new TarFramer({
    member(entry) {
      input.onFile(entry.size);
      extraction.add(entry);
      selection.begin(entry);
    },
    content: (bytes, position) => inPlace || selection.offer(bytes, position),
  });

  let flushedAt = 0;
  for await (const chunk of tar) {
    context.signal.throwIfAborted();
    tarDigester.update(chunk);
    framer.push(chunk);
    enforce("trailingBytes", tarDigester.size - framer.position, "the layer");
    input.onEntries?.(extraction.entries);
    if (tarDigester.size - flushedAt < CHUNK_SIZE) continue;
    flushedAt = tarDigester.size;
    await kept.spool.flush();
  }
  await kept.spool.finish();
  framer.finish();

  const digest = blobDigester.finish();
  const diffId = isHashedOnce ? digest : tarDigester.finish();
  const { root, defects, implied, entries } = extraction;
  kept.finish({ root, diffId, tarSize: tarDigester.size });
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

function storageAt(tar: FileRange): Storage {
  return { read: (file, start, length) => readRange(tar, file.offset + start, length) };
}
