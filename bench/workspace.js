// What the rows share: a folder, a registry, the engines, and the usual image.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ROOT, until } from "../test/support/processes.js";
import { copier, operatorLayers } from "./images.js";
import { run, sum } from "./timing.js";

export const NODE = process.execPath;
export const CLI = join(ROOT, "dist/cli.js");
export const REGISTRY = "127.0.0.1:15073";

export function service(name) {
  const value = process.env[`IMAGEGATE_TEST_${name}`];
  if (!value) throw new Error("start the services first: see CONTRIBUTING.md");
  return value;
}

export const ENGINES = { classic: service("DOCKER_CLASSIC"), containerd: service("DOCKER_CONTAINERD") };

const work = mkdtempSync(join(tmpdir(), "imagegate-bench-"));
process.on("exit", () => rmSync(work, { recursive: true, force: true }));
export const scratch = (name) => join(work, name);

export function save(name, value) {
  writeFileSync(scratch(name), JSON.stringify(value));
  return scratch(name);
}

// The user's own engine and logins play no part.
save("config.json", {});
Object.assign(process.env, { DOCKER_CONFIG: work, DOCKER_HOST: ENGINES.classic });

export const STORAGE = scratch("registry");

export async function startRegistry() {
  const settings = { version: 0.1, storage: { filesystem: { rootdirectory: STORAGE } }, http: { addr: REGISTRY } };
  const registry = spawn("docker-registry", ["serve", save("registry.yml", settings)], { stdio: "ignore" });
  registry.unref();
  process.on("exit", () => registry.kill());
  await until(() => fetch(`http://${REGISTRY}/v2/`).catch(() => false), "the registry");
}

export const copy = (from, to) => ["skopeo", "copy", "--quiet", "--dest-tls-verify=false", from, to];

/** Puts a layout into the registry, and gives its name there. */
export function publish(layout, tag) {
  const name = `${REGISTRY}/operator:${tag}`;
  run(...copy(`oci:${layout}`, `docker://${name}`));
  return name;
}

/** Each image is built when a row first needs it. */
function once(make) {
  let made;
  return () => (made ??= make());
}

const layers = once(() => operatorLayers(service("MINBASE"), run("which", "helm", "crane").split("\n")));
const writer = once(() => copier(layers()));
const layout = (name, platforms) => once(() => writer()(scratch(name), platforms));
const marks = (name, total) => Array.from({ length: total }, (_, index) => `${name}-${index}`);

export const operator = layout("operator", [["", "", ""]]);
export const base = layout("base", [[""]]);
export const previous = layout("previous", [["", "old", "old"]]);
export const tenfold = layout("tenfold", [marks("copy", 30)]);
export const fourPlatforms = layout(
  "platforms",
  ["a", "b", "c", "d"].map((name) => marks(name, 3)),
);

export function sizeOfOperator() {
  const blobs = join(operator(), "blobs/sha256");
  const packed = sum(readdirSync(blobs).map((name) => statSync(join(blobs, name)).size));
  const unpacked = sum(layers().map((layer) => layer.length));
  return `${Math.round(unpacked / 1e6)} MB, ${Math.round(packed / 1e6)} MB compressed`;
}

export const PROGRAMS = ["/usr/local/bin/notify.sh", "/usr/local/bin/exporter", "bash"].flatMap((path) => [
  "--executable",
  path,
]);

export const check = (image, ...flags) => [NODE, CLI, "check", image, ...flags];
/** A check of the usual image, or of a copy of it. */
export const gate = (image, ...flags) => check(image, ...PROGRAMS, ...flags);
export const floorOf = (layout) => [NODE, join(ROOT, "bench/floor.js"), layout];

export const load = (archive) => execFileSync("docker", ["load", "--quiet"], { input: archive });
