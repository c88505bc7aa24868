// The control plane's programs, as images in the engine or as files to copy into an empty one.

import { closeSync, createReadStream, existsSync, openSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type Docker from "dockerode";
import { pack } from "tar-stream";
import { removeImage, temporaryImage } from "../../containers/temporary.ts";
import type { DockerEngine } from "../../engine/docker.ts";
import { NO_LAYER } from "../../filesystem/nodes.ts";
import { CHUNK_SIZE, readRange } from "../../foundation/bytes.ts";
import type { RunContext } from "../../foundation/context.ts";
import { failure, GateError } from "../../foundation/errors.ts";
import { findProgram, runProgram } from "../../foundation/programs.ts";
import { parseTag } from "../../oci/reference.ts";
import type { ControlPlaneSource } from "../../options/control-plane.ts";
import { findLogin, serverAddressOf } from "../../registry/credentials.ts";
import { Elf } from "../../startup/elf/elf.ts";

export const NAMES = ["etcd", "kube-apiserver", "kube-controller-manager"] as const;

export type ProgramName = (typeof NAMES)[number];

/** Where the official images have them. */
export const PROGRAM_FOLDER = "/usr/local/bin";
export const LIBRARY_FOLDER = "/usr/local/lib";

/** The one that kubeadm installs with the default version. It serves older and newer ones too. */
const ETCD_TAG = "3.6.5-0";

export interface Program {
  /** Undefined for a program from a folder. */
  image?: string;
  /** Maps paths in the container to files of this machine. */
  files: Map<string, string>;
}

/** Call it before any work is done: a wrong path should cost nothing. */
export function assertPrograms(source: ControlPlaneSource): void {
  if (!("folder" in source)) return;
  if (!existsSync(source.folder))
    throw new GateError(
      `control-plane: "${source.folder}" is not a folder, a version such as v1.34.3, or a mirror such as mirror.example/k8s:v1.34.3`,
    );
  const missing = NAMES.filter((name) => !existsSync(join(source.folder, name)));
  if (missing.length > 0)
    throw new GateError(`control-plane: the folder ${source.folder} has no ${missing.join(" and no ")}`);
}

export function provideProgram(engine: DockerEngine, source: ControlPlaneSource, name: ProgramName): Promise<Program> {
  if ("folder" in source) return fromFolder(engine.context, resolve(source.folder, name));
  return fromRegistry(engine, `${source.registry}/${name}:${name === "etcd" ? ETCD_TAG : source.version}`);
}

/** An image that the engine had stays. One that is pulled keeps only a temporary name, and goes with that. */
async function fromRegistry(engine: DockerEngine, reference: string): Promise<Program> {
  const { context } = engine;
  try {
    const { repo, tag, name } = temporaryImage(engine);
    const isPulled = !(await engine.inspect(reference));
    const forget = async (): Promise<void> => {
      if (isPulled && (await engine.inspect(reference))) await engine.answer(removeImage(engine, reference));
    };
    const withdraw = context.defer(forget);
    if (isPulled) {
      const from = parseTag(reference);
      context.log.info(`Pulling ${reference}`);
      for await (const _ of engine.pull(reference, serverAddressOf(from), await findLogin(context, from, "docker")));
    }
    await context.uninterrupted(() => engine.tag(reference, repo, tag).then(forget));
    withdraw();
    return { image: name, files: new Map() };
  } catch (error) {
    throw failure(`cannot pull ${reference}`, error);
  }
}

/** A program that is not static takes this machine's loader and libraries with it. */
async function fromFolder(context: RunContext, path: string): Promise<Program> {
  const files = new Map([[`${PROGRAM_FOLDER}/${basename(path)}`, path]]);
  const loader = loaderOf(path);
  if (!loader) return { files };
  if (!existsSync(loader)) throw new GateError(`${path} needs the loader ${loader}, which this machine lacks`);
  const { stdout } = await runProgram(context, findProgram("ldd") ?? "ldd", [path]);
  for (const [, name, file = ""] of stdout.matchAll(/^\s*([^\s/]+) => (\/.*) \(0x/gm))
    files.set(`${LIBRARY_FOLDER}/${name}`, file);
  return { files: files.set(loader, loader) };
}

function loaderOf(path: string): string | undefined {
  const range = { fd: openSync(path, "r"), offset: 0, size: statSync(path).size };
  try {
    if (readRange(range, 0, 4).toString("latin1") !== "\x7fELF") throw new GateError(`${path} is not a Linux program`);
    const storage = {
      ...NO_LAYER,
      read: (_: unknown, start: number, length: number) => readRange(range, start, length),
    };
    return new Elf({ ...range, type: "file", mode: 0, uid: 0, gid: 0, capability: undefined, storage }).interpreter;
  } finally {
    closeSync(range.fd);
  }
}

/** They are large, so they are streamed. */
export async function copyProgram(
  engine: DockerEngine,
  container: Docker.Container,
  { files }: Program,
): Promise<void> {
  if (files.size === 0) return;
  const tar = pack();
  const fill = async (): Promise<void> => {
    for (const [name, path] of files) {
      const entry = tar.entry({ name: `.${name}`, size: statSync(path).size, mode: 0o755 });
      await pipeline(createReadStream(path, { highWaterMark: CHUNK_SIZE }), entry, { signal: engine.context.signal });
    }
    tar.finalize();
  };
  const put = (): Promise<unknown> => engine.answer(container.putArchive(Readable.from(tar), { path: "/" }));
  await engine.context.uninterrupted(() => Promise.all([fill().catch((error: Error) => tar.destroy(error)), put()]));
}
