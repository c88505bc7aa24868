// What a run makes in an engine, it also removes.

import { randomUUID } from "node:crypto";
import type Docker from "dockerode";
import type { DockerEngine } from "../engine/docker.ts";
import { asObject } from "../foundation/json.ts";

export const REPOSITORY = "localhost/imagegate-smoke";
const REMOVAL_MS = 30_000;

export interface Created {
  container: Docker.Container;
  remove(): Promise<void>;
}

/** It is removed with its anonymous volumes, at the latest when the run ends. */
export async function createContainer(engine: DockerEngine, settings: Docker.ContainerCreateOptions): Promise<Created> {
  const name = temporaryName();
  const container = engine.client.getContainer(name);
  const remove = removeLater(engine, () => container.remove({ force: true, v: true }));
  // Output comes through the attached stream, so that large output does not fill the engine's disk.
  const HostConfig = { ...settings.HostConfig, LogConfig: { Type: "none", Config: {} } };
  await engine.context.uninterrupted(() =>
    engine.answer(engine.client.createContainer({ ...settings, name, Healthcheck: { Test: ["NONE"] }, HostConfig })),
  );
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
