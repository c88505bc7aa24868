import { closeSync, constants, fstatSync, openSync } from "node:fs";
import { join, posix } from "node:path";
import { type Compression, compressionOf, decompress, MAGIC_LENGTH } from "../../archive/decompress.ts";
import type { TarEntry } from "../../archive/tar-entries.ts";
import { listMembers } from "../../archive/tar-members.ts";
import { type ByteStream, type FileRange, readRange, streamRange } from "../../foundation/bytes.ts";
import type { RunContext } from "../../foundation/context.ts";
import { errorCode, failure } from "../../foundation/errors.ts";
import { TemporaryFile } from "../../foundation/temporary-file.ts";

export interface Member {
  size: number;
  read(): ByteStream;
  range?: FileRange;
  /** Known where the member has already been hashed. */
  digest?: string;
  /** Known where the member has been looked at, but has no range. */
  compression?: Compression;
}

/** Files by relative name: a directory, a tar, or an engine's export. */
export type Folder = (name: string) => Member | undefined;

export function memberAt(range: FileRange): Member {
  return { size: range.size, range, read: () => streamRange(range) };
}

/** The file stays open for the run, so replacing it on disk does not change what is checked or pushed. */
export function openFile(context: RunContext, path: string): FileRange | undefined {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  context.defer(() => closeSync(fd));
  const stats = fstatSync(fd);
  return stats.isFile() ? { fd, offset: 0, size: stats.size } : undefined;
}

export function directoryFolder(context: RunContext, directory: string): Folder {
  const opened = new Map<string, Member>();
  return (name) => {
    const inside = tidy(name);
    try {
      const range = opened.has(inside) ? undefined : openFile(context, join(directory, inside));
      if (range) opened.set(inside, memberAt(range));
    } catch (error) {
      if (errorCode(error) !== "ENOENT" && errorCode(error) !== "ENOTDIR") throw failure(inside, error);
    }
    return opened.get(inside);
  };
}

export async function tarFolder(context: RunContext, file: FileRange): Promise<Folder> {
  const compression = compressionOf(readRange(file, 0, MAGIC_LENGTH));
  const tar =
    compression === "none" ? file : await TemporaryFile.holding(context, decompress(streamRange(file), compression));
  const entries = listMembers(tar);
  return folderOf(entries.map((entry) => [entry, memberAt({ fd: tar.fd, offset: entry.offset, size: entry.size })]));
}

/** Docker and Podman store a repeated layer as a link, which may come before its target. */
export function folderOf(members: [TarEntry, Member | undefined][]): Folder {
  const byName = new Map(members.map((pair) => [tidy(pair[0].name), pair]));
  return (name) => {
    let path = tidy(name);
    for (let hops = 0; hops < 8; hops++) {
      const [entry, member] = byName.get(path) ?? [];
      if (entry?.type === "symlink") path = tidy(posix.resolve("/", posix.dirname(path), entry.linkname));
      else if (entry?.type === "link") path = tidy(entry.linkname);
      else return entry?.type === "file" ? member : undefined;
    }
    return undefined;
  };
}

/** Also keeps `..` from leaving the folder. */
function tidy(name: string): string {
  return posix.normalize(`/${name}`).slice(1);
}
