import type Docker from "dockerode";
import { failure } from "../../../foundation/errors.ts";
import type { TrialPod, TrialStart } from "../../../requirements/trial.ts";
import { commit, type Observation, observe } from "../../container.ts";
import type { Host, Target } from "../../engine.ts";
import { copyIn } from "./copying.ts";
import type { Launch } from "./launch.ts";
import { settingsOf } from "./settings.ts";
import { type Prepared, Volumes } from "./volumes.ts";

export interface Attempt extends Observation, Pick<Prepared, "incomplete"> {
  isOutOfMemory: boolean;
}

/** Where containers are started, and from which image. */
export interface Stage {
  host: Host;
  target: Target;
  imageEnv: ReadonlyMap<string, string>;
  /** Keeps the number of running containers small. */
  inTurn<T>(task: () => Promise<T>): Promise<T>;
}

/** Splits a pod into what must run together: the containers that share an emptyDir, and each other one alone. */
export function groupsOf(pod: TrialPod): TrialStart[][] {
  const namesOf = ({ volumes }: TrialStart): string[] => volumes.flatMap(({ emptyDir }) => emptyDir?.name ?? []);
  const shares = (one: TrialStart): boolean =>
    pod.some((other) => other !== one && namesOf(other).some((name) => namesOf(one).includes(name)));
  return [pod.filter(shares), ...pod.filter((each) => !shares(each)).map((each) => [each])].filter(
    (group) => group.length > 0,
  );
}

/** Starts the containers in order, and waits for each init container before the next one. */
export async function runGroup(stage: Stage, launches: Launch[], seconds: number): Promise<Attempt[]> {
  const volumes = new Volumes(stage.host, stage.target);
  const attempts: Promise<Attempt>[] = [];
  for (const launch of launches) {
    const prepared = await volumes.prepare(launch).catch((error: unknown) => {
      throw failure("cannot make the volumes for a trial start", error);
    });
    const attempt = stage.inTurn(() => start(stage, volumes, launch, prepared, seconds));
    attempts.push(attempt);
    // A failure is thrown below.
    const ended = attempt.catch(() => {});
    if (launch.isInit) await ended;
  }
  const results = await Promise.all(attempts);
  await volumes.remove();
  return results;
}

async function start(
  { host, target, imageEnv }: Stage,
  volumes: Volumes,
  launch: Launch,
  { mounts, loose, incomplete }: Prepared,
  seconds: number,
): Promise<Attempt> {
  const { engine } = host;
  const addFiles = (container: Docker.Container): Promise<void> => copyIn(engine, container, "/", loose);
  // An engine copies nothing into a read-only root, so the files go into a layer of their own.
  const needsLayer = loose.length > 0 && launch.hasReadOnlyRoot;
  const image = needsLayer
    ? await volumes.withIdleContainer([], (container) => addFiles(container).then(() => commit(engine, container)))
    : target.image;
  let isOutOfMemory = false;
  const seen = await observe(engine, {
    purpose: "a trial start",
    settings: settingsOf(host, { ...target, image }, launch, imageEnv, mounts),
    seconds,
    ...(loose.length > 0 && !needsLayer && { beforeStart: addFiles }),
    async beforeRemoval(container) {
      isOutOfMemory = (await engine.answer(container.inspect())).State.OOMKilled;
    },
  });
  return { ...seen, isOutOfMemory, incomplete };
}
