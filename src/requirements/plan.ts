import type { Container } from "../domain/container.ts";
import type { Need } from "../domain/results.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Image, PlatformImage } from "../image/model.ts";
import type { ImageDefaults, Pod } from "../kubernetes/pod/model.ts";
import { bundleLabels } from "../kubernetes/sources/bundle-labels.ts";
import type { Workloads } from "../kubernetes/workloads.ts";
import { type Platform, platformName } from "../oci/platform.ts";
import type { Options } from "../options/options.ts";
import { Subject } from "../startup/process/subject.ts";
import { defaultContainer } from "./container.ts";
import { entrypointOf, healthcheckOf, imageRequirements, isDefaultStart } from "./image-config.ts";
import { type ListItem, listRequirements, writableRequirements } from "./lists.ts";
import type { Requirement, RequirementSource } from "./model.ts";

const DEFAULT_TRIAL_SECONDS = 5;

/** Everything that the user asks for. It is read and validated before the image. */
export interface Plan {
  /** With the rules file's settings merged in. */
  readonly options: Readonly<Options>;
  readonly items: readonly ListItem[];
  readonly platforms: readonly { platform: Platform; need: Need }[];
  readonly sources: readonly RequirementSource[];
  readonly workloads: Workloads | undefined;
  readonly limited: readonly { name: string; platforms: Platform[] }[];
  /** The least time that a trial watches a container. */
  readonly trialSeconds: number;
}

/** The parsers are large, so each is loaded only if its kind of file is given. */
export async function makePlan(context: RunContext, inputs: Options): Promise<Plan> {
  const rules = inputs.config
    ? await (await import("./rules/rules-file.ts")).loadRulesFile(context, inputs.config, inputs)
    : undefined;
  const options = rules?.options ?? inputs;
  const listed = (["executables", "files", "absent"] as const).flatMap((list) =>
    inputs[list].map((pattern) => ({ list, pattern, need: { by: list } })),
  );
  const items = [...(rules?.items ?? []), ...listed];

  const hasWorkloads =
    options.workloads.length + options.baselineWorkloads.length > 0 || options.baselineRef !== undefined;
  if (!hasWorkloads && options.workloadImages.length > 0)
    throw new GateError("workload-images is given, but no workloads");
  if (!hasWorkloads && options.helmValues.length > 0) throw new GateError("helm-values is given, but no workloads");
  const workloads = hasWorkloads
    ? await (await import("../kubernetes/workloads.ts")).readWorkloads(context, options)
    : undefined;
  const suites: RequirementSource[] = [];
  for (const path of options.structureTests)
    suites.push(await (await import("./structure-tests/structure-tests.ts")).loadStructureTests(context, path));

  return {
    options,
    items,
    platforms: [
      ...(rules?.platforms ?? []),
      ...inputs.platforms.map((platform) => ({ platform, need: { by: "platforms" } })),
    ],
    sources: [imageRequirements, listRequirements(items), ...(rules ? [rules.source] : []), ...suites],
    workloads,
    limited: rules?.limited ?? [],
    trialSeconds: rules?.trialSeconds ?? DEFAULT_TRIAL_SECONDS,
  };
}

/** What is to be checked on one platform, and what a trial starts there. */
export interface PlatformPlan {
  subject: Subject;
  requirements: Requirement[];
  /** Those of the workloads that run this image here, or without workloads the image's own command. */
  pods: Pod[];
  /** For a trial start: the same pods, with the previous release's image. */
  baseline?: { image: Image; subject: Subject; pods: Pod[] };
}

export async function planOn(plan: Plan, subject: Subject): Promise<PlatformPlan> {
  const pods = await podsOn(plan, subject.image);
  const requirements = await requirementsOn(plan, subject, plan.workloads ? pods : []);
  const compared = plan.options.trialStart ? requirements.find((each) => each.kind === "baseline") : undefined;
  if (!compared) return { subject, requirements, pods };
  const { release: image, previous, tree } = compared;
  const baseline = { image, subject: new Subject(previous, tree), pods: await podsOn(plan, previous) };
  return { subject, requirements, pods, baseline };
}

export function imageDefaults(plan: Plan, image: PlatformImage): ImageDefaults {
  const { config } = image;
  return {
    entrypoint: entrypointOf(config),
    cmd: config.cmd,
    healthcheck: healthcheckOf(config),
    ports: config.ports,
    user: config.user,
    container: containerOf(plan, image),
  };
}

async function podsOn(plan: Plan, image: PlatformImage): Promise<Pod[]> {
  const defaults = imageDefaults(plan, image);
  if (plan.workloads) return plan.workloads.podsOn(image.platform, defaults);
  return plan.options.trialStart ? [(await import("../kubernetes/pod/of-image.ts")).podOfImage(defaults)] : [];
}

async function requirementsOn(plan: Plan, { image, tree }: Subject, pods: Pod[]): Promise<Requirement[]> {
  const container = containerOf(plan, image);
  const ours = pods.flatMap(({ containers }) => containers.filter(({ isOurs }) => isOurs));
  const workloadStarts = ours.map(({ command, setting }) => ({
    argv: command.words.map(({ text }) => text),
    container: setting,
  }));
  const workloads =
    plan.workloads &&
    (await import("./workloads.ts")).fromWorkloads(plan.workloads.installation, pods, plan.options.writable);
  const labels = bundleLabels(image.config);
  const withWorkloads = (requirement: Requirement): Requirement => {
    if (requirement.kind === "baseline") return { ...requirement, mentions: workloads?.mentions ?? [], workloadStarts };
    return isDefaultStart(requirement) ? { ...requirement, workloadStarts } : requirement;
  };
  const fromSources = plan.sources.flatMap((source) => source(image, container, tree)).map(withWorkloads);
  const requirements = [
    ...fromSources.filter(({ kind }) => kind !== "baseline"),
    ...(labels ? (await import("./bundle.ts")).bundleRequirements(labels, container, tree) : []),
    ...(workloads?.requirements ?? []),
    // A workload's containers have their own `writable` requirements.
    ...(ours.length > 0 ? [] : writableRequirements(plan.options.writable, container)),
    // The first finding about a file is the one that is shown, and a failed start says more than a comparison.
    ...fromSources.filter(({ kind }) => kind === "baseline"),
  ];
  if (requirements.every(({ kind }) => kind === "user" || kind === "text")) {
    throw new GateError(
      `nothing to check on ${platformName(image.platform)}: the image has no ENTRYPOINT or CMD. List what it must contain in executables or files`,
    );
  }
  return requirements;
}

function containerOf({ options, workloads }: Plan, { config }: PlatformImage): Container {
  return defaultContainer(config, { ...options, grantedCapabilities: workloads?.grantedCapabilities ?? [] });
}
