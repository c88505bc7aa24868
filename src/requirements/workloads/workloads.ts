import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { someOf } from "../../foundation/wording.ts";
import type { Item } from "../documents/item.ts";
import { readUserFile } from "../documents/text.ts";
import { inFile, parseYaml } from "../documents/yaml.ts";
import type { Outcome, Requirement, RequirementSource } from "../model.ts";
import { containerRequirements } from "./commands.ts";
import type { WorkloadSource } from "./find-files.ts";
import { imageMatcher } from "./image-match.ts";
import { containersOf, findResources, type PodContainer, textOf } from "./pods.ts";
import { render } from "./render.ts";
import { capabilitiesOf } from "./setting.ts";
import { readTemplate, withoutMarks } from "./template.ts";

export interface Workloads {
  source: RequirementSource;
  /** The containers of other images. */
  outcomes: Outcome[];
  grantedCapabilities: string[];
}

interface Parsed {
  documents: Item[];
  restore(text: string): string;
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

  for (const source of sources) {
    for (const { documents, restore } of await parseSource(context, source)) {
      const resources = documents.map((document) => findResources(document, restore));
      texts.push(
        ...resources.flatMap(({ configMaps }) => configMaps).flatMap((each) => textRequirements(each, restore)),
      );
      for (const container of resources.flatMap(({ pods }) => pods).flatMap(containersOf)) {
        const image = container.item.get("image")?.text;
        if (image === undefined) continue;
        if (isOurs(image, restore(image))) ours.push(container);
        else others.set(container.label, restore(image).trim());
      }
    }
  }
  if (ours.length === 0) throw noMatch(names, [...new Set(others.values())]);

  const granted = ours
    .map(capabilitiesOf)
    .flatMap(({ granted, doubtful }) => [...granted].filter((name) => !doubtful.has(name)));
  return {
    source: ({ config }, base) =>
      distinct([...ours.flatMap((each) => containerRequirements(each, config, base)), ...texts]),
    outcomes: Array.from(others, ([name, image]) => ({ name, skipped: `it runs another image, ${image}` })),
    grantedCapabilities: [...new Set(granted)],
  };
}

async function parseSource(context: RunContext, source: WorkloadSource): Promise<Parsed[]> {
  if (source.kind !== "file") {
    const { text, locate } = await render(context, source.kind, source);
    return [{ documents: parseYaml(text, { locate }), restore: String }];
  }
  return parseManifests(readUserFile(source.path), source.path);
}

/** A file with `{{` may be a template, or plain YAML that merely quotes one. */
export function parseManifests(text: string, file: string): Parsed[] {
  const locate = inFile(file);
  const problems: unknown[] = [];
  const attempt = ({ text: yaml, restore }: { text: string; restore: Parsed["restore"] }): Parsed[] => {
    try {
      return [{ documents: parseYaml(yaml, { locate }), restore }];
    } catch (error) {
      problems.push(error);
      return [];
    }
  };
  const asTemplate = text.includes("{{") ? readTemplate(text).flatMap(attempt) : [];
  const parsed = asTemplate.length > 0 ? asTemplate : attempt({ text, restore: String });
  if (parsed.length === 0) throw problems[0];
  return parsed;
}

function textRequirements(configMap: Item, restore: Parsed["restore"]): Requirement[] {
  const by = `ConfigMap ${restore(configMap.get("metadata", "name")?.text ?? "")}`.trim();
  return Array.from(configMap.get("data")?.map ?? [], ([key, value]) => ({
    kind: "text",
    name: `${by}: ${withoutMarks(key)}`,
    need: { by, source: value.source },
    path: `${by}/${withoutMarks(key)}`,
    text: textOf(value) ?? "",
  }));
}

/** The two readings of a template mostly agree. */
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
