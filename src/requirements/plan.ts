import type { FileTree } from "../filesystem/tree.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { PlatformImage } from "../image/model.ts";
import { type Platform, platformName } from "../oci/platform.ts";
import { repositoryName, tryReference } from "../oci/reference.ts";
import type { Options } from "../options/options.ts";
import { defaultContainer } from "./container.ts";
import { imageRequirements } from "./image-config.ts";
import { type ListItem, listRequirements } from "./lists.ts";
import type { Mention, Need, Outcome, Requirement, RequirementSource } from "./model.ts";

/** All that the user asks for, read and validated before the image is. */
export interface Plan {
  /** With the rules file's settings merged in. */
  options: Options;
  items: ListItem[];
  platforms: { platform: Platform; need: Need }[];
  sources: RequirementSource[];
  outcomes: Outcome[];
  limited: { name: string; platforms: Platform[] }[];
  grantedCapabilities: string[];
  mentions: Mention[];
}

/** The parsers are large, so each is loaded only if its kind of file is given. */
export async function makePlan(context: RunContext, inputs: Options): Promise<Plan> {
  const rules = inputs.config
    ? (await import("./rules/rules-file.ts")).readRulesFile(inputs.config, inputs)
    : undefined;
  const options = rules?.options ?? inputs;
  const listed = (["executables", "files", "absent"] as const).flatMap((list) =>
    inputs[list].map((pattern) => ({ list, pattern, need: { by: list } })),
  );
  const items = [...(rules?.items ?? []), ...listed];
  const plan: Plan = {
    options,
    items,
    platforms: [
      ...(rules?.platforms ?? []),
      ...inputs.platforms.map((platform) => ({ platform, need: { by: "platforms" } })),
    ],
    sources: [imageRequirements, listRequirements(items), ...(rules ? [rules.source] : [])],
    outcomes: [],
    limited: rules?.limited ?? [],
    grantedCapabilities: [],
    mentions: [],
  };

  if (options.workloads.length + options.baselineWorkloads.length > 0) await addWorkloads(context, plan);
  else if (options.workloadImages.length > 0) throw new GateError("workload-images is given, but no workloads");
  if (options.structureTests.length > 0) {
    const { readStructureTests } = await import("./structure-tests/structure-tests.ts");
    plan.sources.push(...options.structureTests.map(readStructureTests));
  }
  return plan;
}

async function addWorkloads(context: RunContext, plan: Plan): Promise<void> {
  const { options } = plan;
  const { findWorkloads } = await import("./workloads/find-files.ts");
  const found = [...new Map(options.workloads.flatMap(findWorkloads).map((source) => [source.path, source])).values()];
  if (options.baselineWorkloads.length > 0) {
    const { compareCrds } = await import("./workloads/crds.ts");
    plan.outcomes.push(await compareCrds(found, options.baselineWorkloads, options.baselineOptional));
  }
  const { readWorkloads } = await import("./workloads/workloads.ts");
  const workloads = await readWorkloads(
    context,
    found,
    options.workloadImages.length > 0 ? options.workloadImages : ownNames(options),
  );
  plan.sources.push(workloads.source);
  plan.outcomes.push(...workloads.outcomes);
  plan.grantedCapabilities = workloads.grantedCapabilities;
  plan.mentions = workloads.mentions;
}

/** The repositories of `image` and `tags`. An archive's reference counts only if it is more than a tag. */
function ownNames({ image, tags }: Options): string[] {
  const name =
    image.transport === "files"
      ? /[/:]/.test(image.ref ?? "")
        ? image.ref
        : undefined
      : "name" in image
        ? image.name
        : undefined;
  const own = image.transport === "registry" ? image.reference : tryReference(name?.replace(/^\[.*\]/, "") ?? "");
  return [...new Set([...(own ? [own] : []), ...tags].map(repositoryName))];
}

export function requirementsOn(plan: Plan, { image, tree }: { image: PlatformImage; tree: FileTree }): Requirement[] {
  const container = defaultContainer(image.config, { ...plan.options, grantedCapabilities: plan.grantedCapabilities });
  const requirements = plan.sources.flatMap((source) => source(image, container, tree));
  if (requirements.every(({ kind }) => kind === "user" || kind === "text")) {
    throw new GateError(
      `nothing to check on ${platformName(image.platform)}: the image has no ENTRYPOINT or CMD. Name what it must hold in executables or files`,
    );
  }
  return requirements.map((each) => (each.kind === "baseline" ? { ...each, mentions: plan.mentions } : each));
}
