import { failure } from "../foundation/errors.ts";
import type { Image, Manifest } from "../image/model.ts";
import type { Repository } from "../oci/reference.ts";
import { assembleIndex } from "./assemble.ts";
import { compressLayers } from "./compress.ts";
import { DonorSearch, type PreviousRelease } from "./donors.ts";
import type { Shipment } from "./shipment.ts";
import type { StoredImages } from "./stored-images.ts";
import { explainChange } from "./upload.ts";

/** A shipment with the exact bytes that its tags will hold. */
export interface PackedShipment extends Shipment {
  root: Manifest;
}

export interface Cargo {
  shipments: PackedShipment[];
  /** The repository of each blob that is reused. */
  sources: Map<string, Repository | undefined>;
}

/** Compresses each image once, however many tags it has, and assembles the indexes. It only reads. */
export async function pack(stored: StoredImages, shipments: Shipment[], baselines: PreviousRelease[]): Promise<Cargo> {
  const compressed = new Map<Image, Image>();
  const sources: Cargo["sources"] = new Map();
  for (const image of new Set(shipments.flatMap(({ parts }) => parts.map((part) => part.image)))) {
    const tags = shipments.flatMap((each) => (each.parts.some((part) => part.image === image) ? each.tags : []));
    const search = new DonorSearch(stored, image, tags);
    const ready = await compressLayers(stored.registries.context, image, () => search.find(baselines)).catch(
      (error: unknown) => {
        throw failure("cannot compress the layers", explainChange(error));
      },
    );
    compressed.set(image, ready.image);
    for (const { blob, repository } of ready.layers) sources.set(blob.digest, repository);
  }
  const packed = shipments.map(({ parts: checked, tags }) => {
    const parts = checked.map((part) => ({ ...part, image: compressed.get(part.image) ?? part.image }));
    const images = parts.map(({ image }) => image);
    return { parts, tags, root: images[0] && images.length === 1 ? images[0].root : assembleIndex(images) };
  });
  return { shipments: packed, sources };
}
