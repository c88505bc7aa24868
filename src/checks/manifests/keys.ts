// A key that a pod requires, and that the release's own ConfigMap or Secret lacks.

import type { Item } from "../../documents/item.ts";
import type { CheckResult } from "../../domain/results.ts";
import { isKnown } from "../../domain/unknown.ts";
import { didYouMean, someOf } from "../../foundation/wording.ts";
import { isFalse, isOpen, textOf, textsOf } from "../../kubernetes/fields.ts";
import type { KubernetesObject } from "../../kubernetes/installation.ts";
import { containersOf, isFinal, type PodTemplate } from "../../kubernetes/pod/templates.ts";

const KINDS = { configMap: "ConfigMap", secret: "Secret" };

interface KeyUse {
  by: string;
  kind: string;
  /** Has `name` or `secretName`, and `optional`. */
  reference: Item;
  key: Item | undefined;
}

export function checkKeys(pods: PodTemplate[]): CheckResult[] {
  const fillers = new Map<KubernetesObject, KubernetesObject | undefined>();
  return pods.filter(isFinal).flatMap((pod) =>
    usesIn(pod).flatMap(({ by, kind, reference, key: field }): CheckResult[] => {
      const key = textOf(field);
      const isRequired = !isOpen(reference) && isFalse(textOf(reference.get("optional")) ?? "false");
      if (!field || !key || !/^[\w.-]+$/.test(key) || !isRequired) return [];
      const holders = pod.installation.referredTo(pod, kind, reference.get("name") ?? reference.get("secretName"));
      const [holder] = holders;
      const keys = holders.map(keysOf);
      if (!holder || keys.some((each) => !each || each.includes(key))) return [];

      if (!fillers.has(holder)) fillers.set(holder, fillerOf(holder, pod));
      const [filler, present] = [fillers.get(holder), keys[0] ?? []];
      const effect = filler ? `The pod starts only if ${filler.label} leads to it being added` : "The pod cannot start";
      const fault = {
        rule: "invalid-manifest",
        severity: filler ? "warning" : "error",
        path: holder.label,
        subject: key,
        message: `${holder.label} has no key "${key}". ${effect}`,
        evidence: [{ label: "keys", text: someOf(present, 10) }],
        hint: `add the key, or correct the reference.${didYouMean(key, present)}`.replace(/\.$/, ""),
      } satisfies NonNullable<CheckResult["faults"]>[number];
      return [{ name: `${holder.label}: key ${key}`, need: { by, source: field.source }, faults: [fault] }];
    }),
  );
}

function usesIn(pod: PodTemplate): KeyUse[] {
  const containers = containersOf(pod);
  const listed = (key: string) =>
    containers.flatMap(({ item, label }) => (item.get(key)?.list ?? []).map((entry) => ({ label, entry })));
  // The kubelet does not set up a volume that no container mounts.
  const mounted = new Set(listed("volumeMounts").map(({ entry }) => entry.get("name")?.text));
  const volumes = (pod.spec.get("volumes")?.list ?? []).filter((volume) => mounted.has(volume.get("name")?.text));
  return Object.entries(KINDS).flatMap(([field, kind]) => [
    ...listed("env").flatMap(({ label, entry }) => {
      const reference = entry.get("valueFrom", `${field}KeyRef`);
      const by = `${label}, variable ${textOf(entry.get("name"))}`;
      return reference ? [{ by, kind, reference, key: reference.get("key") }] : [];
    }),
    ...volumes.flatMap((volume) =>
      [volume, ...(volume.get("projected", "sources")?.list ?? [])]
        .flatMap((source) => source.get(field) ?? [])
        .flatMap((reference) => {
          const by = `${pod.label}, volume ${textOf(volume.get("name"))}`;
          return (reference.get("items")?.list ?? []).map((item) => ({ by, kind, reference, key: item.get("key") }));
        }),
    ),
  ]);
}

/** Undefined where a template or the cluster adds keys. An empty object is there to be filled. */
function keysOf({ item }: KubernetesObject): string[] | undefined {
  const parts = ["data", "binaryData", "stringData"].map((key) => item.get(key));
  const marks = ["labels", "annotations"].flatMap((key) => [...textsOf(item.get("metadata", key)).keys()]);
  const isFilled =
    item.get("type")?.text === "kubernetes.io/service-account-token" ||
    marks.some((key) => /inject|replicat|reflect|secret-generator/.test(key));
  const keys = parts.flatMap((part) => [...(part?.map?.keys() ?? [])]);
  return isFilled || keys.length === 0 || [item, ...parts].some(isOpen) || !keys.every(isKnown) ? undefined : keys;
}

/** Something else that names the object, and so may write to it: a Job, a Role, or a resource such as a Certificate. */
function fillerOf({ name, kind }: KubernetesObject, user: PodTemplate): KubernetesObject | undefined {
  const has = (item: Item | undefined): boolean =>
    (item?.list ?? [...(item?.map?.values() ?? [])]).some(has) ||
    (item?.text?.split(/[^\w.-]+/).includes(name) ?? false);
  const inCommands = (item: Item): boolean =>
    item.list?.some(inCommands) ??
    [...(item.map ?? [])].some(([key, value]) => (/^(command|args|value)$/.test(key) ? has(value) : inCommands(value)));
  const mayWrite = (rule: Item): boolean =>
    has(rule.get("resourceNames")) &&
    (rule.get("resources")?.list ?? []).some(({ text }) => text === `${kind.toLowerCase()}s`) &&
    (rule.get("verbs")?.list ?? []).some(({ text = "" }) => /^(update|patch|\*)$/.test(text));
  return user.installation.objects.find(({ kind: other, item, label }) => {
    if (other.endsWith("Role")) return item.get("rules")?.list?.some(mayWrite);
    if (/^(Certificate|\w+Secret)$/.test(other)) return has(item.get("spec")) || has(item.get("metadata", "name"));
    return label !== user.label && /^(Job|CronJob|Pod|Deployment|StatefulSet)$/.test(other) && inCommands(item);
  });
}
