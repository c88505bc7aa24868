import { posix } from "node:path";
import type { Item } from "../../../documents/item.ts";
import type { Mount, MountedFile } from "../../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../../domain/unknown.ts";
import { rooted } from "../../../foundation/names.ts";
import type { ConfigMaps } from "./config-maps.ts";
import type { Environment } from "./environment.ts";
import { containersOf, isOpen, isTrue, type Pod, type PodContainer, textOf, volumeNamed } from "./pods.ts";
import { fsGroupOf } from "./security.ts";

/** An entry of `volumeMounts`. */
export interface VolumeMount {
  name: string;
  path: string;
  /** The part of the volume that is mounted, or "" for all of it. */
  subPath: string;
  /** The key that gives the volume's source, such as "emptyDir". Undefined if that is not known. */
  type: string | undefined;
  isReadOnly: boolean;
}

const ALWAYS_READ_ONLY = ["configMap", "secret", "downwardAPI", "projected", "image"];
const TYPE_NAMES = new Map([
  ["configMap", "ConfigMap"],
  ["secret", "Secret"],
  ["persistentVolumeClaim", "persistent"],
]);

const tidy = (path: string): string => posix.join("/", path).replace(/^\/|\/$/g, "");

/** The rest of `path` beneath `folder`: "" if they are the same, undefined if it is not in `folder`. */
export function beneath(folder: string, path: string): string | undefined {
  const [top, whole] = [tidy(folder), tidy(path)];
  if (top === "" || top === whole) return whole.slice(top.length);
  return whole.startsWith(`${top}/`) ? whole.slice(top.length + 1) : undefined;
}

/** The files of a volume that its `subPath` selects, by their paths in the mount. */
export function filesBeneath(subPath: string, files: MountedFile[]): MountedFile[] {
  return files.flatMap((file) => {
    const rest = beneath(subPath, file.path);
    return rest === undefined ? [] : [{ ...file, path: rest }];
  });
}

export function volumeMountsOf({ pod, item }: PodContainer, environment: Environment): VolumeMount[] {
  return (item.get("volumeMounts")?.list ?? []).flatMap((mount) => {
    const [name = UNKNOWN, path] = [textOf(mount.get("name")), textOf(mount.get("mountPath"))];
    if (!path || path.startsWith(UNKNOWN)) return [];
    const volume = isKnown(name) ? volumeNamed(pod, name) : undefined;
    const types = [...(volume?.map?.keys() ?? [])].filter((key) => key !== "name");
    // A volume that names no source is an emptyDir.
    const type = volume && types.every(isKnown) ? (types.find((key) => volume.get(key)) ?? "emptyDir") : undefined;
    const subPath = textOf(mount.get("subPath")) ?? environment.expand(textOf(mount.get("subPathExpr")) ?? "");
    const isReadOnly =
      ALWAYS_READ_ONLY.includes(type ?? "") ||
      [mount, volume?.get(type ?? "")].some((each) => isTrue(textOf(each?.get("readOnly"))));
    return [{ name, path: rooted(path), subPath: isOpen(mount) ? UNKNOWN : subPath, type, isReadOnly }];
  });
}

export function mountsOf(container: PodContainer, environment: Environment, configMaps: ConfigMaps): Mount[] {
  return volumeMountsOf(container, environment).map(({ name, path, subPath, type, isReadOnly }) => {
    const label = ["the", type && (TYPE_NAMES.get(type) ?? type), "volume", name].filter(Boolean).join(" ");
    const mount: Mount = { path, label, content: "unknown", ...(isReadOnly && { isReadOnly }) };
    if (!isKnown(path)) return mount;
    if (type === "emptyDir") return mayBeFilled(container, name) ? mount : { ...mount, content: "empty" };
    const all = type && isKnown(subPath) ? filesOf(container.pod, name, type, configMaps) : undefined;
    if (!all) return mount;
    // For a subPath that the volume lacks, the kubelet mounts an empty folder.
    return { ...mount, content: "empty", files: filesBeneath(subPath, all) };
  });
}

export function mayWrite({ item }: PodContainer, volume: string): boolean {
  const mounts = item.get("volumeMounts");
  const isWritable = (mount: Item): boolean =>
    [volume, UNKNOWN].includes(textOf(mount.get("name")) ?? "") && !isTrue(textOf(mount.get("readOnly")));
  return isOpen(item) || isOpen(mounts) || (mounts?.list?.some(isWritable) ?? false);
}

/** The other containers that may write to a volume before this one reads it. For an init container, only earlier ones. */
export function otherWriters({ pod, item, role }: PodContainer, volume: string): PodContainer[] {
  const all = containersOf(pod);
  const position = all.findIndex((each) => each.item === item);
  const others = role === "init" ? all.slice(0, position) : all.toSpliced(position, 1);
  return others.filter((other) => mayWrite(other, volume));
}

/** Whether another container may have written to an emptyDir. */
function mayBeFilled(container: PodContainer, volume: string): boolean {
  const lists = container.role === "init" ? ["initContainers"] : ["initContainers", "containers"];
  return lists.some((key) => isOpen(container.pod.spec.get(key))) || otherWriters(container, volume).length > 0;
}

/** The files of a ConfigMap volume or a projected one. Undefined unless all their names are known. */
function filesOf(pod: Pod, name: string, type: string, configMaps: ConfigMaps): MountedFile[] | undefined {
  const volume = volumeNamed(pod, name)?.get(type);
  if (!volume || (type !== "configMap" && type !== "projected")) return undefined;
  const defaultMode = modeOf(volume.get("defaultMode")) ?? (isOpen(volume) ? 0o777 : 0o644);
  const fsGroup = fsGroupOf(pod);
  const fileAt = (
    path: string,
    entry: Item | undefined,
    content?: Pick<MountedFile, "text" | "source">,
  ): MountedFile => {
    const mode = modeOf(entry?.get("mode")) ?? defaultMode;
    const gid = Number(fsGroup ?? 0);
    // With fsGroup the kubelet lets that group read. Where the group is not known, any user may be in it.
    const forGroup = fsGroup === undefined ? mode : mode | 0o440;
    return {
      path,
      text: content?.text ?? UNKNOWN,
      mode: Number.isNaN(gid) ? forGroup | ((forGroup >> 3) & 7) : forGroup,
      gid: gid || 0,
      ...(content?.source && { source: content.source }),
    };
  };
  const project = (kind: string, source: Item): MountedFile[] | undefined => {
    const data = kind === "configMap" ? configMaps.find(pod, source.get("name")) : undefined;
    const items = source.get("items");
    if (isOpen(source) || isOpen(items) || (kind === "configMap" && !data)) return undefined;
    const entries = source.get("path") ? [source] : (items?.list ?? []);
    if (entries.length === 0) return data && Array.from(data, ([key, content]) => fileAt(key, undefined, content));
    const isOptional = isTrue(textOf(source.get("optional")));
    return entries.flatMap((entry) => {
      const key = textOf(entry.get("key")) ?? "";
      if (data && isKnown(key) && !data.has(key) && isOptional) return [];
      return fileAt(textOf(entry.get("path")) ?? UNKNOWN, entry, data?.get(key));
    });
  };
  const sources = volume.get("sources");
  const parts =
    type === "configMap"
      ? [project(type, volume)]
      : (sources?.list ?? []).flatMap((source) => Array.from(source.map ?? [], ([kind, item]) => project(kind, item)));
  const files = parts.flatMap((part) => part ?? []);
  const isComplete = !isOpen(volume) && !isOpen(sources) && !parts.includes(undefined);
  return isComplete && files.every(({ path }) => isKnown(path)) ? files : undefined;
}

/** To Kubernetes, 0755 is octal and 493 is decimal. A mode that is not known forbids nothing. */
function modeOf(item: Item | undefined): number | undefined {
  const text = textOf(item);
  if (text === undefined) return undefined;
  const mode = Number(text.replace(/^0(?=\d)/, "0o"));
  return Number.isInteger(mode) ? mode & 0o777 : 0o777;
}
