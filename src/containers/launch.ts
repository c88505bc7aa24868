import { posix } from "node:path";
import { DEFAULT_CAPABILITIES } from "../domain/capabilities.ts";
import type { Container } from "../domain/container.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../domain/unknown.ts";
import type { View } from "../filesystem/view.ts";
import type { Origin, Pod, PodContainer, Value, Volume, Word } from "../kubernetes/pod/model.ts";
import { fill, supplied } from "../kubernetes/pod/values.ts";
import { filesBeneath } from "../kubernetes/pod/volume-paths.ts";
import { resolveUser } from "../startup/access/identity.ts";
import type { Subject } from "../startup/process/subject.ts";
import type { Cluster } from "./cluster.ts";
import type { Entry } from "./copying.ts";

/** A container with its cluster's values filled in, and without what is never granted. Equal launches run once. */
export interface Launch {
  argv: string[];
  env: [name: string, value: string][];
  user: string;
  groups: string[];
  workingDir: string;
  capabilities: string[];
  noNewPrivileges: boolean;
  hasReadOnlyRoot: boolean;
  stdin: boolean;
  tty: boolean;
  hostname: string;
  firstOpenPort: number;
  isInit: boolean;
  mounts: LaunchMount[];
}

export interface LaunchMount {
  /** With links resolved. */
  path: string;
  isReadOnly: boolean;
  files: Entry[];
  /** Set for an emptyDir, which the pod's containers share. */
  emptyDir?: { name: string; subPath: string };
  /** For an emptyDir: the image has a file here, so it must be a file that is mounted. */
  coversFile?: boolean;
}

/** These act only on the container's own namespaces and limits. No other is granted, even if the manifest asks for it. */
export const GRANTABLE = [...DEFAULT_CAPABILITIES, "NET_ADMIN", "NET_BROADCAST", "IPC_LOCK"];

const THE_RUNTIMES_OWN = /^\/((proc|sys|dev)(\/|$)|etc\/(hosts|hostname|resolv\.conf)$|$)/;

export function launchOf(pod: Pod, container: PodContainer, { bare, image }: Subject, cluster: Cluster): Launch {
  const { setting, volumes } = container;
  const env = environmentOf(pod, container, cluster);
  const textOf = (value: Value): string =>
    fill(
      value,
      (origin) =>
        (origin.from === "variable" ? env.get(origin.name) : undefined) ?? String(cluster.valueOf(pod, origin)),
    );
  const mounts = volumes.flatMap((volume) => {
    const subPath = textOf(volume.subPath);
    return mountOf(volume, subPath, filesBeneath(subPath, filesOf(pod, volume, cluster)), bare);
  });
  return {
    argv: argumentsOf(container.command.words).map(textOf),
    env: [...env],
    ...userOf(setting, bare),
    workingDir: isKnown(setting.workingDir) ? setting.workingDir : image.config.workingDir,
    capabilities: GRANTABLE.filter((name) => setting.capabilities.granted.has(name)),
    noNewPrivileges: setting.noNewPrivileges,
    hasReadOnlyRoot: setting.hasReadOnlyRoot ?? false,
    stdin: container.stdin,
    tty: container.tty,
    hostname: cluster.nameOf(pod),
    firstOpenPort: pod.firstOpenPort,
    isInit: container.role === "init",
    mounts: [...new Map(mounts.map((mount) => [mount.path, mount])).values()],
  };
}

/** An action that writes any number of arguments writes none, unless it follows a flag that may need a value. */
export function argumentsOf(words: Word[]): Word[] {
  return words.filter(({ text }, index) => text !== UNKNOWN_WORDS || /^-[^=]+$/.test(words[index - 1]?.text ?? ""));
}

function environmentOf(pod: Pod, { unlisted, variables }: PodContainer, cluster: Cluster): Map<string, string> {
  const env = new Map(cluster.variablesOf(pod));
  const supply = (origin: Origin): string =>
    (origin.from === "variable" ? env.get(origin.name) : undefined) ?? String(cluster.valueOf(pod, origin));
  for (const { prefix, ...object } of unlisted)
    for (const key of cluster.keysOf(pod, object)) env.set(prefix + key, supply({ ...object, key }));
  for (const [name, value] of variables) if (/^[^=]+$/.test(name)) env.set(name, fill(value, supply));
  return env;
}

/** By their paths in the whole volume. */
function filesOf(pod: Pod, volume: Volume, cluster: Cluster): Entry[] {
  const unlisted = volume.unlisted.flatMap(({ mode, gid, ...object }) =>
    cluster.keysOf(pod, object, volume).map((key) => ({ path: key, mode, gid, ...supplied({ ...object, key }) })),
  );
  return [...volume.listed, ...unlisted].map((file) => {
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
    return { path, text, mode, gid };
  });
}

/** By number, since Docker and the kubelet read `user:group` differently. Empty is the image's USER. */
function userOf({ user }: Container, view: View): Pick<Launch, "user" | "groups"> {
  const group = user.group !== undefined && isKnown(user.group) ? user.group : undefined;
  const extraGroups = user.extraGroups.filter((each) => /^\d+$/.test(each));
  const { identity, fault } = resolveUser(view, { ...user, group, extraGroups });
  // The runtime will refuse it with its own message.
  if (fault) return { user: group ? `${user.name}:${group}` : user.name, groups: [] };
  if (identity.uid === undefined) return { user: "", groups: extraGroups };
  const groups = [...(identity.groups ?? [])].filter((gid) => gid !== identity.gid);
  return { user: `${identity.uid}:${identity.gid ?? 0}`, groups: groups.map(String) };
}

function mountOf(volume: Volume, subPath: string, given: Entry[], image: View): LaunchMount[] {
  const { name, type, isReadOnly = false } = volume;
  const covered = image.lookup(volume.path);
  if (!canMountAt(covered.path)) return [];
  const files = volume.isFile ? [{ path: "", text: "", mode: 0o644, gid: 0 }] : given;
  const mount = { path: covered.path, isReadOnly, files };
  // An unknown volume may be a file or a folder. What the image has at that path is the best guess.
  const differs = covered.status === "found" && (covered.node.type === "directory") === isFile({ files });
  if (type === "emptyDir") return [{ ...mount, emptyDir: { name, subPath }, coversFile: differs }];
  return differs && !volume.files ? [] : [mount];
}

/** Engines split the text of a mount at colons and commas, so a path with one could add settings to it. */
export function canMountAt(realPath: string): boolean {
  return isKnown(realPath) && !THE_RUNTIMES_OWN.test(realPath) && !/[:,"\p{C}]/u.test(realPath);
}

export function isFile({ files }: { files: Entry[] }): boolean {
  return files.some(({ path, type }) => path === "" && type !== "directory");
}
