import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { DockerEngine } from "../engine/docker.ts";
import { dockerEndpoint } from "../engine/endpoint.ts";
import { drain } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";
import { isForeign } from "../oci/descriptor.ts";
import { shortDigest, verified } from "../oci/digest.ts";
import { parseReference } from "../oci/reference.ts";
import { parseImageName } from "../options/image-name.ts";
import { RepositoryClient } from "../registry/client.ts";
import type { Identity, Source } from "./identity.ts";
import { allBlobs, type Image } from "./model.ts";
import { readBlob } from "./resolve.ts";
import { exportFailure } from "./sources/docker.ts";
import { openFiles, openFolder } from "./sources/files.ts";
import { tarFolder } from "./sources/folder.ts";
import { openFromPodman } from "./sources/local.ts";
import { openRegistryImage } from "./sources/registry.ts";

// Finds the image of an earlier check again, in a form that can be pushed directly, and proves that it is unchanged.

export interface ReopenSettings {
  /** Where the report is now. An archive may have been moved with it. */
  folder: string;
  insecureRegistries: string[];
}

const SAME_JOB =
  "An image in an engine stays on the machine that built it: push in the same job, or build to an archive";

export function reopenImage(context: RunContext, identity: Identity, settings: ReopenSettings): Promise<Image> {
  const { source, checkedDigest } = identity;
  switch (source.type) {
    case "files":
      return fromFiles(context, source, checkedDigest, settings.folder);
    case "registry":
      return fromRegistry(context, source.repository, checkedDigest, settings.insecureRegistries);
    case "docker":
      return fromDocker(context, checkedDigest);
    case "podman":
      return fromPodman(context, source, checkedDigest);
  }
}

/** Jobs of a matrix often use the same path for different images, so the digest decides between the places. */
async function fromFiles(
  context: RunContext,
  { path, workingDirectory, ref }: Extract<Source, { type: "files" }>,
  digest: string,
  folder: string,
): Promise<Image> {
  const original = resolve(workingDirectory, path);
  const beside = resolve(folder, basename(original));
  let firstFailure: GateError | undefined;
  for (const place of new Set([beside, resolve(folder, path), original, resolve(path)])) {
    if (!isOnDisk(place)) continue;
    try {
      const image = await openFiles(context, place, ref);
      return await unchanged(context, image, digest, [image.root.descriptor.digest]);
    } catch (error) {
      context.signal.throwIfAborted();
      firstFailure ??= failure(place, error);
    }
  }
  throw (
    firstFailure ??
    new GateError(
      `there is nothing at ${[...new Set([original, beside])].join(" or ")}. Keep the image beside its report`,
    )
  );
}

/** Not a pipe or a device: those cannot be read a second time, and might never end. */
function isOnDisk(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() || stats.isDirectory();
  } catch {
    return false;
  }
}

/** A registry verifies its own blobs, so it is only asked whether it still has them. */
async function fromRegistry(context: RunContext, name: string, digest: string, insecure: string[]): Promise<Image> {
  const reference = parseReference(`${name}@${digest}`);
  try {
    const image = await openRegistryImage(context, reference, insecure);
    const client = new RepositoryClient(context, reference, "pull", insecure);
    const blobs = allBlobs(image.root).filter((blob) => !isForeign(blob) && !blob.data);
    await mapLimited(blobs, 6, async (blob) => {
      if (await client.lacksBlob(blob)) throw new GateError(`its blob ${shortDigest(blob.digest)} is gone`);
    });
    return image;
  } catch (error) {
    throw failure(`${name}@${digest}`, error);
  }
}

async function fromDocker(context: RunContext, id: string): Promise<Image> {
  const engine = await DockerEngine.connect(context, dockerEndpoint());
  if (!(await engine.inspect(id))) throw new GateError(`Docker has no image ${shortDigest(id)}. ${SAME_JOB}`);
  const saved = await TemporaryFile.holding(context, engine.save(id)).catch((error: unknown) => {
    throw exportFailure(error);
  });
  const found = await openFolder(await tarFolder(context, saved));
  const image = { ...found, origin: { ...found.origin, heldBy: { engine, id } } };
  return unchanged(context, image, id, idsOf(image));
}

async function fromPodman(
  context: RunContext,
  { store, list }: Extract<Source, { type: "podman" }>,
  digest: string,
): Promise<Image> {
  // Storage options can name a program to run, and a report may come from anywhere.
  if (store.includes(":")) throw new GateError("storage options are not taken from a report. Check an archive instead");
  const specifier = `[${store}]${list ?? digest.slice(digest.indexOf(":") + 1)}`;
  parseImageName(`containers-storage:${specifier}`);
  const found = await openFromPodman(context, specifier).catch((error: Error) => {
    throw new GateError(`${error.message}. ${SAME_JOB}`);
  });
  const image = { ...found, origin: { needsCompression: true } };
  return unchanged(context, image, digest, idsOf(image));
}

/** An ID is the root's digest in some engines, and the config's in others. */
function idsOf({ root, platforms: [only, ...others] }: Image): string[] {
  return [root.descriptor.digest, ...(only && others.length === 0 ? [only.configBlob.digest] : [])];
}

/** Hashes every blob now. During the upload, a change would be found only after the first write. */
async function unchanged(context: RunContext, image: Image, expected: string, actual: string[]): Promise<Image> {
  const changed = "it is no longer the image that was checked";
  if (!actual.includes(expected)) {
    throw new GateError(`${changed}: it was ${expected}, and is now ${actual[0]}. Check it again`);
  }
  if (image.absent.length > 0) return image;
  const blobs = allBlobs(image.root).filter((blob) => !isForeign(blob));
  await mapLimited(blobs, 2, async (blob) => {
    context.log.progress(`Verifying blob ${shortDigest(blob.digest)}`);
    await drain(verified(readBlob(image.blobs, blob), blob)).catch((error: unknown) => {
      throw failure(`${changed}: blob ${shortDigest(blob.digest)}`, error);
    });
  });
  return image;
}
