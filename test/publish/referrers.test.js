import { afterEach, beforeEach, expect, test } from "vitest";
import { MEDIA_TYPES } from "../../src/oci/descriptor.ts";
import { check } from "../support/gate.js";
import { index, sha256 } from "../support/images.js";
import { errors, startMemoryRegistry } from "../support/memory-registry.js";
import { push, reportOf } from "../support/releases.js";
import { goodImage } from "../support/samples.js";

// The real registry of the other tests has no referrers API. Here, repositories whose name starts with "api" have it.

let registry;
let intercept;
const at = (name) => `${registry.host}/${name}`;
const tagOf = ({ digest }, suffix = "") => digest.replace(":", "-") + suffix;
const stored = (key) => JSON.parse(registry.manifests.get(key).body);
const promote = (from, to, inputs) => check(`docker://${at(from)}`, { push: true, tags: at(to), ...inputs });
const COPY = { "copy-referrers": true };

function listed(repository, digest) {
  return [...registry.manifests]
    .filter(([key, { body }]) => key.startsWith(`${repository}/sha256:`) && JSON.parse(body).subject?.digest === digest)
    .map(([, { body, type }]) => ({ mediaType: type, digest: sha256(body), size: body.length, artifactType: "a/b" }));
}

/** One entry a page. */
function referrersApi({ url }, reply) {
  const [, repository, digest] = /^\/v2\/(api.*)\/referrers\/(.*)/.exec(url.pathname) ?? [];
  if (!digest) return false;
  const [all, page] = [listed(repository, digest), Number(url.searchParams.get("page"))];
  const link = page + 1 < all.length ? { link: `<${url.pathname}?page=${page + 1}>; rel="next"` } : {};
  return reply(200, JSON.stringify({ schemaVersion: 2, manifests: all.slice(page, page + 1) }), link);
}

function put(repository, tag, document) {
  const body = Buffer.from(JSON.stringify({ schemaVersion: 2, ...document }));
  const descriptor = { mediaType: document.mediaType, digest: sha256(body), size: body.length };
  for (const name of [descriptor.digest, ...(tag ? [tag] : [])])
    registry.manifests.set(`${repository}/${name}`, { body, type: document.mediaType });
  return descriptor;
}

function artifact(repository, text, { subject, tag }) {
  const [config, layer] = ["{}", text].map((content) => {
    registry.blobs.set(`${repository}/${sha256(content)}`, Buffer.from(content));
    return { mediaType: "application/json", digest: sha256(content), size: content.length };
  });
  return put(repository, tag, { mediaType: MEDIA_TYPES.manifest, config, layers: [layer], subject });
}

const fallback = (repository, subject, manifests) =>
  put(repository, tagOf(subject), { mediaType: MEDIA_TYPES.index, manifests });

beforeEach(async () => {
  intercept = undefined;
  registry = await startMemoryRegistry((...args) => intercept?.(...args) || referrersApi(...args));
});
afterEach(() => registry.stop());

async function staged(repository, child = goodImage()) {
  const root = index(child);
  await check(root, { push: true, tags: at(`${repository}:rc`) });
  return { root: root.descriptor, child: child.descriptor };
}

test.each(["api-to", "to"])("all three routes reach %s before its tag moves", async (to) => {
  const { root, child } = await staged("api");
  const [signature, sbom] = ["signature", "sbom"].map((text) => artifact("api", text, { subject: root }));
  const sbomSignature = artifact("api", "on the sbom", { subject: sbom });
  const deleted = { ...signature, digest: sha256("deleted") };
  const ofChild = artifact("api", "on the child", { subject: child });
  fallback("api", child, [ofChild, deleted]);
  const suffixes = [".sig", ".att", ".sbom"];
  const old = suffixes.map((suffix) => artifact("api", suffix, { tag: tagOf(child, suffix) }));

  expect(await promote("api:rc", `${to}:v1`, COPY)).toMatchObject({
    exitCode: 0,
    findings: [],
    pushed: [at(`${to}:v1`)],
  });
  const found = (subject) => (to === "to" ? stored(`to/${tagOf(subject)}`).manifests : listed(to, subject.digest));
  expect([root, sbom, child].map(found)).toMatchObject([[signature, sbom], [sbomSignature], [ofChild]]);
  expect(suffixes.map((suffix) => sha256(registry.manifests.get(`${to}/${tagOf(child, suffix)}`).body))).toEqual(
    old.map(({ digest }) => digest),
  );
  expect(registry.blobs.has(`${to}/${sha256("on the sbom")}`)).toBe(true);
  expect(registry.tags(to)).toHaveLength(to === "to" ? 7 : 4);
  expect(registry.requests.findLast(({ method }) => method === "PUT").url.pathname).toBe(`/v2/${to}/manifests/v1`);
});

test("what the destination has attached is kept, and a second run adds nothing", async () => {
  const { root } = await staged("from");
  const signatures = ["from", "to"].map((repository) => {
    artifact(repository, `old ${repository}`, { tag: tagOf(root, ".sig") });
    const signature = artifact(repository, `new ${repository}`, { subject: root });
    fallback(repository, root, [signature]);
    return signature;
  });
  for (const _ of [1, 2]) {
    expect((await promote("from:rc", "to:v1", COPY)).error).toBeNull();
    expect(stored(`to/${tagOf(root)}`).manifests).toEqual(signatures.toReversed());
    expect(stored(`to/${tagOf(root, ".sig")}`).layers.map(({ digest }) => digest)).toEqual(
      ["old to", "old from"].map(sha256),
    );
  }
});

test("without copy-referrers, a notice says that some are not copied", async () => {
  const { child } = await staged("api");
  expect((await promote("api:rc", "to:v1")).findings).toEqual([]);
  artifact("api", "signature", { subject: child });
  expect(await promote("api:rc", "to:v1")).toMatchObject({
    exitCode: 0,
    findings: [
      { severity: "notice", message: `the push does not copy 1 signature, attestation or SBOM from ${at("api")}` },
    ],
  });
  expect(listed("to", child.digest)).toEqual([]);
  expect((await promote("api:rc", "api:v1")).findings).toEqual([]);
});

test("referrers that cannot be read or written stop only a push that should copy them", async () => {
  const { root } = await staged("from");
  artifact("from", "signature", { tag: tagOf(root, ".sig") });
  const deny =
    (path) =>
    ({ url }, reply) =>
      url.pathname.startsWith(path) && reply(403, errors("DENIED"));
  intercept = deny("/v2/to/manifests/sha256-");
  expect(await promote("from:rc", "to:v1", COPY)).toMatchObject({ exitCode: 3, pushed: [] });
  intercept = deny("/v2/from/manifests/sha256-");
  expect(await promote("from:rc", "to:v1", COPY)).toMatchObject({ exitCode: 2, pushed: [] });
  expect(registry.tags("to")).toEqual([]);
  expect((await promote("from:rc", "to:v1")).exitCode).toBe(0);
});

test("an assembled index takes its platforms' referrers, and says that those of a part's index stay", async () => {
  const [amd64, arm64] = [await staged("api-amd64"), await staged("api-arm64", goodImage("arm64"))];
  artifact("api-amd64", "on the index", { subject: amd64.root });
  const signature = artifact("api-arm64", "on the child", { subject: arm64.child });
  const reports = await Promise.all(
    ["amd64", "arm64"].map((arch) => reportOf(`docker://${at(`api-${arch}:rc`)}`, at("api:v1"))),
  );
  expect(await push(reports, COPY)).toMatchObject({ exitCode: 0, findings: [{ hint: "sign the new index" }] });
  expect([listed("api", arm64.child.digest), listed("api", amd64.root.digest)]).toMatchObject([[signature], []]);
});

test("an attestation that is an entry of the index is copied with it, after its subject", async () => {
  const { child } = await staged("api");
  const attestation = artifact("api", "provenance", { subject: child });
  const manifests = [attestation, { ...child, platform: { os: "linux", architecture: "amd64" } }];
  put("api", "rc", { mediaType: MEDIA_TYPES.index, manifests });
  intercept = insistOnSubjects;
  expect(await promote("api:rc", "to:v1", { "fail-on": "notice" })).toMatchObject({ exitCode: 0, findings: [] });
  expect(registry.manifests.has(`to/${attestation.digest}`)).toBe(true);
});

test("the referrers of an expiring index follow its first tag", async () => {
  const { root, child } = await staged("api", goodImage("amd64", { Labels: { "quay.expires-after": "1d" } }));
  const [onIndex, onChild] = [root, child].map((subject) => artifact("api", subject.digest, { subject }));
  intercept = insistOnSubjects;
  expect((await promote("api:rc", "api-to:v1", COPY)).error).toBeNull();
  const writes = registry.requests
    .filter(({ method, url }) => method === "PUT" && url.pathname.startsWith("/v2/api-to/manifests/"))
    .map(({ url }) => url.pathname.split("/").pop());
  expect(writes).toEqual([child.digest, onChild.digest, "v1", onIndex.digest]);
});

/** As gitlab.com does. */
function insistOnSubjects({ method, url, body }, reply) {
  const repository = method === "PUT" && /^\/v2\/(.*)\/manifests\//.exec(url.pathname)?.[1];
  const subject = repository && JSON.parse(body).subject?.digest;
  return subject && !registry.manifests.has(`${repository}/${subject}`) && reply(400, errors("MANIFEST_BLOB_UNKNOWN"));
}
