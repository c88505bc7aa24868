import { compressionOf, decompress, MAGIC_LENGTH } from "../../archive/decompress.ts";
import type { TarEntry } from "../../archive/tar-entries.ts";
import { streamMember, streamMembers } from "../../archive/tar-members.ts";
import { type ByteStream, type FileRange, peek, readRange, streamRange } from "../../foundation/bytes.ts";
import type { RunContext } from "../../foundation/context.ts";
import { enforce } from "../../foundation/limits.ts";
import { DiskError, TemporaryFile } from "../../foundation/temporary-file.ts";
import type { LayerSink } from "../model.ts";
import { type Folder, folderOf, type Member, memberAt } from "./folder.ts";

/** No manifest or config is larger. */
const LARGEST_STORED = 16 * 2 ** 20;

/**
 * An archive that is compressed as a whole, as by `docker save | gzip`; undefined for a plain one. Small members are
 * stored. Large ones go to `sink` as they pass, and reading one later means decompressing the archive again.
 */
export async function compressedFolder(
  context: RunContext,
  file: FileRange,
  sink: LayerSink,
): Promise<Folder | undefined> {
  const outer = compressionOf(readRange(file, 0, MAGIC_LENGTH));
  if (outer === "none") return undefined;
  const open = (): ByteStream => decompress(streamRange(file), outer);
  const stored = new TemporaryFile(context);
  let storedSize = 0;

  async function store({ size }: TarEntry, content: ByteStream): Promise<Member> {
    for await (const chunk of content) await stored.append([chunk]);
    storedSize += size;
    return memberAt({ fd: stored.fd, offset: storedSize - size, size });
  }

  async function passOn({ size, offset }: TarEntry, content: ByteStream): Promise<Member> {
    const is = (entry: TarEntry): boolean => entry.offset === offset;
    const read = (): ByteStream => streamMember(open(), is);
    const { head, stream } = await peek(content, MAGIC_LENGTH);
    try {
      return { size, read, compression: compressionOf(head), digest: await sink(stream, { archive: open, is }) };
    } catch (error) {
      context.signal.throwIfAborted();
      if (error instanceof DiskError) throw error;
      // It may be no layer of this image. If it is one, the next reading reports the fault and names the layer.
      return { size, read };
    }
  }

  const members: [TarEntry, Member][] = [];
  for await (const { entry, content } of streamMembers(open())) {
    members.push([entry, await (entry.size > LARGEST_STORED ? passOn : store)(entry, content)]);
    enforce("entries", members.length, "the archive");
  }
  return folderOf(members);
}
