import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Item } from "../documents/item.ts";
import type { Mention, Outcome, Requirement, RequirementSource } from "../model.ts";
import { containerRequirements, mentionsOf } from "./commands.ts";
import type { WorkloadSource } from "./find-files.ts";
import { imageMatcher } from "./image-match.ts";
import { type Manifests, readManifests } from "./manifests.ts";
import { containersOf, findResources, mayRunOn, type PodContainer, textOf } from "./pods.ts";
import { capabilitiesOf } from "./setting.ts";
import { withoutMarks } from "./template.ts";

export interface Workloads {
  source: RequirementSource;
  /** What was not checked, such as the containers of other images. */
  outcomes: Outcome[];
  grantedCapabilities: string[];
  mentions: Mention[];
}

export async function readWorkloads(
  context: RunContext,
  sources: WorkloadSource[],
  names: string[],
): Promise<Workloads> {
  const isOurs = imageMatcher(names);
  const ours: PodContainer[] = [];
  const others = new Map<string, string>();
  const texts: Requirement[] = [];
  const outcomes: Outcome[] = [];

  for (const source of sources) {
    const { documents, restore, notes } = await readManifests(context, source);
    if (notes.length > 0) outcomes.push({ name: `template ${source.path}`, need: { by: "workloads" }, faults: notes });
    const resources = documents.map((document) => findResources(document, restore));
    texts.push(...resources.flatMap(({ configMaps }) => configMaps).flatMap((each) => textRequirements(each, restore)));
    for (const container of resources.flatMap(({ pods }) => pods).flatMap(containersOf)) {
      const image = container.item.get("image")?.text ?? "";
      if (isOurs(image, restore(image))) ours.push(container);
      else others.set(container.label, restore(image).trim());
    }
  }
  if (ours.length === 0) throw noMatch(names, [...new Set(others.values())].filter(Boolean));

  for (const [name, image] of others)
    outcomes.push({ name, skipped: image ? `it runs another image, ${image}` : "it names no image" });
  const granted = ours
    .map(capabilitiesOf)
    .flatMap(({ granted, doubtful }) => [...granted].filter((name) => !doubtful.has(name)));
  const source: RequirementSource = ({ config, platform }, base) => {
    const scheduled = ours.filter(({ pod }) => mayRunOn(pod, platform.architecture));
    return distinct([...scheduled.flatMap((each) => containerRequirements(each, config, base)), ...texts]);
  };
  return { source, outcomes, grantedCapabilities: [...new Set(granted)], mentions: ours.flatMap(mentionsOf) };
}

function textRequirements(configMap: Item, restore: Manifests["restore"]): Requirement[] {
  const by = `ConfigMap ${restore(configMap.get("metadata", "name")?.text ?? "")}`.trim();
  return Array.from(configMap.get("data")?.map ?? [], ([key, value]) => ({
    kind: "text",
    name: `${by}: ${withoutMarks(key)}`,
    need: { by, source: value.source },
    path: `${by}/${withoutMarks(key)}`,
    text: textOf(value) ?? "",
  }));
}

/** The readings of a template mostly agree. */
function distinct(requirements: Requirement[]): Requirement[] {
  const keyOf = (requirement: Requirement): string =>
    JSON.stringify(requirement, (_, value) => (value instanceof Map || value instanceof Set ? [...value] : value));
  return [...new Map(requirements.map((requirement) => [keyOf(requirement), requirement])).values()];
}

function noMatch(names: string[], seen: string[]): GateError {
  if (seen.length === 0) return new GateError("the workloads hold no container");
  const wanted = names.length > 0 ? `runs ${names.join(" or ")}` : "can be matched, since the image has no name here";
  return new GateError(
    `no container of the workloads ${wanted}. They run: ${someOf(seen, 20)}. Give the right one as workload-images`,
  );
}
