// imagegate is the cluster's scheduler and its only kubelet. It takes the pods of this image, and leaves the rest pending.

import { type ApiObject, type ApiPod, controllerOf, type DaemonSet } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import type { ControlPlane } from "../control-plane/control-plane.ts";
import { HOOK } from "../release/release.ts";
import { PodWorker } from "./pod-worker.ts";
import type { Runtime } from "./runtime.ts";
import { statusOf } from "./status.ts";
import { NODE } from "./values.ts";

/** An operator may start a pod for each of many samples. A trial start checks the workloads that are left. */
const MOST_RUNNING = 16;

export class TrialNode {
  readonly workers: PodWorker[] = [];
  /** Helm's hooks of other images. They are reported as done, since helm waits for them. */
  readonly skippedHooks: ApiPod[] = [];
  private readonly isOurs = new Map<string, boolean>();
  private readonly taken = new Set<string>();
  private readonly labels = new Set<string>();
  private current: Runtime | undefined;
  private previous: { runtime: Runtime; images: Set<string> } | undefined;

  constructor(
    private readonly state: ClusterState,
    private readonly plane: ControlPlane,
  ) {
    const daemonSets = state.mirror<DaemonSet>("/apis/apps/v1/daemonsets");
    state.onChange(async () => this.reconcile());
    state.onChange(() => this.attract(daemonSets.all));
  }

  async register(architecture: string, version: string): Promise<void> {
    const labels = {
      "kubernetes.io/hostname": NODE.name,
      "kubernetes.io/os": "linux",
      "kubernetes.io/arch": architecture,
      "node-role.kubernetes.io/worker": "",
    };
    for (const key of Object.keys(labels)) this.labels.add(key);
    const capacity = { cpu: "2", memory: "8Gi", pods: "110" };
    const status = {
      capacity,
      allocatable: capacity,
      conditions: [{ type: "Ready", status: "True", reason: "KubeletReady" }],
      addresses: [
        { type: "InternalIP", address: NODE.ip },
        { type: "Hostname", address: NODE.name },
      ],
      nodeInfo: { architecture, operatingSystem: "linux", kubeletVersion: version },
    };
    await this.state.api.demand("POST", "/api/v1/nodes", { metadata: { name: NODE.name, labels }, status });
  }

  /** From now on, new pods run this image. Only names that just the last release uses keep its image. */
  use(runtime: Runtime, isNamed: (image: string) => boolean): void {
    const images = new Set(this.workers.flatMap((worker) => worker.images).filter((image) => !isNamed(image)));
    this.previous = this.current && { runtime: this.current, images };
    this.current = runtime;
  }

  /** Whether a pod, or a workload, has a container of this image. */
  runs(object: ApiObject): boolean {
    const { uid } = object.metadata;
    if (!this.isOurs.has(uid)) this.isOurs.set(uid, this.current?.podOf(object) !== undefined);
    return this.isOurs.get(uid) ?? false;
  }

  async stop(): Promise<void> {
    this.current = undefined;
    await Promise.all(this.workers.map((worker) => worker.stop()));
  }

  private reconcile(): void {
    const { state, current, previous } = this;
    if (!current) return;
    for (const worker of this.workers) worker.update();
    for (const pod of state.pods.all) {
      const { uid, deletionTimestamp } = pod.metadata;
      if (this.taken.has(uid) || deletionTimestamp || pod.spec.schedulingGates?.length) continue;
      if (this.runs(pod)) {
        if (this.workers.filter(({ isActive }) => isActive).length >= MOST_RUNNING) continue;
        const isOld = pod.spec.containers.some(({ image }) => previous?.images.has(image));
        const number = this.workers.length + 1;
        const ip = `127.64.${number >> 8}.${number & 255}`;
        this.workers.push(new PodWorker(state, this.plane, isOld && previous ? previous.runtime : current, pod, ip));
      } else if (this.isHook(pod)) {
        this.skippedHooks.push(pod);
        state.inBackground(this.reportDone(pod));
      } else continue;
      this.taken.add(uid);
    }
  }

  /** A DaemonSet makes pods only for the nodes that it selects, so the node gets the labels that users would give one. */
  private async attract(daemonSets: DaemonSet[]): Promise<void> {
    for (const daemonSet of daemonSets) {
      const wanted = Object.entries(daemonSet.spec.template.spec.nodeSelector ?? {}).filter(
        ([key]) => !this.labels.has(key),
      );
      if (wanted.length === 0 || !this.runs(daemonSet)) continue;
      for (const [key] of wanted) this.labels.add(key);
      await this.state.api.send("PATCH", `/api/v1/nodes/${NODE.name}`, {
        metadata: { labels: Object.fromEntries(wanted) },
      });
    }
  }

  private isHook(pod: ApiPod): boolean {
    const job = this.state.jobs.get(pod.metadata.namespace, controllerOf(pod)?.name ?? "");
    return pod.spec.restartPolicy !== "Always" && HOOK in ((job ?? pod).metadata.annotations ?? {});
  }

  private async reportDone(pod: ApiPod): Promise<void> {
    const { api, pods } = this.state;
    // It is never bound, so it can be deleted without its node.
    await api.send("PATCH", `${pods.pathOf(pod)}/status`, {
      status: statusOf(pod, [], NODE.ip, new Date().toISOString()),
    });
  }
}
