import type { Item } from "../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { isOpen, isTrue, quantityOf, textOf } from "../fields.ts";
import type { Environment } from "./environment.ts";
import type { Volume } from "./model.ts";
import { type ContainerSpec, containersOf } from "./templates.ts";
import { literal } from "./values.ts";
import { contentsOf, FROM_THE_API } from "./volume-files.ts";
import { filesBeneath } from "./volume-paths.ts";

const TYPE_NAMES = new Map([
  ["configMap", "ConfigMap"],
  ["secret", "Secret"],
  ["persistentVolumeClaim", "persistent"],
]);

type IsOurs = (container: ContainerSpec) => boolean;

/** One for each entry of `volumeMounts`. */
export function volumesOf(container: ContainerSpec, environment: Environment, isOurs: IsOurs): Volume[] {
  return (container.item.get("volumeMounts")?.list ?? []).flatMap((mount) => {
    const [name = UNKNOWN, path] = [textOf(mount.get("name")), textOf(mount.get("mountPath"))];
    if (!path || path.startsWith(UNKNOWN)) return [];
    const { type, source } = sourceOf(container, name);
    const written = isOpen(mount) ? UNKNOWN : textOf(mount.get("subPath"));
    const isReadOnly =
      [...FROM_THE_API, "image"].includes(type ?? "") ||
      [mount, source].some((each) => isTrue(textOf(each?.get("readOnly"))));
    const volume: Volume = {
      name,
      type,
      path: rooted(path),
      label: ["the", type && (TYPE_NAMES.get(type) ?? type), "volume", name].filter(Boolean).join(" "),
      subPath: written === undefined ? environment.expand(textOf(mount.get("subPathExpr")) ?? "") : literal(written),
      ...(isReadOnly && { isReadOnly }),
      content: "unknown",
      listed: [],
      unlisted: [],
    };
    return { ...volume, ...contentOf(container, volume, source, isOurs) };
  });
}

function sourceOf({ pod }: ContainerSpec, name: string): { type?: string; source?: Item | undefined } {
  const volume = isKnown(name) && pod.spec.get("volumes")?.list?.find((each) => textOf(each.get("name")) === name);
  if (!volume) return {};
  const types = [...(volume.map?.keys() ?? [])].filter((key) => key !== "name");
  if (!types.every(isKnown)) return {};
  // A volume that names no source is an emptyDir.
  const type = types.find((key) => volume.get(key)) ?? "emptyDir";
  return { type, source: volume.get(type) };
}

function contentOf(
  container: ContainerSpec,
  volume: Volume,
  source: Item | undefined,
  isOurs: IsOurs,
): Partial<Volume> {
  const { name, path, type = "", subPath } = volume;
  if (type === "hostPath") {
    const isFile = /File|Socket|Device/.test(textOf(source?.get("type")) ?? "");
    return { isFile, isNodesRoot: textOf(source?.get("path")) === "/" };
  }
  if (type === "emptyDir") {
    const lists = container.role === "init" ? ["initContainers"] : ["initContainers", "containers"];
    const hasUnknownWriters = lists.some((key) => isOpen(container.pod.spec.get(key)));
    const writers = otherWriters(container, name);
    const sizeLimit = quantityOf(textOf(source?.get("sizeLimit")) ?? "");
    return {
      ...(sizeLimit >= 1 && { sizeLimit: Math.ceil(sizeLimit) }),
      content: hasUnknownWriters || writers.length > 0 || !isKnown(path) ? "unknown" : "empty",
      isFilledByOthers: hasUnknownWriters || writers.some((other) => other.role !== "init" || !isOurs(other)),
    };
  }
  if (!source || !FROM_THE_API.includes(type)) return {};
  const { listed, unlisted, isComplete } = contentsOf(container.pod, type, source);
  const isReadable = isComplete && isKnown(path + subPath.text) && (type === "configMap" || type === "projected");
  // For a subPath that the volume lacks, the kubelet mounts an empty folder.
  return { listed, unlisted, ...(isReadable && { content: "empty", files: filesBeneath(subPath.text, listed) }) };
}

/** The names of the volumes that a container may write. UNKNOWN stands for any. */
export function writtenBy({ item }: ContainerSpec): string[] {
  const mounts = item.get("volumeMounts");
  if (isOpen(item) || isOpen(mounts)) return [UNKNOWN];
  return (mounts?.list ?? []).flatMap((mount) =>
    isTrue(textOf(mount.get("readOnly"))) ? [] : (textOf(mount.get("name")) ?? []),
  );
}

/** The other containers that may write to a volume before this one reads it. For an init container, only earlier ones. */
function otherWriters({ pod, item, role }: ContainerSpec, volume: string): ContainerSpec[] {
  const all = containersOf(pod);
  const position = all.findIndex((each) => each.item === item);
  const others = role === "init" ? all.slice(0, position) : all.toSpliced(position, 1);
  return others.filter((other) => writtenBy(other).some((name) => name === volume || name === UNKNOWN));
}
