import type { Container } from "../domain/container.ts";
import type { Need } from "../domain/results.ts";
import { View } from "../filesystem/view.ts";
import { type Platform, samePlatform } from "../oci/platform.ts";
import { imageChoices } from "../options/patterns.ts";
import type { FileExpectation, Requirement, RequirementSource } from "./model.ts";

/** An item of `executables`, `files` or `absent`, from an input or from the rules file. */
export interface ListItem {
  list: "executables" | "files" | "absent";
  pattern: string;
  need: Need;
  /** Limits it to these platforms. */
  platforms?: Platform[] | undefined;
  expect?: FileExpectation | undefined;
}

export function appliesTo(platforms: Platform[] | undefined, platform: Platform): boolean {
  return !platforms || platforms.some((each) => samePlatform(each, platform));
}

export function listRequirements(items: readonly ListItem[]): RequirementSource {
  return ({ platform }, container, tree) =>
    items
      .filter((item) => appliesTo(item.platforms, platform))
      .flatMap(({ list, pattern: item, need, expect }): Requirement[] => {
        if (list === "absent") return [{ kind: "absent", name: `absent ${item}`, need, pattern: item, inLayers: true }];
        const isName = item.includes("{") && new View(tree).lookup(item, { follow: false }).status === "found";
        return (isName ? [item] : imageChoices(item)).map((pattern) =>
          list === "executables"
            ? { kind: "executable", name: `executable ${pattern}`, need, pattern, container }
            : {
                kind: "file",
                name: `file ${pattern}`,
                need,
                pattern,
                container,
                readable: true,
                follow: true,
                ...(expect && { expect }),
              },
        );
      });
}

/** `writable`, for the image's default container or for one of a workload. */
export function writableRequirements(patterns: string[], container: Container, workload?: Need): Requirement[] {
  return patterns.flatMap(imageChoices).map((pattern) => ({
    kind: "writable",
    name: `${workload ? `${workload.by}: ` : ""}writable ${pattern}`,
    need: workload ? { ...workload, by: `writable, in ${workload.by}` } : { by: "writable" },
    pattern,
    container,
  }));
}
