import { GateError } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";

// All of the push, in one module that is loaded on demand.

export { pushDirectly } from "./direct.ts";
export { guardPlatforms } from "./lost-platforms.ts";
export { planShipments } from "./shipment.ts";
export { pushThroughEngine } from "./through-engine.ts";

/** Refuses an image that could not be pushed as checked. Call it before the checks, to save their time. */
export function assertPublishable({ absent }: Image): void {
  if (absent.length === 0) return;
  throw new GateError(
    "the image's index lists content that is not available locally, so the whole image cannot be checked and pushed. " +
      "Give the image as docker://… instead",
  );
}
