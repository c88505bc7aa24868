import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { count } from "../foundation/wording.ts";
import { allManifests, type Image, type Manifest } from "../image/model.ts";
import { repositoryName, type Tag } from "../oci/reference.ts";
import type { RepositoryClient } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";
import { GaveUpError } from "../registry/retry.ts";
import { assembleIndex } from "./assemble.ts";
import { compressLayers } from "./compress.ts";
import type { Journal } from "./destination.ts";
import type { Referrer } from "./find-referrers.ts";
import { linkReferrers } from "./link-referrers.ts";
import { type ReadBack, readBack } from "./read-back.ts";
import type { Shipment } from "./shipment.ts";
import { explainChange, explainRefusal, isUnexplained, Uploader } from "./upload.ts";

/** A shipment with the exact bytes that its tags will hold. */
interface Load extends Shipment {
  root: Manifest;
}

/** A tag whose repository already has everything that `root` refers to. */
interface StagedTag {
  tag: Tag;
  root: Manifest;
  client: RepositoryClient;
}

/** Copies byte for byte. All content reaches every repository before the first tag moves. */
export async function pushDirectly(
  context: RunContext,
  shipments: Shipment[],
  insecureRegistries: string[],
  journal: Journal,
): Promise<void> {
  const loads = await load(context, shipments);
  for (const each of await stage(context, loads, new Uploader(context, insecureRegistries))) {
    await moveTag(context, each, journal).catch((error: unknown) => {
      throw failure(`cannot write the tag ${each.tag.text}`, error);
    });
  }
}

/** Compresses each image once, however many tags it has, and assembles the indexes. */
async function load(context: RunContext, shipments: Shipment[]): Promise<Load[]> {
  const compressed = new Map<Image, Image>();
  for (const image of new Set(shipments.flatMap(({ parts }) => parts.map((part) => part.image)))) {
    const ready = await compressLayers(context, image).catch((error: unknown) => {
      throw failure("cannot compress the layers", explainChange(error));
    });
    compressed.set(image, ready);
  }
  return shipments.map(({ parts: checked, tags }) => {
    const parts = checked.map((part) => ({ ...part, image: compressed.get(part.image) ?? part.image }));
    const images = parts.map(({ image }) => image);
    return { parts, tags, root: images[0] && images.length === 1 ? images[0].root : assembleIndex(images) };
  });
}

/** Sends the content and then links its referrers. Resolves to the tags in the order to write them in. */
async function stage(context: RunContext, shipments: Load[], uploader: Uploader): Promise<StagedTag[]> {
  const staged: StagedTag[] = [];
  const toLink = new Map<RepositoryClient, Referrer[]>();
  const explain = (client: RepositoryClient, doing: string) => (error: unknown) => {
    const { message } = failure(`cannot ${doing} to ${repositoryName(client.repository)}`, explainChange(error));
    throw new GateError(`${message}. No tag ${doing === "push" ? "" : "of the image "}was written`);
  };

  for (const shipment of shipments) {
    const { root, parts, tags } = shipment;
    const served = new Set<RepositoryClient>();
    for (const tag of tags) {
      const client = uploader.clientFor(tag);
      if (served.has(client)) {
        staged.push({ tag, root, client });
        continue;
      }
      served.add(client);
      const signed = parts.filter(({ image: { origin }, referrers }) => {
        return referrers.length > 0 && origin.repository && repositoryName(origin.repository) !== repositoryName(tag);
      });
      // The first tag needs no test by digest: if it is refused, nothing has moved. But referrers should follow their subject.
      const needsTrial = (staged.length > 0 || signed.length > 0) && !isExpiringIndex(shipment);
      const isAccepted = await sendContent(uploader, client, shipment)
        .then(() => !needsTrial || tryRoot(context, client, root))
        .catch(explain(client, "push"));
      staged[isAccepted ? "push" : "unshift"]({ tag, root, client });

      for (const { image, referrers } of signed) {
        const manifests = referrers.map(({ manifest }) => manifest);
        await uploader.send(client, image, manifests).catch(explain(client, "copy the referrers"));
        toLink.set(client, [...new Set([...(toLink.get(client) ?? []), ...referrers])]);
      }
    }
  }
  for (const [client, referrers] of toLink) {
    await linkReferrers(context, client, referrers).catch(explain(client, "copy the referrers"));
    context.log.info(`${repositoryName(client.repository)}: ${count(referrers.length, "referrer")} copied`);
  }
  return staged;
}

/** Sends everything except the root manifest. */
async function sendContent(uploader: Uploader, client: RepositoryClient, { root, parts }: Load): Promise<void> {
  for (const { image } of parts) {
    const own = new Set(allManifests(image.root));
    const children = root.children.filter((child) => own.has(child));
    await uploader.send(client, image, children, root.blobs);
  }
}

/** Older Quay ignores this label on an index that it first saw without a tag. */
function isExpiringIndex({ root, parts }: Load): boolean {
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
  const found = await readBack(context, client, digest, ({ data }) => data.equals(root.bytes));
  if (found.state !== "expected") throw new GateError(`the manifest was not confirmed: ${found.reason}`);
  return true;
}

async function moveTag(context: RunContext, { tag, root, client }: StagedTag, journal: Journal): Promise<void> {
  const look = (mostReads?: number): Promise<ReadBack> =>
    readBack(context, client, tag.tag, ({ data }) => data.equals(root.bytes), mostReads);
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
