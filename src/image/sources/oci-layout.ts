import { asArray, asObject, parseJson } from "../../foundation/json.ts";
import { type Descriptor, describe, MEDIA_TYPES, parseDescriptor } from "../../oci/descriptor.ts";
import type { Folder } from "./folder.ts";
import { choose, memberStore, readSmall, type SavedImage } from "./saved.ts";

const NAME_KEYS = ["io.containerd.image.name", "org.opencontainers.image.ref.name"];

export async function readOciLayout(folder: Folder, ref: string | undefined): Promise<SavedImage> {
  const bytes = await readSmall(folder, "index.json", "manifestSize");
  const entries = asArray(asObject(parseJson(bytes, "index.json")).manifests)
    .map((entry) => parseDescriptor(entry, "index.json"))
    .filter((entry) => !isReferrer(entry));
  const blobs = memberStore((digest) => folder(`blobs/${digest.replace(":", "/")}`));
  const candidates = entries.map((image) => ({
    image,
    id: image.digest,
    names: NAME_KEYS.flatMap((key) => image.annotations?.[key] ?? []),
  }));

  // ko and others write a multi-platform image as index.json itself.
  const isOneIndex =
    !ref &&
    new Set(entries.map((entry) => entry.digest)).size > 1 &&
    candidates.every(({ image, names }) => image.platform && names.length === 0);
  return { blobs, root: isOneIndex ? describe(MEDIA_TYPES.index, bytes) : choose(candidates, ref) };
}

/** The containerd store lists signatures and the like beside the image that they describe. */
function isReferrer({ annotations = {} }: Descriptor): boolean {
  return "io.containerd.manifest.subject" in annotations;
}
