import { randomUUID } from "node:crypto";
import { pack } from "tar-stream";
import { compressionOf, decompress, MAGIC_LENGTH } from "../archive/decompress.ts";
import { DockerEngine, EngineDownError } from "../engine/docker.ts";
import { dockerEndpoint, podmanEndpoint } from "../engine/endpoint.ts";
import { type ByteStream, peek, streamOf } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure } from "../foundation/errors.ts";
import { asObject } from "../foundation/json.ts";
import type { Image } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { verified } from "../oci/digest.ts";
import { normalizePlatform } from "../oci/platform.ts";
import type { Subject } from "../startup/process/subject.ts";

const REPOSITORY = "localhost/imagegate-smoke";
const REMOVAL_MS = 30_000;

export interface Host {
  engine: DockerEngine;
  architecture: string;
  isPodman: boolean;
}

/** An image in the engine. `platform` is set where it is not the host's own. */
export interface Target {
  image: string;
  platform: string | undefined;
}

/** The engine that holds the image, else Docker, else Podman's socket. `users` names what needs it, in the plural. */
export async function findHost(context: RunContext, { origin }: Image, users: string): Promise<Host> {
  const ask = async (engine: DockerEngine): Promise<Host> => {
    const { Arch, Components } = await engine.answer(engine.client.version());
    const isPodman = Components?.some(({ Name }) => Name.startsWith("Podman")) ?? false;
    return { engine, architecture: normalizePlatform("linux", Arch).architecture, isPodman };
  };
  try {
    if (origin.heldBy) return await ask(origin.heldBy.engine);
    const docker = dockerEndpoint();
    return await ask(await DockerEngine.connect(context, docker)).catch(async (error: unknown) => {
      const podman = docker.isDefault && error instanceof EngineDownError ? podmanEndpoint() : undefined;
      if (!podman) throw error;
      return ask(await DockerEngine.connect(context, podman));
    });
  } catch (error) {
    throw failure(`${users} need Docker or Podman's socket`, error);
  }
}

/**
 * Removes something from the engine when the returned function is called, and at the latest when the run ends.
 * Both wait for the same request: the engine refuses a second one while the first is under way.
 */
export function removeLater(engine: DockerEngine, remove: () => Promise<unknown>): () => Promise<void> {
  const removeIfThere = async (): Promise<void> => {
    await engine.answer(remove(), Math.min(REMOVAL_MS, engine.context.patience.stallMs)).catch((error: Error) => {
      if (asObject(error.cause).statusCode !== 404) throw error;
    });
  };
  engine.context.signal.throwIfAborted();
  let removal: Promise<void> | undefined;
  const withdraw = engine.context.defer(() => {
    removal = removal?.catch(removeIfThere) ?? removeIfThere();
    return removal;
  });
  return async () => {
    removal ??= removeIfThere();
    await removal;
    withdraw();
  };
}

/** For a container or a volume. */
export function temporaryName(): string {
  return `imagegate-smoke-${randomUUID()}`;
}

/** A name of our own, chosen before the image exists, so that it can be removed whenever the run is stopped. */
export function temporaryImage(engine: DockerEngine): { repo: string; tag: string; name: string } {
  const tag = randomUUID();
  const name = `${REPOSITORY}:${tag}`;
  removeLater(engine, () => engine.client.getImage(name).remove());
  return { repo: REPOSITORY, tag, name };
}

/** Loads the checked platform into the engine if needed, and returns its name there. */
export async function provideImage(engine: DockerEngine, image: Image, subject: Subject): Promise<string> {
  if (image.origin.heldBy) return image.origin.heldBy.id;
  // Removing our tag from an image that the user already had could remove the image.
  const existing = await engine.inspect(subject.image.configBlob.digest);
  if (existing && !existing.repoTags.some((tag) => tag.startsWith(REPOSITORY))) return existing.id;
  const { name } = temporaryImage(engine);
  try {
    await engine.context.uninterrupted(async () => {
      for await (const _ of engine.load(archiveOf(image, subject, name, engine.context.signal)));
    });
  } catch (error) {
    throw failure("cannot load the image into the engine", error);
  }
  return name;
}

/**
 * A docker-archive of plain layers, which every engine loads. Each blob is verified again on its way.
 * `signal` aborts it until the manifest is added. Without that last member, the engine makes no image.
 */
function archiveOf(image: Image, subject: Subject, name: string, signal: AbortSignal): ByteStream {
  const { configBlob, layers } = subject.image;
  const tar = pack();
  const breakOff = (): void => tar.destroy(signal.reason);
  signal.addEventListener("abort", breakOff);
  const add = async (member: string, size: number, content: ByteStream): Promise<void> => {
    const entry = tar.entry({ name: member, size }).on("error", () => {});
    for await (const chunk of content) {
      if (!entry.write(chunk)) await new Promise((resolve) => entry.once("drain", () => resolve(undefined)));
    }
    entry.end(undefined);
  };
  const fileOf = (digest: string, ending: string): string => `${digest.slice(digest.indexOf(":") + 1)}.${ending}`;
  const manifest = {
    Config: fileOf(configBlob.digest, "json"),
    RepoTags: [name],
    Layers: layers.map(({ diffId }) => fileOf(diffId, "tar")),
  };

  const fill = async (): Promise<void> => {
    for (const [index, { descriptor, diffId }] of layers.entries()) {
      if (layers.findIndex((layer) => layer.diffId === diffId) < index) continue;
      const { head, stream } = await peek(verified(readBlob(image.blobs, descriptor), descriptor), MAGIC_LENGTH);
      await add(
        fileOf(diffId, "tar"),
        subject.tree.layers[index]?.tarSize ?? 0,
        decompress(stream, compressionOf(head)),
      );
    }
    await add(manifest.Config, configBlob.size, readBlob(image.blobs, configBlob));
    signal.removeEventListener("abort", breakOff);
    const listing = Buffer.from(JSON.stringify([manifest]));
    await add("manifest.json", listing.length, streamOf(listing));
    tar.finalize();
  };
  fill().catch((error: Error) => tar.destroy(error));
  return tar as unknown as ByteStream;
}
