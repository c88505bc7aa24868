import type { Item } from "../../../documents/item.ts";
import { TRIAL_MEMORY, TRIAL_POD } from "../../trial.ts";
import { type Pod, textOf } from "./pods.ts";

const LOOPBACK = "127.0.0.1";

export const namespaceOf = (pod: Pod): string => pod.namespace ?? "default";

/** A well-formed value for a `fieldRef` or a `resourceFieldRef`. Undefined for any other source. */
export function downwardValue(pod: Pod, source: Item | undefined): string | undefined {
  const resource = source?.get("resourceFieldRef");
  if (resource) return amountOf(textOf(resource.get("resource")) ?? "", textOf(resource.get("divisor")) ?? "1");
  const field = textOf(source?.get("fieldRef", "fieldPath")) ?? "";
  const [, group, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(field) ?? [];
  if (group) {
    const all = pod.metadata[0]?.get(group);
    if (key !== undefined) return textOf(all?.get(key));
    return Array.from(all?.map ?? [], ([name, value]) => `${name}=${JSON.stringify(textOf(value) ?? "")}`).join("\n");
  }
  if (/^status\.(pod|host)IPs?$/.test(field)) return LOOPBACK;
  return new Map([
    ["metadata.name", TRIAL_POD],
    ["metadata.namespace", namespaceOf(pod)],
    ["metadata.uid", "00000000-0000-4000-8000-000000000000"],
    ["spec.nodeName", "trial-node"],
    ["spec.serviceAccountName", textOf(pod.spec.get("serviceAccountName")) ?? "default"],
  ]).get(field);
}

/** One CPU, or the trial's memory limit, in units of the divisor. */
function amountOf(resource: string, divisor: string): string {
  if (resource.endsWith(".cpu")) return divisor === "1m" ? "1000" : "1";
  const [, prefix = "", binary] = /^1([kKMGTPE])(i?)$/.exec(divisor) ?? [];
  const power = prefix ? "KMGTPE".indexOf(prefix.toUpperCase()) + 1 : 0;
  return String(Math.ceil(TRIAL_MEMORY / (binary ? 1024 : 1000) ** power));
}
