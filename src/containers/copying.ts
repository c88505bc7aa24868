// Files go to and from a container as tar streams, because the engine may be on another machine.

import { posix } from "node:path";
import type { Readable } from "node:stream";
import type Docker from "dockerode";
import { extract, pack } from "tar-stream";
import type { DockerEngine } from "../engine/docker.ts";
import { asObject } from "../foundation/json.ts";

export interface Entry {
  /** Relative to the place that it is copied to or from. "" is that place itself. */
  path: string;
  text: string | Buffer;
  mode: number;
  gid: number;
  uid?: number;
  type?: "file" | "directory" | "symlink";
  linkname?: string;
}

const MOST_COPIED_OUT = 32 * 2 ** 20;

/** Anybody may write to it, as to an emptyDir. */
export const openFolder = (path: string): Entry => ({ path, text: "", mode: 0o777, gid: 0, type: "directory" });

export async function copyIn(
  engine: DockerEngine,
  container: Docker.Container,
  path: string,
  entries: Entry[],
): Promise<void> {
  const tar = pack();
  for (const { path: name, text, ...header } of entries)
    tar.entry({ ...header, name: `.${posix.join("/", name)}` }, text);
  tar.finalize();
  const chunks: Buffer[] = [];
  for await (const chunk of tar) chunks.push(chunk as Buffer);
  // Podman's default is to give every file to the container's user.
  const options = { path, copyUIDGID: false };
  await engine.context.uninterrupted(() => engine.answer(container.putArchive(Buffer.concat(chunks), options)));
}

/** Nothing if the path does not exist, and undefined if it holds too much. */
export async function copyOut(
  engine: DockerEngine,
  container: Docker.Container,
  path: string,
): Promise<Entry[] | undefined> {
  const read = async (): Promise<Entry[] | undefined> => {
    const archive = (await container.getArchive({ path })) as Readable;
    const members = archive.pipe(extract());
    archive.on("error", (error) => members.destroy(error));
    const inside = (name: string): string => name.replace(/^\/?[^/]*\/?/, "").replace(/\/$/, "");
    const entries = new Map<string, Entry>();
    let size = 0;
    try {
      for await (const member of members) {
        const { name, type, mode = 0, uid = 0, gid = 0, linkname } = member.header;
        size += 512 + (member.header.size ?? 0);
        if (size > MOST_COPIED_OUT) return undefined;
        const chunks: Buffer[] = [];
        for await (const chunk of member) chunks.push(chunk as Buffer);
        const own = { text: Buffer.concat(chunks), mode, uid, gid, linkname: linkname ?? "" };
        const isKept = type === "file" || type === "directory" || type === "symlink";
        const entry = isKept ? { ...own, type } : type === "link" ? entries.get(inside(linkname ?? "")) : undefined;
        if (entry) entries.set(inside(name), { ...entry, path: inside(name) });
      }
    } finally {
      archive.destroy();
    }
    return [...entries.values()];
  };
  return engine.answer(read()).catch((error: Error) => {
    if (asObject(error.cause).statusCode === 404) return [];
    throw error;
  });
}
