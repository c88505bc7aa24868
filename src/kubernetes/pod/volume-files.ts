// The files of the volumes that the kubelet fills from the API: ConfigMaps, Secrets, the downward API and tokens.

import type { Item } from "../../documents/item.ts";
import type { MountedFile } from "../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { isOpen, isTrue, numberOf, textOf } from "../fields.ts";
import { configMapData } from "./config-maps.ts";
import { originOf } from "./environment.ts";
import type { Value, Variable, Volume, VolumeFile } from "./model.ts";
import { fsGroupOf } from "./security.ts";
import type { PodTemplate } from "./templates.ts";
import { supplied } from "./values.ts";

export const FROM_THE_API = ["configMap", "secret", "downwardAPI", "projected"];

export interface Contents extends Pick<Volume, "listed" | "unlisted"> {
  /** Whether `listed` certainly names every file. */
  isComplete: boolean;
}

type Access = Pick<MountedFile, "mode" | "gid">;

/** `volume` is the value of the key `type`, which is one of FROM_THE_API. */
export function contentsOf(pod: PodTemplate, type: string, volume: Item): Contents {
  const defaultMode = modeOf(volume.get("defaultMode")) ?? (isOpen(volume) ? 0o777 : 0o644);
  const accessOf = (entry?: Item): Access => withFsGroup(modeOf(entry?.get("mode")) ?? defaultMode, fsGroupOf(pod));
  const sources = volume.get("sources");
  const parts = (
    type === "projected" ? (sources?.list ?? []).flatMap(({ map }) => [...(map ?? [])]) : [[type, volume] as const]
  ).map(([kind, source]) => project(pod, kind, source, accessOf));
  const listed = parts.flatMap((part) => part.listed);
  return {
    listed: listed.filter(({ path }) => isKnown(path)),
    unlisted: parts.flatMap((part) => part.unlisted),
    isComplete:
      !isOpen(volume) &&
      !isOpen(sources) &&
      parts.every((part) => part.isComplete) &&
      listed.every(({ path }) => isKnown(path)),
  };
}

function project(pod: PodTemplate, kind: string, source: Item, accessOf: (entry?: Item) => Access): Contents {
  const from = kind === "configMap" || kind === "secret" ? kind : undefined;
  const name = textOf(source.get("name") ?? source.get("secretName")) ?? UNKNOWN;
  const data = from === "configMap" ? configMapData(pod, source.get("name")) : undefined;
  const fileAt = (path: string, { text, origins, source: line }: Variable, entry?: Item): VolumeFile => ({
    path,
    text,
    origins,
    ...accessOf(entry),
    ...(line && { source: line }),
  });
  const contentOf = (entry: Item, key: string): Value => {
    if (kind === "serviceAccountToken") return supplied({ from: "token", audience: textOf(entry.get("audience")) });
    return data?.get(key) ?? supplied(from ? { from, name, key } : originOf(entry));
  };

  const items = source.get("items");
  const entries = source.get("path") ? [source] : (items?.list ?? []);
  const isComplete =
    !isOpen(source) && !isOpen(items) && (data !== undefined || (from !== "configMap" && entries.length > 0));
  if (entries.length === 0) {
    const listed = Array.from(data ?? [], ([key, content]) => fileAt(key, content));
    return { listed, unlisted: from && !data ? [{ from, name, ...accessOf() }] : [], isComplete };
  }
  const listed = entries.flatMap((entry) => {
    const key = textOf(entry.get("key")) ?? "";
    const isLeftOut = data && isKnown(key) && !data.has(key) && isTrue(textOf(source.get("optional")));
    return isLeftOut ? [] : fileAt(textOf(entry.get("path")) ?? UNKNOWN, contentOf(entry, key), entry);
  });
  return { listed, unlisted: [], isComplete };
}

/** With fsGroup the kubelet lets that group read. Where the group is not known, any user may be in it. */
function withFsGroup(mode: number, fsGroup: string | undefined): Access {
  if (fsGroup === undefined) return { mode, gid: 0 };
  const [gid, forGroup] = [Number(fsGroup), mode | 0o440];
  return Number.isNaN(gid) ? { mode: forGroup | ((forGroup >> 3) & 7), gid: 0 } : { mode: forGroup, gid };
}

/** A mode that is not known forbids nothing. */
function modeOf(item: Item | undefined): number | undefined {
  const text = textOf(item);
  if (text === undefined) return undefined;
  return Number.isInteger(numberOf(text)) ? numberOf(text) & 0o777 : 0o777;
}
