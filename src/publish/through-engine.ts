import type { EnginePush } from "../engine/push.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { asObject, tryJson } from "../foundation/json.ts";
import type { Image } from "../image/model.ts";
import type { Tag } from "../oci/reference.ts";
import { RepositoryClient, type StoredManifest } from "../registry/client.ts";
import type { Destination } from "./destination.ts";
import { readBack } from "./read-back.ts";

/** An engine gives only the text of an error. These mean that the registry accepted no manifest. */
const REFUSED = /unauthorized|denied|authentication|credentials|immutable|connection refused|no such host|x509/i;

export async function pushThroughEngine(
  context: RunContext,
  image: Image,
  push: EnginePush,
  destination: Destination,
): Promise<void> {
  for (const tag of destination.tags) {
    await pushTag(context, image, push, tag, destination).catch((error: unknown) => {
      throw failure(`cannot push ${tag.text}`, error);
    });
  }
}

async function pushTag(
  context: RunContext,
  image: Image,
  push: EnginePush,
  tag: Tag,
  { insecureRegistries, journal }: Destination,
): Promise<void> {
  const client = new RepositoryClient(context, tag, "pull", insecureRegistries);
  let wasSent = false;
  const receipt = await push(tag, insecureRegistries, () => {
    journal.sending(tag);
    wasSent = true;
  }).catch((error: Error) => error);

  if (receipt instanceof Error) {
    if (!wasSent) throw receipt;
    // Quay refuses an immutable tag even for the image that it already has.
    const found = await readBack(context, client, tag.tag, (manifest) => isImage(manifest, image), 1);
    if (found.state === "expected") return journal.written(tag, found.manifest.digest);
    // The message repeats the destination, which may have a name such as authentication-operator.
    const reason = receipt.message.replace(/\S*\/\S*/g, (word) => (word.includes(tag.path) ? "" : word));
    // An engine that stalled may still be pushing.
    const isOver = found.state === "different" && !/\bstalled\b/.test(reason);
    if (isOver || REFUSED.test(reason)) journal.refused(tag);
    throw receipt;
  }

  const { digest, isTied } = receipt;
  const isChecked = (manifest: StoredManifest): boolean =>
    isImage(manifest, image) || (isTied && manifest.digest === digest);
  const found = await readBack(context, client, tag.tag, isChecked);
  if (found.state === "expected") return journal.written(tag, found.manifest.digest);
  if (found.state !== "different" && isTied) {
    // The engine may have a network, certificates or a login that this process lacks.
    context.log.info(`Only the engine confirms ${tag.text}. It could not be read back: ${found.reason}`);
    return journal.written(tag, digest);
  }
  if (found.state !== "different" || found.manifest?.digest !== digest) {
    throw new GateError(`it was not confirmed: ${found.reason}`);
  }
  journal.written(tag, "");
  throw new GateError(
    `the local tag was moved during the push, so the registry's tag (now ${digest}) is not the checked image. ` +
      "Delete it, or push again",
  );
}

/** An engine may write a manifest of its own, but the config names every layer's content. */
function isImage({ digest, data }: StoredManifest, { root, platforms: [only, ...others], skipped }: Image): boolean {
  if (digest === root.descriptor.digest) return true;
  const config = asObject(asObject(tryJson(data)).config).digest;
  return only !== undefined && others.length + skipped.length === 0 && config === only.configBlob.digest;
}
