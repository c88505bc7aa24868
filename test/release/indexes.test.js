import { afterEach, beforeEach, expect, test } from "vitest";
import { MEDIA_TYPES } from "../../src/oci/descriptor.ts";
import { brief, check, nameOf, startCli } from "../support/gate.js";
import { attestation, dockerArchive, image, index, sha256 } from "../support/images.js";
import { errors, startMemoryRegistry } from "../support/memory-registry.js";
import { edited, push, reportOf } from "../support/releases.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { saved } from "../support/scratch.js";
import { file } from "../support/tar.js";

let registry;
let intercept;
const at = (name) => `${registry.host}/${name}`;
const stored = (key) => JSON.parse(registry.manifests.get(key).body);
const architectures = (key) => stored(key).manifests.map(({ platform }) => platform.architecture);
const writes = () => registry.requests.filter(({ method }) => method !== "GET" && method !== "HEAD");
const reportsOf = (images, tags, inputs) => Promise.all(images.map((each) => reportOf(each, tags, inputs)));
const BOTH = { platforms: "linux/amd64,linux/arm64" };

beforeEach(async () => {
  intercept = undefined;
  registry = await startMemoryRegistry((...args) => intercept?.(...args));
});
afterEach(() => registry.stop());

/** The same image under Docker's media types. */
function asDocker(built) {
  const { config, layers } = JSON.parse(built.bytes);
  const mediaType = MEDIA_TYPES.dockerManifest;
  const bytes = Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType,
      config: { ...config, mediaType: MEDIA_TYPES.dockerConfig },
      layers: layers.map((layer) => ({ ...layer, mediaType: "application/vnd.docker.image.rootfs.diff.tar.gzip" })),
    }),
  );
  const descriptor = { mediaType, digest: sha256(bytes), size: bytes.length };
  return { ...built, descriptor, bytes, blobs: new Map([...built.blobs, [descriptor.digest, bytes]]) };
}

test("parts become one flat index with their attestations, in whatever order they are given", async () => {
  const [amd64, arm64, s390x] = ["amd64", "arm64", "s390x"].map((arch) => goodImage(arch));
  const parts = [index(arm64, attestation(arm64)), index(index(amd64), attestation(amd64)), s390x];
  const reports = await reportsOf(parts, [at("app:v1"), at("mirror:v1")]);
  const { digest, digests } = await push(reports);
  expect(digests).toEqual({ [at("app:v1")]: digest, [at("mirror:v1")]: digest });
  expect(architectures("app/v1")).toEqual(["amd64", "arm64", "s390x", "unknown", "unknown"]);
  expect(stored("app/v1").manifests).toEqual(
    expect.arrayContaining(
      [amd64, arm64].map(attestation).map(({ descriptor, entry }) => ({ ...descriptor, ...entry })),
    ),
  );
  for (const { digest: child } of stored("app/v1").manifests)
    expect(registry.manifests.has(`mirror/${child}`)).toBe(true);
  expect((await push(reports.toReversed())).digest).toBe(digest);
});

test("a Docker list holds only Docker manifests, and no plain layer goes out", async () => {
  const arm64 = asDocker(goodImage("arm64"));
  await push(await reportsOf([asDocker(goodImage()), arm64], at("app:docker")));
  const reports = await reportsOf([saved("a.tar", dockerArchive(goodImage())), arm64], at("app:mixed"));
  const { digest } = await push(reports);
  expect(
    ["docker", "mixed"].map((tag) => [registry.manifests.get(`app/${tag}`).type, stored(`app/${tag}`).mediaType]),
  ).toEqual([
    [MEDIA_TYPES.dockerList, MEDIA_TYPES.dockerList],
    [MEDIA_TYPES.index, MEDIA_TYPES.index],
  ]);
  expect(stored(`app/${stored("app/mixed").manifests[0].digest}`).layers).toMatchObject([
    { mediaType: MEDIA_TYPES.gzipLayer },
  ]);
  expect((await push(reports)).digest).toBe(digest);
});

test("an overlap is exit 2, also with a skipped platform", async () => {
  const two = [goodImage("arm64"), goodImage("arm64", { platform: "linux/arm64/v8" })];
  const withSkipped = [
    await reportOf(index(goodImage(), brokenImage("arm64")), at("app:v1"), { "skip-platforms": "linux/arm64" }),
    await reportOf(two[0], at("app:v1")),
  ];
  for (const reports of [await reportsOf(two, at("app:v1")), withSkipped]) {
    expect(await push(reports)).toMatchObject({ exitCode: 2, error: expect.stringContaining("each has linux/arm64") });
  }
  expect(registry.requests).toEqual([]);
});

test("two reports of one image push it once and as it is, if both passed", async () => {
  const built = goodImage();
  const reports = [await reportOf(built, at("app:v1")), await reportOf(built, [at("app:v1"), at("app:latest")])];
  const blocked = await reportOf(built, at("app:v1"), { files: "/gone" });
  expect((await push([...reports, blocked], { "fail-on": "never" })).exitCode).toBe(1);
  expect(await push([...reports, reports[0]])).toMatchObject({
    digest: built.descriptor.digest,
    pushed: [at("app:v1"), at("app:latest")],
  });
});

test("the summary tells of errors that fail-on: never let through, and of skipped platforms", async () => {
  const windows = image({ platform: "windows/amd64", layers: [[file("a", "")]] });
  const reports = [
    await reportOf(brokenImage("arm64"), at("app:v1"), { "fail-on": "never" }),
    await reportOf(index(goodImage(), windows), at("app:v1"), { "skip-platforms": "windows/amd64" }),
  ];
  expect((await push(reports, { platforms: "linux/s390x" })).exitCode).toBe(1);
  expect(await push(reports, { platforms: "windows/amd64" })).toMatchObject({
    exitCode: 0,
    images: [{ note: "it has 1 error, but was checked with fail-on: never" }, { skippedPlatforms: ["windows/amd64"] }],
  });
  expect(stored("app/v1").manifests.map(({ platform }) => platform.os)).toEqual(["linux", "linux", "windows"]);
});

test("platforms holds for every image, but not for a bundle or a part's own tag", async () => {
  const manager = [];
  for (const arch of ["amd64", "arm64"])
    manager.push(await reportOf(goodImage(arch), [at("manager:v1"), at(`manager:v1-${arch}`)]));
  const agent = await reportOf(goodImage(), at("agent:v1"));
  const short = await push([...manager, agent], BOTH);
  expect([short.exitCode, short.findings.map(({ message }) => message), registry.requests]).toEqual([
    1,
    [`${at("agent:v1")} would have no linux/arm64, only linux/amd64`],
    [],
  ]);

  const Labels = { "operators.operatorframework.io.bundle.mediatype.v1": "plain+v0" };
  const bundle = image({ layers: [[file("manifests/a.yaml", "kind: ConfigMap\n")]], Labels });
  const whole = await push([...manager, await reportOf(bundle, at("bundle:v1"))], BOTH);
  expect([whole.error, whole.pushed.length]).toEqual([null, 4]);
  expect(stored("manager/v1-arm64").layers).toHaveLength(1);
});

test("the guard against lost platforms looks at the index", async () => {
  const previous = index(goodImage(), goodImage("arm64"));
  const tag = at("app:latest");
  await check(previous, { push: true, tags: tag });
  const [amd64, arm64] = await reportsOf([goodImage(), goodImage("arm64")], tag);
  expect(await push([amd64, arm64])).toMatchObject({ exitCode: 0, findings: [] });

  const withBaseline = await reportOf(goodImage(), tag, { baseline: nameOf(previous), platforms: "linux/amd64" });
  const strict = await reportOf(goodImage(), tag, { "fail-on": "warning" });
  registry.requests.length = 0;
  expect(brief(await push(withBaseline))).toEqual(["error removed-since-baseline linux/arm64 linux/arm64"]);
  expect([(await push(strict)).exitCode, writes()]).toEqual([1, []]);
  expect(await push(withBaseline, { platforms: "linux/amd64", push: false })).toMatchObject({
    exitCode: 0,
    findings: [],
  });
  expect(await push(amd64)).toMatchObject({
    exitCode: 1,
    findings: [{ rule: "missing-platform", severity: "error" }],
  });
});

test.each([
  ["revision", "a".repeat(40), "b".repeat(40), 1],
  ["version", "1.1.0", "1.0.0", 1],
  ["version", "1.1", "1.1.1", 1],
  ["version", "1.1.0-amd64", "1.0.0-arm64", 1],
  ["version", "1.1.0-amd64", "1.1.0-linux-aarch64", 0],
  ["revision", "a".repeat(40), "a".repeat(7), 0],
  ["revision", "a".repeat(40), undefined, 0],
])("parts with the %s %s and %s give exit %i, in a release and in one step", async (name, one, other, exitCode) => {
  const label = `org.opencontainers.image.${name}`;
  const parts = [goodImage("amd64", { Labels: { [label]: one } }), goodImage("arm64", { Labels: { [label]: other } })];
  const tags = at("app:v1");
  for (const report of [await push(await reportsOf(parts, tags)), await check(index(...parts), { push: true, tags })])
    expect([report.exitCode, brief(report)]).toEqual([exitCode, exitCode ? [`error config-mismatch ${label}`] : []]);
  expect(registry.tags("app")).toHaveLength(1 - exitCode);
});

test("the summary shows what a check warned of, and what it did not verify", async () => {
  const passed = await reportOf(goodImage(), at("app:v1"));
  const finding = { rule: "not-writable", severity: "warning", platform: null, path: "/data", hint: "" };
  const report = edited(passed, {
    findings: [{ ...finding, message: "the user may not write it" }],
    checks: [
      { platform: "linux/amd64", name: "entrypoint", status: "passed", verified: false },
      { platform: "linux/amd64", name: "trial start", status: "skipped", note: "no emulator", verified: false },
    ],
  });
  for (const format of ["text", "markdown"]) {
    const { code, stdout } = await startCli(["push", report, "--report", `${format}=-`]).done;
    expect(code).toBe(0);
    for (const words of ["1 warning; 2 checks not verified", "the user may not write it", "entrypoint", "no emulator"])
      expect(stdout).toContain(words);
  }
});

test("a repository that refuses content keeps every tag from moving", async () => {
  const reports = [await reportOf(goodImage(), at("manager:v1")), await reportOf(goodImage(), at("agent:v1"))];
  intercept = ({ method, url }, reply) =>
    method === "PUT" && url.pathname.startsWith("/v2/agent/manifests/") && reply(403, errors("DENIED"));
  expect(await push(reports)).toMatchObject({
    exitCode: 3,
    pushed: [],
    error: expect.stringContaining("No tag was written"),
  });
  expect(registry.tags("manager")).toEqual([]);
});

test("a failed tag is exit 3 with an exact account, and a second run finishes", async () => {
  const images = [goodImage(), goodImage(), goodImage()];
  const reports = await Promise.all(images.map((each, n) => reportOf(each, at(`app${n}:v1`))));
  intercept = ({ method, url }, reply) => method === "PUT" && url.pathname === "/v2/app1/manifests/v1" && reply(503);
  const failed = await push(reports);
  expect(failed).toMatchObject({ exitCode: 3, digest: null, pushed: [at("app0:v1")], unconfirmed: [] });
  expect(failed.digests).toEqual({ [at("app0:v1")]: images[0].descriptor.digest });
  intercept = undefined;
  expect(Object.values((await push(reports)).digests)).toEqual(images.map(({ descriptor }) => descriptor.digest));
});

test("a signal between two tags leaves an exact account", async () => {
  const reports = await Promise.all([0, 1, 2].map((n) => reportOf(goodImage(), at(`app${n}:v1`))));
  const { child, done } = startCli(["push", ...reports, "--report", "json=-"]);
  intercept = ({ method, url }) => method === "PUT" && url.pathname === "/v2/app1/manifests/v1" && child.kill();
  const { code, stdout } = await done;
  expect([code, JSON.parse(stdout)]).toMatchObject([143, { pushed: [at("app0:v1")], unconfirmed: [at("app1:v1")] }]);
});
