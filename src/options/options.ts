import { isRule, RULES, type Rule, type SourceLocation } from "../domain/findings.ts";
import { GateError } from "../foundation/errors.ts";
import { expandHostPath } from "../foundation/host-paths.ts";
import { didYouMean } from "../foundation/wording.ts";
import { type Platform, parsePlatform } from "../oci/platform.ts";
import { canonicalHost, parseTag, type Tag, tagName } from "../oci/reference.ts";
import { type ControlPlaneSource, parseControlPlane } from "./control-plane.ts";
import { DEFINITIONS, type Definition, type OptionName, type RawOptions } from "./definitions.ts";
import { type ImageName, parseImageName } from "./image-name.ts";
import { readList } from "./lists.ts";
import { parseGlob, parseImagePath, parseProvided } from "./patterns.ts";

export const FAIL_ON = ["error", "warning", "notice", "never"] as const;

export type FailOn = (typeof FAIL_ON)[number];

export interface IgnoreEntry {
  rule: Rule;
  glob?: string;
  reason?: string;
  source?: SourceLocation | undefined;
}

/** What a one-step push and the push of a release have in common. */
export interface PushOptions {
  platforms: Platform[];
  ignore: IgnoreEntry[];
  checkImages: boolean;
  copyReferrers: boolean;
  insecureRegistries: string[];
}

export interface Options extends PushOptions {
  image: ImageName;
  executables: string[];
  files: string[];
  absent: string[];
  writable: string[];
  provided: string[];
  runAs: string | undefined;
  skipPlatforms: Platform[];
  workloads: string[];
  workloadImages: string[];
  helmValues: string[];
  baseline: ImageName | undefined;
  baselineOptional: boolean;
  baselineWorkloads: string[];
  baselineSamples: string[];
  baselineRef: string | undefined;
  upgradeCrds: boolean;
  structureTests: string[];
  trialStart: boolean;
  trialInstall: boolean;
  samples: string[];
  prerequisites: string[];
  controlPlane: ControlPlaneSource | undefined;
  config: string | undefined;
  failOn: FailOn;
  push: boolean;
  tags: Tag[];
}

export function parseOptions(raw: RawOptions): Options {
  const list = <T>(name: OptionName, parse: (text: string) => T): T[] => parseEach(raw, name, parse);
  const one = <T>(name: OptionName, parse: (text: string) => T): T | undefined => list(name, parse)[0];

  const image = one("image", parseImageName);
  if (!image) throw new GateError("no image was given");
  const options: Options = {
    image,
    executables: list("executables", parseGlob),
    files: list("files", parseImagePath),
    absent: list("absent", parseImagePath),
    writable: list("writable", parseImagePath),
    provided: list("provided", parseProvided),
    runAs: one("run-as", parseRunAs),
    skipPlatforms: list("skip-platforms", parsePlatform),
    workloads: list("workloads", String),
    workloadImages: list("workload-images", String),
    helmValues: list("helm-values", expandHostPath).flat(),
    baseline: one("baseline", parseBaseline),
    baselineOptional: one("baseline-optional", parseBoolean) ?? false,
    baselineWorkloads: list("baseline-workloads", String),
    baselineSamples: list("baseline-samples", String),
    baselineRef: one("baseline-ref", (text) => text.trim()),
    upgradeCrds: one("upgrade-crds", parseBoolean) ?? false,
    structureTests: list("structure-tests", expandHostPath).flat(),
    trialStart: one("trial-start", parseBoolean) ?? false,
    trialInstall: one("trial-install", parseBoolean) ?? false,
    samples: list("samples", String),
    prerequisites: list("prerequisites", String),
    controlPlane: one("control-plane", parseControlPlane),
    config: one("config", String),
    failOn: one("fail-on", parseFailOn) ?? "error",
    push: one("push", parseBoolean) ?? false,
    tags: [...new Map(list("tags", parseTag).map((tag) => [tagName(tag), tag])).values()],
    ...parsePushOptions(raw),
  };
  if (options.push && options.tags.length === 0) throw new GateError("push is set, but there are no tags to push to");
  return options;
}

export function parsePushOptions(raw: RawOptions): PushOptions {
  return {
    platforms: parseEach(raw, "platforms", parsePlatform),
    ignore: parseEach(raw, "ignore", parseIgnore).flat(),
    checkImages: parseEach(raw, "check-images", parseBoolean)[0] ?? false,
    copyReferrers: parseEach(raw, "copy-referrers", parseBoolean)[0] ?? false,
    insecureRegistries: parseEach(raw, "insecure-registries", parseHost),
  };
}

export function parseEach<T>(raw: RawOptions, name: OptionName, parse: (text: string) => T): T[] {
  const { shape }: Definition = DEFINITIONS[name];
  const isSingle = shape === "text" || shape === "boolean";
  try {
    const items = (raw[name] ?? []).flatMap((text) => (isSingle ? text : readList(text, shape)));
    const distinct = [...new Set(items.filter((item) => item.trim()))];
    if (isSingle && distinct.length > 1) {
      throw new GateError(`takes one value, but got "${distinct[0]}" and "${distinct[1]}"`);
    }
    return distinct.map(parse);
  } catch (error) {
    throw error instanceof GateError ? new GateError(`${name}: ${error.message}`) : error;
  }
}

export function parseRunAs(text: string): string {
  if (!/^[^\s:]+(:[^\s:]+)?$/.test(text)) throw new GateError(`"${text}" is not of the form user or user:group`);
  return text;
}

export function parseBaseline(text: string): ImageName {
  const name = parseImageName(text);
  if (name.transport !== "local") return name;
  throw new GateError(
    `a name without a prefix could be the new build. Write docker://${text} for the image in the registry`,
  );
}

function parseRule(name: string): Rule {
  if (!isRule(name)) throw new GateError(`there is no rule "${name}".${didYouMean(name, Object.keys(RULES))}`);
  return name;
}

function parseIgnore(text: string): IgnoreEntry[] {
  const [name = ""] = text.trim().split(/\s/);
  const rule = parseRule(name);
  const globs = text.trim().slice(name.length);
  return globs ? parseIgnoredGlobs(globs).map((glob) => ({ rule, glob })) : [{ rule }];
}

/** Never empty: an entry without a glob accepts every finding of its rule. */
export function parseIgnoredGlobs(text: string): string[] {
  const globs = readList(text, "image-paths").map(parseGlob);
  return globs.length > 0 ? globs : [text];
}

export function parseFailOn(text: string): FailOn {
  const level = FAIL_ON.find((each) => each === text);
  if (level) return level;
  throw new GateError(`must be error, warning, notice or never, not "${text}"`);
}

export function parseBoolean(text: string): boolean {
  if (!/^(true|false)$/i.test(text)) throw new GateError(`must be true or false, not "${text}"`);
  return text.toLowerCase() === "true";
}

function parseHost(text: string): string {
  const host = text.replace(/^https?:\/\//, "").replace(/\/$/, "");
  if (/[/\s,@]/.test(host) || !URL.canParse(`https://${host}`)) {
    throw new GateError(`"${text}" is not a host such as registry.internal:5000`);
  }
  return canonicalHost(host);
}
