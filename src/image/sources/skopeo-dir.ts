import { isObject, tryJson } from "../../foundation/json.ts";
import { describe } from "../../oci/descriptor.ts";
import type { Folder } from "./folder.ts";
import { memberStore, readSmall, type SavedImage } from "./saved.ts";

// The `dir:` format of skopeo, Podman and buildah: manifest.json is the root manifest, and the blobs are in the same folder.

/** In a docker-archive, manifest.json is a list. */
export async function isSkopeoDir(folder: Folder): Promise<boolean> {
  return isObject(tryJson(await readSmall(folder, "manifest.json", "manifestSize")));
}

export async function readSkopeoDir(folder: Folder): Promise<SavedImage> {
  const blobs = memberStore((digest) => {
    const hex = digest.slice(digest.indexOf(":") + 1);
    return folder(hex) ?? folder(`${hex}.manifest.json`);
  });
  return { root: describe("", await readSmall(folder, "manifest.json", "manifestSize")), blobs };
}
