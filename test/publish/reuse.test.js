import { randomBytes } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterEach, beforeEach, expect, test } from "vitest";
import { MEDIA_TYPES } from "../../src/oci/descriptor.ts";
import { check, nameOf } from "../support/gate.js";
import { dockerArchive, image, sha256 } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { push, reportOf } from "../support/releases.js";
import { saved } from "../support/scratch.js";
import { file, tar } from "../support/tar.js";

let registry;
const at = (name) => `${registry.host}/${name}`;
const stored = (key) => JSON.parse(registry.manifests.get(key).body);
const layerOf = () => tar([file("data", randomBytes(2000).toString("hex"))]);
const base = layerOf();
/** As another tool would have compressed it. */
const onBase = (more) =>
  image({ layers: [base, layerOf()], compress: (bytes) => gzipSync(bytes, { level: 1 }), ...more });
const exported = (built) => saved("image.tar", dockerArchive(built));
const put = (target, name, inputs) => check(target, { files: "/data", push: true, tags: at(name), ...inputs });
const baseBlob = onBase().layers[0].descriptor.digest;

beforeEach(async () => {
  registry = await startMemoryRegistry(({ url }, reply) => {
    const name = /^\/v2\/(.*)\/tags\/list/.exec(url.pathname)?.[1];
    return name && reply(200, JSON.stringify({ tags: registry.tags(name) }));
  });
});
afterEach(() => registry.stop());

test.each([
  ["the same tag", "app:v1.10", () => ({})],
  ["latest", "app:latest", () => ({})],
  ["the version before", "app:v1.9", () => ({})],
  ["a baseline in another repository", "old:v1", () => ({ baseline: `docker://${at("old:v1")}` })],
  ["a baseline on disk", "old:v1", (old) => ({ baseline: nameOf(old) })],
])("a base layer keeps the digest that it has in %s", async (_, name, inputs) => {
  const old = onBase();
  for (const unrelated of ["v1.1", "v1.2", "v1.3"]) await put(image({ layers: [layerOf()] }), `app:${unrelated}`);
  await put(old, name);
  expect((await put(exported(onBase()), "app:v1.10", inputs(old))).error).toBeNull();
  expect(stored("app/v1.10").layers[0].digest).toBe(baseBlob);
  expect((await check(`docker://${at("app:v1.10")}`, { files: "/data" })).exitCode).toBe(0);
});

test("a release reuses the layers of its check's baseline", async () => {
  await put(onBase(), "old:v1");
  const inputs = { files: "/data", baseline: `docker://${at("old:v1")}` };
  await push(await reportOf(exported(onBase()), at("app:v2"), inputs));
  expect(stored("app/v2").layers[0].digest).toBe(baseBlob);
});

test("a blob that is not the layer that its config claims is not reused", async () => {
  const wrong = image({ layers: [layerOf()], diffIds: [sha256(base)] });
  for (const [digest, bytes] of wrong.blobs) registry.blobs.set(`app/${digest}`, bytes);
  registry.manifests.set("app/v1", { body: wrong.bytes, type: wrong.descriptor.mediaType });
  expect((await put(exported(onBase()), "app:v1")).error).toBeNull();
  expect(gunzipSync(registry.blobs.get(`app/${stored("app/v1").layers[0].digest}`))).toEqual(base);
});

test("a tag that has the image keeps its digest", async () => {
  const built = onBase();
  await put(built, "app:v1");
  expect((await put(exported(built), "app:v1")).digest).toBe(built.descriptor.digest);
});

test("a HEALTHCHECK goes out under a Docker manifest, where Podman reads it", async () => {
  await put(exported(onBase({ Healthcheck: { Test: ["NONE"] } })), "app:v1");
  expect(stored("app/v1")).toMatchObject({
    mediaType: MEDIA_TYPES.dockerManifest,
    config: { mediaType: MEDIA_TYPES.dockerConfig },
  });
});
