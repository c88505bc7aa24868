// A name in a repository that the release pushes must be this release.

import type { Fault, Severity } from "../../../domain/findings.ts";
import type { ImagePlace, NamedImage } from "../../../domain/named-images.ts";
import type { CheckResult } from "../../../domain/results.ts";
import { someOf } from "../../../foundation/wording.ts";
import { allManifests, allPlatforms, type Image } from "../../../image/model.ts";
import { bundleLabels } from "../../../kubernetes/sources/bundle-labels.ts";
import type { Platform } from "../../../oci/platform.ts";
import { parseReference, type Reference, repositoryName, type Tag } from "../../../oci/reference.ts";
import { joinedTag, relate, versionsIn } from "./versions.ts";

/** What the release puts under some tags. */
export interface Released {
  tags: Tag[];
  /** Of its manifests, the top one last. Undefined while they are not known, since a push still has to compress it. */
  digests: string[] | undefined;
  platforms: Platform[];
  /** A bundle may share a repository with the operator that it names, and is never that operator. */
  isBundle: boolean;
}

/** One name, with all the places that have it. */
export interface ImageUse {
  name: string;
  reference: Reference;
  mentions: NamedImage[];
  /** The part of the release that goes to its repository. */
  own: Released[];
}

const MAY_BE_OLDER: ImagePlace[] = ["variable", "argument", "setting"];

/** What is known before the push has packed these images. */
export function releaseOf({ images, tags }: { images: Image[]; tags: Tag[] }): Released {
  const [first, ...others] = images;
  const isRewritten = ({ origin, platforms }: Image): boolean =>
    Boolean(origin.needsCompression) &&
    platforms.some(({ layers }) => layers.some((each) => each.descriptor.digest === each.diffId));
  return {
    tags,
    digests: first && others.length === 0 && !isRewritten(first) ? digestsIn(first.root) : undefined,
    platforms: images.flatMap(allPlatforms),
    isBundle: images.every(({ platforms }) => platforms.every(({ config }) => bundleLabels(config))),
  };
}

export function digestsIn(root: Image["root"]): string[] {
  return allManifests(root).map(({ descriptor }) => descriptor.digest);
}

export function usesOf(named: NamedImage[], release: Released[]): ImageUse[] {
  const uses = new Map<string, ImageUse>();
  for (const mention of named) {
    const reference = parseReference(mention.name);
    const key = JSON.stringify({ tag: "latest", ...reference }, ["host", "path", "tag", "digest"]);
    const inRepository = (tag: Tag): boolean => repositoryName(tag) === repositoryName(reference);
    const own = (): Released[] =>
      release.map((each) => ({ ...each, tags: each.tags.filter(inRepository) })).filter(({ tags }) => tags.length > 0);
    const use = uses.get(key) ?? { name: mention.name, reference, mentions: [], own: own() };
    use.mentions.push(mention);
    uses.set(key, use);
  }
  return [...uses.values()];
}

/** The part of the release that has this name. A runtime ignores the tag beside a digest. */
export function releasedAs({ reference: { tag = "latest", digest }, own }: ImageUse): Released | undefined {
  return own.find(({ tags, digests }) => (digest ? digests?.includes(digest) : tags.some((each) => each.tag === tag)));
}

export function isJoinedLater(use: ImageUse): boolean {
  const { reference, own } = use;
  const isPart = ({ tag }: Tag): boolean => joinedTag(tag) === (reference.tag ?? "latest");
  return !reference.digest && !releasedAs(use) && own.some(({ tags }) => tags.some(isPart));
}

/** Whether it pins a digest that only the push can confirm. */
export function awaitsDigest(use: ImageUse): boolean {
  return Boolean(use.reference.digest) && !releasedAs(use) && use.own.some(({ digests }) => !digests);
}

export function checkAgainstRelease(uses: ImageUse[]): CheckResult[] {
  return uses.flatMap((use) => resultsFor(use, mismatchOf(use)));
}

/** One finding, which names each place. */
export function resultsFor({ name, mentions }: ImageUse, fault: Fault | undefined): CheckResult[] {
  if (!fault) return [];
  return mentions.map(({ neededBy: by, source }) => ({
    name: `image name ${name}`,
    need: { by, ...(source && { source }) },
    faults: [fault],
  }));
}

export function imageFault(severity: Severity, path: string, message: string, hint: string): Fault {
  return { rule: "workload-image", severity, path, message, hint };
}

/** `workload-images` would make another image's container count as this one's. */
export function ifSetLater({
  name,
  mentions,
}: Pick<ImageUse, "name"> & { mentions: Pick<NamedImage, "isThisImage">[] }): string {
  return mentions.every(({ isThisImage }) => isThisImage)
    ? `If the workflow sets it after the check, add this exact name to workload-images: ${name}`
    : `If the workflow sets it later, add this line to ignore: workload-image ${name}`;
}

/** No hint says to add the name to `tags`: it is often the last release's, which the push would then overwrite. */
export function mismatchOf(use: ImageUse): Fault | undefined {
  const { name, reference, mentions } = use;
  const own = use.own.filter(({ isBundle }) => !isBundle);
  const pushed = own.flatMap(({ tags }) => tags.map(({ tag }) => tag));
  const versions = versionsIn(pushed.map(joinedTag));
  const [version] = versions;
  const relation = version && relate(reference.tag ?? "latest", pushed);
  const has = (...places: ImagePlace[]): boolean => mentions.some(({ place }) => places.includes(place));
  // A bundle lists the images of its variables, and an operator runs them.
  const mayBeOlder = !has("container") && has(...MAY_BE_OLDER);
  const severityIf = (isCertain: boolean): Severity =>
    isCertain && mentions.some(({ place }) => place !== "setting") ? "error" : "warning";
  const fault = (isCertain: boolean, message: string, fix: string): Fault =>
    imageFault(severityIf(isCertain), name, message, `${fix}. ${ifSetLater(use)}`);

  if (reference.digest) {
    // A variant that another job builds has a digest of its own.
    const isVariant = relation === "same" && !pushed.includes(reference.tag ?? "");
    if (own.length === 0 || isVariant || releasedAs(use)) return undefined;
    if (awaitsDigest(use)) {
      const why = "its digest is only known at the push, because its layers are not compressed yet";
      return fault(
        false,
        `${name} may not be the checked image: ${why}`,
        "build to an OCI archive, and pin its digest",
      );
    }
    const digests = own.flatMap((each) => each.digests?.at(-1) ?? []);
    return fault(
      version !== undefined && (!mayBeOlder || relation === "same"),
      `${name} pins a digest that this release does not push`,
      `pin the digest of the checked image, ${someOf([...new Set(digests)], 3)}`,
    );
  }

  if (!relation || relation === "same") return undefined;
  const tagged = `this release is tagged ${someOf(versions)}`;
  const fix = `change its tag to ${version}`;
  if (relation === "moving")
    return fault(false, `${name} has a moving tag, so it may later be another release. ${capital(tagged)}`, fix);
  if (relation === "older" && mayBeOlder)
    return fault(false, `${name} is an older version: ${tagged}`, `unless that is intended, ${fix}`);
  if (relation === "unrelated" && (releasedAs(use) || isJoinedLater(use))) return undefined;
  return fault(relation === "older" || relation === "other", `the manifests name ${name}, but ${tagged}`, fix);
}

const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
