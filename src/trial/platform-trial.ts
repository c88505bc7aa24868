import type { Cluster } from "../containers/cluster.ts";
import type { Host } from "../containers/host.ts";
import { provideImage } from "../containers/images.ts";
import { type Launch, launchOf, networkOf } from "../containers/launch.ts";
import type { Stage } from "../containers/pod.ts";
import { withContents } from "../filesystem/kept-contents.ts";
import type { Image } from "../image/model.ts";
import { platformName } from "../oci/platform.ts";
import type { Subject } from "../startup/process/subject.ts";
import { diagnose } from "./diagnosis/diagnose.ts";
import { Gaps } from "./diagnosis/gaps.ts";
import { type Attempt, type Group, runGroup } from "./group.ts";
import type { Tried } from "./verdict.ts";

/** Starts containers from one platform of one image. The image is loaded when it is first needed. */
export class PlatformTrial {
  private stage: Promise<Stage> | undefined;
  private readonly runs = new Map<string, Promise<Attempt[]>>();

  constructor(
    private readonly host: Host,
    private readonly image: Image,
    readonly subject: Subject,
    private readonly cluster: Cluster,
  ) {}

  /** Set where it is not the host's own. */
  get foreignPlatform(): string | undefined {
    const { platform } = this.subject.image;
    return platform.architecture === this.host.architecture ? undefined : platformName(platform);
  }

  /** Groups with equal launches start in the same way, whatever their pods are called. */
  launchesOf({ pod, containers }: Group): Promise<Launch[]> {
    return withContents(() => containers.map((container) => launchOf(pod, container, this.subject, this.cluster)));
  }

  async run(group: Group, seconds: number): Promise<Tried[]> {
    const launches = await this.launchesOf(group);
    const key = JSON.stringify(launches);
    this.stage ??= this.load();
    const run =
      this.runs.get(key) ??
      this.stage.then((stage) => runGroup(stage, networkOf(group.pod, this.cluster), launches, seconds));
    this.runs.set(key, run);
    return examine(group, this.subject, launches, await run);
  }

  private async load(): Promise<Stage> {
    const { host, subject } = this;
    const target = { image: await provideImage(host.engine, this.image, subject), platform: this.foreignPlatform };
    return { host, target, imageEnv: subject.image.config.env };
  }
}

/** Reads how each container of a group has ended. */
export function examine(
  { pod, containers }: Group,
  subject: Subject,
  launches: Launch[],
  attempts: Attempt[],
): Tried[] {
  const unfinished = new Set<string>();
  return containers.map((container, index) => {
    const [launch, attempt] = [launches[index] as Launch, attempts[index] as Attempt];
    for (const name of attempt.incomplete) unfinished.add(name);
    const gaps = new Gaps(container, launch, subject.bare, unfinished);
    const diagnosis = diagnose(container, attempt, gaps);
    if (launch.isInit && diagnosis.kind !== "done")
      for (const { kind, name } of launch.mounts) if (kind === "shared") unfinished.add(name);
    return { pod, container, launch, attempt, gaps, diagnosis };
  });
}
