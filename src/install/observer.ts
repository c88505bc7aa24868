// Gathers what a scenario shows of one release.

import { asArray, asObject, type JsonObject } from "../foundation/json.ts";
import { type ApiObject, keyOf, labelOf, nameOf } from "./api/objects.ts";
import type { InstallProgress } from "./apply/installer.ts";
import { now } from "./control-plane/audit.ts";
import type { PodWorker } from "./node/pod-worker.ts";
import type { Runtime } from "./node/runtime.ts";
import type { PodSeen, RolloutRecord } from "./observation.ts";
import { at } from "./release/manifest.ts";
import { objectsOf, type Release } from "./release/release.ts";
import type { Scenario } from "./scenario.ts";
import { isRoutine } from "./verdict/facts.ts";

/** A program that makes keys, or compiles, uses the CPU and sends no request. An idle one uses about a hundredth. */
const BUSY_SHARE = 0.1;
/** Each costs a request a second. */
const MOST_SAMPLES = 30;

export class Observer {
  readonly progress: InstallProgress = { objects: [], samples: [], helmFailures: [], unknownKinds: [] };
  /** Helm may be waiting for a hook. */
  isApplying = false;
  private readonly startedAt = now();
  private readonly hooksBefore: number;
  /** When it last saw the release at work in a way that no request shows. */
  changedAt = now();
  private measuredAt = now();

  constructor(
    private readonly scenario: Scenario,
    private readonly release: Release,
    private readonly runtime: Runtime,
  ) {
    this.hooksBefore = scenario.node.skippedHooks.length;
  }

  /** Those that run this release's image. */
  get workers(): PodWorker[] {
    return this.scenario.node.workers.filter(({ runtime }) => runtime === this.runtime);
  }

  /** The workloads that the operator has created in this scenario. */
  get created(): ApiObject[] {
    return [...this.scenario.plane.audit.created.values()];
  }

  get pods(): PodSeen[] {
    return this.workers.map((worker) => ({
      uid: worker.object.metadata.uid,
      workload: worker.workload,
      isCreated: this.isCreated(worker),
      isDeleted: worker.isDeleted,
      waitsFor: worker.waitsFor,
      obstacle: worker.obstacle,
      containers: worker.containers.map(({ seen }) => seen),
    }));
  }

  get observation(): RolloutRecord {
    const { release, progress, startedAt, pods, isApplying } = this;
    const { plane, state, prerequisites, builtIn } = this.scenario;
    const uids = new Set(pods.map(({ uid }) => uid));
    const accepted = [...progress.objects, ...progress.samples].flatMap((each) => (each.refusal ? [] : each.at));
    const changes = [this, plane.audit, ...this.workers].map(({ changedAt }) => changedAt);
    const refusedPods = [...plane.audit.refusedPods.values()].filter(({ last }) => last > startedAt);
    return {
      ...progress,
      release,
      prerequisites,
      unserved: this.unserved,
      pods,
      refusedPods: refusedPods.map(({ pod, ...rest }) => ({ workload: state.workloadOf(pod), ...rest })),
      requests: plane.audit.requests.filter(({ pod }) => pod !== undefined && uids.has(pod)),
      served: state.discovery.served,
      builtIn,
      isApplying,
      startedAt,
      changedAt: Math.max(...changes, ...accepted),
      now: now(),
    };
  }

  isCreated({ workload }: PodWorker): boolean {
    return this.created.some((each) => keyOf(nameOf(each)) === keyOf(workload));
  }

  noteChange(): void {
    this.changedAt = now();
  }

  /** Call it about once a second. It asks for what no watch reports. */
  async measure(): Promise<void> {
    const { state, plane } = this.scenario;
    const since = this.measuredAt - 1;
    this.measuredAt = now();
    await state.discovery.refresh();
    for (const sample of this.progress.samples.filter(({ refusal }) => !refusal).slice(0, MOST_SAMPLES)) {
      const path = state.discovery.pathOf(sample.manifest);
      sample.failure = path && failureIn((await state.api.send("GET", path)).body);
    }
    const asking = plane.audit.requests.flatMap((each) => (!isRoutine(each) && each.last > since ? each.pod : []));
    for (const worker of this.workers.filter((each) => each.isActive && !each.isDeleted)) {
      await worker.guardDisk();
      // What the operator has created may be busy for ever, and a container that keeps failing is busy with its starts.
      const steady = this.isCreated(worker) ? [] : worker.containers.filter(({ seen }) => seen.runs.length <= 2);
      const isBusy = (await Promise.all(steady.map((each) => each.cpuShare()))).some((share) => share > BUSY_SHARE);
      // One that uses the CPU for requests shows by those whether it does anything new.
      if (worker.isStarting || (isBusy && !asking.includes(worker.object.metadata.uid))) this.noteChange();
    }
  }

  private get unserved(): RolloutRecord["unserved"] {
    const { node, webhooks, state, prerequisites } = this.scenario;
    const hooks = node.skippedHooks.slice(this.hooksBefore).map((pod) => {
      const label = `the hook ${labelOf(state.workloadOf(pod))} of ${pod.spec.containers[0]?.image}`;
      return { type: "hook" as const, label };
    });
    // A webhook of the prerequisites is no part of the release.
    const served = [...webhooks.unserved.values()]
      .filter(({ owner }) => !prerequisites.some((each) => labelOf(each) === labelOf(nameOf(owner))))
      .map(({ name, image, service }) => ({
        type: "webhook" as const,
        label: `the webhook ${name} of ${image}`,
        service,
      }));
    const apis = objectsOf(this.release)
      .filter(({ kind, body }) => kind === "APIService" && at(body, "spec", "service"))
      .map(({ name }) => ({ type: "api" as const, label: `the aggregated API ${name}` }));
    return [...hooks, ...served, ...apis];
  }
}

/** "Not ready" is no failure here: the pods of other images never start. */
function failureIn(sample: JsonObject): string | undefined {
  const isBad = (word: unknown): boolean => /error|fail/i.test(`${word}`);
  const failed = asArray(at(sample, "status", "conditions"))
    .map(asObject)
    .find(({ type, status, reason }) => (isBad(type) ? status === "True" : status === "False" && isBad(reason)));
  return failed && `${failed.type}: ${failed.message || failed.reason}`;
}
