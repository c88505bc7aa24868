import type { SourceLocation } from "./findings.ts";

/**
 * Where an image name stands. `created` is a container that the operator made in a trial install, `bundle` is
 * `relatedImages` or `containerImage`, and `setting` is a ConfigMap or a custom resource.
 */
export const IMAGE_PLACES = ["container", "created", "variable", "argument", "bundle", "setting"] as const;

export type ImagePlace = (typeof IMAGE_PLACES)[number];

/** An image that the manifests name. Reports record these, so that a later push can judge them. */
export interface NamedImage {
  /** A valid reference, as it was written. */
  name: string;
  place: ImagePlace;
  neededBy: string;
  source?: SourceLocation | undefined;
  /** Whether it stands for the image that was checked. */
  isThisImage: boolean;
  /** For a container, those that its pod may run on. Otherwise those of the release. */
  platforms: string[];
}
