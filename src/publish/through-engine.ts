import type { DockerEngine } from "../engine/docker.ts";
import type { Podman } from "../engine/podman.ts";
import type { RunContext } from "../foundation/context.ts";
import { failure, GateError } from "../foundation/errors.ts";
import { asObject, asString } from "../foundation/json.ts";
import { isDigest } from "../oci/digest.ts";
import { repositoryName, type Tag, tagName } from "../oci/reference.ts";
import { findLogin, serverAddressOf } from "../registry/credentials.ts";
import { isInsecure } from "../registry/hosts.ts";
import type { Destination } from "./publish.ts";

export async function pushThroughDocker(
  context: RunContext,
  engine: DockerEngine,
  id: string,
  { tags, written }: Destination,
): Promise<void> {
  for (const tag of tags) {
    try {
      const digest = await pushTag(context, engine, id, tag);
      const after = await engine.inspect(tagName(tag)).catch((error: unknown) => {
        written(tag, "");
        throw failure("it was written, but could not be confirmed", error);
      });
      // The classic store records the digest under the image that it pushed; in the containerd store it is the ID.
      const isChecked =
        after?.id === id && (digest === id || after.repoDigests.some((name) => name.endsWith(`@${digest}`)));
      written(tag, isChecked ? digest : "");
      if (!isChecked) {
        throw new GateError(
          `the local tag was moved during the push, so the registry's tag (now ${digest}) may not be the checked image. ` +
            "Delete it, or push again",
        );
      }
    } catch (error) {
      throw failure(`cannot push ${tag.text}`, error);
    }
  }
}

/** Docker pushes only by tag. Tagging by ID just before leaves the least time for the tag to move. */
async function pushTag(context: RunContext, engine: DockerEngine, id: string, tag: Tag): Promise<string> {
  const login = await findLogin(context, tag, "docker");
  const repository = repositoryName(tag);
  await engine.tag(id, repository, tag.tag);
  let digest: unknown;
  try {
    for await (const message of engine.push(repository, tag.tag, serverAddressOf(tag), login)) {
      const status = asString(message.status) ?? "";
      // Only the classic store sends `aux`.
      digest = asObject(message.aux).Digest ?? /: digest: (\S+) size: /.exec(status)?.[1] ?? digest;
      if (message.id) context.log.progress(`${tag.text}: ${status} ${message.id}`);
    }
  } catch (error) {
    if (!(error instanceof GateError && /unauthorized|denied|auth/i.test(error.message))) throw error;
    const advice = login
      ? `Check that ${login.username} may write to ${repository}`
      : `Run docker login ${tag.host} first`;
    throw new GateError(`${error.message}. ${advice}`, { cause: error });
  }
  if (!isDigest(digest)) throw new GateError("the engine ended the push without naming a digest");
  return digest;
}

export async function pushThroughPodman(
  context: RunContext,
  podman: Podman,
  id: string,
  destination: Destination,
): Promise<void> {
  for (const tag of destination.tags) {
    try {
      const insecure = isInsecure(new URL(`https://${tag.host}`), destination.insecureRegistries);
      destination.written(tag, await podman.push(id, tag, await findLogin(context, tag), insecure));
    } catch (error) {
      throw failure(`cannot push ${tag.text}`, error);
    }
  }
}
