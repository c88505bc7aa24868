import type { Seen } from "../containers/container.ts";
import type { Launch } from "../containers/launch.ts";
import { RunningPod, type Stage } from "../containers/pod.ts";
import type { Network } from "../containers/sandbox.ts";
import type { Pod, PodContainer } from "../kubernetes/pod/model.ts";

export interface Attempt extends Seen {
  /** The emptyDirs of which a part could not be copied to it. */
  incomplete: string[];
}

/** Containers of one pod that must run together, in the order in which they start. */
export interface Group {
  pod: Pod;
  containers: PodContainer[];
}

/** The containers that share an emptyDir, and each other one alone. */
export function groupsOf(pod: Pod, all: PodContainer[]): Group[] {
  const namesOf = ({ volumes }: PodContainer): string[] =>
    volumes.flatMap(({ type, name }) => (type === "emptyDir" ? name : []));
  const shares = (one: PodContainer): boolean =>
    all.some((other) => other !== one && namesOf(other).some((name) => namesOf(one).includes(name)));
  const groups = [all.filter(shares), ...all.filter((each) => !shares(each)).map((each) => [each])];
  return groups.filter((containers) => containers.length > 0).map((containers) => ({ pod, containers }));
}

/** Starts the containers in order, and waits for each init container before the next one. */
export async function runGroup(
  stage: Stage,
  network: Network,
  launches: Launch[],
  seconds: number,
): Promise<Attempt[]> {
  const pod = await RunningPod.create(stage, network, launches);
  const attempts: Promise<Attempt>[] = [];
  const attend = async (started: Awaited<ReturnType<RunningPod["start"]>>): Promise<Attempt> => {
    const incomplete = [...pod.incomplete];
    await started.wait(seconds * 1000);
    await started.isRunning();
    await started.stop();
    const { exit, stdout, stderr } = started;
    return { exit, stdout, stderr, seconds: started.seconds, incomplete };
  };
  for (const launch of launches) {
    const attempt = attend(await pod.start(launch));
    attempts.push(attempt);
    // A failure is thrown below.
    const ended = attempt.catch(() => {});
    if (launch.isInit) await ended;
  }
  const results = await Promise.all(attempts);
  await pod.stop();
  return results;
}
