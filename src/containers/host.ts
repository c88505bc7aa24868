import { DockerEngine, EngineDownError } from "../engine/docker.ts";
import { dockerEndpoint, podmanEndpoint } from "../engine/endpoint.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure } from "../foundation/errors.ts";
import type { Image } from "../image/model.ts";
import { normalizePlatform } from "../oci/platform.ts";
import { removeLeftovers } from "./leftovers.ts";

export interface Host {
  engine: DockerEngine;
  architecture: string;
  isPodman: boolean;
  /** Set once the relay's image is being loaded. */
  relayImage?: Promise<string>;
}

/** The engine that holds the image, else Docker, else Podman's socket. `users` names what needs it, in the plural. */
export async function findHost(context: RunContext, image: Image | undefined, users: string): Promise<Host> {
  const ask = async (engine: DockerEngine): Promise<Host> => {
    const { Arch, Components } = await engine.answer(engine.client.version());
    const isPodman = Components?.some(({ Name }) => Name.startsWith("Podman")) ?? false;
    // An engine that does not list its objects may still run a container.
    await removeLeftovers(engine).catch(() => context.signal.throwIfAborted());
    return { engine, architecture: normalizePlatform("linux", Arch).architecture, isPodman };
  };
  try {
    if (image?.origin.heldBy) return await ask(image.origin.heldBy.engine);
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
