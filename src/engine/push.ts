import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { asObject, asString } from "../foundation/json.ts";
import { isDigest } from "../oci/digest.ts";
import { repositoryName, type Tag, tagName } from "../oci/reference.ts";
import { findLogin, serverAddressOf } from "../registry/credentials.ts";
import { isInsecure } from "../registry/hosts.ts";
import type { DockerEngine } from "./docker.ts";
import type { Podman } from "./podman.ts";

/** What an engine says that it pushed. */
export interface Receipt {
  digest: string;
  /** Whether the engine ties that digest to the image that it was asked to push. */
  isTied: boolean;
}

/** Pushes one image to one tag. Calls `onSend` just before the registry may be written to. */
export type EnginePush = (tag: Tag, insecureRegistries: string[], onSend: () => void) => Promise<Receipt>;

/** Docker pushes only by tag. Tagging by ID just before leaves the least time for the tag to move. */
export function dockerPush(engine: DockerEngine, id: string): EnginePush {
  return async (tag, _, onSend) => {
    const { context } = engine;
    const login = await findLogin(context, tag, "docker");
    const repository = repositoryName(tag);
    context.signal.throwIfAborted();
    await engine.tag(id, repository, tag.tag);
    onSend();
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
    // The classic store records the digest under the image; in the containerd store it is the ID. Podman does neither.
    const after = await engine.inspect(tagName(tag)).catch(() => undefined);
    const isTied = digest === id || (after?.id === id && after.repoDigests.some((name) => name.endsWith(`@${digest}`)));
    return { digest, isTied };
  };
}

export function podmanPush(context: RunContext, podman: Podman, id: string): EnginePush {
  return async (tag, insecureRegistries, onSend) => {
    const login = await findLogin(context, tag);
    onSend();
    const digest = await podman.push(id, tag, login, isInsecure(new URL(`https://${tag.host}`), insecureRegistries));
    return { digest, isTied: true };
  };
}
