import { checkExistence } from "./checks/manifests/images/existence.ts";
import {
  awaitsDigest,
  checkAgainstRelease,
  digestsIn,
  type Released,
  releaseOf,
  usesOf,
} from "./checks/manifests/images/release.ts";
import { checkOneBuild } from "./checks/one-build.ts";
import { checkLostPlatforms, type Delivery, tagsAtRisk } from "./checks/platforms.ts";
import { checkLeftReferrers } from "./checks/referrers.ts";
import type { NamedImage } from "./domain/named-images.ts";
import type { CheckResult } from "./domain/results.ts";
import type { EnginePush } from "./engine/push.ts";
import type { RunContext } from "./foundation/context.ts";
import { count } from "./foundation/wording.ts";
import type { Image } from "./image/model.ts";
import type { Platform } from "./oci/platform.ts";
import type { PreviousRelease } from "./publish/donors.ts";
import { type Packed, Publisher } from "./publish/publish.ts";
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
  /** The images that the release's manifests name. */
  named: NamedImage[];
  /** The names that an earlier check has warned about. Only an error about one of them is news. */
  warned?: Set<string>;
  options: { push: boolean; checkImages: boolean; copyReferrers: boolean; insecureRegistries: string[] };
}

/**
 * Checks what the push would do to its tags, and only reads. An image that is blocked already causes no request.
 * Resolves to the push itself, unless it is blocked.
 */
export async function preparePush(
  context: RunContext,
  { deliveries, expected, baselines, engine, named, warned, options }: PushRequest,
  ledger: Ledger,
  report: Report,
): Promise<(() => Promise<void>) | undefined> {
  const record = (results: CheckResult[]): void => ledger.record(results, "push");
  record(deliveries.flatMap(checkOneBuild));
  const isNews = ({ faults = [] }: CheckResult): boolean =>
    faults.every(({ rule, severity, path }) => rule !== "workload-image" || severity === "error" || !warned?.has(path));
  let uses = usesOf(named, deliveries.map(releaseOf));
  record(checkAgainstRelease(uses.filter((use) => !awaitsDigest(use))).filter(isNews));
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
  record(checkLostPlatforms(deliveries, expected, before));
  if (ledger.isBlocked) return undefined;

  const { shipments, left } = await planShipments(context, deliveries, options);
  record(left.map((each) => checkLeftReferrers(each, options.copyReferrers)));
  if (ledger.isBlocked) return undefined;

  // Compression is left to the push itself, unless a name can only be judged by the digests that it gives.
  const packed = uses.some(awaitsDigest) ? await publisher.pack(shipments, baselines) : undefined;
  if (packed) {
    uses = usesOf(named, releaseAsPacked(deliveries, packed));
    record(checkAgainstRelease(uses).filter(isNews));
  }
  const tags = deliveries.flatMap((each) => each.tags);
  record(await checkExistence(uses, options.checkImages, (questions) => publisher.lookUp(questions, tags)));
  if (ledger.isBlocked) return undefined;

  return async () => {
    context.signal.throwIfAborted();
    context.log.phase(`Pushing ${count(report.tags.length, "tag")}`);
    report.exitCode = EXIT.pushFailed;
    await publisher.push(packed ?? (await publisher.pack(shipments, baselines)), journalOf(context, report));
    if (new Set(Object.values(report.digests)).size > 1) report.digest = null;
  };
}

/** `check-images`, for a check that does not push. */
export function checkImages(context: RunContext, { deliveries, named, options }: PushRequest): Promise<CheckResult[]> {
  const publisher = new Publisher(context, options.insecureRegistries);
  return checkExistence(usesOf(named, deliveries.map(releaseOf)), true, (questions) => publisher.lookUp(questions, []));
}

/** What an engine pushes stays as it was known. */
function releaseAsPacked(deliveries: Delivery[], { shipments, leftToEngine }: Packed): Released[] {
  return [
    ...shipments.map(({ parts, tags, root }) => ({
      ...releaseOf({ images: parts.map(({ image }) => image), tags }),
      digests: digestsIn(root),
    })),
    ...deliveries.map(({ images, tags }) =>
      releaseOf({ images, tags: tags.filter((tag) => leftToEngine.includes(tag)) }),
    ),
  ];
}
