import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { check, cli } from "../support/gate.js";
import { dockerArchive } from "../support/images.js";
import { loggedIn } from "../support/logins.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";

/** Pushes through an engine that, like Podman's socket, records no digest, and answers the push with `message`. */
async function pushThrough(built, message, inRegistry, { name = "app", intercept } = {}) {
  const registry = await startMemoryRegistry(intercept);
  const tag = `${registry.host}/${name}:v1`;
  if (inRegistry) await check(inRegistry, { push: true, tags: tag });
  const engine = createServer(({ url }, response) => {
    if (url.includes("/get")) response.end(dockerArchive(built));
    else response.end(JSON.stringify(url.includes("/push") ? message : { Id: built.config.descriptor.digest }));
  });
  const socket = join(folder(), "engine.sock");
  await new Promise((resolve) => engine.listen(socket, resolve));
  onTestFinished(() => void [engine.close(), registry.stop()]);
  const env = { ...loggedIn(registry.host, "robot", "secret"), DOCKER_HOST: `unix://${socket}`, DEBUG: "modem" };
  return { tag, ...(await cli("docker-daemon:app:v1", ["--push", "--tag", tag], { env })) };
}

const built = goodImage();
const { digest } = built.descriptor;

test.each([
  ["an engine that records no digest", { aux: { Digest: digest } }],
  ["an immutable tag that already has the image", { error: "unknown: Tag 'v1' is immutable" }],
])("%s is confirmed by the config's digest", async (_, message) => {
  const { report, tag, stderr } = await pushThrough(built, message, built);
  expect(report).toMatchObject({ exitCode: 0, pushed: [tag], digest });
  expect(stderr).not.toMatch(/X-Registry-Auth/i);
});

test("an immutable tag that has another image is a failure", async () => {
  const { report } = await pushThrough(built, { error: "unknown: Tag 'v1' is immutable" }, goodImage());
  expect(report).toMatchObject({ exitCode: 3, pushed: [], unconfirmed: [] });
});

test("an engine's word does not count against the registry's", async () => {
  const { report, tag } = await pushThrough(built, { aux: { Digest: digest } });
  expect(report).toMatchObject({ exitCode: 3, pushed: [], unconfirmed: [tag] });
});

test("a word in the repository's name is not taken for a refusal", async () => {
  const name = "authentication-operator";
  const error = `Put "https://registry.test/v2/${name}/manifests/v1": EOF`;
  const intercept = (_, reply) => reply(403) ?? true;
  const { report, tag } = await pushThrough(built, { error }, undefined, { name, intercept });
  expect(report).toMatchObject({ exitCode: 3, pushed: [], unconfirmed: [tag] });
});
