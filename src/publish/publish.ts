import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import type { Destination } from "./destination.ts";
import { moveTags, stage } from "./direct.ts";
import { pushThroughEngine } from "./through-engine.ts";

export { guardPlatforms } from "./lost-platforms.ts";

/** Refuses, before any check is spent on it, an image that could not be pushed as checked. */
export function assertPublishable({ absent }: Image): void {
  if (absent.length === 0) return;
  throw new GateError(
    "the image's index lists content that is not here, so it cannot be checked and pushed whole. " +
      "Give the image as docker://… instead",
  );
}

export async function publish(context: RunContext, image: Image, destination: Destination): Promise<void> {
  const { push } = image.origin;
  if (push) await pushThroughEngine(context, image, push, destination);
  else await moveTags(context, await stage(context, image, destination), destination.journal);
}
