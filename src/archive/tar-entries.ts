import { extract, type Header } from "tar-stream";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { decodeName } from "../foundation/names.ts";
import type { Frame } from "./tar-framer.ts";

export interface TarEntry {
  name: string;
  type: Header["type"];
  mode: number;
  uid: number;
  gid: number;
  linkname: string;
  /** Where the content lies in the tar. */
  offset: number;
  size: number;
  /** Device 0/0, which overlayfs takes for a whiteout. */
  isNullDevice: boolean;
  capability: Buffer | undefined;
}

/** Decodes members with tar-stream. It is given headers only: content never needs to pass through it. */
export function decodeFrames(frames: Frame[]): Promise<TarEntry[]> {
  if (frames.length === 0) return Promise.resolve([]);
  return new Promise((resolve, reject) => {
    const entries: TarEntry[] = [];
    // Latin-1 keeps every byte of a name; the typings omit both options.
    const tar = extract({ filenameEncoding: "latin1", allowUnknownFormat: true } as Parameters<typeof extract>[0]);
    tar.on("entry", (header, _content, next) => {
      try {
        entries.push(toEntry(header, frames[entries.length] as Frame));
        next();
      } catch (error) {
        reject(error);
      }
    });
    tar.on("error", reject);
    tar.on("finish", () => resolve(entries));
    tar.end(Buffer.concat(frames.map((frame) => frame.header)));
  });
}

function toEntry(header: Header, { offset, size, pax, longName, longLink }: Frame): TarEntry {
  // Go lets a GNU long name beat a PAX path; tar-stream has it the other way round.
  const name = longName || pax?.path || header.name;
  const linkname = longLink || pax?.linkpath || header.linkname || "";
  enforce("pathLength", Math.max(name.length, linkname.length), "an entry's name");
  const uid = pax?.uid ?? header.uid;
  const gid = pax?.gid ?? header.gid;
  if (!(Number.isInteger(header.mode) && uid >= 0 && gid >= 0)) throw new GateError(`${name} has a bad tar header`);
  return {
    name: decodeName(name),
    type: header.type,
    mode: header.mode & 0o7777,
    uid,
    gid,
    linkname: decodeName(linkname),
    offset,
    size,
    isNullDevice: header.type === "character-device" && header.devmajor === 0 && header.devminor === 0,
    capability: pax?.capability,
  };
}
