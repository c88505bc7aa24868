// One pod, from its binding to its deletion.

import { setMaxListeners } from "node:events";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type Launch, launchOf, networkOf } from "../../containers/launch.ts";
import { RunningPod } from "../../containers/pod.ts";
import { withContents } from "../../filesystem/kept-contents.ts";
import { limiter } from "../../foundation/concurrency.ts";
import { asArray } from "../../foundation/json.ts";
import type { Pod, PodContainer } from "../../kubernetes/pod/model.ts";
import type { ApiObject, ApiPod, ObjectName } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import { now } from "../control-plane/audit.ts";
import { API_PORTS, API_SERVICE_IP } from "../control-plane/configuration.ts";
import type { ControlPlane } from "../control-plane/control-plane.ts";
import { forward } from "../control-plane/loopback.ts";
import type { PodSeen } from "../observation.ts";
import { ContainerWorker } from "./container-worker.ts";
import { resolveReferences } from "./references.ts";
import type { Runtime } from "./runtime.ts";
import { statusOf } from "./status.ts";
import { dataOf, NODE, type Placement, RealCluster } from "./values.ts";

const POLL_MS = 100;

export class PodWorker {
  readonly pod: Pod;
  readonly containers: ContainerWorker[];
  workload: ObjectName;
  waitsFor: PodSeen["waitsFor"];
  /** A limit of the trial that keeps it from running. */
  obstacle: string | undefined;
  /** When it last did something for the first time. */
  changedAt = now();
  isDeleted = false;
  /** It holds containers in the engine, or will. */
  isActive = true;
  private isPreparing = true;
  private running: RunningPod | undefined;
  private readonly placement: Placement;
  private readonly stopper = new AbortController();
  private readonly inTurn = limiter(1);
  private readonly time = new Date().toISOString();
  private stopping: Promise<void> | undefined;
  private reported = "";
  private data = "";

  constructor(
    private readonly state: ClusterState,
    private readonly plane: ControlPlane,
    readonly runtime: Runtime,
    public object: ApiPod,
    ip: string,
  ) {
    const { containers, restartPolicy } = object.spec;
    const usesHttps = containers.some(({ ports = [] }) =>
      ports.some(({ containerPort }) => containerPort === API_PORTS.usual),
    );
    this.placement = { ip, apiPort: usesHttps ? API_PORTS.other : API_PORTS.usual };
    this.workload = state.workloadOf(object);
    this.pod = this.resolve().pod;
    const ours = this.pod.containers.filter(({ isOurs }) => isOurs);
    this.containers = ours.map((each) => new ContainerWorker(this.pod, each, runtime.subject.bare, restartPolicy));
    setMaxListeners(0, this.stopper.signal);
    state.api.signal.addEventListener("abort", () => this.stop().catch(() => {}));
    this.inBackground(this.run());
  }

  /** The names by which it asks for the image. */
  get images(): string[] {
    const { containers, initContainers = [] } = this.object.spec;
    const isOurs = (name: string): boolean => this.containers.some(({ spec }) => spec.name === name);
    return [...initContainers, ...containers].flatMap(({ name, image }) => (isOurs(name) ? image : []));
  }

  /** Something is being started for the first time. */
  get isStarting(): boolean {
    const isFirst = ({ isStarting, seen }: ContainerWorker): boolean => isStarting && seen.runs.length === 0;
    return !this.isDeleted && !this.waitsFor && (this.isPreparing || this.containers.some(isFirst));
  }

  /** Whether a Service that selects it would send it a connection. */
  isServing(evenIfNotReady = false): boolean {
    const isReady = this.containers.every(({ spec, seen }) => spec.role === "init" || seen.readyAt !== undefined);
    return this.running !== undefined && !this.isDeleted && (isReady || evenIfNotReady);
  }

  connect(port: number): Promise<Duplex> {
    return (
      this.running?.relay?.connect({ host: this.placement.ip, port }) ?? Promise.reject(new Error("the pod has ended"))
    );
  }

  /** Call it when anything in the cluster has changed. */
  update(): void {
    if (this.isDeleted) return;
    const { pods, secret, configMap } = this.state;
    const { namespace, name, uid } = this.object.metadata;
    const object = pods.get(namespace, name);
    if (object?.metadata.uid !== uid || object.metadata.deletionTimestamp) {
      this.isDeleted = true;
      this.state.inBackground(this.finishDeletion());
      return;
    }
    this.object = object;
    // A ReplicaSet may be seen after its pod.
    if (this.workload.kind === "ReplicaSet") this.workload = this.state.workloadOf(object);
    const near = [...secret.all, ...configMap.all].filter(({ metadata }) => metadata.namespace === namespace);
    const spec = JSON.stringify(object.spec);
    const data = near
      .flatMap(({ metadata }) => (spec.includes(`"${metadata.name}"`) ? metadata.resourceVersion : []))
      .join();
    if (data !== this.data) for (const each of this.containers) this.inBackground(this.inTurn(() => each.refresh()));
    this.data = data;
  }

  /** Call it often: no engine can limit what a container writes. */
  async guardDisk(): Promise<void> {
    const large = this.stopper.signal.aborted ? [] : await this.running?.stopLargeWriters().catch(() => []);
    if (!large?.length) return;
    this.obstacle = "it reached the trial's limit on disk space";
    await this.stop();
  }

  stop(): Promise<void> {
    this.stopping ??= (async () => {
      this.stopper.abort();
      // What is half made cannot be removed yet.
      while (this.isPreparing || this.containers.some(({ isStarting }) => isStarting)) await sleep(POLL_MS);
      await this.running?.stop();
      this.isActive = false;
    })();
    return this.stopping;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopper;
    const running = await this.prepare().finally(() => {
      this.isPreparing = false;
    });
    if (!running) return;
    const kept: Promise<unknown>[] = [];
    for (const worker of this.containers) {
      let cluster = this.clusterFor(worker.spec);
      const done = worker.keepRunning({
        running,
        signal,
        ip: this.placement.ip,
        restartPolicy: this.object.spec.restartPolicy,
        launchOf: async (isNewStart) => {
          if (isNewStart) cluster = this.clusterFor(worker.spec);
          const hasTokens = !isNewStart || (await cluster.requestTokens());
          return hasTokens && !signal.aborted ? this.launchFor(worker.spec, cluster) : undefined;
        },
        mask: this.state.mask,
        onChange: () => this.onChange(worker),
        onExit: () => this.releaseLeases(),
      });
      if (worker.spec.role === "init" && !(await done)) break;
      const awaited = this.inBackground(done);
      if (worker.spec.role === "main") kept.push(awaited);
      while (worker.spec.role === "sidecar" && worker.seen.runs.length === 0)
        await sleep(POLL_MS, undefined, { signal });
    }
    await Promise.all(kept);
    if (!signal.aborted) await this.stop();
  }

  private async prepare(): Promise<RunningPod | undefined> {
    const { api, pods } = this.state;
    const { name } = this.object.metadata;
    await api.send("POST", `${pods.pathOf(this.object)}/binding`, { metadata: { name }, target: { name: NODE.name } });
    for (this.waitsFor = this.resolve().waitsFor; this.waitsFor; this.waitsFor = this.references().waitsFor)
      await sleep(POLL_MS, undefined, { signal: this.stopper.signal });
    const specs = this.containers.map(({ spec }) => spec);
    const launches = await Promise.all(specs.map((spec) => this.launchFor(spec, this.clusterFor(spec))));
    const network = networkOf(this.pod, this.clusterFor(specs[0] as PodContainer));
    this.running = await RunningPod.create(await this.runtime.stage, network, launches);
    for (const launch of launches) {
      const id = await this.running.unmappedId(launch);
      if (id) this.obstacle = `the engine's user namespace lacks the ID ${id}`;
    }
    if (this.obstacle) return undefined;
    const address = { host: API_SERVICE_IP, port: this.placement.apiPort };
    await this.running.relay?.listen(address, (socket) => forward(socket, () => this.plane.connect()));
    return this.stopper.signal.aborted ? undefined : this.running;
  }

  private references(): ReturnType<typeof resolveReferences> {
    return resolveReferences(this.object, (wanted) => {
      const data = dataOf(this.state, this.object.metadata.namespace, wanted);
      return data && [...data.keys()];
    });
  }

  private resolve(): { pod: Pod; waitsFor: PodSeen["waitsFor"] } {
    const { spec, waitsFor } = this.references();
    // Admission has already added the token's volume, if the pod is to have one.
    return {
      pod: this.runtime.podOf({ ...this.object, spec: { ...spec, automountServiceAccountToken: false } }) as Pod,
      waitsFor,
    };
  }

  private clusterFor(spec: PodContainer): RealCluster {
    return new RealCluster(this.state, this.object, this.placement, spec);
  }

  /** An optional key may have come since the pod was first resolved. */
  private launchFor({ name }: PodContainer, cluster: RealCluster): Promise<Launch> {
    const { pod } = this.resolve();
    const container = pod.containers.find((each) => each.name === name) as PodContainer;
    return withContents(() => launchOf(pod, container, this.runtime.subject, cluster));
  }

  private onChange(worker: ContainerWorker): void {
    if (worker.seen.runs.length <= 1) this.changedAt = now();
    // A Secret may have changed while the container was being made.
    this.inBackground(this.inTurn(() => worker.refresh()));
    const report = async (): Promise<void> => {
      const status = statusOf(
        this.object,
        this.containers.map((each) => each.seen),
        this.placement.ip,
        this.time,
      );
      if (this.isDeleted || this.reported === JSON.stringify(status)) return;
      this.reported = JSON.stringify(status);
      await this.state.api.send("PATCH", `${this.state.pods.pathOf(this.object)}/status`, { status });
    };
    this.inBackground(this.inTurn(report));
  }

  private async finishDeletion(): Promise<void> {
    this.stopper.abort();
    await Promise.all(this.containers.map((each) => each.terminate()));
    await this.stop();
    await this.releaseLeases();
    const options = { gracePeriodSeconds: 0, preconditions: { uid: this.object.metadata.uid } };
    await this.state.api.send("DELETE", this.state.pods.pathOf(this.object), options);
  }

  /** Otherwise the next leader would idle until they expire. */
  private async releaseLeases(): Promise<void> {
    const { api } = this.state;
    const leases = "/apis/coordination.k8s.io/v1";
    const { body } = await api.send("GET", `${leases}/leases`);
    const { hostname } = networkOf(this.pod, this.clusterFor(this.pod.containers[0] as PodContainer));
    for (const { metadata, spec } of asArray(body.items) as (ApiObject & { spec: { holderIdentity?: string } })[]) {
      const holder = spec.holderIdentity?.split("_")[0];
      if (holder === hostname || holder === this.object.metadata.name)
        await api.send("DELETE", `${leases}/namespaces/${metadata.namespace}/leases/${metadata.name}`);
    }
  }

  /** Whatever fails once the pod is stopped fails because of that. */
  private inBackground(work: Promise<unknown>): Promise<unknown> {
    return this.state.inBackground(
      work.catch((error: unknown) => {
        if (!this.stopper.signal.aborted) throw error;
      }),
    );
  }
}
