import type { Item } from "../../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../../domain/unknown.ts";
import type { Manifests } from "../files/manifests.ts";
import { withoutMarks } from "../files/template.ts";

/** A pod spec or a ConfigMap, and where it was found. */
export interface Resource {
  /** "Deployment web" */
  label: string;
  /** Undefined where it is chosen at install time. */
  namespace: string | undefined;
  /** Its file, chart, kustomization or bundle. */
  manifests: Manifests;
  /** The documents that are applied with it. A template has one such list for each of its readings. */
  reading: readonly Item[];
}

export interface ConfigMap extends Resource {
  /** As it was written, with any template actions. */
  name: string;
  item: Item;
}

export interface Pod extends Resource {
  /** Its owner's kind. A deployment of a ClusterServiceVersion is a "Deployment". */
  kind: string | undefined;
  spec: Item;
  /** The pod's own metadata first, and then that of the resources around it. */
  metadata: (Item | undefined)[];
  isInstalledByOlm: boolean;
}

export interface PodContainer {
  pod: Pod;
  item: Item;
  /** "Deployment web, init container setup" */
  label: string;
  /** An init container ends before the next container starts. A sidecar is listed with them, but keeps running. */
  role: "init" | "sidecar" | "main";
}

const RESTARTING_KINDS = [
  "Pod",
  "Deployment",
  "DaemonSet",
  "StatefulSet",
  "ReplicaSet",
  "ReplicationController",
  "DeploymentConfig",
  "Rollout",
];

/** A scalar, with any template action in it made unknown. */
export function textOf(item: Item | undefined): string | undefined {
  const text = item?.text;
  return text === undefined ? undefined : withoutMarks(text);
}

/** Kubernetes reads YAML 1.1, which has more words for true and false. */
export const isTrue = (text: string | undefined): boolean => /^(true|yes|on)$/i.test(text ?? "");
export const isFalse = (text: string | undefined): boolean => /^(false|no|off)$/i.test(text ?? "");

/** Finds pod specs by their shape, so that Lists, OLM bundles and custom resources need no cases of their own. */
export function findResources(manifests: Manifests): { pods: Pod[]; configMaps: ConfigMap[] } {
  const { restore } = manifests;
  const pods: Pod[] = [];
  const configMaps: ConfigMap[] = [];
  const visit = (item: Item, around: Omit<Pod, "spec">): void => {
    if (item.get("containers")?.list || item.get("initContainers")?.list) pods.push({ ...around, spec: item });
    else if (item.list) for (const child of item.list) visit(child, around);
    else if (item.map) {
      const kind = item.get("kind")?.text;
      const here = enter(item, around);
      if (kind === "ConfigMap")
        configMaps.push({ ...here, item, name: restore(item.get("metadata", "name")?.text ?? "") });
      else if (kind !== "CustomResourceDefinition") for (const child of item.map.values()) visit(child, here);
    }
  };
  const enter = (item: Item, around: Omit<Pod, "spec">): Omit<Pod, "spec"> => {
    const [kind, metadata] = [item.get("kind")?.text, item.get("metadata")];
    const namespace = textOf(metadata?.get("namespace"));
    const here = { ...around, metadata: item.get("spec") ? [metadata, ...around.metadata] : around.metadata };
    if (kind) {
      return {
        ...here,
        kind,
        label: restore(`${kind} ${metadata?.get("name")?.text ?? ""}`).trim(),
        // OLM replaces the namespace of a ClusterServiceVersion, which is usually "placeholder".
        namespace: namespace && isKnown(namespace) && kind !== "ClusterServiceVersion" ? namespace : undefined,
        isInstalledByOlm: kind === "ClusterServiceVersion",
      };
    }
    const name = item.get("spec", "template") && item.get("name")?.text;
    if (name === undefined) return here;
    const label = `${around.label}, deployment ${restore(name)}`;
    return { ...here, label, kind: around.isInstalledByOlm ? "Deployment" : around.kind };
  };
  for (const reading of manifests.readings) {
    const top = { label: "pod", kind: undefined, namespace: undefined, metadata: [], isInstalledByOlm: false };
    for (const document of reading) visit(document, { ...top, manifests, reading });
  }
  return { pods, configMaps };
}

/** In the order in which they start. */
export function containersOf(pod: Pod): PodContainer[] {
  const listed = (key: string, noun: string): PodContainer[] =>
    (pod.spec.get(key)?.list ?? [])
      .filter((item) => item.map)
      .map((item) => ({
        pod,
        item,
        label: `${pod.label}, ${noun} ${textOf(item.get("name")) ?? ""}`.trim(),
        role: key === "containers" ? "main" : item.get("restartPolicy")?.text === "Always" ? "sidecar" : "init",
      }));
  return [...listed("initContainers", "init container"), ...listed("containers", "container")];
}

export function volumeNamed({ spec }: Pod, name: string | undefined): Item | undefined {
  return spec.get("volumes")?.list?.find((volume) => textOf(volume.get("name")) === name);
}

/** False for a custom resource: its controller may add anything to the pod. */
export function isFinal({ kind = "" }: Pod): boolean {
  return [...RESTARTING_KINDS, "Job", "CronJob"].includes(kind);
}

/** Whether it is restarted when it ends, and has no terminal or input to wait on. */
export function mustStayUp({ pod, item, role }: PodContainer): boolean {
  const policy = textOf(item.get("restartPolicy") ?? pod.spec.get("restartPolicy")) ?? "Always";
  const mayWait = isOpen(item) || ["stdin", "tty"].some((key) => !isFalse(textOf(item.get(key)) ?? "false"));
  return !mayWait && role !== "init" && policy === "Always" && RESTARTING_KINDS.includes(pod.kind ?? "");
}

/** False where a node selector or a required affinity keeps the pod off this architecture. */
export function mayRunOn({ spec }: Pod, architecture: string): boolean {
  const label = "kubernetes.io/arch";
  const mayBe = (item: Item | undefined): boolean => !isKnown(textOf(item) ?? UNKNOWN) || item?.text === architecture;
  const allows = (expression: Item): boolean => {
    const [operator, values] = [expression.get("operator")?.text, expression.get("values")?.list];
    if (expression.get("key")?.text !== label || !values) return true;
    return operator === "In"
      ? values.some(mayBe)
      : operator !== "NotIn" || values.every(({ text }) => text !== architecture);
  };
  const terms = spec.get(
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
  )?.list;
  const isAllowed = terms?.some((term) => term.get("matchExpressions")?.list?.every(allows) ?? true) ?? true;
  return isAllowed && mayBe(spec.get("nodeSelector", label));
}

/** Whether a template fills in this list or mapping, or adds to it. */
export function isOpen(item: Item | undefined): boolean {
  const keys = [...(item?.map?.keys() ?? [])];
  return (item?.list ?? [item]).some((each) => each?.scalar) || !keys.every(isKnown);
}
