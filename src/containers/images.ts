import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { pack } from "tar-stream";
import { compressionOf, decompress, MAGIC_LENGTH } from "../archive/decompress.ts";
import type { DockerEngine } from "../engine/docker.ts";
import { type ByteStream, peek, streamOf } from "../foundation/bytes.ts";
import { failure } from "../foundation/errors.ts";
import { asObject, parseJson } from "../foundation/json.ts";
import type { Image } from "../image/model.ts";
import { readBlob } from "../image/resolve.ts";
import { verified } from "../oci/digest.ts";
import type { Subject } from "../startup/process/subject.ts";
import { LABELS, temporaryImage } from "./temporary.ts";

/** An image in the engine. `platform` is set where it is not the host's own. */
export interface Target {
  image: string;
  platform: string | undefined;
}

/** Makes an image of a container's files, and returns its name. */
export async function commit(engine: DockerEngine, container: Docker.Container): Promise<string> {
  const { repo, tag, name } = temporaryImage(engine);
  await engine.context.uninterrupted(() => engine.answer(container.commit({ repo, tag })));
  return name;
}

/** Loads the checked platform into the engine if needed, and returns its name there. */
export async function provideImage(engine: DockerEngine, image: Image, subject: Subject): Promise<string> {
  if (image.origin.heldBy) return image.origin.heldBy.id;
  const existing = await engine.inspect(subject.image.configBlob.digest);
  if (existing) return existing.id;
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
  const fileOf = (digest: string): string => `${digest.slice(digest.indexOf(":") + 1)}.tar`;
  const manifest = {
    Config: "config.json",
    RepoTags: [name],
    Layers: layers.map(({ diffId }) => fileOf(diffId)),
  };

  const fill = async (): Promise<void> => {
    for (const [index, { descriptor, diffId }] of layers.entries()) {
      if (layers.findIndex((layer) => layer.diffId === diffId) < index) continue;
      const { head, stream } = await peek(verified(readBlob(image.blobs, descriptor), descriptor), MAGIC_LENGTH);
      await add(fileOf(diffId), subject.tree.layers[index]?.tarSize ?? 0, decompress(stream, compressionOf(head)));
    }
    const config = labelled(await buffer(verified(readBlob(image.blobs, configBlob), configBlob)), name);
    await add(manifest.Config, config.length, streamOf(config));
    signal.removeEventListener("abort", breakOff);
    const listing = Buffer.from(JSON.stringify([manifest]));
    await add("manifest.json", listing.length, streamOf(listing));
    tar.finalize();
  };
  fill().catch((error: Error) => tar.destroy(error));
  return tar as unknown as ByteStream;
}

/** Labels do not change how an image runs. They give it an ID of its own, so that removing it removes nobody else's. */
function labelled(bytes: Buffer, name: string): Buffer {
  const document = asObject(parseJson(bytes, "the image config"));
  // Engines read this key in any case.
  const key = Object.keys(document).findLast((each) => each.toLowerCase() === "config") ?? "config";
  const config = asObject(document[key]);
  const Labels = { ...asObject(config.Labels), ...LABELS, "imagegate.name": name };
  return Buffer.from(JSON.stringify({ ...document, [key]: { ...config, Labels } }));
}
