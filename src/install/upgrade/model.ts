import type { Refusal } from "../observation.ts";
import type { Manifest } from "../release/manifest.ts";
import type { Verdict } from "../verdict/judge.ts";

/** A CRD in a chart's crds/ folder that the upgrade did not bring into the cluster. */
export interface StaleCrd {
  crd: Manifest;
  /** `deleted`: the last release had it in its templates, so helm removed it. */
  state: "missing" | "old" | "deleted";
  /** The fields that the old one drops. */
  dropped: string[];
}

/** What the upgrade scenario showed. */
export interface UpgradeSeen {
  baseline: Verdict;
  /** Undefined if the last release did not work, or OLM would refuse the new one. */
  upgraded?: Verdict;
  refusedByOlm: { crd: Manifest; changes: string[] }[];
  /** The last release's samples that the new one refuses. */
  invalid: { sample: Manifest; refusal: Refusal }[];
  staleCrds: StaleCrd[];
}
