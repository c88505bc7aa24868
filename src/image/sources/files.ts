import { statSync } from "node:fs";
import type { RunContext } from "../../foundation/context.ts";
import { errorCode, GateError, NotFoundError } from "../../foundation/errors.ts";
import { isStream, readPath } from "../../foundation/pipe.ts";
import { TemporaryFile } from "../../foundation/temporary-file.ts";
import { INDEX_TYPES } from "../../oci/descriptor.ts";
import type { Image, LayerSink, Origin } from "../model.ts";
import { resolveImage } from "../resolve.ts";
import { compressedFolder } from "./compressed-archive.ts";
import { readDockerArchive } from "./docker-archive.ts";
import { directoryFolder, type Folder, openFile, tarFolder } from "./folder.ts";
import { readOciLayout } from "./oci-layout.ts";
import { isSkopeoDir, readSkopeoDir } from "./skopeo-dir.ts";

/**
 * A layout or an archive. Its content says which, whatever prefix it was given.
 * With a `sink`, a compressed archive is not stored unpacked.
 */
export async function openFiles(
  context: RunContext,
  path: string,
  ref?: string,
  origin?: Origin,
  sink?: LayerSink,
): Promise<Image> {
  return openFolder(await folderAt(context, path, sink), ref, origin);
}

export async function openFolder(folder: Folder, ref?: string, origin?: Origin): Promise<Image> {
  const hasIndex = folder("index.json") !== undefined;
  const isDockerArchive = folder("manifest.json") !== undefined;
  if (!hasIndex && !isDockerArchive) {
    throw new GateError(
      "it holds neither index.json nor manifest.json. It must come from type=oci, type=docker or docker save, " +
        "not from type=tar or docker export",
    );
  }
  const open = async (read: typeof readOciLayout): Promise<Image> => {
    const { root, blobs } = await read(folder, ref);
    const isSaved = isDockerArchive && read !== readSkopeoDir;
    const saved = { mayBePartial: true, needsCompression: !INDEX_TYPES.includes(root.mediaType) };
    return resolveImage(root, blobs, origin ?? (isSaved ? saved : {}));
  };
  if (!hasIndex && (await isSkopeoDir(folder))) return open(readSkopeoDir);
  if (!hasIndex) return open(readDockerArchive);

  // With both, index.json is used: manifest.json names one platform only.
  const image = await open(readOciLayout);
  return isDockerArchive && hasShuffledLayers(image) ? open(readDockerArchive) : image;
}

/** Docker 25.0.0 listed layers out of order in its OCI manifest, but not in manifest.json. */
function hasShuffledLayers({ platforms: [only, ...others] }: Image): boolean {
  if (!only || others.length > 0) return false;
  const { diffIds } = only.config;
  return only.layers.some(
    ({ descriptor, diffId }) => descriptor.digest !== diffId && diffIds.includes(descriptor.digest),
  );
}

async function folderAt(context: RunContext, path: string, sink: LayerSink | undefined): Promise<Folder> {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return directoryFolder(context, path);
    // A pipe can be read only once, and an archive's table of contents comes last.
    const file = isStream(stats)
      ? await TemporaryFile.holding(context, readPath(context, path))
      : openFile(context, path);
    if (!file) throw new GateError("it is neither a file nor a folder");
    if (file.size === 0) throw new GateError("the file is empty");
    return (sink && (await compressedFolder(context, file, sink))) ?? (await tarFolder(context, file));
  } catch (error) {
    throw errorCode(error) === "ENOENT" ? new NotFoundError("no such file or folder") : error;
  }
}
