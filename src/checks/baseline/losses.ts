import { posix } from "node:path";
import { descendants } from "../../filesystem/nodes.ts";
import { searchPath } from "../../startup/kernel/search-path.ts";
import { isSystemData, type Releases } from "./changes.ts";
import { foldersAbove } from "./folders.ts";
import { writtenAtStart } from "./starts.ts";
import { moved, withoutVersions } from "./versions.ts";

/** What the previous release had and this one lacks, except what `absent` or `provided` declares, or its start writes. */
export interface Losses {
  /** Programs of any owner. */
  programs: string[];
  /** The image's own other files. */
  data: string[];
  /** Programs and files that now exist under another version or hash, or elsewhere on PATH. */
  moved: Set<string>;
  /** All of those paths, and the folders above the image's own that were removed with them. */
  paths: Set<string>;
  /** Folders that held the image's own files and now hold none, each with the files that it held. */
  folders: Map<string, string[]>;
}

/** With this many own files, a folder of the base image counts as the image's own. */
const SEVERAL = 3;

export function lossesOf(releases: Releases): Losses {
  const { before, now, inventories, isIntended } = releases;
  let isWritten: ((path: string) => boolean) | undefined;
  const isMadeAtStart = (path: string): boolean => {
    isWritten ??= writtenAtStart(releases);
    return isWritten(path);
  };
  const { volumes } = now.subject.image.config;
  const isMissing = (path: string): boolean => now.view.lookup(path).status === "missing" && !volumes.includes(path);
  const isLost = (path: string): boolean =>
    isMissing(path) &&
    before.view.lookup(path).status === "found" &&
    !isIntended(path) &&
    !isIntended(before.view.lookup(path).path) &&
    !isMadeAtStart(path);
  const programs = [...inventories.before.programs.keys()].filter(isLost);
  const data = [...inventories.before.data.keys()].filter((path) => isLost(path) && !isSystemData(path));
  if (programs.length + data.length === 0)
    return { programs, data, moved: new Set(), paths: new Set(), folders: new Map() };

  const isNew = (path: string): boolean => before.subject.bare.lookup(path, { follow: false }).status === "missing";
  const [newPrograms, newData] = [inventories.now.programs, inventories.now.data].map((all) =>
    [...all.keys()].filter(isNew),
  );
  const haveMoved = new Set([
    ...moved(programs, newPrograms ?? []),
    ...moved(data, newData ?? []),
    ...programs.filter((path) => hasMovedAlongPath(path, releases)),
  ]);

  // A folder of dependencies is one entry of the inventory, but is reported as a folder.
  const filesAt = (path: string): string[] => {
    const node = inventories.before.data.get(path);
    const isFolder = node?.type === "directory" && node.children.size > 0 && !haveMoved.has(path);
    return isFolder
      ? Array.from(descendants(node, path)).flatMap(([file, { type }]) => (type === "directory" ? [] : [file]))
      : [path];
  };
  const own = [
    ...programs.filter((path) => inventories.before.programs.get(path)?.owner === "own"),
    ...data.flatMap(filesAt),
  ];
  const held = byFolder(own);
  const ownNow = [...inventories.now.programs].filter(([, { owner }]) => owner === "own").map(([path]) => path);
  const dataNow = [...inventories.now.data].filter(([, node]) => node.type !== "directory" || node.children.size > 0);
  const kept = byFolder([...ownNow, ...dataNow.map(([path]) => path)]);
  const renamed = new Set([...kept.keys()].filter(isNew).map(withoutVersions));
  const isGone = ([folder, files]: [string, string[]]): boolean => {
    if (kept.has(folder) || renamed.has(withoutVersions(folder)) || files.some((path) => haveMoved.has(path)))
      return false;
    const found = now.view.lookup(folder);
    const isEmpty = found.status === "found" && found.node.type === "directory" && found.node.children.size === 0;
    return found.status === "missing" || isEmpty || files.length >= SEVERAL;
  };
  return {
    programs,
    data,
    moved: haveMoved,
    paths: new Set([
      ...programs,
      ...data,
      ...[...held.keys()].filter((folder) => isMissing(folder) && !isMadeAtStart(folder)),
    ]),
    folders: new Map([...held].filter(isGone)),
  };
}

/** Whether the previous release ran this program by its name. */
export function wasOnPath(path: string, { before }: Releases): boolean {
  const real = (each: string): string => before.view.lookup(each, { follow: false }).path;
  return searchPath(posix.basename(path), before).matches.some((match) => real(match.path) === path);
}

/** Its name still finds a program, and not just another one that it used to hide, as a wrapper does. */
function hasMovedAlongPath(path: string, releases: Releases): boolean {
  const { before, now } = releases;
  const [match] = wasOnPath(path, releases) ? searchPath(posix.basename(path), now).matches : [];
  const hidden = match && before.view.file(match.path);
  return match !== undefined && (!hidden || hidden.size === before.view.file(path)?.size);
}

function byFolder(paths: string[]): Map<string, string[]> {
  const folders = new Map<string, string[]>();
  for (const path of paths) {
    for (const folder of foldersAbove(path)) {
      const files = folders.get(folder) ?? [];
      files.push(path);
      folders.set(folder, files);
    }
  }
  return folders;
}
