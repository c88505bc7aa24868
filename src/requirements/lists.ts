import { type Platform, samePlatform } from "../oci/platform.ts";
import type { FileExpectation, Need, Requirement, RequirementSource } from "./model.ts";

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

export function listRequirements(items: ListItem[]): RequirementSource {
  return ({ platform }, container) =>
    items
      .filter((item) => appliesTo(item.platforms, platform))
      .flatMap(({ list, pattern, need, expect }): Requirement[] => {
        if (list === "absent") return [{ kind: "absent", name: `absent ${pattern}`, need, pattern }];
        if (list === "executables")
          return [{ kind: "executable", name: `executable ${pattern}`, need, pattern, container }];
        return [
          {
            kind: "file",
            name: `file ${pattern}`,
            need,
            pattern,
            container,
            readable: true,
            follow: true,
            ...(expect && { expect }),
          },
        ];
      });
}
