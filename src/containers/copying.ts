// Files go to and from a container as tar streams, because the engine may be on another machine.

import { posix } from "node:path";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { pack } from "tar-stream";
import { streamMembers } from "../archive/tar-members.ts";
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
/** tar-stream writes any larger ID as this one, so those go into a PAX header. */
const LARGEST_PLAIN_ID = 0o777777;

export const folder = (path: string, mode = 0o777, gid = 0): Entry => ({
  path,
  text: "",
  mode,
  gid,
  type: "directory",
});

export function tarOf(entries: Entry[]): Promise<Buffer> {
  const tar = pack();
  for (const { path, text, ...header } of entries) {
    const { uid = 0, gid } = header;
    const pax = Math.max(uid, gid) > LARGEST_PLAIN_ID && { pax: { uid: `${uid}`, gid: `${gid}` } };
    tar.entry({ ...header, ...pax, name: posix.join(".", path) }, text);
  }
  tar.finalize();
  return buffer(tar as unknown as Readable);
}

export async function copyIn(
  engine: DockerEngine,
  container: Docker.Container,
  path: string,
  entries: Entry[],
): Promise<void> {
  const archive = await tarOf(entries);
  // Podman's default is to give every file to the container's user.
  const options = { path, copyUIDGID: false };
  await engine.context.uninterrupted(() => engine.answer(container.putArchive(archive, options)));
}

/** Nothing if the path does not exist, and undefined if it holds too much. */
export async function copyOut(
  engine: DockerEngine,
  container: Docker.Container,
  path: string,
): Promise<Entry[] | undefined> {
  const read = async (): Promise<Entry[] | undefined> => {
    const archive = (await container.getArchive({ path })) as Readable;
    const inside = (name: string): string => name.replace(/^\/?[^/]*\/?/, "").replace(/\/$/, "");
    const entries = new Map<string, Entry>();
    let size = 0;
    try {
      for await (const { entry: member, content } of streamMembers(archive)) {
        const { name, type, mode, uid, gid, linkname } = member;
        size += 512 + member.size;
        if (size > MOST_COPIED_OUT) return undefined;
        const own = { text: await buffer(content), mode, uid, gid, linkname };
        const isKept = type === "file" || type === "directory" || type === "symlink";
        const entry = isKept ? { ...own, type } : type === "link" ? entries.get(inside(linkname)) : undefined;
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
