import type { Need } from "../domain/results.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { someOf } from "../foundation/wording.ts";
import type { Platform } from "../oci/platform.ts";
import { repositoryName, tryReference } from "../oci/reference.ts";
import type { Options } from "../options/options.ts";
import { type ChartCrds, readCrds } from "./crds.ts";
import { type ImageField, imageFields, imageMatcher, imageOf, isExactly } from "./images/containers.ts";
import { imageMentions } from "./images/mentions.ts";
import { Installation } from "./installation.ts";
import type { ImageDefaults, Pod } from "./pod/model.ts";
import { architecturesOf, mayRunOn } from "./pod/placement.ts";
import { resolvePod } from "./pod/resolve.ts";
import { capabilitiesOf } from "./pod/security.ts";
import { type ContainerSpec, containersOf, templatesOf } from "./pod/templates.ts";
import { findPrevious, type Previous } from "./previous.ts";
import { findWorkloads } from "./sources/find-files.ts";
import { readValues, withValues } from "./sources/helm-values.ts";
import { type Manifests, readManifests } from "./sources/manifests.ts";
import type { Omission } from "./sources/omissions.ts";
import { withReleaseNames } from "./sources/render.ts";

/** The pods of an installation, and which of their containers run this image. */
export interface Workloads {
  installation: Installation;
  /** What this image is called. */
  names: string[];
  omissions: Omission[];
  images: ImageField[];
  /** The containers of other images. */
  others: { label: string; image: string }[];
  /** The entries of `workload-images` that match no container. */
  unmatchedNames: string[];
  previous?: Previous | undefined;
  /** Set where `previous` has a chart. */
  crds: ChartCrds | undefined;
  grantedCapabilities: string[];
  /** The pods that run this image, and that may run on this platform. */
  podsOn(platform: Platform, image: ImageDefaults): Pod[];
  /** The Linux pods that run this image on none of these platforms, with the architectures that they ask for. */
  pinnedAwayFrom(platforms: Platform[]): { need: Need; platforms: string[] }[];
}

export async function readWorkloads(context: RunContext, options: Options): Promise<Workloads> {
  const { sources: found, omissions } = await findWorkloads(context, options.workloads);
  if (options.helmValues.length > 0 && !found.some(({ kind }) => kind === "chart"))
    throw new GateError("helm-values is given, but the workloads have no chart. Give its folder or its .tgz");
  const values = await readValues(context, options.helmValues);
  const sources = withValues(options.trialInstall ? await withReleaseNames(context, found) : found, [
    ...values.values(),
  ]);
  const previous = await findPrevious(context, options, values);
  const crds = previous && (await readCrds(context, sources, previous, options));
  const manifests: Manifests[] = [];
  for (const source of sources) manifests.push(await readManifests(context, source, options.insecureRegistries));

  const installation = new Installation(manifests);
  const given = namesOfThisImage(installation, options);
  const workloads = workloadsOf(installation, given.length > 0 ? given : ownNames(options));
  if (!workloads.images.some(({ isOurs }) => isOurs)) throw noMatch(workloads, omissions);
  const unmatchedNames = given.length > 0 ? workloads.unmatchedNames : [];
  return { ...workloads, omissions: [...omissions, ...workloads.omissions], unmatchedNames, previous, crds };
}

/** An entry of `workload-images` that only repeats a variable or an argument says no more than that it is set later. */
function namesOfThisImage(installation: Installation, { workloadImages, tags }: Options): string[] {
  const mentions = workloadImages.length > 0 ? imageMentions(installation, tags) : [];
  return workloadImages.filter((entry) => {
    const same = mentions.filter(({ text }) => isExactly(entry, text));
    // A repository, or a template action, says what this image is called.
    const isBare =
      !/[:@][^/]*$/.test(entry) && templatesOf(installation).flatMap(containersOf).some(imageMatcher(entry));
    return same.length === 0 || same.some(({ pod }) => pod) || isBare;
  });
}

/** `names` are what this image is called. */
export function workloadsOf(installation: Installation, names: string[]): Workloads {
  const templates = templatesOf(installation);
  const all = templates.flatMap(containersOf);
  const matchers = names.map(imageMatcher);
  const ours = all.filter((container) => matchers.some((matches) => matches(container)));
  const [ourItems, ourPods] = [new Set(ours.map(({ item }) => item)), new Set(ours.map(({ pod }) => pod))];
  const isOurs = ({ item }: ContainerSpec): boolean => ourItems.has(item);
  const granted = ours
    .map(capabilitiesOf)
    .flatMap(({ granted, doubtful }) => [...granted].filter((name) => !doubtful.has(name)));
  return {
    installation,
    names,
    omissions: installation.sources.flatMap(({ omissions }) => omissions),
    images: imageFields(all, isOurs, names),
    others: all.flatMap((each) =>
      isOurs(each) ? [] : { label: each.label, image: imageOf(each).written.trim() || "(no image)" },
    ),
    unmatchedNames: names.filter((name) => !all.some(imageMatcher(name))),
    crds: undefined,
    grantedCapabilities: [...new Set(granted)],
    pinnedAwayFrom: (platforms) =>
      [...ourPods]
        .filter((pod) => mayRunOn(pod, { os: "linux" }) && !platforms.some((platform) => mayRunOn(pod, platform)))
        .map((pod) => ({ need: { by: pod.label, source: pod.spec.keySource }, platforms: architecturesOf(pod) })),
    podsOn: (platform, image) =>
      templates.flatMap((each, id) =>
        ourPods.has(each) && mayRunOn(each, platform) ? resolvePod(each, id, image, isOurs) : [],
      ),
  };
}

/** The repositories of `image` and `tags`. An archive's reference counts only if it is more than a tag. */
export function ownNames({ image, tags }: Options): string[] {
  const name =
    image.transport === "files" ? /.*[/:].*/.exec(image.ref ?? "")?.[0] : "name" in image ? image.name : undefined;
  const own = image.transport === "registry" ? image.reference : tryReference(name?.replace(/^\[.*\]/, "") ?? "");
  return [...new Set([...(own ? [own] : []), ...tags].map(repositoryName))];
}

function noMatch({ names, others }: Workloads, unread: Omission[]): GateError {
  const reasons = unread.map(({ what, why, remedy }) => (remedy === undefined ? `${what}: ${why}` : why));
  const note = reasons.length > 0 ? `. Note: ${reasons.join("; ")}` : "";
  if (others.length === 0) return new GateError(`the workloads contain no container${note}`);
  const wanted =
    names.length > 0 ? `runs ${names.join(" or ")}` : "can be matched, because the image has no repository name";
  const images = someOf([...new Set(others.map(({ image }) => image))], 20);
  const advice =
    names.length > 0
      ? "The manifests may name the wrong image: check the step that sets it. If one of these does stand for this image, give it as workload-images"
      : "Give tags, or give the one that stands for this image as workload-images";
  return new GateError(`no container of the workloads ${wanted}. They run: ${images}. ${advice}${note}`);
}
