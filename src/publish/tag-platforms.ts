import type { TagPlatforms } from "../checks/platforms.ts";
import { NotFoundError } from "../foundation/errors.ts";
import { allPlatforms, type Image } from "../image/model.ts";
import type { Tag } from "../oci/reference.ts";
import { refusalIn } from "../registry/refusal.ts";
import type { StoredImages } from "./stored-images.ts";

/**
 * The platforms that a tag has now. Only two failures are an answer: the tag does not exist, or the login may not read.
 * `known` are images that have been read already.
 */
export async function readTagPlatforms(stored: StoredImages, tag: Tag, known: Image[]): Promise<TagPlatforms> {
  const { registries } = stored;
  let exists = false;
  try {
    await stored.manifest(tag, tag.tag);
    exists = true;
    return { platforms: await stored.platformsAt(tag, tag.tag) };
  } catch (error) {
    const refusal = refusalIn(error);
    if (!exists && (error instanceof NotFoundError || refusal?.isMissing)) return { platforms: [] };
    // A login may be for pushing only, and many registries answer 401 for a repository that does not exist yet.
    if (refusal?.isForbidden) return { forbidden: registries.context.redact(refusal.message) };
    if (refusal?.status !== 429) throw error;
    // At Docker Hub's pull limit, the tag's digest can still be had.
    const head = await registries
      .client(tag, "pull")
      .headManifest(tag.tag)
      .catch(() => undefined);
    const image = known.find(({ root }) => root.descriptor.digest === head?.digest);
    if (!image) throw error;
    return { platforms: allPlatforms(image) };
  }
}
