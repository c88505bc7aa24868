import type { LeftReferrers } from "../checks/referrers.ts";
import type { RunContext } from "../foundation/context.ts";
import { allManifests, type Image } from "../image/model.ts";
import type { Tag } from "../oci/reference.ts";
import { attachedTo, findReferrers, type Referrer, type ReferrerSettings } from "./find-referrers.ts";

/** What goes under some tags: one image as it is, or an index of several. */
export interface Shipment {
  parts: ShippedImage[];
  tags: Tag[];
}

export interface ShippedImage {
  image: Image;
  /** The referrers to copy with it. */
  referrers: Referrer[];
}

/** Decides which referrers are copied, and only reads. `left` has the others. */
export async function planShipments(
  context: RunContext,
  contents: { images: Image[]; tags: Tag[] }[],
  settings: ReferrerSettings,
): Promise<{ shipments: Shipment[]; left: LeftReferrers[] }> {
  const found = new Map<Image, Referrer[]>();
  for (const image of new Set(contents.flatMap(({ images }) => images))) {
    const tags = contents.flatMap((content) => (content.images.includes(image) ? content.tags : []));
    found.set(image, await findReferrers(context, image, tags, settings));
  }
  const partOf = (image: Image, isAlone: boolean): ShippedImage => {
    // In an assembled index, a part's own indexes are gone.
    const pushed = allManifests(image.root).filter(({ children }) => isAlone || children.length === 0);
    return { image, referrers: settings.copyReferrers ? attachedTo(pushed, found.get(image) ?? []) : [] };
  };
  const shipments = contents.map(({ images, tags }) => ({
    tags,
    parts: images.map((image) => partOf(image, images.length === 1)),
  }));
  const copied = new Set(shipments.flatMap(({ parts }) => parts.flatMap(({ referrers }) => referrers)));
  const left = [...found].flatMap(([image, referrers]) => {
    // BuildKit's attestations name a subject, but they are entries of the index, and go with it.
    const own = new Set(allManifests(image.root).map(({ descriptor }) => descriptor.digest));
    const others = referrers.filter((each) => !copied.has(each) && !own.has(each.manifest.descriptor.digest));
    const { repository } = image.origin;
    return repository && others.length > 0 ? [{ repository, subjects: others.map(({ subject }) => subject) }] : [];
  });
  return { shipments, left };
}
