import type { TagPlatforms } from "../checks/platforms.ts";
import type { EnginePush } from "../engine/push.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import type { Repository, Tag } from "../oci/reference.ts";
import { refusalIn } from "../registry/refusal.ts";
import type { Registries } from "../registry/registries.ts";
import type { Journal } from "./destination.ts";

// The last resort, for a registry that only the engine can use: it may have another network, or certificates of its own.

/** An engine gives only the text of an error. These mean that the registry accepted no manifest. */
const REFUSED = /unauthorized|denied|authentication|credentials|immutable|connection refused|no such host|x509/i;

/** Why this process cannot reach the registry or log in to it. Undefined if it can. */
export async function obstacleTo(registries: Registries, repository: Repository): Promise<string | undefined> {
  const logIn = (access: "pull" | "push"): Promise<void> => registries.client(repository, access).logIn();
  try {
    // On Quay, a push token creates the repository. Others refuse a pull token for a repository that is new.
    await logIn("pull").catch((error: unknown) => {
      if (!isAboutLogin(error)) throw error;
      return logIn("push");
    });
    return undefined;
  } catch (error) {
    registries.context.signal.throwIfAborted();
    // A registry that is busy or broken is no better for the engine.
    return refusalIn(error) && !isAboutLogin(error) ? undefined : registries.context.redact(reasonOf(error));
  }
}

/** nginx answers 400 to a client that lacks a certificate. */
function isAboutLogin(error: unknown): boolean {
  return [400, 401, 403].includes(refusalIn(error)?.status ?? 0);
}

export async function askEngineForPlatforms(engine: EnginePush, tag: Tag, insecure: string[]): Promise<TagPlatforms> {
  const found = await engine.look(tag, insecure);
  if (found.state === "forbidden") return { forbidden: found.reason };
  if (found.state === "missing" || found.ownDigest) return { platforms: [] };
  if (found.platforms.length === 0) throw new GateError(`${engine.name} does not say which platform it has`);
  return { platforms: found.platforms };
}

export async function pushThroughEngine(
  engine: EnginePush,
  tag: Tag,
  insecure: string[],
  journal: Journal,
): Promise<void> {
  let wasSent = false;
  const onSend = (): void => {
    if (!wasSent) journal.sending(tag);
    wasSent = true;
  };
  const receipt = await engine.push(tag, insecure, onSend).catch((error: Error) => error);
  if (!(receipt instanceof Error)) {
    journal.written(tag, receipt.digest);
    if (!receipt.stray) return;
    throw new GateError(
      `another process moved the local tag, so the registry's tag held an unchecked image (${receipt.stray}) for a moment. ` +
        "It now holds the checked image. Give jobs that share an engine different tags",
    );
  }

  if (!wasSent) throw receipt;
  const found = await engine.look(tag, insecure).catch(() => undefined);
  // Quay refuses an immutable tag even for the image that it already has.
  if (found?.state === "present" && found.ownDigest) return journal.written(tag, found.ownDigest);
  // The message repeats the destination, which may have a name such as authentication-operator.
  const reason = receipt.message.replace(/\S*\/\S*/g, (word) => (word.includes(tag.path) ? "" : word));
  if (REFUSED.test(reason)) journal.refused(tag);
  throw receipt;
}
