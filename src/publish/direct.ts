import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { count } from "../foundation/wording.ts";
import { allBlobs, allManifests, type Manifest } from "../image/model.ts";
import { repositoryName, type Tag } from "../oci/reference.ts";
import type { RepositoryClient } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";
import type { Registries } from "../registry/registries.ts";
import { GaveUpError } from "../registry/retry.ts";
import type { Journal } from "./destination.ts";
import { attachedTo, type Referrer } from "./find-referrers.ts";
import { linkReferrers } from "./link-referrers.ts";
import type { Cargo, PackedShipment } from "./pack.ts";
import { type ReadBack, readBack } from "./read-back.ts";
import type { ShippedImage } from "./shipment.ts";
import { explainChange, explainRefusal, isUnexplained, Uploader } from "./upload.ts";

/** A tag whose repository already has everything that `root` refers to. */
export interface StagedTag {
  tag: Tag;
  root: Manifest;
  client: RepositoryClient;
  /** Copies the referrers that had to wait for `root`. */
  finish?: () => Promise<void>;
}

/** Sends the content, byte for byte, and then links its referrers. Resolves to the tags in the order to write them in. */
export async function stage(registries: Registries, { shipments, sources }: Cargo): Promise<StagedTag[]> {
  const { context } = registries;
  const uploader = new Uploader(context, sources);
  const staged: StagedTag[] = [];
  const toLink: [RepositoryClient, ShippedImage[]][] = [];
  const explain = (client: RepositoryClient, doing: string) => (error: unknown) => {
    const { message } = failure(`cannot ${doing} to ${repositoryName(client.repository)}`, explainChange(error));
    throw new GateError(`${message}. No tag ${doing === "push" ? "" : "of the image "}was written`);
  };
  const sendReferrers = async (client: RepositoryClient, parts: ShippedImage[]): Promise<void> => {
    for (const { image, referrers } of parts)
      await uploader.send(
        client,
        image,
        referrers.map(({ manifest }) => manifest),
      );
  };
  const link = async (client: RepositoryClient, parts: ShippedImage[]): Promise<void> => {
    const referrers = parts.flatMap((part) => part.referrers);
    if (referrers.length === 0) return;
    await linkReferrers(context, client, referrers);
    context.log.info(`${repositoryName(client.repository)}: ${count(referrers.length, "referrer")} copied`);
  };

  for (const shipment of shipments) {
    const { root, parts, tags } = shipment;
    const served = new Set<RepositoryClient>();
    for (const tag of tags) {
      const client = registries.client(tag, "push");
      if (served.has(client)) {
        staged.push({ tag, root, client });
        continue;
      }
      served.add(client);
      const signed = parts.filter(({ image: { origin }, referrers }) => {
        return referrers.length > 0 && origin.repository && repositoryName(origin.repository) !== repositoryName(tag);
      });
      // The first tag needs no test by digest: if it is refused, nothing has moved. But referrers must follow their subject.
      const needsTrial = (staged.length > 0 || signed.length > 0) && !isExpiringIndex(shipment);
      const isAccepted = await sendContent(uploader, client, shipment)
        .then(() => !needsTrial || tryRoot(context, client, root))
        .catch(explain(client, "push"));

      // If the root arrives only with its tag, the manifests that are attached to it wait. Their blobs need not.
      const waiting = needsTrial && isAccepted ? [] : [root];
      const late = signed.map(({ image, referrers }) => ({ image, referrers: attachedTo(waiting, referrers) }));
      const isEarly = (referrer: Referrer): boolean => !late.some((part) => part.referrers.includes(referrer));
      const early = signed.map(({ image, referrers }) => ({ image, referrers: referrers.filter(isEarly) }));
      for (const { image, referrers } of late) {
        const blobs = referrers.flatMap(({ manifest }) => allBlobs(manifest));
        await uploader.sendBlobs(client, image, blobs).catch(explain(client, "copy the referrers"));
      }
      await sendReferrers(client, early).catch(explain(client, "copy the referrers"));
      toLink.push([client, early]);
      const finish = (): Promise<void> => sendReferrers(client, late).then(() => link(client, late));
      staged[isAccepted ? "push" : "unshift"]({ tag, root, client, finish });
    }
  }
  for (const [client, parts] of toLink) await link(client, parts).catch(explain(client, "copy the referrers"));
  return staged;
}

export async function moveTag(context: RunContext, staged: StagedTag, journal: Journal): Promise<void> {
  await writeTag(context, staged, journal).catch((error: unknown) => {
    throw failure(`cannot write the tag ${staged.tag.text}`, error);
  });
  await staged.finish?.().catch((error: unknown) => {
    throw failure(`${staged.tag.text} was written, but its referrers were not copied`, error);
  });
}

/** Sends everything except the root manifest. */
async function sendContent(
  uploader: Uploader,
  client: RepositoryClient,
  { root, parts }: PackedShipment,
): Promise<void> {
  for (const { image } of parts) {
    const own = new Set(allManifests(image.root));
    const children = root.children.filter((child) => own.has(child));
    await uploader.send(client, image, children, root.blobs);
  }
}

/** Older Quay ignores this label on an index that it first saw without a tag. */
function isExpiringIndex({ root, parts }: PackedShipment): boolean {
  const platforms = parts.flatMap(({ image }) => image.platforms);
  return root.children.length > 0 && platforms.every(({ config }) => config.labels.has("quay.expires-after"));
}

/**
 * Sends the root by digest, so that a manifest that one registry refuses moves no tag in another.
 * False if it is refused without a reason: Quay gives the reason only for a tag, so that tag should go first.
 */
async function tryRoot(context: RunContext, client: RepositoryClient, root: Manifest): Promise<boolean> {
  const { digest } = root.descriptor;
  try {
    if (await client.putManifest(digest, root.descriptor, root.bytes)) return true;
  } catch (error) {
    if (isUnexplained(error)) return false;
    throw explainRefusal(error, root);
  }
  const found = await readBack(context, client, digest, root.bytes);
  if (found.state !== "expected") throw new GateError(`the manifest was not confirmed: ${found.reason}`);
  return true;
}

async function writeTag(context: RunContext, { tag, root, client }: StagedTag, journal: Journal): Promise<void> {
  const look = (mostReads?: number): Promise<ReadBack> => readBack(context, client, tag.tag, root.bytes, mostReads);
  journal.sending(tag);
  const answer = await client.putManifest(tag.tag, root.descriptor, root.bytes).catch((error: Error) => error);
  // Also after a failure: the answer may have been lost, or an immutable tag may hold this image already.
  const found = await look(answer instanceof Error ? 1 : undefined);
  // For a login that may only push, the digest in the answer is the only confirmation.
  if (found.state === "expected" || (found.state === "forbidden" && answer === true)) {
    return journal.written(tag, root.descriptor.digest);
  }
  if (!(answer instanceof Error)) {
    const advice = found.state === "unreachable" ? ". Run again to finish" : "";
    throw new GateError(`it was not confirmed: ${found.reason}${advice}`);
  }
  const wasAnswered = answer instanceof GaveUpError && answer.cause instanceof Refusal;
  if (answer instanceof Refusal || (wasAnswered && found.state === "different")) journal.refused(tag);
  const explained = explainRefusal(answer, root);
  throw explained instanceof GaveUpError ? new GateError(`${explained.message}. Run again to finish`) : explained;
}
