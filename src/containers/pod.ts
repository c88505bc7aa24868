import type Docker from "dockerode";
import { failure } from "../foundation/errors.ts";
import { RunningContainer } from "./container.ts";
import { copyIn } from "./copying.ts";
import type { Host } from "./host.ts";
import { commit, type Target } from "./images.ts";
import type { Launch } from "./launch.ts";
import { settingsOf } from "./settings.ts";
import { Volumes } from "./volumes.ts";

/** Where containers are started, and from which image. */
export interface Stage {
  host: Host;
  target: Target;
  imageEnv: ReadonlyMap<string, string>;
}

/** The containers of one pod, and the volumes that they share. The caller starts them in order. */
export class RunningPod {
  /** The emptyDirs of which a part was too large to copy to the next container. */
  readonly incomplete = new Set<string>();
  private readonly volumes: Volumes;
  private readonly containers: RunningContainer[] = [];

  constructor(private readonly stage: Stage) {
    this.volumes = new Volumes(stage.host, stage.target);
  }

  async start(launch: Launch): Promise<RunningContainer> {
    const { host, target, imageEnv } = this.stage;
    const { engine } = host;
    const { mounts, loose, incomplete } = await this.volumes.prepare(launch).catch((error: unknown) => {
      throw failure("cannot make the volumes for a trial start", error);
    });
    for (const name of incomplete) this.incomplete.add(name);
    const addFiles = (container: Docker.Container): Promise<void> => copyIn(engine, container, "/", loose);
    // An engine copies nothing into a read-only root, so the files go into a layer of their own.
    const needsLayer = loose.length > 0 && launch.hasReadOnlyRoot;
    const image = needsLayer
      ? await this.volumes.withIdleContainer([], (container) =>
          addFiles(container).then(() => commit(engine, container)),
        )
      : target.image;
    const running = await RunningContainer.start(engine, {
      purpose: "a trial start",
      settings: settingsOf(host, { ...target, image }, launch, imageEnv, mounts),
      kept: { head: 8 * 2 ** 20, tail: 4096 },
      beforeStart: loose.length > 0 && !needsLayer ? addFiles : undefined,
    });
    this.containers.push(running);
    return running;
  }

  async stop(): Promise<void> {
    await Promise.all(this.containers.map((container) => container.stop()));
    await this.volumes.remove();
  }
}
