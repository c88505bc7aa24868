import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { userland } from "../../support/bases.js";
import { brief, check } from "../../support/gate.js";
import { dockerArchive, image, index } from "../../support/images.js";
import { errors, startMemoryRegistry } from "../../support/memory-registry.js";
import { edited, push, reportOf } from "../../support/releases.js";
import { saved } from "../../support/scratch.js";
import { file } from "../../support/tar.js";
import { deployment, manifest, yaml } from "../../support/workloads.js";

// What a push, and `check-images`, ask the registries about the images that the manifests name.

let registry;
let intercept;
const at = (name) => `${registry.host}/${name}`;
const OTHER_DIGEST = `sha256:${"a".repeat(64)}`;

beforeEach(async () => {
  intercept = () => false;
  registry = await startMemoryRegistry((...args) => intercept(...args));
});
afterEach(() => registry.stop());

const build = (name, platform) => image({ layers: [[file("name", name)]], platform });
const OPERATOR = image({ layers: [userland()], Entrypoint: ["env"], Cmd: ["server"] });
const HAS_NAME = { files: "/name" };

const pod = (main, spec) => deployment({ image: at("op:v2.0.0"), ...main }, spec);
const passing = (name) => pod({ env: [{ name: "RELATED_IMAGE_AGENT", value: name }] });
const running = (name, spec) => pod({}, { initContainers: [{ name: "other", image: name }], ...spec });
const checkOperator = (workload, inputs, target = OPERATOR) =>
  check(target, { workloads: manifest(workload), tags: at("op:v2.0.0"), ...inputs });
const operatorReport = (workload, inputs) =>
  reportOf(OPERATOR, at("op:v2.0.0"), { workloads: manifest(workload), ...inputs });
const agentReport = (tag, platform) => reportOf(build("agent", platform), at(`agent:${tag}`), HAS_NAME);
const requestsFor = (name) =>
  registry.requests.filter(({ url }) => url.pathname.startsWith(`/v2/${name}/manifests/`)).map(({ method }) => method);
const writes = () => registry.requests.filter(({ method }) => !["GET", "HEAD"].includes(method));

async function publish(name, target = build(name)) {
  const report = await check(target, { ...HAS_NAME, tags: at(name), push: true });
  expect(report.exitCode).toBe(0);
  registry.requests.length = 0;
}

describe("a push", () => {
  test.each(["v1.0.0", "v2.0.0-ubi", "VERSION"])("needs %s to be in its repository already", async (tag) => {
    const workload = passing(at(`op:${tag}`));
    expect([(await checkOperator(workload)).exitCode, registry.requests]).toEqual([0, []]);
    const blocked = await checkOperator(workload, { push: true });
    expect([brief(blocked), writes()]).toEqual([[`error workload-image ${at(`op:${tag}`)}`], []]);
    await publish(`op:${tag}`);
    expect((await checkOperator(workload, { push: true })).pushed).toEqual([at("op:v2.0.0")]);
  });

  test("asks no other repository", async () => {
    const { exitCode } = await checkOperator(running(at("proxy:v1")), { push: true });
    expect([exitCode, requestsFor("proxy")]).toEqual([0, []]);
  });

  test("of one platform's tag does not wait for the tag that joins them", async () =>
    expect(await checkOperator(pod(), { push: true, tags: at("op:v2.0.0-amd64") })).toMatchObject({
      exitCode: 0,
      findings: [],
    }));

  test("that may not read says so, and goes on", async () => {
    intercept = ({ url }, reply) => url.pathname.endsWith("-ubi") && reply(403, errors("DENIED"));
    const report = await checkOperator(passing(at("op:v2.0.0-ubi")), { push: true });
    expect(report).toMatchObject({ exitCode: 0, findings: [{ rule: "undecided" }] });
  });

  test("judges a pin of an engine's export by the digest that it is given", async () => {
    const archive = saved("image.tar", dockerArchive(OPERATOR));
    const { digest } = await check(archive, { tags: at("staging:v2.0.0"), push: true });
    const pinning = (pin) => checkOperator(pod({ image: at(`op@${pin}`) }), { push: true }, archive);
    expect([brief(await pinning(OTHER_DIGEST)), registry.tags("op")]).toEqual([
      [`error workload-image ${at(`op@${OTHER_DIGEST}`)}`],
      [],
    ]);
    expect(await pinning(digest)).toMatchObject({ digest, findings: [] });
  });
});

describe("a release", () => {
  test("is judged as a whole, before anything is written", async () => {
    const operator = await operatorReport(passing(at("agent:v2.0.0")));
    const blocked = await push([operator, await agentReport("2.0.0")]);
    expect([blocked.exitCode, brief(blocked), writes()]).toEqual([
      1,
      [`error workload-image ${at("agent:v2.0.0")}`],
      [],
    ]);
    expect(blocked.findings[0].source.file).toMatch(/workload\.yaml$/);
    expect(await push([operator, await agentReport("v2.0.0")])).toMatchObject({ exitCode: 0, findings: [] });
  });

  test("takes the hint's line for another image whose tag is set later", async () => {
    const reports = [await operatorReport(running(at("agent:v1.0.0"))), await agentReport("v2.0.0")];
    const [, ignore] = /ignore: (.*)$/.exec((await push(reports)).findings[0].hint);
    expect((await push(reports, { ignore })).exitCode).toBe(0);
  });

  test("may pin the index that it assembles", async () => {
    const parts = [await agentReport("v2.0.0"), await agentReport("v2.0.0", "linux/arm64")];
    const { digest } = await push(parts);
    registry.manifests.clear();
    const pinning = async (pin) => (await push([await operatorReport(running(at(`agent@${pin}`))), ...parts])).exitCode;
    expect([await pinning(OTHER_DIGEST), await pinning(digest)]).toEqual([1, 0]);
  });

  test.each(["bundle:v2.0.0", "op:v2.0.0-bundle"])("reads the names in its bundle, %s", async (tag) => {
    const pinning = async (digest) => {
      const deployments = [{ name: "op", spec: pod({ image: at(`op@${digest}`) }).spec }];
      const csv = yaml({ kind: "ClusterServiceVersion", spec: { install: { spec: { deployments } } } });
      const Labels = { "operators.operatorframework.io.bundle.mediatype.v1": "registry+v1" };
      const bundle = await reportOf({ Labels, layers: [[file("manifests/op.yaml", csv)]] }, at(tag));
      return push([await reportOf(OPERATOR, at("op:v2.0.0")), bundle]);
    };
    expect([brief(await pinning(OTHER_DIGEST)), writes()]).toEqual([
      [`error workload-image ${at(`op@${OTHER_DIGEST}`)}`],
      [],
    ]);
    expect(await pinning(OPERATOR.descriptor.digest)).toMatchObject({ exitCode: 0, findings: [] });
  });

  test.each([{ ignore: "workload-image" }, { "fail-on": "never" }])(
    "keeps what a check accepted with %j",
    async (inputs) =>
      expect((await push([await operatorReport(pod({ image: at("op:v1.0.0") }), inputs)])).exitCode).toBe(0),
  );

  test("shows a check's warning once", async () => {
    await publish("op:v1.0.0");
    const report = await push([await operatorReport(passing(at("op:v1.0.0")))], { "fail-on": "warning" });
    expect([report.exitCode, brief(report)]).toEqual([0, [`warning workload-image ${at("op:v1.0.0")}`]]);
  });

  test("takes a report that records no names, and refuses damaged ones", async () => {
    const report = await operatorReport(pod());
    expect((await push([edited(report, { namedImages: [{ name: "a b" }] })])).error).toMatch(/namedImages.*damaged/);
    expect((await push([edited(report, { namedImages: undefined })])).exitCode).toBe(0);
  });

  test("with check-images asks only for what it does not push", async () => {
    const workload = pod({ args: [`--agent-image=${at("agent:v2.0.0")}`, `--proxy-image=${at("proxy:v1")}`] });
    const reports = [await operatorReport(workload), await agentReport("v2.0.0")];
    expect(brief(await push(reports, { "check-images": true }))).toEqual([`error workload-image ${at("proxy:v1")}`]);
  });
});

describe("check-images", () => {
  const HTML = { "content-type": "text/html" };
  const ON = { "check-images": true };

  test("an unknown image is an error, and this release's own is not asked for", async () => {
    for (const workload of [running(at("proxy:v1")), passing(at("proxy:v1"))])
      expect(brief(await checkOperator(workload, ON))).toEqual([`error workload-image ${at("proxy:v1")}`]);
    expect(requestsFor("op")).toEqual([]);
  });

  test("asks once for each image, with HEAD where no platform is needed", async () => {
    await publish("proxy:v1", index(build("proxy")));
    await publish("agent:v1");
    const args = ["proxy:v1", "agent:v1", "agent:v1"].map((name) => `--image=${at(name)}`);
    const report = await checkOperator(pod({ args }, { initContainers: [{ name: "a", image: at("proxy:v1") }] }), ON);
    expect([brief(report), requestsFor("proxy"), requestsFor("agent")]).toEqual([[], ["GET"], ["HEAD"]]);
  });

  test("an image must have the platforms that its pod may run on", async () => {
    await publish("proxy:v1", build("proxy", "linux/arm64"));
    const elsewhere = (arch) => deployment({ image: at("proxy:v1") }, { nodeSelector: { "kubernetes.io/arch": arch } });
    const lacks = (platform) => [`error missing-platform ${at("proxy:v1")} ${platform}`];
    expect(brief(await checkOperator(running(at("proxy:v1")), ON))).toEqual(lacks("linux/amd64"));
    expect(brief(await checkOperator(yaml(pod(), elsewhere("arm64")), ON))).toEqual([]);
    expect(brief(await checkOperator(yaml(pod(), elsewhere("s390x")), ON))).toEqual(lacks("linux/s390x"));
  });

  test.each([
    ["a refused login", (_, reply) => reply(401, errors("UNAUTHORIZED"))],
    ["a server error", (_, reply) => reply(503)],
    ["a dropped connection", ({ socket }) => socket.destroy()],
    ["a proxy's page", (_, reply) => reply(404, "<html>Not here</html>", HTML)],
    ["a sign-in page", (_, reply) => reply(200, "<html>Sign in</html>", HTML)],
  ])("%s is not verified", async (_, answer) => {
    intercept = answer;
    for (const naming of [running, passing]) {
      const report = await checkOperator(naming(at("proxy:v1")), ON);
      expect(report).toMatchObject({
        exitCode: 0,
        findings: [{ rule: "undecided", message: expect.stringMatching(/not verified/) }],
      });
    }
    expect((await checkOperator(running(at("proxy:v1")), { ...ON, "fail-on": "notice" })).exitCode).toBe(1);
  });
});
