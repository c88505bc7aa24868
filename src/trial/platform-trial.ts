import type { Cluster } from "../containers/cluster.ts";
import type { Host } from "../containers/host.ts";
import { provideImage } from "../containers/images.ts";
import { launchOf, networkOf } from "../containers/launch.ts";
import type { Stage } from "../containers/pod.ts";
import { hasRelay, relayImage } from "../containers/relay/start.ts";
import { isKnown } from "../domain/unknown.ts";
import { withContents } from "../filesystem/kept-contents.ts";
import type { Image } from "../image/model.ts";
import type { Pod, PodContainer } from "../kubernetes/pod/model.ts";
import { platformName } from "../oci/platform.ts";
import type { Subject } from "../startup/process/subject.ts";
import { diagnose } from "./diagnosis.ts";
import { Withheld } from "./failure/withheld.ts";
import type { Tried } from "./verdict.ts";
import { type PodLaunch, type PodRun, runPod } from "./watch/run-pod.ts";
import type { Observation } from "./watch/watch.ts";

/** Starts pods from one platform of one image. The image is loaded when it is first needed. */
export class PlatformTrial {
  private stage: Promise<Stage> | undefined;
  private readonly runs = new Map<string, Promise<PodRun>>();

  constructor(
    private readonly host: Host,
    private readonly image: Image,
    private readonly subject: Subject,
    private readonly cluster: Cluster,
  ) {}

  /** Set where it is not the host's own. */
  get foreignPlatform(): string | undefined {
    const { platform } = this.subject.image;
    return platform.architecture === this.host.architecture ? undefined : platformName(platform);
  }

  /** Equal for pods that start in the same way, as many readings of a template do. */
  async keyOf(pod: Pod): Promise<string> {
    const { network, members } = await launchPod(pod, this.subject, this.cluster);
    return JSON.stringify(
      [network, members.map(({ launch, container: { probes, ports } }) => [launch, probes, ports])],
      (key, value) => (key === "source" ? undefined : value),
    );
  }

  /** The containers that were started, or the ID that the engine lacks for them. */
  async run(pod: Pod, leastSeconds: number): Promise<Tried[] | { unmappedId: number }> {
    const [launch, key] = [await launchPod(pod, this.subject, this.cluster), await this.keyOf(pod)];
    this.stage ??= this.load();
    const run = this.runs.get(key) ?? this.stage.then((stage) => runPod(stage, launch, leastSeconds));
    this.runs.set(key, run);
    const result = await run;
    return "unmappedId" in result ? result : withContents(() => examine(pod, this.subject, launch, result));
  }

  private async load(): Promise<Stage> {
    const { host, subject } = this;
    const [image] = await Promise.all([
      provideImage(host.engine, this.image, subject),
      hasRelay(host) && relayImage(host),
    ]);
    return { host, target: { image, platform: this.foreignPlatform }, imageEnv: subject.image.config.env };
  }
}

export function canStart({
  isOurs,
  command: {
    words: [program],
  },
}: PodContainer): boolean {
  return isOurs && program !== undefined && isKnown(program.text);
}

export function launchPod(pod: Pod, subject: Subject, cluster: Cluster): Promise<PodLaunch> {
  return withContents(() => ({
    network: networkOf(pod, cluster),
    address: cluster.addressOf(pod),
    members: pod.containers
      .filter(canStart)
      .map((container) => ({ container, launch: launchOf(pod, container, subject, cluster) })),
  }));
}

/** Reads how far each container of a pod got. */
export function examine(
  pod: Pod,
  { bare: image }: Subject,
  { members }: PodLaunch,
  run: Extract<PodRun, { incomplete: unknown }>,
): Tried[] {
  const unstarted = pod.containers.filter((each) => each.isOurs && !canStart(each));
  const unfinished = new Set([...run.incomplete, ...unstarted.flatMap(({ writes }) => writes)]);
  return members.map(({ container, launch }, index) => {
    const seen = run.observations[index] as Observation;
    const given = { pod, container, launch, seen, withheld: new Withheld(container, image, unfinished) };
    const diagnosis = diagnose(given);
    if (container.role === "init" && diagnosis.kind !== "ready")
      for (const name of container.writes) unfinished.add(name);
    return { ...given, diagnosis, image };
  });
}
