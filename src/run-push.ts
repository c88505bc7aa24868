import { checkOneBuild } from "./checks/one-build.ts";
import { checkLostPlatforms, type Delivery, tagsAtRisk } from "./checks/platforms.ts";
import { checkLeftReferrers } from "./checks/referrers.ts";
import type { EnginePush } from "./engine/push.ts";
import type { RunContext } from "./foundation/context.ts";
import { count } from "./foundation/wording.ts";
import type { Image } from "./image/model.ts";
import type { Platform } from "./oci/platform.ts";
import type { PreviousRelease } from "./publish/donors.ts";
import { Publisher } from "./publish/publish.ts";
import { planShipments } from "./publish/shipment.ts";
import { journalOf } from "./report/journal.ts";
import { EXIT, type Report } from "./report/model.ts";
import type { Ledger } from "./verdict/ledger.ts";

// The steps of a push, for one check and for a release alike. This module is loaded on demand.

export { assertPublishable } from "./publish/publish.ts";

export interface PushRequest {
  deliveries: Delivery[];
  /** The input `platforms`. */
  expected: Platform[];
  baselines: PreviousRelease[];
  /** Pushes to a registry that only the engine can use. */
  engine?: EnginePush | undefined;
  options: { push: boolean; copyReferrers: boolean; insecureRegistries: string[] };
}

/**
 * Checks what the push would do to its tags, and only reads. An image that is blocked already causes no request.
 * Resolves to the push itself, unless it is blocked.
 */
export async function preparePush(
  context: RunContext,
  { deliveries, expected, baselines, engine, options }: PushRequest,
  ledger: Ledger,
  report: Report,
): Promise<(() => Promise<void>) | undefined> {
  ledger.record(deliveries.flatMap(checkOneBuild));
  if (ledger.isBlocked) return undefined;

  const publisher = new Publisher(context, options.insecureRegistries, engine);
  const known = [
    ...deliveries.flatMap(({ images }) => images),
    ...baselines.filter((each): each is Image => "root" in each),
  ];
  const before = await publisher.platformsOf(tagsAtRisk(deliveries, expected), known).catch((error: unknown) => {
    // The image has passed. It is the registry that fails.
    if (options.push) report.exitCode = EXIT.pushFailed;
    throw error;
  });
  ledger.record(checkLostPlatforms(deliveries, expected, before));
  if (ledger.isBlocked) return undefined;

  const { shipments, left } = await planShipments(context, deliveries, options);
  ledger.record(left.map((each) => checkLeftReferrers(each, options.copyReferrers)));
  if (ledger.isBlocked) return undefined;

  return async () => {
    context.signal.throwIfAborted();
    context.log.phase(`Pushing ${count(report.tags.length, "tag")}`);
    report.exitCode = EXIT.pushFailed;
    await publisher.push(shipments, baselines, journalOf(context, report));
    if (new Set(Object.values(report.digests)).size > 1) report.digest = null;
  };
}
