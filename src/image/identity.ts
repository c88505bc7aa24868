import { repositoryName } from "../oci/reference.ts";
import type { ImageName } from "../options/image-name.ts";
import type { Image } from "./model.ts";

/** Where a checked image is kept. Together with its digest, it lets a later run find the same image. */
export type Source =
  | { type: "files"; path: string; workingDirectory: string; ref?: string | undefined }
  | { type: "registry"; repository: string }
  | { type: "docker" }
  /** `list` names a manifest list, which has no ID of its own. */
  | { type: "podman"; store: string; list?: string | undefined };

export interface Identity {
  /** For an engine's image, its ID. */
  checkedDigest: string;
  source: Source;
}

export function identify(name: ImageName, { origin, root }: Image): Identity {
  const checkedDigest = origin.heldBy?.id ?? origin.podmanId ?? root.descriptor.digest;
  if (name.transport === "files") {
    const { path, ref } = name;
    return { checkedDigest, source: { type: "files", path, workingDirectory: process.cwd(), ...(ref && { ref }) } };
  }
  if (name.transport === "registry") {
    return { checkedDigest, source: { type: "registry", repository: repositoryName(name.reference) } };
  }
  if (origin.heldBy) return { checkedDigest, source: { type: "docker" } };
  const { store, name: list } = splitStore(name.name);
  return { checkedDigest, source: { type: "podman", store, ...(!origin.podmanId && { list }) } };
}

/** The two parts of skopeo's `[STORE]NAME`. */
export function splitStore(specifier: string): { store: string; name: string } {
  const [, store = "", name = ""] = /^(?:\[(.*)\]@?)?(.*)$/s.exec(specifier) ?? [];
  return { store, name };
}
