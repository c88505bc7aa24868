import { escapeMarks } from "../domain/unknown.ts";
import { GateError } from "../foundation/errors.ts";
import { asArray, asObject, asString, asStringMap, type JsonObject, parseJson } from "../foundation/json.ts";
import { shorten } from "../foundation/wording.ts";
import { isDigest } from "../oci/digest.ts";
import { normalizePlatform, type Platform } from "../oci/platform.ts";

export interface ImageConfig {
  platform: Platform | undefined;
  user: string;
  env: ReadonlyMap<string, string>;
  entrypoint: string[];
  cmd: string[];
  workingDir: string;
  /** As stored: `CMD` or `CMD-SHELL` first, or `NONE`. */
  healthcheck: string[];
  shell: string[];
  labels: ReadonlyMap<string, string>;
  ports: string[];
  volumes: string[];
  diffIds: string[];
  /** One for each layer, or none if the history does not line up with the layers. */
  steps: string[];
}

export function parseConfig(bytes: Buffer): ImageConfig {
  const document = asObject(parseJson(bytes, "the image config"));
  const { os, architecture, variant } = asStringMap(document);
  const config = asObject(field(document, "config"));
  const diffIds = asArray(asObject(document.rootfs).diff_ids);
  if (!diffIds.every(isDigest)) throw new GateError("the image config holds a malformed diff ID");
  const steps: string[] = [];
  for (const entry of asArray(document.history).map(asObject)) {
    const step = tidyStep(asString(entry.created_by) ?? "");
    if (!entry.empty_layer) steps.push(step);
  }
  const assignments = strings(config, "Env").filter((entry) => entry.includes("="));
  return {
    platform: os && architecture ? normalizePlatform(os, architecture, variant) : undefined,
    user: text(config, "User"),
    env: new Map(assignments.map((entry) => [entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)])),
    entrypoint: strings(config, "Entrypoint"),
    cmd: strings(config, "Cmd"),
    workingDir: text(config, "WorkingDir"),
    healthcheck: strings(asObject(field(config, "Healthcheck")), "Test"),
    shell: strings(config, "Shell"),
    labels: new Map(Object.entries(asStringMap(field(config, "Labels")))),
    ports: Object.keys(asObject(field(config, "ExposedPorts"))),
    volumes: Object.keys(asObject(field(config, "Volumes"))),
    diffIds,
    steps: steps.length === diffIds.length ? steps : [],
  };
}

/** Runtimes decode with Go's JSON package, which ignores the case of keys. */
function field(object: JsonObject, name: string): unknown {
  return Object.entries(object).findLast(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

function text(object: JsonObject, name: string): string {
  const value = field(object, name) ?? "";
  if (typeof value !== "string") throw new GateError(`${name} in the image config is not a string`);
  return escapeMarks(value);
}

function strings(object: JsonObject, name: string): string[] {
  const value = field(object, name) ?? [];
  if (Array.isArray(value) && value.every((item) => typeof item === "string")) return value.map(escapeMarks);
  throw new GateError(`${name} in the image config is not a list of strings`);
}

/** The step as the Dockerfile had it. Build arguments are left out: they may be secrets. */
function tidyStep(createdBy: string): string {
  const step = createdBy
    .slice(0, 10_000)
    .replace(/\s+/g, " ")
    .replace(/^(RUN )?\|\d+ (?:.*? (?=\/\S*sh -)|(?:\S+=\S* )*)/, "$1")
    .replace(/^\/bin\/sh -c #\(nop\) ?/, "")
    .replace(/^(RUN )?\/bin\/sh -c /, "RUN ")
    .replace(/ # buildkit$/, "")
    .replace(/\b(file|dir|multi):[0-9a-f]{64} in /, "… ");
  return shorten(step.trim(), 120);
}
