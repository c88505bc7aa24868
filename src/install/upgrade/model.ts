import type { ApiRefusal } from "../observation.ts";
import type { ObjectManifest } from "../release/manifest.ts";
import type { InstallVerdict } from "../verdict/judge.ts";

/** A CRD in a chart's crds/ folder that the upgrade did not bring into the cluster. */
export interface StaleCrd {
  crd: ObjectManifest;
  /** `deleted`: the last release had it in its templates, so helm removed it. */
  state: "missing" | "old" | "deleted";
  /** The fields that the old one drops. */
  dropped: string[];
}

/** What the upgrade scenario showed. */
export interface UpgradeSeen {
  baseline: InstallVerdict;
  /** Undefined if the last release did not work, or OLM would refuse the new one. */
  upgraded?: InstallVerdict;
  refusedByOlm: { crd: ObjectManifest; changes: string[] }[];
  /** The last release's samples that the new one refuses. */
  invalid: { sample: ObjectManifest; refusal: ApiRefusal }[];
  staleCrds: StaleCrd[];
}
