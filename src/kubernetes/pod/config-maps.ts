import { isUtf8 } from "node:buffer";
import type { Item } from "../../documents/item.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import { isOpen, textOf } from "../fields.ts";
import type { KubernetesObject } from "../installation.ts";
import type { Value } from "./model.ts";
import type { PodTemplate } from "./templates.ts";
import { literal, supplied } from "./values.ts";

type ConfigMapData = ReadonlyMap<string, Value & { source: SourceLocation; isBinary: boolean }>;

/** What the pod gets from the ConfigMap of this name. Undefined if that is not certain. */
export function configMapData(pod: PodTemplate, name: Item | undefined): ConfigMapData | undefined {
  const [first, ...others] = pod.installation.referredTo(pod, "ConfigMap", name).map(dataOf);
  return others.every((data) => isSame(data, first)) ? first : undefined;
}

/** Undefined where a template adds keys, or where something in the cluster will: an empty one is there to be filled. */
function dataOf({ item, name }: KubernetesObject): ConfigMapData | undefined {
  const [data, binary] = [item.get("data"), item.get("binaryData")];
  const marks = ["labels", "annotations"].flatMap((key) => [...(item.get("metadata", key)?.map?.keys() ?? [])]);
  if ([item, data, binary].some(isOpen) || marks.some((key) => key.includes("inject"))) return undefined;
  const entries = (values: Item | undefined, isBinary: boolean) =>
    Array.from(values?.map ?? [], ([key, value]) => {
      const text = isBinary ? fromBase64(textOf(value) ?? "") : (textOf(value) ?? "");
      const content = text === undefined ? supplied({ from: "configMap", name, key }) : literal(text);
      return [key, { ...content, source: value.source, isBinary }] as const;
    });
  const all = new Map([...entries(data, false), ...entries(binary, true)]);
  return all.size > 0 ? all : undefined;
}

/** Undefined for bytes that are not text. */
function fromBase64(text: string): string | undefined {
  const bytes = Buffer.from(text, "base64");
  return isKnown(text) && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
}

function isSame(a: ConfigMapData | undefined, b: ConfigMapData | undefined): boolean {
  return a?.size === b?.size && [...(a ?? [])].every(([key, { text }]) => b?.get(key)?.text === text);
}
