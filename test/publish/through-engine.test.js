import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { brief, cli } from "../support/gate.js";
import { dockerArchive, sha256 } from "../support/images.js";
import { loggedIn } from "../support/logins.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";

const built = goodImage();
const { digest } = built.descriptor;
const Id = built.config.descriptor.digest;
const PUSHED = { aux: { Digest: digest } };
const holding = (architecture, stored = sha256("old")) => ({
  Descriptor: { digest: stored },
  Platforms: architecture && [{ os: "linux", architecture }],
});

/**
 * Pushes to a registry that answers imagegate with `status`. The engine answers a push with `pushes`, one by one, and
 * a look at the tag with `remote`. `localIds` are what the local tag points to, each time that it is inspected.
 */
async function pushThrough({ pushes = [PUSHED], remote = { message: "manifest unknown" }, localIds = [], ...more }) {
  const { name = "app", status = 403, repoDigests = [] } = more;
  const registry = await startMemoryRegistry((_, reply) => reply(status, "", { "retry-after": "0" }));
  const tag = `${registry.host}/${name}:v1`;
  const asked = [];
  const engine = createServer(({ url }, response) => {
    const say = (answer) => response.writeHead(answer.message ? 500 : 200).end(JSON.stringify(answer));
    if (url.includes("/get")) response.end(dockerArchive(built));
    else if (url.includes("/push")) say(pushes[asked.push(url) - 1]);
    else if (url.includes("/distribution/")) say(remote);
    else say({ Id: (url.includes(tag) && localIds.shift()) || Id, RepoDigests: repoDigests });
  });
  const socket = join(folder(), "engine.sock");
  await new Promise((resolve) => engine.listen(socket, resolve));
  onTestFinished(() => void [engine.close(), registry.stop()]);
  const env = { ...loggedIn(registry.host, "robot", "secret"), DOCKER_HOST: `unix://${socket}`, DEBUG: "modem" };
  return { tag, asked, ...(await cli("docker-daemon:app:v1", ["--push", "--tag", tag], { env })) };
}

test("the engine pushes where imagegate cannot log in, and the log says why", async () => {
  const { report, tag, stderr } = await pushThrough({});
  expect(report).toMatchObject({ exitCode: 0, pushed: [tag], digest });
  expect(stderr).toMatch(/left to the engine \(Docker\).*answered 403/);
  expect(stderr).not.toMatch(/X-Registry-Auth/i);
});

test("a registry that is only busy is not left to the engine", async () => {
  const { report, asked } = await pushThrough({ status: 503 });
  expect([report.exitCode, asked]).toEqual([3, []]);
});

test.each([
  ["another platform", holding("arm64"), 1, "error missing-platform linux/arm64"],
  ["a platform that it cannot name", holding(), 3, "does not say which platform"],
  ["an error", { message: "received unexpected HTTP status: 503" }, 3, "503"],
])("nothing is pushed if the engine finds %s under the tag", async (_, remote, exitCode, words) => {
  const { report, asked } = await pushThrough({ remote });
  expect([report.exitCode, brief(report), asked]).toEqual([exitCode, [expect.stringContaining(words)], []]);
});

test("an immutable tag is a success only if it has the image", async () => {
  const settings = { pushes: [{ error: "unknown: Tag 'v1' is immutable" }], repoDigests: [`app@${digest}`] };
  const same = await pushThrough({ ...settings, remote: holding("amd64", digest) });
  const other = await pushThrough({ ...settings, remote: holding("amd64") });
  expect([same.report, other.report]).toMatchObject([
    { exitCode: 0, digest },
    { exitCode: 3, pushed: [], unconfirmed: [] },
  ]);
});

test("a push is broken off and started again if the local tag has moved", async () => {
  const pushes = [{ status: "Preparing", id: "layer" }, PUSHED];
  const { report, asked } = await pushThrough({ pushes, localIds: [sha256("other")] });
  expect([report.exitCode, report.digest, asked.length]).toEqual([0, digest, 2]);
});

test("another image that reached the tag is replaced, and reported", async () => {
  const stray = sha256("stray");
  const { report } = await pushThrough({ pushes: [{ aux: { Digest: stray } }, PUSHED], localIds: [sha256("other")] });
  expect(report).toMatchObject({ exitCode: 3, digest, error: expect.stringContaining(stray) });
});

test("a word in the repository's name is not taken for a refusal", async () => {
  const name = "authentication-operator";
  const error = `Put "https://registry.test/v2/${name}/manifests/v1": EOF`;
  const { report, tag } = await pushThrough({ pushes: [{ error }], name });
  expect(report).toMatchObject({ exitCode: 3, pushed: [], unconfirmed: [tag] });
});
