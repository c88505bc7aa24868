// One release on its way into a scenario: apply it, watch it, and know when there is no more to see.

import { setTimeout as sleep } from "node:timers/promises";
import { count } from "../foundation/wording.ts";
import { type ApiObject, keyOf, labelOf, nameOf } from "./api/objects.ts";
import type { Progress } from "./apply/installer.ts";
import { now } from "./control-plane/audit.ts";
import type { PodWorker } from "./node/pod-worker.ts";
import type { Runtime } from "./node/runtime.ts";
import type { Observation, PodSeen } from "./observation.ts";
import type { Manifest } from "./release/manifest.ts";
import { objectsOf, type Release } from "./release/release.ts";
import type { Scenario } from "./scenario.ts";
import { isRoutine } from "./verdict/facts.ts";
import { judge, type Verdict } from "./verdict/judge.ts";
import { notVerified } from "./verdict/problem.ts";
import { isUp } from "./verdict/summary.ts";

/** In seconds. Clients retry every 10 s, so a shorter quiet could hide one that is stuck. */
const QUIET = 12;
/** Enough for the faults that come together with a certain one, or for the rest of a reconcile. */
const BRIEF_QUIET = 3;
const LONGEST_WAIT = 240;
const TICK_MS = 100;
/** A program that makes keys, or compiles, uses the CPU and sends no request. An idle one uses about a hundredth. */
const BUSY_SHARE = 0.1;

export interface Wait {
  /** What progress lines say. */
  doing: string;
  /** The wait ends as soon as this holds. */
  until?(): boolean | Promise<boolean>;
  /** If this holds, a brief quiet is enough. */
  isEnough?(verdict: Verdict): boolean;
}

export class Rollout {
  private readonly progress: Progress = { objects: [], samples: [], helmFailures: [], unknownKinds: [] };
  private readonly startedAt = now();
  private readonly hooksBefore: number;
  private changedAt = now();
  private isApplying = false;
  private isUnsettled = false;

  /** `title` starts each progress line. With `hasBaseline`, a new need may be an error, so it is worth waiting for. */
  constructor(
    private readonly scenario: Scenario,
    readonly release: Release,
    private readonly runtime: Runtime,
    private readonly settings: { title: string; hasBaseline: boolean },
  ) {
    this.hooksBefore = scenario.node.skippedHooks.length;
  }

  get workers(): PodWorker[] {
    return this.scenario.node.workers.filter(({ runtime }) => runtime === this.runtime);
  }

  /** The workloads that the operator has created in this scenario. */
  get created(): ApiObject[] {
    return [...this.scenario.plane.audit.created.values()];
  }

  get verdict(): Verdict {
    const verdict = judge(this.observe(), this.settings.hasBaseline);
    if (this.isUnsettled)
      verdict.problems.push(notVerified("settling", `it was still busy after ${LONGEST_WAIT} s`, ""));
    const { mask } = this.scenario.state;
    for (const { evidence = [] } of verdict.problems) for (const each of evidence) each.text = mask(each.text);
    return verdict;
  }

  /** False if it could not be applied, or its hooks did not finish. */
  async apply(appliesCrds = false): Promise<boolean> {
    const { installer, node } = this.scenario;
    const text = JSON.stringify(objectsOf(this.release).map(({ body }) => body));
    node.use(this.runtime, (image) => text.includes(`"image":${JSON.stringify(image)}`));
    const stopper = new AbortController();
    this.isApplying = true;
    const applying = installer.install(this.release, this.progress, appliesCrds, stopper.signal).finally(() => {
      [this.isApplying, this.changedAt] = [false, now()];
    });
    applying.catch(() => {});
    if (await this.wait({ doing: "applying the workloads", until: () => !this.isApplying })) await applying;
    else stopper.abort();
    return !stopper.signal.aborted && !this.hasFailed;
  }

  /** False if it has failed instead. One that only stays unready may be waiting for its samples. */
  async becomeReady(): Promise<boolean> {
    const isReady = async (): Promise<boolean> => {
      const own = this.pods().filter(({ isCreated }) => !isCreated);
      const isOldGone = this.scenario.node.workers.every(
        (each) => each.runtime === this.runtime || each.isDeleted || !each.isActive || this.isCreated(each),
      );
      const live = own.filter(({ isDeleted }) => !isDeleted);
      return (
        live.some(({ containers }) => containers.some(({ isTask }) => !isTask)) &&
        live.every(isUp) &&
        isOldGone &&
        this.scenario.webhooks.areUp()
      );
    };
    return (await this.wait({ doing: "waiting for the operator to be ready", until: isReady })) || !this.hasFailed;
  }

  async applySamples(samples: Manifest[]): Promise<void> {
    const { installer, state } = this.scenario;
    await state.discovery.refresh();
    this.progress.samples.push(...(await installer.applier.applyAll(samples, this.release.namespace)));
    this.changedAt = now();
  }

  /** Leaves samples out of the verdict. */
  forgetSamples(isForgotten: (sample: Observation["samples"][number]) => boolean): void {
    this.progress.samples = this.progress.samples.filter((each) => !isForgotten(each));
  }

  /** True if `until` ended it, and false if the verdict did. */
  async wait({ doing, until, isEnough }: Wait): Promise<boolean> {
    const { state, plane } = this.scenario;
    const began = now();
    for (let next = began + 1; ; await sleep(TICK_MS, undefined, { signal: state.api.signal })) {
      plane.assertRunning();
      state.assertSound();
      if (await until?.()) return true;
      if (now() < next) continue;
      await this.lookAround(now() - next + 1);
      next = now() + 1;
      const { verdict } = this;
      const { changedAt, requests } = verdict.facts.seen;
      const doubt = verdict.problems.find(({ waitUntil = 0 }) => waitUntil > now());
      const note = doubt ? `; so far, ${doubt.why ?? doubt.message}` : "";
      const asked = count(
        requests.reduce((sum, each) => sum + each.count, 0),
        "request",
      );
      state.api.context.log.progress(
        `${this.settings.title}: ${doing} (${Math.round(now() - this.startedAt)} s, ${asked}${note})`,
      );
      const isFinal = verdict.problems.some(({ severity, isFinal }) => severity === "error" && isFinal);
      const isBrief = isFinal || (!doubt && isEnough?.(verdict));
      // Helm may be waiting for a hook. Only a fault ends that.
      const mayEnd = isFinal || (!doubt && (!this.isApplying || verdict.problems.some(({ isCause }) => isCause)));
      if (mayEnd && now() - changedAt > (isBrief ? BRIEF_QUIET : QUIET)) return false;
      this.isUnsettled = now() - began > LONGEST_WAIT;
      if (this.isUnsettled) return false;
    }
  }

  private get hasFailed(): boolean {
    const isOver = ({ severity, isFinal, isCause, waitUntil }: Verdict["problems"][number]): boolean =>
      severity === "error" && Boolean(isFinal || (isCause && !waitUntil && now() - this.observe().changedAt > QUIET));
    return (
      this.progress.helmFailures.length > 0 ||
      this.progress.objects.some(({ isByHelm, refusal }) => isByHelm && refusal) ||
      this.verdict.problems.some(isOver)
    );
  }

  /** What no watch reports. `seconds` have passed since the last call. */
  private async lookAround(seconds: number): Promise<void> {
    const { installer, state, plane } = this.scenario;
    await state.discovery.refresh();
    if (!this.isApplying) {
      for (const attempts of [this.progress.objects, this.progress.samples])
        await installer.retry(attempts, this.release.namespace);
    }
    for (const worker of this.workers.filter((each) => each.isActive && !each.isDeleted)) {
      await worker.guardDisk();
      const hasAsked = plane.audit.requests.some(
        (each) => each.pod === worker.object.metadata.uid && !isRoutine(each) && each.last > now() - 2 * seconds,
      );
      // What the operator has created may be busy for ever, and a container that keeps failing is busy with its starts.
      const steady = this.isCreated(worker) ? [] : worker.containers.filter(({ seen }) => seen.runs.length <= 2);
      const shares = await Promise.all(steady.map((each) => each.cpuShare()));
      if (worker.isStarting || (!hasAsked && shares.some((share) => share > BUSY_SHARE))) this.changedAt = now();
    }
  }

  private isCreated({ workload }: PodWorker): boolean {
    return this.created.some((each) => keyOf(nameOf(each)) === keyOf(workload));
  }

  private pods(): PodSeen[] {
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

  private observe(): Observation {
    const { release, progress, startedAt } = this;
    const { plane, state, prerequisites, builtIn } = this.scenario;
    const pods = this.pods();
    const uids = new Set(pods.map(({ uid }) => uid));
    const accepted = [...progress.objects, ...progress.samples].flatMap(({ at, refusal }) => (refusal ? [] : at));
    const refusedPods = [...plane.audit.refusedPods.values()].filter(({ last }) => last > startedAt);
    return {
      ...progress,
      release,
      prerequisites,
      unserved: this.unserved(),
      pods,
      refusedPods: refusedPods.map(({ pod, ...rest }) => ({ workload: state.workloadOf(pod), ...rest })),
      requests: plane.audit.requests.filter(({ pod }) => pod !== undefined && uids.has(pod)),
      served: state.discovery.served,
      builtIn,
      isApplying: this.isApplying,
      startedAt,
      changedAt: Math.max(
        this.changedAt,
        plane.audit.changedAt,
        ...accepted,
        ...this.workers.map(({ changedAt }) => changedAt),
      ),
      now: now(),
    };
  }

  private unserved(): Observation["unserved"] {
    const { node, webhooks, state, prerequisites } = this.scenario;
    const isSame = (a: { kind: string; name: string }) => (b: Manifest) => a.kind === b.kind && a.name === b.name;
    const hooks = node.skippedHooks.slice(this.hooksBefore).map((pod) => {
      const workload = state.workloadOf(pod);
      return { label: `the hook ${labelOf(workload)}`, image: pod.spec.containers[0]?.image ?? "", object: workload };
    });
    const served = Array.from(webhooks.unserved.values(), ({ owner, name, image, service }) => ({
      label: `the webhook ${name}`,
      image,
      service,
      object: nameOf(owner),
    }));
    return [...hooks, ...served]
      .filter(({ object }) => !prerequisites.some(isSame(object)))
      .map(({ object, ...rest }) => ({ ...rest, manifest: objectsOf(this.release).find(isSame(object)) }));
  }
}
