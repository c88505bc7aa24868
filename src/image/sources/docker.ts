import { compressionOf } from "../../archive/decompress.ts";
import type { TarEntry } from "../../archive/tar-entries.ts";
import { streamMembers } from "../../archive/tar-members.ts";
import type { DockerEngine } from "../../engine/docker.ts";
import { dockerPush } from "../../engine/push.ts";
import { type ByteStream, CHUNK_SIZE, collect, peek, streamOf } from "../../foundation/bytes.ts";
import { failure, GateError, reasonOf } from "../../foundation/errors.ts";
import { enforce, LIMITS } from "../../foundation/limits.ts";
import { TemporaryFile } from "../../foundation/temporary-file.ts";
import type { Again, Image, LayerSink } from "../model.ts";
import { WITHOUT_EXPORT } from "../resolve.ts";
import { openFolder } from "./files.ts";
import { folderOf, type Member, memberAt } from "./folder.ts";

export interface ExportSettings {
  sink: LayerSink;
  /** A push needs the layers again, and a copy on disk costs far less than a second export. */
  willPush?: boolean;
}

/** Layers come before the manifests that name them, so each goes to `sink` as it passes. Only a push stores the export. */
export async function openDockerImage(
  engine: DockerEngine,
  id: string,
  { sink, willPush }: ExportSettings,
): Promise<Image> {
  const copy = willPush ? new TemporaryFile(engine.context) : undefined;
  const archive = (): ByteStream => engine.save(id);
  const members: [TarEntry, Member | undefined][] = [];
  let kept = 0;
  // The classic store keeps the connection open while it deletes its temporary copy, so a complete export is left early.
  // An incomplete one is followed by the engine's error.
  const hasAll = (): boolean => members.some(([{ name }]) => name === "manifest.json");
  try {
    for await (const { entry, content } of streamMembers(copiedTo(copy, archive()), hasAll)) {
      const stored = copy && memberAt({ fd: copy.fd, offset: entry.offset, size: entry.size });
      const again: Again = stored?.read ?? { archive, is: ({ name }) => name === entry.name };
      const member =
        entry.type === "file"
          ? await takeMember(entry, content, (stream, stated) => sink(stream, again, stated, stored?.range))
          : undefined;
      if (member && !member.digest) kept += member.size;
      enforce("archiveMetadata", kept, "the image");
      members.push([entry, member && { ...member, ...stored }]);
    }
  } catch (error) {
    throw exportFailure(error);
  }
  const image = await openFolder(folderOf(members), undefined, {
    heldBy: { engine, id },
    push: dockerPush(engine, id),
    mayBePartial: true,
    verifiesBlobs: true,
    wrapsInIndex: true,
  });
  // The classic store's ID is the config's digest; the containerd store's is the root's.
  if (image.root.descriptor.digest !== id && !image.platforms.every(({ configBlob }) => configBlob.digest === id)) {
    throw new GateError(`Docker exported a different image than ${id}`);
  }
  // An index is pushed as it is, and so keeps its digest.
  image.origin.needsCompression = image.root.children.length === 0;
  return image;
}

async function* copiedTo(file: TemporaryFile | undefined, source: ByteStream): ByteStream {
  if (!file) return yield* source;
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      pieces.push(chunk);
      size += chunk.length;
      yield chunk;
      if (size < CHUNK_SIZE) continue;
      await file.append(pieces.splice(0));
      size = 0;
    }
  } finally {
    if (pieces.length > 0) await file.append(pieces);
  }
}

export function exportFailure(error: unknown): GateError {
  const isPartlyPulled = /content digest .* not found/.test(reasonOf(error));
  const advice = `Docker cannot export an image that it pulled only in part. ${WITHOUT_EXPORT}. Docker said`;
  return failure(isPartlyPulled ? advice : "Docker's export", error);
}

async function takeMember(
  { name, size }: TarEntry,
  content: ByteStream,
  takeLayer: (content: ByteStream, statedDigest: string | undefined) => Promise<string>,
): Promise<Member> {
  const { head, stream } = await peek(content, 512);
  // A tar header always holds a zero byte; JSON and other text never do.
  const isLayer = size === 0 || head.includes(0) || compressionOf(head) !== "none";
  const stated = /^blobs\/(sha256)\/(\w+)$/.exec(name)?.slice(1).join(":");
  if (isLayer) return { size, digest: await takeLayer(stream, stated), read: notKept };
  // Only an attestation is this large, and no check reads those.
  if (size > LIMITS.configSize.most) return { size, digest: name, read: notKept };
  const bytes = await collect(stream, size);
  return { size, read: () => streamOf(bytes) };
}

function notKept(): never {
  throw new GateError("it is missing or damaged in the engine's export");
}
