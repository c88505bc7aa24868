// Waits for a condition, and not for a time: until a container is ready, has ended, or shows no sign of getting further.

import type { Exit, RunningContainer } from "../../containers/container.ts";
import type { LaunchMount } from "../../containers/mounts.ts";
import type { Listener } from "../../containers/network.ts";
import { closedPort, type ProbeResult, type ProbeTarget, runProbe } from "../../containers/probes.ts";
import type { RunningProcess } from "../../containers/processes.ts";
import type { PodContainer, Port, Probe } from "../../kubernetes/pod/model.ts";
import { linesOf, type Stream } from "../failure/last-words.ts";
import { isAboutNetwork } from "../failure/network.ts";
import { Services } from "./services.ts";

const USUAL_LIMIT_SECONDS = 30;
const LONGEST_LIMIT_SECONDS = 600;
/** Kubernetes clients try again every 10 s. */
const QUIET_SECONDS = 12;
/** The share of one CPU above which a program may still be starting. */
const BUSY = 0.03;
const MOST_OTHER_PORTS = 4;

/** All that was seen of one container. */
export interface Observation {
  /** Undefined if it was still running. */
  exit: Exit | undefined;
  seconds: number;
  stdout: Stream;
  stderr: Stream;
  /** The first of its probes that never passed. */
  probe?: { probe: Probe; result: ProbeResult } | undefined;
  /** Another port on which that probe passes, where its own is closed. */
  passesOn?: number | undefined;
  /** Undefined on a host that has no relay. */
  listeners: Listener[] | undefined;
  /** It has tried to reach something, and `isRetrying` that it was still doing so at the end. */
  askedForNetwork: boolean;
  isRetrying: boolean;
  /** It was still using the CPU at the end. */
  isBusy: boolean;
  services: Pick<Services, "supervisor" | "areRunning" | "keepDying">;
  /** It was stopped for writing too much outside its volumes. */
  wroteTooMuch?: boolean;
  fullMount?: LaunchMount | undefined;
}

/** What one look at its pod has shown. */
export interface Sight {
  listeners: Listener[] | undefined;
  hasFailedToConnect: boolean;
  /** Not at every look. */
  processes?: RunningProcess[] | undefined;
}

export class Watch {
  wroteTooMuch = false;
  private readonly results = new Map<Probe, ProbeResult>();
  private readonly services = new Services();
  private listeners: Listener[] | undefined;
  private lastAttempt: number | undefined;
  private networkLines = 0;
  private samples: { seconds: number; processes: RunningProcess[] }[] = [];
  private lastExec = Number.NEGATIVE_INFINITY;

  constructor(
    readonly container: PodContainer,
    private readonly target: ProbeTarget,
    private readonly leastSeconds: number,
  ) {}

  get running(): RunningContainer {
    return this.target.running;
  }

  /** Undefined once there is nothing more to wait for. */
  get waitsFor(): string | undefined {
    const { container, running, services } = this;
    const { exit, seconds } = running;
    const allowed = this.isRetrying
      ? []
      : container.probes.map(({ allowedSeconds }) => Math.min(allowedSeconds, LONGEST_LIMIT_SECONDS));
    if (exit || seconds >= Math.max(this.leastSeconds, USUAL_LIMIT_SECONDS, ...allowed)) return undefined;
    if (container.role === "init") return "its end";
    if (seconds < this.leastSeconds) return `${this.leastSeconds} s`;
    if (services.keepDying) return undefined;
    if (this.isRecent(services.lastDeath)) return "a service that has died";
    const { probe, result } = this.pendingProbe ?? {};
    if (probe && result?.kind !== "not-run") return `its ${probe.name}`;
    if (container.probes.length > 0 && !probe) return undefined;
    const closed = container.ports.find((port) => this.listeners && !isOpen(port, this.listeners));
    if (closed) return `port ${closed.port}`;
    if (this.isRetrying) return "a connection that it retries";
    const isStarting = this.isBusy || this.sleeps || (services.supervisor && !services.areRunning);
    return container.ports.length === 0 && isStarting ? "it to finish starting" : undefined;
  }

  /** Whether its next probe may itself fail to connect. One that asks a closed port is never sent. */
  get mayConnect(): boolean {
    const { probe, result } = this.pendingProbe ?? {};
    if (!probe || result?.kind === "not-run") return false;
    return !("port" in probe.action) || isOpen({ port: probe.action.port, protocol: "tcp" }, this.listeners ?? []);
  }

  get observation(): Observation {
    const { running, listeners, isRetrying, isBusy, wroteTooMuch } = this;
    const { exit, seconds, stdout, stderr } = running;
    const { supervisor, areRunning, keepDying } = this.services;
    const copy = ({ text, lastWrite }: Stream): Stream => ({ text, lastWrite });
    return {
      ...{ exit, seconds, stdout: copy(stdout), stderr: copy(stderr), listeners, isRetrying, isBusy, wroteTooMuch },
      probe: this.pendingProbe,
      askedForNetwork: this.lastAttempt !== undefined,
      services: { supervisor, areRunning, keepDying },
    };
  }

  see({ listeners, hasFailedToConnect, processes }: Sight): void {
    const { stdout, stderr, seconds } = this.running;
    const lines = [stderr, stdout].flatMap(({ text }) => linesOf(text));
    // A Unix socket, or a host that has no relay, shows only in the output.
    const networkLines = lines.filter(isAboutNetwork).length;
    if (hasFailedToConnect || networkLines > this.networkLines) this.lastAttempt = seconds;
    [this.listeners, this.networkLines] = [listeners, networkLines];
    if (processes) this.samples = [...this.samples.slice(-2), { seconds, processes }];
    if (processes || !listeners) this.services.look(processes ?? [], lines, seconds);
  }

  /** Each probe must pass once, and is asked only after those before it have. */
  async probe(): Promise<void> {
    for (const probe of this.container.probes) {
      const { action } = probe;
      if (this.running.exit) return;
      if (/^(passed|not-run)$/.test(this.results.get(probe)?.kind ?? "")) continue;
      // Starting a program in a container is slow.
      if (action.kind === "exec" && this.running.seconds < this.lastExec + 1) return;
      const isClosed = "port" in action && this.listeners && !isOpen({ ...action, protocol: "tcp" }, this.listeners);
      const result = isClosed ? closedPort(action.port) : await runProbe(probe, this.target);
      this.results.set(probe, result);
      if (result.kind === "passed" || result.kind === "not-run") continue;
      if (action.kind === "exec") this.lastExec = this.running.seconds;
      return;
    }
  }

  /** Call it once, at the end. A port that is open by itself may be for anything, so only HTTP and gRPC can tell. */
  async findProbesPort(): Promise<number | undefined> {
    const { probe, result } = this.pendingProbe ?? {};
    if (!probe || result?.kind !== "closed" || this.running.exit) return undefined;
    const { action } = probe;
    if (action.kind !== "http" && action.kind !== "grpc") return undefined;
    for (const { port } of (this.listeners ?? [])
      .filter(({ protocol }) => protocol === "tcp")
      .slice(0, MOST_OTHER_PORTS)) {
      if ((await runProbe({ ...probe, action: { ...action, port } }, this.target)).kind === "passed") return port;
    }
    return undefined;
  }

  /** One that fails says more than one that cannot be run. */
  private get pendingProbe(): Observation["probe"] {
    const all = this.container.probes.map((probe) => ({
      probe,
      result: this.results.get(probe) ?? { kind: "failed" as const, says: "it was never asked" },
    }));
    const open = all.filter(({ result }) => result.kind !== "passed");
    return open.find(({ result }) => result.kind !== "not-run") ?? open[0];
  }

  private get isRetrying(): boolean {
    return this.isRecent(this.lastAttempt);
  }

  /** On a busy machine, a program that is about to crash may not have got that far yet. */
  private get isBusy(): boolean {
    const [first, last] = [this.samples[0], this.samples.at(-1)];
    if (!first || !last || first === last) return this.listeners !== undefined;
    const ticksOf = ({ processes }: typeof last): number => processes.reduce((sum, { ticks }) => sum + ticks, 0);
    const share = (ticksOf(last) - ticksOf(first)) / 100 / (last.seconds - first.seconds);
    return share > BUSY || this.samples.slice(-2).every(({ processes }) => processes.some(({ isActive }) => isActive));
  }

  /** A script has more to do after a short sleep. */
  private get sleeps(): boolean {
    return this.samples
      .slice(-2)
      .some(({ processes }) => processes.some(({ sleepSeconds = Infinity }) => sleepSeconds < USUAL_LIMIT_SECONDS));
  }

  private isRecent(seconds: number | undefined): boolean {
    return seconds !== undefined && this.running.seconds - seconds < QUIET_SECONDS;
  }
}

export function isOpen({ port, protocol }: Port, listeners: Listener[]): boolean {
  return listeners.some((each) => each.port === port && each.protocol === protocol);
}
