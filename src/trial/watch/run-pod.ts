import type { Launch } from "../../containers/launch.ts";
import { failedAttemptsOf, listenersOf } from "../../containers/network.ts";
import { RunningPod, type Stage } from "../../containers/pod.ts";
import type { Network } from "../../containers/sandbox.ts";
import type { PodContainer } from "../../kubernetes/pod/model.ts";
import { type Observation, Watch } from "./watch.ts";

const LOOK_EVERY_MS = 250;
/** Processes cost more to look at. */
const LOOKS_FOR_EACH_SAMPLE = 3;

/** The containers of one pod that a trial starts, in order. */
export interface PodLaunch {
  network: Network;
  address: string;
  members: { container: PodContainer; launch: Launch }[];
}

export type PodRun =
  /** One for each member. `incomplete` names the volumes of which a part could not be copied. */
  | { observations: Observation[]; incomplete: ReadonlySet<string> }
  /** The engine's user namespace lacks this ID, so nothing was started. */
  | { unmappedId: number };

/** Starts the containers as the kubelet does, and watches them until there is nothing more to wait for. */
export async function runPod(
  stage: Stage,
  { network, address, members }: PodLaunch,
  leastSeconds: number,
): Promise<PodRun> {
  const pod = await RunningPod.create(
    stage,
    network,
    members.map(({ launch }) => launch),
  );
  for (const { launch } of members) {
    const unmappedId = await pod.unmappedId(launch);
    if (unmappedId) return pod.stop().then(() => ({ unmappedId }));
  }
  const { context } = stage.host.engine;
  const { relay } = pod;
  const observations = new Map<PodContainer, Observation>();
  const watches = new Map<Watch, Launch>();
  let [attempts, looks] = [0, 0];

  const look = async (): Promise<void> => {
    const large = await pod.stopLargeWriters();
    // Taken first, so that all that a container did before its exit is seen once more.
    const ended = [...watches.keys()].filter(({ running }) => running.exit);
    const [listeners, attemptsNow] = relay
      ? await Promise.all([listenersOf(relay), failedAttemptsOf(relay)])
      : [undefined, 0];
    const isSample = ++looks % LOOKS_FOR_EACH_SAMPLE === 0;
    for (const watch of watches.keys()) {
      const { running, container } = watch;
      watch.wroteTooMuch ||= large.includes(running);
      const processes = isSample && container.role !== "init" ? await pod.processesOf(running) : undefined;
      watch.see({ listeners, hasFailedToConnect: attemptsNow > attempts, processes });
    }
    const isProbed = [...watches.keys()].some(({ mayConnect }) => mayConnect);
    await Promise.all(Array.from(watches.keys(), (watch) => watch.probe()));
    // What a probe fails to reach says nothing of what the program waits for.
    attempts = relay && isProbed ? await failedAttemptsOf(relay) : attemptsNow;
    for (const watch of ended) await finish(watch);
  };
  const finish = async (watch: Watch): Promise<void> => {
    const fullMount = await pod.fullMount(watches.get(watch) as Launch);
    observations.set(watch.container, { ...watch.observation, fullMount, passesOn: await watch.findProbesPort() });
    watches.delete(watch);
  };
  const waitFor = async (awaited: Watch[]): Promise<void> => {
    for (;;) {
      await look();
      const waiting = awaited.find(({ waitsFor }) => waitsFor);
      if (!waiting) break;
      context.log.progress(`${waiting.container.label}: waiting for ${waiting.waitsFor}`);
      await waiting.running.wait(LOOK_EVERY_MS);
    }
    const states = await Promise.all(awaited.map(({ running }) => running.isRunning()));
    if (awaited.some((watch, index) => !states[index] && watches.has(watch))) await look();
    for (const watch of awaited) if (watches.has(watch)) await finish(watch);
  };

  for (const { container, launch } of members) {
    const watch = new Watch(container, { running: await pod.start(launch), relay, address }, leastSeconds);
    watches.set(watch, launch);
    if (container.role !== "init") continue;
    await waitFor([watch]);
    await watch.running.stop();
  }
  await waitFor([...watches.keys()]);
  await pod.stop();
  return {
    observations: members.flatMap(({ container }) => observations.get(container) ?? []),
    incomplete: pod.incomplete,
  };
}
