import type { Container } from "../../domain/container.ts";
import type { CheckResult } from "../../domain/results.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { count, someOf } from "../../foundation/wording.ts";
import type { PlatformImage } from "../../image/model.ts";
import { repositoryName, tryReference } from "../../oci/reference.ts";
import type { Options } from "../../options/options.ts";
import { argvOf } from "../image-config.ts";
import { writableRequirements } from "../lists.ts";
import type { Mention, Requirement, WorkloadFacts } from "../model.ts";
import type { TrialPod, TrialStart } from "../trial.ts";
import { readCrds } from "./crds.ts";
import { findWorkloads } from "./files/find-files.ts";
import { type Manifests, readManifests } from "./files/manifests.ts";
import { imageFields, imageMatcher, imageOf } from "./image-names.ts";
import { containerRequirements, mainCommand, mentionsOf } from "./pods/commands.ts";
import { ConfigMaps } from "./pods/config-maps.ts";
import { copyRequirements } from "./pods/copies.ts";
import { containersOf, findResources, mayRunOn, type PodContainer } from "./pods/pods.ts";
import { capabilitiesOf } from "./pods/security.ts";
import { type ResolvedContainer, resolveContainer } from "./pods/setting.ts";
import { trialPods } from "./pods/trials.ts";

export interface Workloads {
  /** What was not read or is not checked, such as the containers of other images. */
  outcomes: CheckResult[];
  facts: WorkloadFacts;
  grantedCapabilities: string[];
  /** `base` is how the image runs by default. */
  on(image: PlatformImage, base: Container): WorkloadsOnPlatform;
}

export interface WorkloadsOnPlatform {
  /** The containers of this image that can run on this platform, in the order of their pods. */
  containers: ResolvedContainer[];
  requirements: Requirement[];
  mentions: Mention[];
  /** Those of them that start the same program as the image does by default. */
  onEntrypoint: ResolvedContainer[];
  /** `provided` has the variables from the input of that name. */
  trials(provided: TrialStart["variables"]): TrialPod[];
}

export async function readWorkloads(context: RunContext, options: Options): Promise<Workloads> {
  const { sources, outcomes: unread } = await findWorkloads(context, options.workloads);
  const crds = await readCrds(context, sources, options);
  const manifests: Manifests[] = [];
  for (const source of sources) manifests.push(await readManifests(context, source, options.insecureRegistries));
  const resources = manifests.map(findResources);
  const configMaps = new ConfigMaps(resources.flatMap((each) => each.configMaps));
  const all = resources.flatMap(({ pods }) => pods).flatMap(containersOf);

  const names = options.workloadImages.length > 0 ? options.workloadImages : ownNames(options);
  const matchers = names.map(imageMatcher);
  const ours = new Set(all.filter((container) => matchers.some((matches) => matches(container))));
  if (ours.size === 0) throw noMatch(names, all, unread);

  const granted = [...ours]
    .map(capabilitiesOf)
    .flatMap(({ granted, doubtful }) => [...granted].filter((name) => !doubtful.has(name)));
  return {
    outcomes: distinct([
      ...unread,
      ...manifests.flatMap(({ outcomes }) => outcomes),
      ...otherImages(all.filter((container) => !ours.has(container))),
    ]),
    facts: {
      images: distinct(imageFields(all, ours, names)),
      unmatchedNames: options.workloadImages.filter((name) => !all.some(imageMatcher(name))),
      crds,
    },
    grantedCapabilities: [...new Set(granted)],
    on({ config, platform }, base) {
      const containers = [...ours]
        .filter(({ pod }) => mayRunOn(pod, platform.architecture))
        .map((container) => resolveContainer(container, configMaps, config, base));
      const requirements = containers.flatMap((each) => [
        ...containerRequirements(each, config),
        ...copyRequirements(each, configMaps, config),
        ...writableRequirements(options.writable, each.setting, { by: each.label, source: each.item.source }),
      ]);
      return {
        containers,
        requirements: distinct([...requirements, ...configMaps.requirements()]),
        mentions: containers.flatMap(mentionsOf),
        onEntrypoint: containers.filter(
          (each) => mainCommand(each, each.environment, config).argv[0] === argvOf(config)[0],
        ),
        trials: (provided) => trialPods(containers, configMaps, config, provided),
      };
    },
  };
}

/** The repositories of `image` and `tags`. An archive's reference counts only if it is more than a tag. */
function ownNames({ image, tags }: Options): string[] {
  const name =
    image.transport === "files" ? /.*[/:].*/.exec(image.ref ?? "")?.[0] : "name" in image ? image.name : undefined;
  const own = image.transport === "registry" ? image.reference : tryReference(name?.replace(/^\[.*\]/, "") ?? "");
  return [...new Set([...(own ? [own] : []), ...tags].map(repositoryName))];
}

/** The readings of a template, and the overlays of one base, mostly agree. */
function distinct<T>(records: T[]): T[] {
  const keyOf = (record: T): string =>
    JSON.stringify(record, (_, value) => (value instanceof Map || value instanceof Set ? [...value] : value));
  return [...new Map(records.map((record) => [keyOf(record), record])).values()];
}

function imagesOf(containers: PodContainer[]): string[] {
  return [...new Set(containers.map((each) => imageOf(each).written.trim() || "(no image)"))];
}

function otherImages(containers: PodContainer[]): CheckResult[] {
  const amount = new Set(containers.map(({ label }) => label)).size;
  const name = `${count(amount, "container")} of other images`;
  return amount > 0 ? [{ name, skipped: someOf(imagesOf(containers), 10) }] : [];
}

function noMatch(names: string[], all: PodContainer[], unread: CheckResult[]): GateError {
  const reasons = unread.flatMap(
    (each) => each.faults?.map(({ message }) => message) ?? `${each.name}: ${each.skipped}`,
  );
  const note = reasons.length > 0 ? `. Note: ${reasons.join("; ")}` : "";
  if (all.length === 0) return new GateError(`the workloads contain no container${note}`);
  const wanted =
    names.length > 0 ? `runs ${names.join(" or ")}` : "can be matched, because the image has no repository name";
  return new GateError(
    `no container of the workloads ${wanted}. They run: ${someOf(imagesOf(all), 20)}. Give the right one as workload-images${note}`,
  );
}
