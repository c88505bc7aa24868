// What a run makes in an engine, it also removes. If it is killed first, leftovers.ts does.

import type Docker from "dockerode";
import type { DockerEngine } from "../engine/docker.ts";
import { asObject } from "../foundation/json.ts";
import { ownedName } from "../foundation/owned-names.ts";

export const REPOSITORY = "localhost/imagegate-temporary";
export const LABEL = "imagegate";
export const LABELS = { [LABEL]: "temporary" };
const REMOVAL_MS = 30_000;

export interface Created {
  container: Docker.Container;
  remove(): Promise<void>;
}

/** It is removed with its anonymous volumes, at the latest when the run ends. */
export async function createContainer(engine: DockerEngine, settings: Docker.ContainerCreateOptions): Promise<Created> {
  const name = ownedName();
  const container = engine.client.getContainer(name);
  const remove = removeLater(engine, () => container.remove({ force: true, v: true }));
  // Output comes through the attached stream, so that large output does not fill the engine's disk.
  const HostConfig = { ...settings.HostConfig, LogConfig: { Type: "none", Config: {} } };
  // Podman's forced removal would first send SIGTERM, and wait.
  const own = { name, Labels: LABELS, Healthcheck: { Test: ["NONE"] }, StopSignal: "SIGKILL", HostConfig };
  await engine.context.uninterrupted(() => engine.answer(engine.client.createContainer({ ...settings, ...own })));
  engine.context.signal.throwIfAborted();
  return { container, remove };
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

export async function createVolume(
  engine: DockerEngine,
  options: Record<string, string>,
): Promise<{ volume: string; remove(): Promise<void> }> {
  const volume = ownedName();
  const remove = removeLater(engine, () => engine.client.getVolume(volume).remove());
  await engine.context.uninterrupted(() =>
    engine.answer(engine.client.createVolume({ Name: volume, Labels: LABELS, DriverOpts: options })),
  );
  return { volume, remove };
}

/** A name of our own, chosen before the image exists, so that it can be removed whenever the run is stopped. */
export function temporaryImage(engine: DockerEngine): { repo: string; tag: string; name: string } {
  const tag = ownedName();
  const name = `${REPOSITORY}:${tag}`;
  removeLater(engine, () => removeImage(engine, name));
  return { repo: REPOSITORY, tag, name };
}

/** By default an engine also removes the image's parent if that has no tag, and the parent may be the user's own. */
export function removeImage(engine: DockerEngine, name: string): Promise<unknown> {
  return engine.client.getImage(name).remove({ noprune: true });
}
