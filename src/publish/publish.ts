import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import type { Tag } from "../oci/reference.ts";
import { pushDirectly } from "./direct.ts";
import { pushThroughDocker, pushThroughPodman } from "./through-engine.ts";

export interface Destination {
  tags: Tag[];
  insecureRegistries: string[];
  /** Called as each tag is written, so that a later failure loses none of them. */
  written(tag: Tag, digest: string): void;
}

/** Refuses, before any check is spent on it, an image that could not be pushed as checked. */
export function assertPublishable({ absent }: Image): void {
  if (absent.length === 0) return;
  throw new GateError(
    "the image's index lists content that is not here, so it cannot be checked and pushed whole. " +
      "Give the image as docker://… instead",
  );
}

export function publish(context: RunContext, image: Image, destination: Destination): Promise<void> {
  const { origin } = image;
  if (origin.kind === "docker") return pushThroughDocker(context, origin.engine, origin.id, destination);
  if (origin.kind === "podman") return pushThroughPodman(context, origin.podman, origin.id, destination);
  return pushDirectly(context, image, destination);
}
