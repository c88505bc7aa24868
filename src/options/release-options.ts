import { existsSync } from "node:fs";
import { GateError } from "../foundation/errors.ts";
import { DEFINITIONS, type Definition, OPTION_NAMES, type OptionName, type RawOptions } from "./definitions.ts";
import { type FailOn, type PushOptions, parseBoolean, parseEach, parseFailOn, parsePushOptions } from "./options.ts";

/** The options of `imagegate push`. The settings of each image are in its report. */
export interface ReleaseOptions extends PushOptions {
  /** Paths or globs. */
  reports: string[];
  /** If it is not set, the reports decide. */
  failOn: FailOn | undefined;
  /** False for a dry run. */
  push: boolean;
}

export const RELEASE_OPTIONS: OptionName[] = [
  "platforms",
  "ignore",
  "fail-on",
  "push",
  "check-images",
  "copy-referrers",
  "insecure-registries",
  "reports",
];

export function parseReleaseOptions(raw: RawOptions): ReleaseOptions {
  const isSet = (name: OptionName): boolean => {
    const { shape }: Definition = DEFINITIONS[name];
    return shape === "boolean"
      ? parseEach(raw, name, parseBoolean).includes(true)
      : parseEach(raw, name, String).length > 0;
  };
  if (isSet("image")) {
    throw new GateError("both image and push-reports are given. Check in one step, and push the reports in another");
  }
  // It would have no effect, and the user would believe that it had.
  const unused = OPTION_NAMES.find((name) => name !== "push-reports" && !RELEASE_OPTIONS.includes(name) && isSet(name));
  if (unused)
    throw new GateError(`${unused} cannot be used when reports are pushed. Give it to the check of each image`);

  // This comes from an unset variable. The default would turn a dry run into a push.
  if (raw.push?.some((text) => !text.trim())) throw new GateError("push: must be true or false, but it is empty");

  const reports = namedReports(raw);
  if (reports.length === 0) throw new GateError("no report was given");
  return {
    ...parsePushOptions(raw),
    reports,
    failOn: parseEach(raw, "fail-on", parseFailOn)[0],
    push: parseEach(raw, "push", parseBoolean)[0] ?? true,
  };
}

/** The paths and globs in `push-reports`. */
export function namedReports(raw: RawOptions): string[] {
  return (raw["push-reports"] ?? []).flatMap((text) => {
    if (existsSync(text)) return text;
    // This comes from the output of a skipped step. Ignoring it would push only a part of the release.
    if (/^\s*,|,\s*,|^[^\n]*,\s*$/.test(text)) {
      throw new GateError(
        `push-reports: "${text}" has an empty item. Check that every check ran, or remove the extra comma`,
      );
    }
    return parseEach({ "push-reports": [text] }, "push-reports", String);
  });
}
