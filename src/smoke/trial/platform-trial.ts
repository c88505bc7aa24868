import { withContents } from "../../filesystem/kept-contents.ts";
import { limiter } from "../../foundation/concurrency.ts";
import type { Image } from "../../image/model.ts";
import { platformName } from "../../oci/platform.ts";
import type { TrialStart } from "../../requirements/trial.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { type Host, provideImage } from "../engine.ts";
import { diagnose } from "./diagnosis/diagnose.ts";
import { Gaps } from "./diagnosis/gaps.ts";
import type { KeyPair } from "./start/certificate.ts";
import { type Attempt, runGroup, type Stage } from "./start/group.ts";
import { launchOf } from "./start/launch.ts";
import type { Tried } from "./verdict.ts";

export const SIDE_BY_SIDE = 4;

/** Starts containers from one platform of one image. The image is loaded when it is first needed. */
export class PlatformTrial {
  private stage: Promise<Stage> | undefined;
  private readonly runs = new Map<string, Promise<Attempt[]>>();

  constructor(
    private readonly host: Host,
    private readonly image: Image,
    readonly subject: Subject,
    private readonly pair: KeyPair,
  ) {}

  /** Set where it is not the host's own. */
  get foreignPlatform(): string | undefined {
    const { platform } = this.subject.image;
    return platform.architecture === this.host.architecture ? undefined : platformName(platform);
  }

  /** Equal for groups that start in the same way, whatever their pods are called. */
  keyOf(group: TrialStart[]): string {
    return JSON.stringify(group.map((start) => launchOf(start, this.subject, this.pair)));
  }

  async run(group: TrialStart[], seconds: number): Promise<Tried[]> {
    const members = await withContents(() =>
      group.map((start) => ({ start, launch: launchOf(start, this.subject, this.pair) })),
    );
    const launches = members.map(({ launch }) => launch);
    const key = this.keyOf(group);
    this.stage ??= this.load();
    const run = this.runs.get(key) ?? this.stage.then((stage) => runGroup(stage, launches, seconds));
    this.runs.set(key, run);
    const attempts = await run;

    const unfinished = new Set<string>();
    return members.map(({ start, launch }, index) => {
      const attempt = attempts[index] as Attempt;
      for (const name of attempt.incomplete) unfinished.add(name);
      const gaps = new Gaps(start, this.subject.bare, unfinished);
      const diagnosis = diagnose(start, attempt, gaps);
      if (launch.isInit && diagnosis.kind !== "done")
        for (const { emptyDir } of launch.mounts) if (emptyDir) unfinished.add(emptyDir.name);
      return { start, launch, attempt, gaps, diagnosis };
    });
  }

  private async load(): Promise<Stage> {
    const { host, subject } = this;
    const target = { image: await provideImage(host.engine, this.image, subject), platform: this.foreignPlatform };
    return { host, target, imageEnv: subject.image.config.env, inTurn: limiter(SIDE_BY_SIDE) };
  }
}
