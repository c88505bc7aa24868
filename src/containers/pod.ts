import type Docker from "dockerode";
import { failure } from "../foundation/errors.ts";
import { RunningContainer } from "./container.ts";
import { copyIn, type Entry } from "./copying.ts";
import type { Host } from "./host.ts";
import { commit, type Target } from "./images.ts";
import type { Launch } from "./launch.ts";
import type { LaunchMount } from "./mounts.ts";
import { processesOf, type RunningProcess } from "./processes.ts";
import type { Relay } from "./relay/relay.ts";
import { type RelayContainer, startRelay } from "./relay/start.ts";
import { createIdle, type Network, type Sandbox, startSandbox } from "./sandbox.ts";
import { settingsOf } from "./settings.ts";
import { Volumes } from "./volumes.ts";

/** What a container may write outside its volumes. */
export const LARGEST_LAYER = 2 ** 30;
/** Enough of each stream to show why a container failed. */
const KEPT = { head: 40_000, tail: 40_000 };

const ENDING_MS = 10_000;

/** Where containers are started, and from which image. */
export interface Stage {
  host: Host;
  target: Target;
  imageEnv: ReadonlyMap<string, string>;
}

/** A pod's sandbox and volumes. The caller starts its containers, in order, and may start one again. */
export class RunningPod {
  /** The volumes of which a part was too large to copy to the next container. */
  readonly incomplete = new Set<string>();
  private readonly containers: RunningContainer[] = [];
  private readonly onlookers = new Map<RunningContainer, Promise<RelayContainer>>();

  private constructor(
    private readonly stage: Stage,
    private readonly sandbox: Sandbox,
    private readonly volumes: Volumes,
    /** The most space that the engine's disk has had, in MiB. */
    private freeSpace: number,
  ) {}

  /** `launches` are all the containers that it will have. */
  static async create(stage: Stage, network: Network, launches: Launch[]): Promise<RunningPod> {
    const { host, target } = stage;
    try {
      const volumes = await Volumes.create(host, target, launches);
      const sandbox = await startSandbox(host, network, volumes.sandboxMounts, target);
      return new RunningPod(stage, sandbox, volumes, (await sandbox.relay?.freeMebibytes("/")) ?? 0);
    } catch (error) {
      throw failure("cannot make a pod's sandbox", error);
    }
  }

  /** The way into the pod's network. Undefined on a host that the relay is not built for. */
  get relay(): Relay | undefined {
    return this.sandbox.relay;
  }

  /** An ID of the container's that the engine's user namespace lacks, as with rootless engines and OpenShift's uids. */
  async unmappedId({ user, groups, mounts }: Launch): Promise<number | undefined> {
    const [uid, gid] = user.split(":").map(Number);
    const gids = [gid, ...groups.map(Number), ...mounts.flatMap(({ files }) => files.map((file) => file.gid))];
    for (const [file, ids] of [
      ["uid_map", [uid]],
      ["gid_map", gids],
    ] as const) {
      const ranges = (await this.relay?.readFile(`/proc/self/${file}`))
        ?.trim()
        .split("\n")
        .map((line) => line.trim().split(/\s+/).map(Number));
      const isMapped = (id: number): boolean =>
        ranges?.some(([first = 0, , length = 0]) => id >= first && id < first + length) ?? true;
      const unmapped = ids.find((id) => id && !isMapped(id));
      if (unmapped) return unmapped;
    }
    return undefined;
  }

  async start(launch: Launch): Promise<RunningContainer> {
    const { host, target, imageEnv } = this.stage;
    const { mounts, loose } = await this.refresh(launch);
    const addFiles = (container: Docker.Container): Promise<void> => copyIn(host.engine, container, "/", loose);
    const needsLayer = loose.length > 0 && launch.hasReadOnlyRoot;
    const image = needsLayer ? await this.withLayer(loose) : target.image;
    const running = await RunningContainer.start(host.engine, {
      purpose: "a container",
      settings: this.sandbox.join(settingsOf(host, { ...target, image }, launch, imageEnv, mounts)),
      kept: KEPT,
      beforeStart: loose.length > 0 && !needsLayer ? addFiles : undefined,
    });
    this.containers.push(running);
    return running;
  }

  /** Writes a container's Secrets and ConfigMaps, also while it runs. As in a pod, a single file is never renewed. */
  async refresh(launch: Launch): ReturnType<Volumes["prepare"]> {
    const prepared = await this.volumes.prepare(this.sandbox, launch).catch((error: unknown) => {
      throw failure("cannot fill a pod's volumes", error);
    });
    for (const name of prepared.incomplete) this.incomplete.add(name);
    return prepared;
  }

  fullMount(launch: Launch): Promise<LaunchMount | undefined> {
    return this.volumes.fullMount(this.sandbox, launch);
  }

  /** No engine can limit a container's own layer everywhere, so call this often. It kills and returns those that are over. */
  async stopLargeWriters(): Promise<RunningContainer[]> {
    const free = (await this.relay?.freeMebibytes("/")) ?? 0;
    this.freeSpace = Math.max(this.freeSpace, free);
    // Measuring a layer is slow, so it is done only once the disk has lost that much.
    if ((this.freeSpace - free) * 2 ** 20 < LARGEST_LAYER) return [];
    const sizes = await Promise.all(this.containers.map((container) => container.layerSize()));
    const large = this.containers.filter((_, index) => (sizes[index] ?? 0) > LARGEST_LAYER);
    await Promise.all(large.map((container) => container.kill()));
    this.freeSpace = free + Math.max(...sizes) / 2 ** 20;
    return large;
  }

  /** Undefined once it has ended, and on a host that has no relay. A second relay joins its processes to look. */
  async processesOf(running: RunningContainer): Promise<RunningProcess[] | undefined> {
    const { handle } = running;
    if (!handle || running.exit || !this.relay) return undefined;
    const HostConfig = { PidMode: `container:${handle.id}`, NetworkMode: "none" };
    const onlooker = this.onlookers.get(running) ?? startRelay(this.stage.host, { HostConfig });
    this.onlookers.set(running, onlooker);
    return onlooker
      .then(({ relay }) => processesOf(relay))
      .catch(async (error: unknown) => {
        // Its other processes are killed a moment before the engine knows that it has ended.
        if (!(await running.wait(ENDING_MS)) && (await running.isRunning()))
          throw failure("cannot watch a container's processes", error);
        return undefined;
      });
  }

  async stop(): Promise<void> {
    // Podman removes no container that another has joined.
    await Promise.allSettled(Array.from(this.onlookers.values(), async (onlooker) => (await onlooker).remove()));
    await Promise.all(this.containers.map((container) => container.stop()));
    await this.sandbox.remove();
    await this.volumes.remove();
  }

  /** An engine copies nothing into a read-only root, so the files go into a layer of their own. */
  private async withLayer(files: Entry[]): Promise<string> {
    const { host, target } = this.stage;
    const { container, remove } = await createIdle(host, target, []);
    await copyIn(host.engine, container, "/", files);
    return commit(host.engine, container).finally(remove);
  }
}
