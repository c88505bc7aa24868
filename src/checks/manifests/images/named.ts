// From the places that name images to the names that can be judged, and findings about those that cannot.

import type { Fault } from "../../../domain/findings.ts";
import type { NamedImage } from "../../../domain/named-images.ts";
import type { CheckResult } from "../../../domain/results.ts";
import { isExactly, nameMatcher, repositoryOf } from "../../../kubernetes/images/containers.ts";
import { type ImageMention, imageMentions } from "../../../kubernetes/images/mentions.ts";
import type { Installation } from "../../../kubernetes/installation.ts";
import { architecturesOf, mayRunOn } from "../../../kubernetes/pod/placement.ts";
import type { PodTemplate } from "../../../kubernetes/pod/templates.ts";
import { normalizePlatform, type Platform, platformName } from "../../../oci/platform.ts";
import { repositoryName, type Tag, tryReference } from "../../../oci/reference.ts";
import { imageFault } from "./release.ts";

/** Kubebuilder's manifests have it until `make deploy` or `make bundle` sets the real name. */
const SCAFFOLD = /^controller(:latest)?$/;

export interface Naming {
  /** What this image is called in the manifests. */
  names: string[];
  /** The entries of `workload-images`. */
  declared: string[];
  tags: Tag[];
  /** Those that the release is for. */
  platforms: Platform[];
  /** A `bundle` is the image that is pushed, so nothing can fill it in later. */
  origin: "workloads" | "bundle" | "cluster";
}

export function readNames(installation: Installation, naming: Naming): { named: NamedImage[]; results: CheckResult[] } {
  const { names, declared, tags, origin } = naming;
  const matchers = names.map((name) => nameMatcher(name));
  const pushed = new Set(tags.map(repositoryName));
  const isPushed = (text: string): boolean => pushed.has(repositoryOf(text) ?? "");
  const isCalledOurs = (text: string): boolean => matchers.some((matches) => matches(text));
  const known = [...tags, ...names.flatMap((name) => tryReference(name) ?? [])];
  const mentions = imageMentions(installation, known)
    .filter(({ text }) => !declared.some((entry) => isExactly(entry, text)))
    .flatMap((each): ImageMention[] =>
      !SCAFFOLD.test(each.text) ? [each] : origin === "bundle" ? [{ ...each, form: "unfilled" }] : [],
    );

  const named = mentions
    // A tag such as VERSION is a placeholder, and also a name that a registry can be asked for.
    .filter(({ text, form }) => form === "valid" || (text.includes("/") && tryReference(text)))
    // Under a name that is not pushed, this image is only a stand-in for the name that users will give it.
    .filter(({ text }) => isPushed(text) || !isCalledOurs(text))
    .map(
      ({ text, place, need, pod }): NamedImage => ({
        name: text,
        place,
        neededBy: need.by,
        source: need.source,
        isThisImage: isCalledOurs(text),
        platforms: (pod ? platformsOf(pod, naming.platforms) : naming.platforms).map(platformName),
      }),
    );
  const results = mentions
    // The other faults of a workload's container are reported where containers are matched.
    .filter(
      ({ text, form, pod }) =>
        form !== "valid" && (!pod || origin !== "workloads" || (form === "unfilled" && isPushed(text))),
    )
    .map((each) => ({
      name: `image name ${each.text}`,
      need: each.need,
      faults: [faultOf(each, origin === "bundle")],
    }));
  return { named: [...new Map(named.map((each) => [JSON.stringify(each), each])).values()], results };
}

function faultOf({ text, form, place }: ImageMention, isSealed: boolean): Fault {
  const isFinal = form === "invalid" || (isSealed && !SCAFFOLD.test(text));
  const severity = isFinal && place === "container" ? "error" : "warning";
  if (form === "invalid")
    return imageFault(
      severity,
      text,
      `${text} is not a valid image name`,
      "correct it, or the values that it is built from",
    );
  const hint = isSealed
    ? "set the image, and generate the bundle again"
    : `fill it in before the check. If the workflow does that later, add this exact name to workload-images: ${text}`;
  return imageFault(severity, text, `the image name ${text} has a placeholder that was never filled in`, hint);
}

/** A pod that is pinned to other nodes than the release's needs its image there. */
function platformsOf(pod: PodTemplate, ofRelease: Platform[]): Platform[] {
  const allowed = (platforms: Platform[]): Platform[] => platforms.filter((platform) => mayRunOn(pod, platform));
  const own = allowed(ofRelease);
  return own.length > 0 ? own : allowed(architecturesOf(pod).map((each) => normalizePlatform("linux", each)));
}
