// One container of a pod: its starts, its probes, and its files.

import { setTimeout as sleep } from "node:timers/promises";
import type { RunningContainer } from "../../containers/container.ts";
import { GRANTABLE, type Launch } from "../../containers/launch.ts";
import type { RunningPod } from "../../containers/pod.ts";
import type { View } from "../../filesystem/view.ts";
import type { Pod, PodContainer, Probe } from "../../kubernetes/pod/model.ts";
import { FROM_THE_API } from "../../kubernetes/pod/volume-files.ts";
import { now } from "../control-plane/audit.ts";
import type { ContainerSeen, Run } from "../observation.ts";
import { watchProbes } from "./probing.ts";

/** The kubelet waits 10 s and more before a restart. That would only make the trial longer. */
const LONGEST_PAUSE = 5;
const FOR_EVER = 2 ** 31 - 1;
/** Long enough to give up a lease. */
const GRACE_MS = 2000;
/** What is missing here may be there on a node, or be written later. */
const NOT_OF_THE_IMAGE = /^\/(proc|sys|dev|run|var\/run|host\w*)(\/|$)|\/\.(kube|aws|azure|config|docker|cache)\//;

/** What a container needs from its pod. */
export interface PodContext {
  running: RunningPod;
  ip: string;
  restartPolicy: string;
  signal: AbortSignal;
  /** With a new token if `isNewStart`. Undefined once the pod is gone. */
  launchOf(isNewStart: boolean): Promise<Launch | undefined>;
  mask(text: string): string;
  onChange(): void;
  onExit(): Promise<void>;
}

export class ContainerWorker {
  readonly seen: ContainerSeen;
  /** The engine is making it, so the quiet means nothing. */
  isStarting = false;
  private current: { container: RunningContainer; files: string; around: PodContext } | undefined;
  private readonly probes: Probe[];
  private cpu: { at: number; seconds: number } | undefined;

  constructor(
    pod: Pod,
    readonly spec: PodContainer,
    image: View,
    restartPolicy: string,
  ) {
    const { name, role, setting, volumes } = spec;
    const lacks = (written: string): boolean => {
      const { path, status } = image.lookup(written, { cwd: setting.workingDir });
      const isMounted = volumes.some((each) => `${path}/`.startsWith(`${image.lookup(each.path).path}/`));
      return written !== "" && status !== "found" && !isMounted && !NOT_OF_THE_IMAGE.test(written);
    };
    // A probe may ask a sidecar of another image, which is left out.
    const others = pod.containers.flatMap(({ isOurs, ports }) => (isOurs ? [] : ports.map(({ port }) => port)));
    this.probes = spec.probes.filter(({ action }) => !("port" in action && others.includes(action.port)));
    const isTask = role === "init" || (role === "main" && restartPolicy !== "Always");
    this.seen = { name, isTask, runs: [], probes: [], readyAt: undefined, withheld: withheldFrom(pod, spec), lacks };
  }

  /** Starts it, again if its pod says so. True if it ended with 0. */
  async keepRunning(around: PodContext): Promise<boolean> {
    for (let pause = 0.5; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
      const exit = await this.runOnce(around);
      const isDone = exit !== undefined && "code" in exit && exit.code === 0;
      if (!exit || (this.seen.isTask && (isDone || around.restartPolicy === "Never"))) return isDone;
      await sleep(pause * 1000, undefined, { signal: around.signal });
    }
  }

  /** Writes the files of Secrets and ConfigMaps that have changed. An operator may fill its own certificate's Secret. */
  async refresh(): Promise<void> {
    const { current } = this;
    const launch = await current?.around.launchOf(false);
    if (!current || !launch || filesOf(launch) === current.files) return;
    current.files = filesOf(launch);
    await current.around.running.refresh(launch);
    current.around.onChange();
  }

  /** The share of a CPU that it has used since the last call. 0 where the engine does not measure that. */
  async cpuShare(): Promise<number> {
    const stats = await this.current?.container.handle
      ?.stats({ stream: false, "one-shot": true })
      .catch(() => undefined);
    const [before, after] = [this.cpu, { at: now(), seconds: (stats?.cpu_stats?.cpu_usage?.total_usage ?? 0) / 1e9 }];
    this.cpu = after;
    return before ? (after.seconds - before.seconds) / (after.at - before.at) : 0;
  }

  async terminate(): Promise<void> {
    const container = this.current?.container;
    // It may just have ended.
    await container?.handle?.kill({ signal: "SIGTERM" }).catch(() => {});
    await container?.wait(GRACE_MS);
  }

  private async runOnce(around: PodContext): Promise<Run["exit"]> {
    const { seen } = this;
    const start = async () => {
      const launch = await around.launchOf(true);
      return launch && { launch, startedAt: now(), container: await around.running.start(launch) };
    };
    this.isStarting = true;
    const started = await start().finally(() => {
      this.isStarting = false;
    });
    if (!started) return undefined;
    const { launch, startedAt, container } = started;
    const masked = (output: Run["stdout"]): Run["stdout"] => ({
      get text() {
        return around.mask(output.text);
      },
      get lastWrite() {
        return output.lastWrite;
      },
    });
    const run: Run = { startedAt, exit: undefined, stdout: masked(container.stdout), stderr: masked(container.stderr) };
    seen.runs.push(run);
    [this.current, this.cpu] = [{ container, files: filesOf(launch), around }, undefined];
    const ended = new AbortController();
    const target = { running: container, relay: around.running.relay, address: around.ip };
    const probing = watchProbes(
      this.probes,
      target,
      seen,
      around.onChange,
      AbortSignal.any([ended.signal, around.signal]),
    );
    around.onChange();
    const exit = await Promise.race([container.wait(FOR_EVER), probing.then(() => container.wait(FOR_EVER))]).finally(
      () => ended.abort(),
    );
    this.current = undefined;
    // An exit that was asked for is no failure.
    if (around.signal.aborted) return undefined;
    Object.assign(run, { exit, endedAt: now() });
    seen.readyAt = undefined;
    around.onChange();
    await Promise.all([container.stop(), around.onExit()]);
    return exit;
  }
}

const filesOf = ({ mounts }: Launch): string => JSON.stringify(mounts.filter(({ kind }) => kind === "given"));

function withheldFrom({ containers }: Pod, { hostAccess, setting, volumes }: PodContainer): string[] {
  const isFilled = (type = ""): boolean =>
    [...FROM_THE_API, "emptyDir", "persistentVolumeClaim", "ephemeral"].includes(type);
  const writers = containers.filter(
    ({ isOurs, role, writes }) =>
      !isOurs && (role !== "main" || volumes.some(({ name, type }) => type === "emptyDir" && writes.includes(name))),
  );
  return [
    ...writers.map(({ name }) => `the container ${name} of another image`),
    ...hostAccess,
    ...[...setting.capabilities.granted]
      .filter((name) => !GRANTABLE.includes(name))
      .map((name) => `the capability ${name}`),
    ...volumes.filter(({ type }) => !isFilled(type)).map(({ label }) => `the content of ${label}`),
  ];
}
