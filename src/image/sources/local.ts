import { DockerEngine, EngineDownError } from "../../engine/docker.ts";
import { dockerEndpoint } from "../../engine/endpoint.ts";
import { Podman, type PodmanImage } from "../../engine/podman.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError, NotFoundError } from "../../foundation/errors.ts";
import { splitStore } from "../identity.ts";
import type { Image } from "../model.ts";
import { type ExportSettings, openDockerImage } from "./docker.ts";
import { openPodmanImage } from "./podman.ts";

const LOAD_HINT = "With buildx, build with load: true (--load)";

export async function openFromDocker(context: RunContext, name: string, settings: ExportSettings): Promise<Image> {
  const engine = await DockerEngine.connect(context, dockerEndpoint());
  const found = await engine.inspect(name);
  if (!found) throw new NotFoundError(`Docker has no such image. ${LOAD_HINT}`);
  return openDockerImage(engine, found.id, settings);
}

export async function openFromPodman(context: RunContext, specifier: string): Promise<Image> {
  const { store, name } = splitStore(specifier);
  const podman = Podman.find(context, store);
  if (!podman) throw new GateError("neither podman nor buildah is on PATH");
  const found = await podman.lookUp(name);
  if (!found) throw new NotFoundError(`${podman.name} has no such image`);
  return openPodmanImage(context, podman, found);
}

/** A bare name: Docker, else Podman, and never a registry, where it would find the last release. */
export async function openLocal(context: RunContext, name: string, settings: ExportSettings): Promise<Image> {
  const podman = Podman.find(context);
  // A Podman that does not work matters only if Docker lacks the image.
  const asking = podman?.lookUp(name).catch((error: Error) => error);
  const endpoint = dockerEndpoint();
  const engine = await DockerEngine.connect(context, endpoint);
  const inDocker = await engine.inspect(name).catch((error: unknown) => {
    if (error instanceof EngineDownError && endpoint.isDefault) return error;
    throw error;
  });

  if (inDocker && !(inDocker instanceof Error)) {
    const image = await openDockerImage(engine, inDocker.id, settings);
    const inPodman = await asking;
    if (!inPodman || inPodman instanceof Error || isSameImage(image, inPodman)) return image;
    throw new GateError(
      `Docker and ${podman?.name} hold different images of that name. ` +
        `Choose one: docker-daemon:${name} or containers-storage:${name}`,
    );
  }

  const inPodman = await asking;
  if (podman && inPodman && !(inPodman instanceof Error)) return openPodmanImage(context, podman, inPodman);
  if (inDocker) throw new GateError(`${inDocker.message}${podman ? ` (and ${podman.name} does not have it)` : ""}`);
  const also = inPodman instanceof Error ? ` (and ${inPodman.message})` : podman ? ` or ${podman.name}` : "";
  const pathHint = /\.(tar|tgz|gz|oci)$/.test(name) ? `; for a file, write ./${name}` : "";
  throw new NotFoundError(
    `no such image in Docker${also}. ${LOAD_HINT}; if this build is already in a registry, write docker://${name}${pathHint}`,
  );
}

function isSameImage(image: Image, other: PodmanImage): boolean {
  const [only, ...more] = image.platforms;
  return other.kind === "image" && more.length === 0 && only?.configBlob.digest === `sha256:${other.id}`;
}
