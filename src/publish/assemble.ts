import { asArray, asObject, asStringMap, type JsonObject, tryJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import type { Image, Manifest } from "../image/model.ts";
import { describe, INDEX_TYPES, MEDIA_TYPES } from "../oci/descriptor.ts";
import { platformName } from "../oci/platform.ts";

interface IndexEntry {
  manifest: Manifest;
  fields: JsonObject;
  /** Platforms come first, because some clients take the first entry that does not name another platform. */
  order: string;
}

const PLATFORM_FIELDS = ["architecture", "os", "os.version", "os.features", "variant"];

/**
 * One flat index of all manifests of the parts, attestations included. No manifest below it changes.
 * Its bytes depend only on the parts, and not on their order or the time, so a second run gives the same digest.
 */
export function assembleIndex(parts: Image[]): Manifest {
  const all = parts.flatMap((part) => entriesOf(part, part.root, {}));
  const entries = [...new Map(all.map((entry) => [entry.order, entry])).values()].sort((a, b) =>
    a.order < b.order ? -1 : 1,
  );
  const annotations = sharedAnnotations(parts);
  // Quay takes a Docker list only of Docker manifests that each have a platform. Such a list has no annotations.
  const isDocker =
    !annotations &&
    entries.every(
      ({ fields }) => fields.mediaType === MEDIA_TYPES.dockerManifest && fields.platform && !fields.annotations,
    );
  const mediaType = isDocker ? MEDIA_TYPES.dockerList : MEDIA_TYPES.index;
  const manifests = entries.map(({ fields }) => fields);
  const bytes = Buffer.from(JSON.stringify({ schemaVersion: 2, mediaType, manifests, annotations }));
  enforce("manifests", entries.length, "the index");
  enforce("manifestSize", bytes.length, "the index");
  return {
    descriptor: describe(mediaType, bytes),
    bytes,
    children: entries.map(({ manifest }) => manifest),
    blobs: [],
  };
}

/** `listed` is the manifest's entry in its parent index. */
function entriesOf(part: Image, manifest: Manifest, listed: JsonObject): IndexEntry[] {
  const { mediaType, digest, size } = manifest.descriptor;
  if (INDEX_TYPES.includes(mediaType)) {
    const entries = asArray(documentOf(manifest).manifests).map(asObject);
    return manifest.children.flatMap((child, at) =>
      entriesOf(part, child, { platform: listed.platform, ...entries[at] }),
    );
  }
  const image = part.platforms.find(({ configBlob }) => configBlob.digest === manifest.blobs[0]?.digest);
  const config = asObject(tryJson(image?.configBlob.data ?? ""));
  const stated = PLATFORM_FIELDS.flatMap((key) => (config[key] ? [[key, config[key]]] : []));
  const platform = listed.platform ?? (image && Object.fromEntries(stated));
  const { annotations, artifactType } = listed;
  const fields = { mediaType, digest, size, platform, artifactType, annotations };
  return [{ manifest, fields, order: `${image ? `0 ${platformName(image.platform)}` : 1} ${JSON.stringify(fields)}` }];
}

/** The annotations that the indexes of all parts share, such as the description that ghcr.io shows. */
function sharedAnnotations(parts: Image[]): Record<string, string> | undefined {
  const [first = {}, ...others] = parts.map(({ root }) =>
    root.children.length > 0 ? asStringMap(documentOf(root).annotations) : {},
  );
  const shared = Object.entries(first).filter(([key, value]) => others.every((other) => other[key] === value));
  return shared.length > 0 ? Object.fromEntries(shared.sort(([a], [b]) => (a < b ? -1 : 1))) : undefined;
}

function documentOf({ bytes }: Manifest): JsonObject {
  return asObject(tryJson(bytes));
}
