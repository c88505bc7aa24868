// One release on its way into a scenario: apply it, watch it, and know when there is no more to see.

import { setTimeout as sleep } from "node:timers/promises";
import type { ApiObject } from "./api/objects.ts";
import { now } from "./control-plane/audit.ts";
import type { PodWorker } from "./node/pod-worker.ts";
import type { Runtime } from "./node/runtime.ts";
import type { Applied } from "./observation.ts";
import { Observer } from "./observer.ts";
import type { ObjectManifest } from "./release/manifest.ts";
import { objectsOf, type Release } from "./release/release.ts";
import type { Scenario } from "./scenario.ts";
import { type InstallVerdict, judge } from "./verdict/judge.ts";
import { type InstallProblem, notVerified } from "./verdict/problem.ts";
import { isUp } from "./verdict/summary.ts";

/** In seconds. Clients retry every 10 s, so a shorter quiet could hide one that is stuck. */
const QUIET = 12;
/** Enough for the faults that come together with a certain one, or for the rest of a reconcile. */
const BRIEF_QUIET = 3;
const LONGEST_WAIT = 240;
const TICK_MS = 100;
const JUDGE_EVERY = 1;

/** A release, and the image that its pods run. */
export interface ReleaseWithImage {
  release: Release;
  runtime: Runtime;
}

export interface Manner {
  /** It starts each line of progress. */
  title: string;
  /** Whether it matters how a problem that may still change turns out. */
  isWorthWaitingFor(problem: InstallProblem): boolean;
}

export interface Wait {
  /** What progress lines say. */
  doing: string;
  /** The wait ends as soon as this holds. */
  until?(): boolean | Promise<boolean>;
  /** If this holds, a brief quiet is enough. */
  isEnough?(verdict: InstallVerdict): boolean;
}

const isFinalError = ({ severity, isFinal = false }: InstallProblem): boolean => severity === "error" && isFinal;

export class Rollout {
  readonly release: Release;
  /** Those of the last verdict. */
  problems: InstallProblem[] = [];
  private readonly runtime: Runtime;
  private readonly observer: Observer;
  private isUnsettled = false;

  constructor(
    private readonly scenario: Scenario,
    { release, runtime }: ReleaseWithImage,
    private readonly manner: Manner,
  ) {
    [this.release, this.runtime] = [release, runtime];
    this.observer = new Observer(scenario, release, runtime);
  }

  get workers(): PodWorker[] {
    return this.observer.workers;
  }

  get created(): ApiObject[] {
    return this.observer.created;
  }

  get verdict(): InstallVerdict {
    const { facts, problems } = judge(this.observer.observation);
    if (this.isUnsettled) problems.push(notVerified("settling", `it was still busy after ${LONGEST_WAIT} s`, ""));
    const { mask } = this.scenario.state;
    for (const { evidence = [] } of problems) for (const each of evidence) each.text = mask(each.text);
    this.problems = problems;
    return { facts, problems };
  }

  /** False if it could not be applied, or its hooks did not finish. */
  async apply(appliesCrds = false): Promise<boolean> {
    const { observer, release } = this;
    const { installer, node } = this.scenario;
    const text = JSON.stringify(objectsOf(release).map(({ body }) => body));
    node.use(this.runtime, (image) => text.includes(`"image":${JSON.stringify(image)}`));
    const stopper = new AbortController();
    observer.isApplying = true;
    const applying = installer.install(release, observer.progress, appliesCrds, stopper.signal).finally(() => {
      observer.isApplying = false;
      observer.noteChange();
    });
    applying.catch(() => {});
    if (await this.wait({ doing: "applying the workloads", until: () => !observer.isApplying }))
      return (await applying) && !this.verdict.problems.some(isFinalError);
    stopper.abort();
    return false;
  }

  /** False if it has failed instead. One that only stays unready may be waiting for its samples. */
  async becomeReady(): Promise<boolean> {
    const { observer, runtime } = this;
    const { node, webhooks } = this.scenario;
    const isOld = (worker: PodWorker): boolean =>
      worker.runtime !== runtime && worker.isActive && !worker.isDeleted && !observer.isCreated(worker);
    const isReady = async (): Promise<boolean> => {
      const own = observer.pods.filter(({ isCreated, isDeleted }) => !isCreated && !isDeleted);
      const servers = own.filter(({ containers }) => containers.some(({ isTask }) => !isTask));
      return servers.length > 0 && servers.every(isUp) && !node.workers.some(isOld) && webhooks.areUp();
    };
    if (await this.wait({ doing: "waiting for the operator to be ready", until: isReady })) return true;
    return (
      !this.isUnsettled &&
      !this.problems.some(
        (each) => isFinalError(each) || (each.severity === "error" && each.isCause && !each.waitUntil),
      )
    );
  }

  /** It returns the first attempts. Those that may yet succeed are repeated while it waits. */
  async applySamples(samples: ObjectManifest[]): Promise<Applied[]> {
    const { installer, state } = this.scenario;
    await state.discovery.refresh();
    const applied = await installer.applier.applyAll(samples, this.release.namespace);
    this.observer.progress.samples.push(...applied);
    if (samples.length > 0) this.observer.noteChange();
    return applied;
  }

  /** Leaves samples out of the verdict. */
  forgetSamples(forgotten: Applied[]): void {
    const { progress } = this.observer;
    progress.samples = progress.samples.filter((each) => !forgotten.includes(each));
  }

  /** True if `until` ended it, and false if the verdict did. */
  async wait(wait: Wait): Promise<boolean> {
    const { state, plane, installer } = this.scenario;
    const { observer } = this;
    const { log } = state.api.context;
    log.info(`${this.manner.title}: ${wait.doing}`);
    const [began, told] = [now(), new Set<string>()];
    for (let next = began + JUDGE_EVERY; ; await sleep(TICK_MS, undefined, { signal: state.api.signal })) {
      plane.assertRunning();
      state.assertSound();
      if (await wait.until?.()) return true;
      if (now() < next) continue;
      await observer.measure();
      const { objects, samples } = observer.progress;
      if (!observer.isApplying)
        for (const each of [objects, samples]) await installer.retry(each, this.release.namespace);
      next = now() + JUDGE_EVERY;

      const { verdict } = this;
      const quiet = now() - verdict.facts.seen.changedAt;
      const doubt = verdict.problems.find(
        (each) => (each.waitUntil ?? 0) > now() && this.manner.isWorthWaitingFor(each),
      );
      if (quiet > this.quietNeeded(wait, verdict, doubt)) return false;
      this.isUnsettled = now() - began > LONGEST_WAIT;
      if (this.isUnsettled) return false;
      log.progress(
        `${this.manner.title}: ${wait.doing} (${Math.round(now() - began)} s, quiet for ${Math.floor(quiet)} s)`,
      );
      if (!doubt || quiet < QUIET || told.has(doubt.path)) continue;
      told.add(doubt.path);
      log.info(`${this.manner.title}: waiting longer. So far, ${doubt.why ?? doubt.message}`);
    }
  }

  private quietNeeded({ isEnough }: Wait, verdict: InstallVerdict, doubt: InstallProblem | undefined): number {
    const { problems } = verdict;
    if (problems.some(isFinalError)) return BRIEF_QUIET;
    // Only a fault ends the wait for helm.
    if (doubt || (this.observer.isApplying && !problems.some(({ isCause }) => isCause))) return Infinity;
    return isEnough?.(verdict) ? BRIEF_QUIET : QUIET;
  }
}
