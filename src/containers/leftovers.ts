import type { DockerEngine } from "../engine/docker.ts";
import { isAbandoned } from "../foundation/owned-names.ts";
import { count } from "../foundation/wording.ts";
import { LABEL, REPOSITORY, removeImage } from "./temporary.ts";

/** Removes what runs that were killed have left in this engine. Another run may be doing the same, so it may fail. */
export async function removeLeftovers(engine: DockerEngine): Promise<void> {
  const { client, context } = engine;
  const filters = { label: [LABEL] };
  const [containers, { Volumes: volumes }, images] = await engine.answer(
    Promise.all([
      client.listContainers({ all: true, filters }),
      client.listVolumes({ filters }),
      client.listImages({ filters: { reference: [REPOSITORY] } }),
    ]),
  );
  // Newest first, since a container may have joined an older one, and an image may be built on one.
  const abandoned = (names: string[]): string[] => names.filter(isAbandoned).sort().reverse();
  const removals = [
    ...abandoned(containers.flatMap(({ Names }) => Names)).map(
      (name) => () => client.getContainer(name.replace("/", "")).remove({ force: true, v: true }),
    ),
    ...abandoned((volumes ?? []).map(({ Name }) => Name)).map((name) => () => client.getVolume(name).remove()),
    ...abandoned(images.flatMap(({ RepoTags }) => RepoTags ?? [])).map((name) => () => removeImage(engine, name)),
  ];
  if (removals.length === 0) return;
  context.log.info(
    `Removing ${count(removals.length, "container, volume or image", "containers, volumes and images")} that a killed run left`,
  );
  for (const remove of removals) await engine.answer(remove()).catch(() => context.signal.throwIfAborted());
}
