import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import { asArray, asObject, asString, asStringMap } from "../foundation/json.ts";
import { isDigest } from "../oci/digest.ts";
import { normalizePlatform, type Platform } from "../oci/platform.ts";
import { type Reference, repositoryName, type Tag, tagName, tryReference } from "../oci/reference.ts";
import { findLogin, type Login, type LoginOrder, serverAddressOf } from "../registry/credentials.ts";
import { isInsecure } from "../registry/hosts.ts";
import { authConfigOf, type DockerEngine } from "./docker.ts";
import type { Podman } from "./podman.ts";

/** An engine's own way to a registry, for one image that it holds. */
export interface EnginePush {
  name: string;
  logins: LoginOrder;
  look(tag: Tag, insecureRegistries: string[]): Promise<RemoteTag>;
  /** Calls `onSend` just before the registry may be written to. */
  push(tag: Tag, insecureRegistries: string[], onSend: () => void): Promise<Receipt>;
}

/** A tag in a registry, as an engine sees it. It does not know the platform of every kind of manifest. */
export type RemoteTag =
  | { state: "missing" }
  | { state: "forbidden"; reason: string }
  /** `ownDigest` is set if the tag holds the image that is being pushed. */
  | { state: "present"; platforms: Platform[]; ownDigest?: string };

export interface Receipt {
  digest: string;
  /** The digest of another image that the tag held on the way. */
  stray?: string | undefined;
}

const MOST_PUSHES = 3;
const MOST_INSPECTED = 30;
const MOST_RELATIVES = 2;

export function dockerPush(engine: DockerEngine, id: string): EnginePush {
  const { context } = engine;
  const isTagged = async (tag: Tag): Promise<boolean> => (await engine.inspect(tagName(tag)))?.id === id;
  // The classic store records the digest under the image. In the containerd store it is the ID.
  const isOwn = async (digest: string): Promise<boolean> =>
    digest === id || Boolean((await engine.inspect(id))?.repoDigests.some((name) => name.endsWith(`@${digest}`)));

  /** Undefined if the push was broken off, because the local tag had moved. */
  async function pushOnce(tag: Tag, login: Login | undefined): Promise<string | undefined> {
    let digest: unknown;
    let hasBegun = false;
    for await (const message of engine.push(repositoryName(tag), tag.tag, serverAddressOf(tag), login)) {
      const status = asString(message.status) ?? "";
      // Only the classic store sends `aux`.
      digest = asObject(message.aux).Digest ?? /: digest: (\S+) size: /.exec(status)?.[1] ?? digest;
      if (!message.id) continue;
      context.log.progress(`${tag.text}: ${status} ${message.id}`);
      // The engine has now chosen its image, and writes the tag only after the last layer.
      if (!hasBegun && !(await isTagged(tag))) return undefined;
      hasBegun = true;
    }
    if (!isDigest(digest)) throw new GateError("the engine ended the push without naming a digest");
    return digest;
  }

  return {
    name: "Docker",
    logins: "docker",
    async look(tag) {
      const authconfig = authConfigOf(serverAddressOf(tag), await findLogin(context, tag, "docker"));
      const asking = engine.client.getImage(tagName(tag)).distribution({ authconfig });
      return engine.answer(asking).then(async ({ Descriptor, Platforms }): Promise<RemoteTag> => {
        const digest = asString(asObject(Descriptor).digest);
        const ownDigest = digest && (await isOwn(digest)) && digest;
        return { state: "present", platforms: platformsIn(asArray(Platforms)), ...(ownDigest && { ownDigest }) };
      }, fromFailure(tag));
    },
    // Docker pushes only by tag, and another process can move that tag. So it is set by ID, watched, and put right.
    async push(tag, _, onSend) {
      const login = await findLogin(context, tag, "docker");
      let stray: string | undefined;
      for (let pushes = 0; pushes < MOST_PUSHES; pushes++) {
        context.signal.throwIfAborted();
        await engine.tag(id, repositoryName(tag), tag.tag);
        onSend();
        const digest = await pushOnce(tag, login);
        // Podman's Docker-compatible socket records no digest.
        if (digest && ((await isOwn(digest)) || (await isTagged(tag)))) return { digest, stray };
        stray = digest ?? stray;
        context.log.info(`Another process moved the local tag ${tag.text}, and its image may have been pushed`);
      }
      throw new GateError(
        "another process keeps moving the local tag, so the registry's tag may hold an unchecked image. Stop it, and push again",
      );
    },
  };
}

export function podmanPush(context: RunContext, podman: Podman, id: string): EnginePush {
  const skipsTls = ({ host }: Tag, allowed: string[]): boolean => isInsecure(new URL(`https://${host}`), allowed);
  return {
    name: podman.name,
    logins: "podman",
    async look(tag, insecure) {
      return podman
        .inspectRemote(tag, await findLogin(context, tag), skipsTls(tag, insecure))
        .then((index): RemoteTag => {
          const platforms = platformsIn(asArray(index.manifests).map((entry) => asObject(entry).platform));
          return { state: "present", platforms };
        }, fromFailure(tag));
    },
    async push(tag, insecure, onSend) {
      const login = await findLogin(context, tag);
      onSend();
      return { digest: await podman.push(id, tag, login, skipsTls(tag, insecure)) };
    },
  };
}

/** An engine passes on only the text of the registry's answer. It repeats the name, which may contain any word. */
function fromFailure({ path, tag }: Tag): (error: unknown) => RemoteTag {
  return (error) => {
    const reason = reasonOf(error);
    const words = reason.replace(/\S+/g, (word) =>
      (word.includes("/") && word.includes(path)) || word === tag ? "" : word,
    );
    if (/manifest unknown|name unknown|repository name not known|no such manifest/i.test(words))
      return { state: "missing" };
    if (/unauthorized|access to the resource is denied|\bdenied:|no basic auth/i.test(words))
      return { state: "forbidden", reason };
    throw error;
  };
}

function platformsIn(list: unknown[]): Platform[] {
  return list
    .map(asStringMap)
    .flatMap(({ os, architecture, variant }) =>
      os && architecture && os !== "unknown" ? [normalizePlatform(os, architecture, variant)] : [],
    );
}

/** Images that the engine has pulled from or pushed to one of `hosts`, and that share the most of these layers. */
export async function publishedRelatives(
  engine: DockerEngine,
  diffIds: string[],
  hosts: string[],
): Promise<Reference[]> {
  const candidates = (await engine.answer(engine.client.listImages())).flatMap(({ Id, RepoDigests }) => {
    const reference = RepoDigests?.map(tryReference).find((each) => each && hosts.includes(each.host));
    return reference ? [{ Id, reference }] : [];
  });
  const rated = await mapLimited(candidates.slice(0, MOST_INSPECTED), 4, async ({ Id, reference }) => {
    const { RootFS } = await engine.answer(engine.client.getImage(Id).inspect());
    return { reference, shared: (RootFS.Layers ?? []).filter((each) => diffIds.includes(each)).length };
  });
  const related = rated.filter(({ shared }) => shared > 0).sort((a, b) => b.shared - a.shared);
  return related.slice(0, MOST_RELATIVES).map(({ reference }) => reference);
}
