// A pod's volumes as the kubelet lays them out.

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../domain/unknown.ts";
import { descendants } from "../filesystem/nodes.ts";
import type { View } from "../filesystem/view.ts";
import type { Pod, PodContainer, Volume } from "../kubernetes/pod/model.ts";
import { fill, supplied } from "../kubernetes/pod/values.ts";
import { FROM_THE_API } from "../kubernetes/pod/volume-files.ts";
import { filesBeneath } from "../kubernetes/pod/volume-paths.ts";
import type { Cluster } from "./cluster.ts";
import { type Entry, folder } from "./copying.ts";

/** No volume holds more, whatever its `sizeLimit` is. */
export const LARGEST_VOLUME = 2 ** 30;
export const PAGE = 4096;

const THE_RUNTIMES_OWN = /^\/((proc|sys|dev)(\/|$)|etc\/(hosts|hostname|resolv\.conf)$|$)/;
const SET_GROUP_ID = 0o2000;
const EMPTY_FILE: Entry = { path: "", text: "", mode: 0o666, gid: 0 };

export interface LaunchMount {
  /** With links resolved. */
  path: string;
  /** The containers of a pod that mount one name and subPath see the same files. */
  name: string;
  subPath: string;
  isReadOnly: boolean;
  /** What it starts with. Its first entry is the mount itself, a folder or a file. */
  files: Entry[];
  /**
   * - `given`: its files come from the cluster.
   * - `shared`: it starts empty, and holds what the pod's containers write.
   * - `image`: it is a VOLUME of the image, and starts with what the image has there.
   */
  kind: "given" | "shared" | "image";
  mostBytes: number;
  /** For a shared one: the image has a file here, so it must be a file that is mounted. */
  coversFile?: boolean;
}

export function mountOf(pod: Pod, volume: Volume, subPath: string, image: View, cluster: Cluster): LaunchMount[] {
  const { name, type = "", isReadOnly = false, sizeLimit = LARGEST_VOLUME } = volume;
  const covered = image.lookup(volume.path);
  if (!canMountAt(covered.path)) return [];
  const isGiven = FROM_THE_API.includes(type) || volume.isFile;
  const files = isGiven ? givenFiles(pod, volume, subPath, cluster) : [rootOf(pod, volume)];
  const mostBytes = Math.min(sizeLimit, LARGEST_VOLUME);
  const mount = {
    path: covered.path,
    name: isKnown(name) && name ? name : volume.path,
    subPath,
    isReadOnly,
    files,
    mostBytes,
  };
  // An unknown volume may be a file or a folder. What the image has at that path is the best guess.
  const differs = covered.status === "found" && (covered.node.type === "directory") === isFile({ files });
  if (!isGiven) return [{ ...mount, kind: "shared", coversFile: differs }];
  return differs && !volume.files ? [] : [{ ...mount, kind: "given" }];
}

/** A VOLUME of the image. Left to the engine it has no limit, but one that starts large would not fit in memory. */
export function imageVolume(declared: string, owner: string, image: View): LaunchMount[] {
  const found = image.lookup(declared);
  const nodes = found.status === "found" && found.node.type === "directory" ? [...descendants(found.node)] : [];
  const size = nodes.reduce((sum, [, node]) => sum + PAGE + (node.type === "file" ? node.size : 0), 0);
  return canMountAt(found.path) && size < LARGEST_VOLUME / 4 ? [ownMount(found.path, owner, "image", [])] : [];
}

/** The file to which a container may write why it ends. */
export function messageFile({ name, messagePath }: PodContainer, image: View): LaunchMount[] {
  const path = messagePath && image.lookup(messagePath).path;
  return path && canMountAt(path) ? [ownMount(path, name, "given", [EMPTY_FILE])] : [];
}

function ownMount(path: string, owner: string, kind: LaunchMount["kind"], files: Entry[]): LaunchMount {
  return { path, name: `${owner}:${path}`, subPath: "", isReadOnly: false, files, kind, mostBytes: LARGEST_VOLUME };
}

/** Engines split the text of a mount at colons and commas, so a path with one could add settings to it. */
export function canMountAt(realPath: string): boolean {
  return isKnown(realPath) && !THE_RUNTIMES_OWN.test(realPath) && !/[:,"\p{C}]/u.test(realPath);
}

export function isFile({ files }: { files: Entry[] }): boolean {
  return files.some(({ path, type }) => path === "" && type !== "directory");
}

/** Anybody may write to it. With fsGroup, what is made in it belongs to that group. */
function rootOf({ fsGroup }: Pod, { type }: Volume, path = "", mode = 0o777): Entry {
  return fsGroup === undefined || type === "hostPath" ? folder(path, mode) : folder(path, mode | SET_GROUP_ID, fsGroup);
}

function givenFiles(pod: Pod, volume: Volume, subPath: string, cluster: Cluster): Entry[] {
  if (volume.isFile) return [EMPTY_FILE];
  const unlisted = volume.unlisted.flatMap(({ mode, gid, ...object }) =>
    cluster.keysOf(pod, object, volume).map((key) => ({ path: key, mode, gid, ...supplied({ ...object, key }) })),
  );
  const all = [...volume.listed, ...unlisted].map((file): Entry => {
    const {
      path,
      mode,
      gid,
      origins: [whole],
    } = file;
    const text =
      whole && file.text === UNKNOWN
        ? cluster.valueOf(pod, whole, posix.basename(path))
        : fill(file, (origin) => String(cluster.valueOf(pod, origin)));
    // The API server refuses a path that leaves its volume.
    return { path: posix.join("/", path).slice(1), text, mode, gid };
  });
  const root = rootOf(pod, volume);
  if (!subPath) return [root, ...behindLinks(all, (path) => rootOf(pod, volume, path, 0o755))];
  const selected = filesBeneath(subPath, all);
  return isFile({ files: selected }) ? selected : [root, ...selected];
}

/** The kubelet keeps the files in a hidden folder, and links to them through `..data`, so that all change at once. */
function behindLinks(files: Entry[], folderAt: (path: string) => Entry): Entry[] {
  const hidden = `..${createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 16)}`;
  const link = (path: string, linkname: string): Entry => ({
    path,
    linkname,
    type: "symlink",
    text: "",
    mode: 0o777,
    gid: 0,
  });
  const tops = new Set(files.map(({ path }) => path.split("/")[0] ?? ""));
  return [
    folderAt(hidden),
    ...files.map((file) => ({ ...file, path: `${hidden}/${file.path}` })),
    link("..data", hidden),
    ...Array.from(tops, (name) => link(name, `..data/${name}`)),
  ];
}
