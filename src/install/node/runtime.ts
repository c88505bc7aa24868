import type { Host } from "../../containers/host.ts";
import { provideImage } from "../../containers/images.ts";
import type { Stage } from "../../containers/pod.ts";
import type { Image } from "../../image/model.ts";
import type { ImageDefaults, Pod } from "../../kubernetes/pod/model.ts";
import { workloadsOf } from "../../kubernetes/workloads.ts";
import { platformName } from "../../oci/platform.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { installationOf } from "../api/installation.ts";

/** The image that the node runs for one release. */
export class Runtime {
  /** It is loaded into the engine at once, while the control plane starts. */
  readonly stage: Promise<Stage>;

  /** `names` are what the workloads call it. */
  constructor(
    host: Host,
    image: Image,
    readonly subject: Subject,
    private readonly defaults: ImageDefaults,
    private readonly names: string[],
  ) {
    const { platform, config } = subject.image;
    const foreign = platform.architecture === host.architecture ? undefined : platformName(platform);
    this.stage = provideImage(host.engine, image, subject).then((name) => ({
      host,
      target: { image: name, platform: foreign },
      imageEnv: config.env,
    }));
    // Whoever needs it gets the error.
    this.stage.catch(() => {});
  }

  /** Undefined for a pod that does not run this image here. */
  podOf(object: unknown): Pod | undefined {
    return workloadsOf(installationOf([object]), this.names).podsOn(this.subject.image.platform, this.defaults)[0];
  }
}
