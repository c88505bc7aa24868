import type { Item } from "../../documents/item.ts";
import { textOf } from "../fields.ts";
import { type Installation, identify, OPAQUE_KINDS, type Placed } from "../installation.ts";
import type { PodContainer } from "./model.ts";

/** A pod spec as it is written. */
export interface PodTemplate extends Placed {
  /** Its owner's kind. A deployment of a ClusterServiceVersion is a "Deployment". */
  kind: string | undefined;
  ownerName: string | undefined;
  /** The spec that has this one as its `template`. */
  owner: Item | undefined;
  spec: Item;
  /** The pod's own metadata first, and then that of the resources around it. */
  metadata: (Item | undefined)[];
  isInstalledByOlm: boolean;
  installation: Installation;
}

export interface ContainerSpec extends Pick<PodContainer, "name" | "label" | "role"> {
  pod: PodTemplate;
  item: Item;
}

/** Their pods are restarted when they end, unless they say otherwise. */
export const RESTARTING_KINDS = [
  "Pod",
  "Deployment",
  "DaemonSet",
  "StatefulSet",
  "ReplicaSet",
  "ReplicationController",
  "DeploymentConfig",
  "Rollout",
];

type Surroundings = Omit<PodTemplate, "spec">;

/** Finds pod specs by their shape, so that Lists, OLM bundles and custom resources need no cases of their own. */
export function templatesOf(installation: Installation): PodTemplate[] {
  const top = {
    label: "pod",
    kind: undefined,
    ownerName: undefined,
    owner: undefined,
    namespace: undefined,
    metadata: [],
    isInstalledByOlm: false,
  };
  return installation.sources.flatMap((manifests) =>
    manifests.readings.flatMap((reading) =>
      reading.flatMap((document) => templatesIn(document, { ...top, manifests, reading, installation })),
    ),
  );
}

function templatesIn(item: Item, around: Surroundings): PodTemplate[] {
  if (item.get("containers")?.list || item.get("initContainers")?.list) return [{ ...around, spec: item }];
  if (item.list) return item.list.flatMap((child) => templatesIn(child, around));
  if (!item.map || OPAQUE_KINDS.includes(item.get("kind")?.text ?? "")) return [];
  const here = enter(item, around);
  return [...item.map.values()].flatMap((child) => templatesIn(child, here));
}

function enter(item: Item, around: Surroundings): Surroundings {
  const kind = item.get("kind")?.text;
  const metadata = item.get("spec") ? [item.get("metadata"), ...around.metadata] : around.metadata;
  if (kind) {
    const isInstalledByOlm = kind === "ClusterServiceVersion";
    const { name: ownerName, label, namespace } = identify(item, kind, around.manifests);
    return { ...around, ownerName, label, namespace, metadata, kind, isInstalledByOlm };
  }
  const name = item.get("spec", "template") && item.get("name")?.text;
  if (name === undefined) return { ...around, metadata, owner: item.get("template") ? item : around.owner };
  const label = `${around.label}, deployment ${around.manifests.restore(name)}`;
  return { ...around, metadata, label, ownerName: name, kind: around.isInstalledByOlm ? "Deployment" : around.kind };
}

/** In the order in which they start. */
export function containersOf(pod: PodTemplate): ContainerSpec[] {
  const listed = (key: string, noun: string): ContainerSpec[] =>
    (pod.spec.get(key)?.list ?? [])
      .filter((item) => item.map)
      .map((item) => {
        const name = textOf(item.get("name")) ?? "";
        const role = key === "containers" ? "main" : item.get("restartPolicy")?.text === "Always" ? "sidecar" : "init";
        return { pod, item, name, label: `${pod.label}, ${noun} ${name}`.trim(), role };
      });
  return [...listed("initContainers", "init container"), ...listed("containers", "container")];
}

/** False for a custom resource: its controller may add anything to the pod. */
export function isFinal({ kind = "" }: PodTemplate): boolean {
  return [...RESTARTING_KINDS, "Job", "CronJob"].includes(kind);
}
