import { isUtf8 } from "node:buffer";
import type { Item } from "../../../documents/item.ts";
import type { SourceLocation } from "../../../domain/findings.ts";
import { isKnown, UNKNOWN } from "../../../domain/unknown.ts";
import type { Requirement } from "../../model.ts";
import { withoutMarks } from "../files/template.ts";
import { type ConfigMap, isOpen, type Pod, textOf } from "./pods.ts";

export type ConfigMapData = ReadonlyMap<string, { text: string; source: SourceLocation; isBinary: boolean }>;

/** The ConfigMaps among the workloads. */
export class ConfigMaps {
  private readonly byName = new Map<string, { configMap: ConfigMap; data: ConfigMapData | undefined }[]>();

  constructor(private readonly all: ConfigMap[]) {
    for (const configMap of all) {
      const named = this.byName.get(configMap.name) ?? [];
      named.push({ configMap, data: dataOf(configMap.item) });
      this.byName.set(configMap.name, named);
    }
  }

  /** What the pod gets under this name. Undefined if that is not certain. */
  find(pod: Pod, name: Item | undefined): ConfigMapData | undefined {
    const named = (name?.text && this.byName.get(pod.manifests.restore(name.text))) || [];
    const visible = named.filter(
      ({ configMap: { namespace } }) => !namespace || !pod.namespace || namespace === pod.namespace,
    );
    // Two overlays may each have a ConfigMap of this name, so the pod's own manifests come first.
    const beside = visible.filter(({ configMap }) => configMap.reading === pod.reading);
    const [first, ...others] = beside.length > 0 ? beside : visible;
    return others.every(({ data }) => isSame(data, first?.data)) ? first?.data : undefined;
  }

  /** Each value must be free of invisible characters. */
  requirements(): Requirement[] {
    return this.all.flatMap(({ label: by, item }) =>
      Array.from(
        item.get("data")?.map ?? [],
        ([key, value]): Requirement => ({
          kind: "text",
          name: `${by}: ${withoutMarks(key)}`,
          need: { by, source: value.source },
          path: `${by}/${withoutMarks(key)}`,
          text: textOf(value) ?? "",
        }),
      ),
    );
  }
}

/** Undefined where a template adds keys, or where something in the cluster will: an empty one is there to be filled. */
function dataOf(configMap: Item): ConfigMapData | undefined {
  const [data, binary] = [configMap.get("data"), configMap.get("binaryData")];
  const marks = ["labels", "annotations"].flatMap((key) => [...(configMap.get("metadata", key)?.map?.keys() ?? [])]);
  if ([configMap, data, binary].some(isOpen) || marks.some((key) => key.includes("inject"))) return undefined;
  const entries = (item: Item | undefined, isBinary: boolean) =>
    Array.from(item?.map ?? [], ([key, value]) => {
      const text = textOf(value) ?? "";
      return [key, { text: isBinary ? fromBase64(text) : text, source: value.source, isBinary }] as const;
    });
  const all = new Map([...entries(data, false), ...entries(binary, true)]);
  return all.size > 0 ? all : undefined;
}

function fromBase64(text: string): string {
  const bytes = Buffer.from(text, "base64");
  return isKnown(text) && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : UNKNOWN;
}

function isSame(a: ConfigMapData | undefined, b: ConfigMapData | undefined): boolean {
  return a?.size === b?.size && [...(a ?? [])].every(([key, { text }]) => b?.get(key)?.text === text);
}
