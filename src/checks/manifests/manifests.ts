import type { NamedImage } from "../../domain/named-images.ts";
import type { CheckResult } from "../../domain/results.ts";
import { withContents } from "../../filesystem/kept-contents.ts";
import { GateError } from "../../foundation/errors.ts";
import { allPlatforms, type Image } from "../../image/model.ts";
import { textsOf } from "../../kubernetes/fields.ts";
import { Installation } from "../../kubernetes/installation.ts";
import { templatesOf } from "../../kubernetes/pod/templates.ts";
import { type Bundle, readBundle } from "../../kubernetes/sources/bundle.ts";
import { bundlesIn } from "../../kubernetes/sources/bundle-folders.ts";
import { bundleLabels } from "../../kubernetes/sources/bundle-labels.ts";
import { manifestsOfBundle } from "../../kubernetes/sources/manifests.ts";
import { normalizePlatform, type Platform } from "../../oci/platform.ts";
import type { Plan } from "../../requirements/plan.ts";
import type { Subject } from "../../startup/process/subject.ts";
import { checkBundle } from "./bundles.ts";
import { checkCrds } from "./crds.ts";
import { checkContainerImages } from "./images/containers.ts";
import { type Naming, readNames } from "./images/named.ts";
import { awaitsDigest, checkAgainstRelease, releaseOf, usesOf } from "./images/release.ts";
import { checkKeys } from "./keys.ts";
import { checkOmissions } from "./omissions.ts";
import { checkPorts } from "./ports.ts";

export interface ManifestResults {
  results: CheckResult[];
  /** A push judges these again, against the whole release. */
  named: NamedImage[];
}

/** What the objects say of each other and of the release: those of the workloads, and those of an image that is a bundle. */
export async function checkManifests(plan: Plan, image: Image, subject: Subject | undefined): Promise<ManifestResults> {
  const { workloads, options } = plan;
  const naming = namingOf(plan, image);
  const bundle = subject && (await ownBundle(subject));
  const read = (installation: Installation, settings: Naming): ManifestResults => {
    const { named, results } = readNames(installation, settings);
    return { named, results: [...results, ...checkReferences(installation)] };
  };
  const parts = [
    workloads && read(workloads.installation, naming),
    bundle &&
      read(new Installation([manifestsOfBundle(options.image.text, bundle)]), {
        ...naming,
        names: [],
        platforms: platformsOf(bundle),
        origin: "bundle",
      }),
  ].filter((part) => part !== undefined);
  const named = parts.flatMap((part) => part.named);
  const results = [
    // A trial install sees what becomes of the CRDs, and reports them itself.
    ...(options.trialInstall ? [] : checkCrds(workloads?.crds)),
    ...(workloads ? checkContainerImages(workloads, options) : []),
    ...judgeNames(plan, image, named),
    ...parts.flatMap((part) => part.results),
    ...(workloads ? checkOmissions(workloads) : []),
  ];
  return { results, named };
}

/**
 * Adds the images of the workloads that the operator created in a trial install.
 * `samples` is the text of the resources that it was given, which may ask for an older version.
 */
export function checkCreatedImages(
  plan: Plan,
  image: Image,
  earlier: NamedImage[],
  { installation, samples }: { installation: Installation; samples: string },
): ManifestResults {
  const words = new Set(samples.split(/[^\w.-]+/).map((word) => word.replace(/^v/, "")));
  const isAskedFor = (name: string): boolean => words.has(name.replace(/.*:v?/, ""));
  const { named, results } = readNames(installation, { ...namingOf(plan, image), origin: "cluster" });
  const seen = named.map((each): NamedImage => {
    const place = isAskedFor(each.name) ? "setting" : each.place === "container" ? "created" : each.place;
    return { ...each, place };
  });
  const all = [...earlier, ...seen];
  return { results: [...judgeNames(plan, image, all), ...results], named: all };
}

function namingOf({ workloads, options }: Plan, image: Image): Naming {
  return {
    origin: "workloads",
    names: workloads?.names ?? [],
    declared: options.workloadImages,
    tags: options.tags,
    platforms: allPlatforms(image),
  };
}

function judgeNames({ options: { tags, push } }: Plan, image: Image, named: NamedImage[]): CheckResult[] {
  const uses = usesOf(named, [releaseOf({ images: [image], tags })]);
  return checkAgainstRelease(uses.filter((use) => !(push && awaitsDigest(use))));
}

function checkReferences(installation: Installation): CheckResult[] {
  const pods = templatesOf(installation);
  return [
    ...checkPorts(installation, pods),
    ...checkKeys(pods),
    ...bundlesIn(installation.sources).flatMap(checkBundle),
  ];
}

/** One that cannot be read is reported by its requirements. */
async function ownBundle({ image, tree }: Subject): Promise<Bundle | undefined> {
  const labels = bundleLabels(image.config);
  return withContents(() => {
    try {
      return labels && readBundle(tree, labels);
    } catch (error) {
      if (error instanceof GateError) return undefined;
      throw error;
    }
  });
}

/** A bundle never runs, so its own platform says nothing. OLM takes an operator without these labels to be for amd64. */
function platformsOf({ csv }: Bundle): Platform[] {
  const supported = [...textsOf(csv?.get("metadata", "labels"))].flatMap(([key, value]) =>
    value === "supported" ? (/^operatorframework\.io\/arch\.(\w+)$/.exec(key)?.[1] ?? []) : [],
  );
  return (supported.length > 0 ? supported : ["amd64"]).map((each) => normalizePlatform("linux", each));
}
