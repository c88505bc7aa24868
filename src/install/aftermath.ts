// What an install leaves for the other checks: the workloads that the operator created, and the pods that it did not start.

import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { asObject, type JsonObject } from "../foundation/json.ts";
import type { Image } from "../image/model.ts";
import type { Installation } from "../kubernetes/installation.ts";
import { argvOf, type Pod, type PodContainer, writtenOf } from "../kubernetes/pod/model.ts";
import { workloadsOf } from "../kubernetes/workloads.ts";
import { DEFAULT_START, argvOf as defaultArgvOf } from "../requirements/image-config.ts";
import { imageDefaults, type Plan, type PlatformPlan } from "../requirements/plan.ts";
import { fromWorkloads } from "../requirements/workloads.ts";
import { Subject } from "../startup/process/subject.ts";
import { installationOf } from "./api/installation.ts";
import type { ApiObject, DataHolder } from "./api/objects.ts";
import type { ClusterState } from "./api/state.ts";
import type { PodWorker } from "./node/pod-worker.ts";
import { objectsOf } from "./release/release.ts";
import type { Rollout } from "./rollout.ts";
import { isUp } from "./verdict/summary.ts";

export interface Aftermath {
  /** The workloads that the operator created, as YAML. */
  yaml: string;
  /** The same as objects, and the text of the samples that led to them. */
  installation: Installation;
  samples: string;
  /** What those ask of each platform of this image. */
  created: PlatformPlan[];
  /** For each platform that has any, the pods that are left for a trial start. */
  unstarted: PlatformPlan[];
  /** The IDs of the commands that were seen to start. */
  settles: string[];
}

export function baselineOn({ requirements }: PlatformPlan): { image: Image; subject: Subject } | undefined {
  const found = requirements.find((each) => each.kind === "baseline");
  return found && { image: found.release, subject: new Subject(found.previous, found.tree) };
}

/** `installed` is the one of `platforms` that the rollout ran. */
export function aftermathOf(
  plan: Plan,
  names: string[],
  platforms: PlatformPlan[],
  installed: PlatformPlan,
  { created: objects, workers, release }: Rollout,
  state: ClusterState,
): Aftermath {
  const manifests = manifestsOf(objects, state.configMap.all);
  // They are written nowhere, so findings point at what led to them.
  const source = (release.samples[0] ?? objectsOf(release)[0])?.item.source;
  const workloads = workloadsOf(installationOf(manifests, source), names);
  const podsOn = ({ image }: Subject): Pod[] => workloads.podsOn(image.platform, imageDefaults(plan, image));
  const created = platforms.map(({ subject }) => {
    const pods = podsOn(subject);
    return {
      subject,
      pods,
      requirements: fromWorkloads(workloads.installation, pods, plan.options.writable).requirements,
    };
  });

  const ranAs = (pod: Pod): PodWorker[] => workers.filter((worker) => hasRun(worker, pod));
  const unstarted = platforms.flatMap((planned): PlatformPlan[] => {
    const { subject } = planned;
    const baseline = baselineOn(planned);
    // A pod's ID is its place among its own workloads, so the two lists would share some.
    const all = (own: Pod[], of: Subject): Pod[] => [
      ...(plan.options.trialStart ? own : []),
      ...podsOn(of).map((pod) => ({ ...pod, id: -1 - pod.id })),
    ];
    const pods = all(planned.pods, subject).filter((pod) => planned !== installed || ranAs(pod).length === 0);
    if (pods.length === 0) return [];
    return [
      {
        ...planned,
        pods,
        ...(baseline && { baseline: { ...baseline, pods: all(planned.baseline?.pods ?? [], baseline.subject) } }),
      },
    ];
  });

  const up = [...installed.pods, ...podsOn(installed.subject)].filter((pod) =>
    ranAs(pod).some(({ containers }) => isUp({ containers: containers.map(({ seen }) => seen) })),
  );
  const idsOf = ({ id, command }: PodContainer): string[] =>
    isDeepStrictEqual(argvOf(command), defaultArgvOf(installed.subject.image.config)) ? [id, DEFAULT_START] : [id];
  return {
    yaml: yamlOf(manifests, state.mask),
    installation: workloads.installation,
    samples: JSON.stringify(release.samples.map(({ body }) => body.spec)),
    created,
    unstarted,
    settles: up.flatMap((pod) => ours(pod).flatMap(idsOf)),
  };
}

const ours = ({ containers }: Pod): PodContainer[] => containers.filter(({ isOurs }) => isOurs);

/** Whether the node has started a pod that was made from this template. */
function hasRun({ pod: live, containers }: PodWorker, template: Pod): boolean {
  const essenceOf = ({ name, command, volumes }: PodContainer): string[] => [
    JSON.stringify([name, writtenOf(command)]),
    ...volumes.flatMap(({ isStandard, path }) => (isStandard ? [] : `${name} ${path}`)),
  ];
  // Admission and OLM add to a pod.
  const ran = ours(live).flatMap(essenceOf);
  return (
    containers.some(({ seen }) => seen.runs.length > 0) &&
    [...template.labels].every(([key, value]) => live.labels.get(key) === value) &&
    ours(template)
      .flatMap(essenceOf)
      .every((each) => ran.includes(each))
  );
}

/** With the ConfigMaps that they name, since a script may come from one. Secrets are left out. */
function manifestsOf(workloads: ApiObject[], configMaps: DataHolder[]): JsonObject[] {
  const isNamed = ({ metadata: { namespace, name } }: DataHolder): boolean =>
    name !== "kube-root-ca.crt" &&
    workloads.some(
      (each) => each.metadata.namespace === namespace && JSON.stringify(asObject(each).spec).includes(`"${name}"`),
    );
  const all = [...workloads, ...configMaps.filter(isNamed)].map((object) => {
    const { apiVersion, kind, metadata, status: _, ...rest } = asObject(object) as JsonObject & ApiObject;
    const { name, namespace, labels, annotations } = metadata;
    return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, ...rest };
  });
  // One that was deleted and created again counts once.
  return [
    ...new Map(
      all.map((each) => [JSON.stringify([each.kind, each.metadata.namespace, each.metadata.name]), each]),
    ).values(),
  ];
}

/** Kubernetes reads YAML 1.1, so words such as `yes` must be quoted. A variable may hold a copy of a Secret. */
function yamlOf(items: JsonObject[], mask: (text: string) => string): string {
  const masked = (key: unknown, value: unknown): unknown =>
    key === "value" && typeof value === "string" ? mask(value) : value;
  return stringify({ apiVersion: "v1", kind: "List", items }, masked, {
    version: "1.1",
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
}
