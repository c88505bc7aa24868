import { describe, expect, test } from "vitest";
import { userland } from "../../support/bases.js";
import { brief, check } from "../../support/gate.js";
import { dockerArchive, image, index } from "../../support/images.js";
import { saved } from "../../support/scratch.js";
import { configMap, deployment, IMAGE, manifest } from "../../support/workloads.js";

const build = (platform) => image({ layers: [userland()], Entrypoint: ["env"], Cmd: ["server"], platform });
const BUILT = build();
const OTHER_DIGEST = `sha256:${"a".repeat(64)}`;
const AGENT = "quay.io/team/agent";

const release = (documents, tags = ["v2.0.0"], inputs = {}, target = BUILT) =>
  check(target, { workloads: manifest(...[documents].flat()), tags: tags.map((tag) => `${IMAGE}:${tag}`), ...inputs });
const current = (more) => deployment({ image: `${IMAGE}:v2.0.0`, ...more });
const variable = (name, value) => current({ env: [{ name, value }] });
const severityOf = ({ error, findings }) => error ?? findings.map(({ severity }) => severity).join();
const csv = (main, spec, annotations) => ({
  apiVersion: "operators.coreos.com/v1alpha1",
  kind: "ClusterServiceVersion",
  metadata: { name: "op", annotations },
  spec: { install: { spec: { deployments: [{ name: "op", spec: main.spec }] } }, ...spec },
});

describe("where names are found", () => {
  const namesIn = async (...documents) =>
    (await release(documents)).namedImages
      .filter(({ name }) => name !== `${IMAGE}:v2.0.0`)
      .map(({ place, name }) => `${place} ${name}`);

  test.each([
    ["RELATED_IMAGE_AGENT", "example.com/agent", ["example.com/agent"]],
    ["SIDECAR_IMAGE", "busybox:1.36", ["busybox:1.36"]],
    ["DATABASE_IMG", "postgres:16", ["postgres:16"]],
    ["IMAGE_PROXY", "envoyproxy/envoy:v1.30", ["envoyproxy/envoy:v1.30"]],
    ["AGENT", `${AGENT}:v1`, [`${AGENT}:v1`]],
    ["PINNED", `example.com/a@${OTHER_DIGEST}`, [`example.com/a@${OTHER_DIGEST}`]],
    ["BROKER_IMAGES", "3.9=example.com/b:3.9\n4.0=example.com/b:4.0\n", ["example.com/b:3.9", "example.com/b:4.0"]],
    ["SETTINGS", '{"image": "example.com/a:1", "peer": "db:5432"}', ["example.com/a:1"]],
  ])("%s=%j", async (name, value, found) =>
    expect(await namesIn(variable(name, value))).toEqual(found.map((each) => `variable ${each}`)),
  );

  test.each([
    ["DOCS", `https://${IMAGE}:v1`],
    ["HOOK", `https://example.com/run?image=${IMAGE}:v1`],
    ["CHART_IMAGE", `oci://${IMAGE}:v1`],
    ["CACHE", "redis:6379"],
    ["CACHE_IMAGE", "cache.example.com:5000"],
    ["IMAGE_SERVICE", "thumbnails:80"],
    ["IMAGE_PULL_POLICY", "Always"],
    ["BASE_IMAGE", IMAGE],
    ["BASE_IMAGE", `${IMAGE}:%s`],
    ["BUILD_IMAGE", "NONE"],
    ["LOGO_IMAGE", "/static/logo.png"],
    ["RELATED_IMAGE_AGENT", ""],
    ["TAINT", "node-role.kubernetes.io/master:NoSchedule"],
    ["LIMIT", "nvidia.com/gpu:1"],
    ["SOURCE", "github.com/team/op:main"],
    ["SCRIPT", "echo ${IMG}"],
  ])("%s=%j is no image", async (name, value) => {
    const { namedImages, findings } = await release(variable(name, value));
    expect([namedImages.length, findings]).toEqual([1, []]);
  });

  test("in arguments, with variables expanded", async () => {
    const args = ["--agent-image=agent:1", "--proxy-image", "proxy:2", "--listen=op:8080", "--job=$(FROM)/job:3"];
    expect(await namesIn(current({ args, env: [{ name: "FROM", value: "quay.io/team" }] }))).toEqual([
      "argument agent:1",
      "argument proxy:2",
      "argument quay.io/team/job:3",
    ]);
  });

  test("in a bundle, a ConfigMap and a custom resource, but not in a Secret", async () => {
    const related = { relatedImages: [{ name: "agent", image: "agent:1" }] };
    const settings = configMap({ "config.yaml": "# image: old:1\nimage: proxy:2\nlisten: op:8080\n" });
    const resource = { apiVersion: "example.com/v1", kind: "Settings", spec: { dockerImage: "db:3" } };
    const secret = { apiVersion: "v1", kind: "Secret", stringData: { image: `${AGENT}:hidden` } };
    expect(await namesIn(csv(current(), related, { containerImage: "op:0" }), settings, resource, secret)).toEqual([
      "bundle op:0",
      "bundle agent:1",
      "setting proxy:2",
      "setting db:3",
    ]);
  });
});

describe("a name in a repository of the release", () => {
  test.each([
    // The tag, the release's tags, and the result in a container and in a variable.
    ["v2.0.0", "v2.0.0 latest", "", ""],
    ["2.0.0", "v2.0.0 latest", "error", "error"],
    ["v2.0.0", "2.0.0", "error", "error"],
    ["v1.9.0", "v2.0.0", "error", "warning"],
    ["v1.9.0", "v1.10.0", "error", "warning"],
    ["v2.0.1", "v2.0.0 v2.0 v2", "error", "error"],
    ["v2.0.0-rc.1", "v2.0.0", "error", "warning"],
    ["v2.0.0-rc.9", "v2.0.0-rc.10", "error", "warning"],
    ["v2.0.0", "v2.0.0-rc.1", "error", "error"],
    ["v2.0.0-3", "v2.0.0-4", "error", "warning"],
    ["v1.9.0-ubi", "v2.0.0", "error", "warning"],
    ["v2.0.0-ubi", "v2.0.0", "", ""],
    ["v2.0.0-alpine3.20", "v2.0.0", "", ""],
    ["v2.0.0", "v2.0.0-ubi", "", ""],
    ["v2.0.0", "v2.0.0-arm64", "", ""],
    ["agent-v2.0.0", "v2.0.0", "", ""],
    ["base-1.4", "v2.0.0", "warning", "warning"],
    ["v2.0", "v2.0.0 v2.0", "", ""],
    ["v2.0", "v2.0.0", "warning", "warning"],
    ["latest", "v2.0.0 latest", "warning", "warning"],
    ["v0.0.0", "v2.0.0", "warning", "warning"],
    ["sha-1234567", "v2.0.0 sha-1234567", "", ""],
    ["sha-7654321", "v2.0.0 sha-1234567", "warning", "warning"],
    ["main-abc1234", "v2.0.0 main-abc1234", "", ""],
    ["STAGE", "v2.0.0 STAGE", "", ""],
    ["latest", "main", "", ""],
    ["v1.9.0", "main 1234567 pr-12 0.0.0-1234567", "", ""],
  ])("%s against %s", async (tag, pushed, inContainer, inVariable) => {
    const [name, tags] = [`${IMAGE}:${tag}`, pushed.split(" ")];
    const beside = deployment({ image: `${IMAGE}:${tags[0]}`, env: [{ name: "AGENT_IMAGE", value: name }] });
    const reports = [await release(deployment({ image: name }), tags), await release(beside, tags)];
    expect(reports.map(severityOf)).toEqual([inContainer, inVariable]);
    // The tag may be the last release's, and pushing to it would overwrite that.
    for (const { hint } of reports.flatMap(({ findings }) => findings)) {
      expect(hint).toContain(`change its tag to ${tags[0]}. `);
      expect(hint).not.toMatch(/\btags\b/);
    }
  });

  test("one stale name is one finding, which lists its places", async () => {
    const name = `${IMAGE}:v1.0.0`;
    const { findings } = await release(deployment({ image: name, args: [`--self=${name}`] }));
    expect(findings).toMatchObject([{ severity: "error", path: name, neededBy: { length: 2 } }]);
  });

  test("a bundle may list an older image only if the operator is given it", async () => {
    const old = `${IMAGE}:v1.0.0`;
    const related = { relatedImages: [{ image: old }] };
    expect(severityOf(await release(csv(current(), related)))).toBe("error");
    expect(severityOf(await release(csv(variable("RELATED_IMAGE_OLD", old), related)))).toBe("warning");
  });

  test("a digest must be that of the image, or of one of its platforms", async () => {
    const both = index(BUILT, build("linux/arm64"));
    const pinning = async (digest) =>
      (await release(deployment({ image: `${IMAGE}@${digest}` }), undefined, {}, both)).findings.filter(
        ({ rule }) => rule === "workload-image",
      );
    expect([await pinning(both.descriptor.digest), await pinning(BUILT.descriptor.digest)]).toEqual([[], []]);
    expect(await pinning(OTHER_DIGEST)).toMatchObject([
      { severity: "error", hint: expect.stringContaining(both.descriptor.digest) },
    ]);
  });

  test("in a variable, another digest may be an older version, unless its tag says that it is this one", async () => {
    expect(severityOf(await release(variable("OLD_IMAGE", `${IMAGE}@${OTHER_DIGEST}`)))).toBe("warning");
    expect(severityOf(await release(variable("OWN_IMAGE", `${IMAGE}:v2.0.0@${OTHER_DIGEST}`)))).toBe("error");
  });

  test("a variant has its own digest, and a chart's test is not installed", async () => {
    const hook = deployment({ image: IMAGE }, {}, { annotations: { "helm.sh/hook": "test" } });
    expect(severityOf(await release([deployment({ image: `${IMAGE}:v2.0.0-ubi@${OTHER_DIGEST}` }), hook]))).toBe("");
  });

  test("an engine's export has no digest yet, so a pin is only in doubt", async () => {
    const archive = saved("image.tar", dockerArchive(BUILT));
    const report = await release(deployment({ image: `${IMAGE}@${OTHER_DIGEST}` }), undefined, {}, archive);
    expect(report.findings).toMatchObject([
      { severity: "warning", message: expect.stringMatching(/only known at the push/) },
    ]);
  });

  test("Kubebuilder's name is a placeholder, and another repository is not certain", async () => {
    const as = async (name, entry) =>
      severityOf(await release(deployment({ image: name }), undefined, { "workload-images": entry }));
    expect(await as("controller:latest", "controller")).toBe("");
    expect(await as("mirror.example/op:v1.0.0", "mirror.example/op")).toBe("warning");
    expect(await as(`${IMAGE}:v1.0.0`, IMAGE)).toBe("error");
    expect(await as(`${IMAGE}:v1.0.0`, `${IMAGE}:v0.9.0`)).toBe("error");
  });
});

test.each([
  ["error", deployment({ image: `${IMAGE}:v1.0.0` })],
  ["error", deployment({ image: `${IMAGE}@${OTHER_DIGEST}` })],
  ["warning", deployment({ image: `${IMAGE}:latest` })],
  ["warning", deployment({ image: `${IMAGE}:\${TAG}` })],
  ["warning", variable("RELATED_IMAGE_AGENT", "${IMG}")],
  ["warning", variable("RELATED_IMAGE_AGENT", "$(IMG)")],
  ["warning", variable("AGENT_IMAGE", "REPLACE_IMAGE")],
  ["warning", variable("AGENT_IMAGE", `${AGENT}:\${VERSION}`)],
  ["warning", current({ args: ["--agent-image=<agent>"] })],
])("a name that is set later (%#) is reported, and the hint's line settles it", async (severity, workload) => {
  const { findings } = await release(workload);
  expect(findings).toMatchObject([{ rule: "workload-image", severity, source: { line: expect.any(Number) } }]);
  const [, line] = /workload-images: (.*)$/.exec(findings[0].hint);
  const settled = await release(workload, undefined, { "workload-images": line });
  expect([brief(settled), settled.namedImages.filter(({ name }) => name === line)]).toEqual([[], []]);
});

test("a variable that a script expands is no placeholder, and a name with an empty tag is invalid", async () => {
  const env = [{ name: "AGENT", value: `${AGENT}:v1` }];
  expect(brief(await release(current({ env, args: ["--agent-image=$AGENT"] })))).toEqual([]);
  expect(brief(await release(variable("AGENT_IMAGE", `${AGENT}:`)))).toEqual([`warning workload-image ${AGENT}:`]);
});

test("where no container matches, the first suspect is the manifests", async () =>
  expect((await release(deployment({ image: "quay.io/someone/op:v2.0.0" }))).error).toMatch(
    /They run: quay.io\/someone\/op:v2.0.0\. The manifests may name the wrong image.*workload-images/,
  ));
