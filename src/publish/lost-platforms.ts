import type { Fault } from "../domain/findings.ts";
import type { CheckResult } from "../domain/results.ts";
import { collect } from "../foundation/bytes.ts";
import { mapLimited } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { NotFoundError, reasonOf } from "../foundation/errors.ts";
import { asArray, asObject, tryJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { parseConfig } from "../image/config.ts";
import { INDEX_TYPES, MEDIA_TYPES, parseDescriptor } from "../oci/descriptor.ts";
import { type Platform, platformName } from "../oci/platform.ts";
import type { Tag } from "../oci/reference.ts";
import { RepositoryClient } from "../registry/client.ts";

/** Fewer than for a push: a registry that is down should fail the push soon, and not wait for this request first. */
const MOST_TRIES = 3;

export interface GuardSettings {
  insecureRegistries: string[];
  /** With a baseline, a lost platform is an error. */
  hasBaseline: boolean;
}

/** Says what each tag would lose if it were given `platforms`. It only reads. */
export async function guardPlatforms(
  context: RunContext,
  tags: Tag[],
  platforms: Platform[],
  settings: GuardSettings,
): Promise<CheckResult[]> {
  const outcomes = await mapLimited(tags, 4, (tag) => guardTag(context, tag, platforms, settings));
  return outcomes.flatMap((outcome) => outcome ?? []);
}

/** Undefined if nothing is lost. */
async function guardTag(
  context: RunContext,
  tag: Tag,
  platforms: Platform[],
  { insecureRegistries, hasBaseline }: GuardSettings,
): Promise<CheckResult | undefined> {
  const name = `platforms of ${tag.text}`;
  let current: Platform[];
  try {
    current = await platformsAt(new RepositoryClient(context, tag, "pull", insecureRegistries), tag.tag, 0);
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof NotFoundError) return undefined;
    // A login may be for pushing only, and many registries answer 401 for a repository that does not exist yet.
    return { name, skipped: context.redact(`the tag could not be read: ${reasonOf(error)}`) };
  }
  const kept = new Set(platforms.map(platformName));
  const lost = new Set(current.filter(({ os }) => os !== "unknown").map(platformName));
  const faults = [...lost]
    .filter((platform) => !kept.has(platform))
    .map(
      (platform): Fault => ({
        rule: hasBaseline ? "removed-since-baseline" : "missing-platform",
        severity: hasBaseline ? "error" : "warning",
        path: platform,
        subject: platform,
        message: `${tag.text} has ${platform} now, and this push removes it`,
        hint: "add it to the build. If this is intended, list the expected platforms in `platforms`",
      }),
    );
  return faults.length > 0 ? { name, need: { by: `tag ${tag.text}` }, faults } : undefined;
}

async function platformsAt(client: RepositoryClient, reference: string, depth: number): Promise<Platform[]> {
  enforce("indexDepth", depth, "the tag");
  const document = asObject(tryJson((await client.getManifest(reference, MOST_TRIES)).data));
  if (document.config) {
    const config = parseDescriptor(document.config, "its manifest");
    if (config.mediaType !== MEDIA_TYPES.config && config.mediaType !== MEDIA_TYPES.dockerConfig) return [];
    enforce("configSize", config.size, "its config");
    const { platform } = parseConfig(await collect(client.getBlob(config), config.size));
    return platform ? [platform] : [];
  }
  const entries = asArray(document.manifests).map((entry) => parseDescriptor(entry, "its index"));
  enforce("manifests", entries.length, "the tag");
  const found: Platform[] = [];
  for (const { platform, mediaType, digest } of entries) {
    if (platform) found.push(platform);
    else if (INDEX_TYPES.includes(mediaType)) found.push(...(await platformsAt(client, digest, depth + 1)));
  }
  return found;
}
