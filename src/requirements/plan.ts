import type { Container } from "../domain/container.ts";
import type { CheckResult, Need } from "../domain/results.ts";
import type { FileTree } from "../filesystem/tree.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { PlatformImage } from "../image/model.ts";
import { type Platform, platformName } from "../oci/platform.ts";
import type { Options } from "../options/options.ts";
import { bundleLabels } from "./bundle/labels.ts";
import { defaultContainer, providedAt } from "./container.ts";
import { imageRequirements, isDefaultStart } from "./image-config.ts";
import { type ListItem, listRequirements, writableRequirements } from "./lists.ts";
import type { Requirement, RequirementSource } from "./model.ts";
import { DEFAULT_TRIAL_SECONDS, defaultStart, type TrialPod } from "./trial.ts";
import type { Workloads } from "./workloads/workloads.ts";

/** Everything that the user asks for. It is read and validated before the image. */
export interface Plan {
  /** With the rules file's settings merged in. */
  readonly options: Readonly<Options>;
  readonly items: readonly ListItem[];
  readonly platforms: readonly { platform: Platform; need: Need }[];
  readonly sources: readonly RequirementSource[];
  readonly workloads: Workloads | undefined;
  readonly outcomes: readonly CheckResult[];
  readonly limited: readonly { name: string; platforms: Platform[] }[];
  /** How long a container must stay up in a trial start. */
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

  const hasWorkloads = options.workloads.length + options.baselineWorkloads.length > 0;
  if (!hasWorkloads && options.workloadImages.length > 0)
    throw new GateError("workload-images is given, but no workloads");
  const workloads = hasWorkloads
    ? await (await import("./workloads/workloads.ts")).readWorkloads(context, options)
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
    outcomes: workloads?.outcomes ?? [],
    limited: rules?.limited ?? [],
    trialSeconds: rules?.trialSeconds ?? DEFAULT_TRIAL_SECONDS,
  };
}

export async function requirementsOn(
  plan: Plan,
  { image, tree }: { image: PlatformImage; tree: FileTree },
): Promise<Requirement[]> {
  const container = containerOf(plan, image);
  const workloads = plan.workloads?.on(image, container);
  const labels = bundleLabels(image.config);
  const withWorkloads = (requirement: Requirement): Requirement => {
    if (requirement.kind === "baseline") return { ...requirement, mentions: workloads?.mentions ?? [] };
    if (!workloads?.onEntrypoint.length || !isDefaultStart(requirement)) return requirement;
    // What the pods mount is not missing from the image. The pods' own checks cover it.
    const volumes = workloads.onEntrypoint
      .flatMap(({ setting }) => setting.mounts)
      .filter((mount) => !container.mounts.includes(mount) && !mount.isStandard);
    const mounts = [...container.mounts, ...volumes.map(({ path }) => providedAt(path))];
    return { ...requirement, container: { ...container, mounts }, isRunByWorkloads: true };
  };
  const fromSources = plan.sources.flatMap((source) => source(image, container, tree)).map(withWorkloads);
  const requirements = [
    ...fromSources.filter(({ kind }) => kind !== "baseline"),
    ...(labels ? (await import("./bundle/bundle.ts")).bundleRequirements(labels, container, tree) : []),
    ...(workloads?.requirements ?? []),
    // A workload's containers have their own `writable` requirements.
    ...(workloads?.containers.length ? [] : writableRequirements(plan.options.writable, container)),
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

/** What a trial starts: the containers of the workloads, or without workloads the image's own command. */
export function trialsOn(plan: Plan, image: PlatformImage): TrialPod[] {
  const container = containerOf(plan, image);
  const own = defaultStart(image.config, container);
  return plan.workloads?.on(image, container).trials(own.variables) ?? [[own]];
}

function containerOf({ options, workloads }: Plan, { config }: PlatformImage): Container {
  return defaultContainer(config, { ...options, grantedCapabilities: workloads?.grantedCapabilities ?? [] });
}
