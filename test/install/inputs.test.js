// What is installed, and what is refused before anything starts. No engine is needed.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mergePatch } from "../../src/install/apply/merge-patch.ts";
import { addedFields, unsafeChanges } from "../../src/kubernetes/crd-changes.ts";
import { parseControlPlane } from "../../src/options/control-plane.ts";
import { brief, check } from "../support/gate.js";
import { beacon, chart, crd, csv, deployment, IMAGE, manifests, object, yaml } from "../support/operators.js";
import { git, repository } from "../support/repositories.js";
import { goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";
import { withReal } from "../support/services.js";
import { evidenceOf } from "../support/trials.js";
import { inputsFor } from "./recordings.js";

const within = (files, inputs) => {
  const at = folder(files);
  const paths = Object.entries(inputs).map(([name, value]) => [name, [value].flat().map((each) => join(at, each))]);
  return { "trial-install": true, "workload-images": IMAGE, ...Object.fromEntries(paths) };
};
const labels = (objects) => objects.map(({ kind, name }) => `${kind} ${name}`);

test("samples without trial-install are said to be left out", async () => {
  const report = await check(goodImage(), { samples: join(folder({ "a.yaml": yaml([beacon()]) }), "a.yaml") });
  expect([report.exitCode, report.checks.at(-1)]).toMatchObject([
    0,
    { level: "install", status: "skipped", note: "trial-install is not set" },
  ]);
});

describe("the release", () => {
  test("leaves out templates and test hooks, but not a file that only quotes {{", async () => {
    const rule = object("monitoring.coreos.com/v1", "PrometheusRule", "alerts", {
      spec: { text: "{{ $labels.pod }}" },
    });
    const hook = object("v1", "Pod", "smoke", {}, { annotations: { "helm.sh/hook": "test" } });
    const files = {
      "all.yaml": yaml([deployment(), rule, hook]),
      "agent.yaml": "kind: DaemonSet\nmetadata:\n  name: {{ .Name }}\n",
    };
    const { release } = await inputsFor(within(files, { workloads: "." }));
    expect([labels(release.manifests), release.templates]).toEqual([
      ["Deployment manager", "PrometheusRule alerts"],
      [expect.stringContaining("agent.yaml")],
    ]);
    expect(release.manifests[1].body.spec.text).toBe("{{ $labels.pod }}");
  });

  test("goes into the namespace that its bindings name, if it states none", async () => {
    const bare = manifests().map((each) => ({ ...each, metadata: { name: each.metadata.name } }));
    expect((await inputsFor(within({ "all.yaml": yaml(bare) }, { workloads: "." }))).release.namespace).toBe("lights");
  });

  test("of a bundle is what OLM would make, with its examples as the samples", async () => {
    const own = csv();
    own.spec.installModes = [{ type: "OwnNamespace", supported: true }];
    own.spec.webhookdefinitions.push({
      type: "ConversionWebhook",
      deploymentName: "manager",
      targetPort: 9443,
      conversionCRDs: ["beacons.lights.example"],
    });
    const { release } = await inputsFor(within({ "all.yaml": yaml([own, crd()]) }, { workloads: "." }));
    const bodyOf = (wanted) => release.manifests.find(({ kind }) => kind === wanted)?.body;
    expect([labels(release.samples), bodyOf("ClusterRole"), bodyOf("Service").spec.ports]).toEqual([
      ["Beacon harbour"],
      undefined,
      [{ name: "443", port: 443, targetPort: 9443 }],
    ]);
    expect(bodyOf("Deployment").spec.template.metadata.annotations["olm.targetNamespaces"]).toBe("operators");
    expect(bodyOf("CustomResourceDefinition").spec.conversion.webhook.clientConfig.service).toMatchObject({
      namespace: "operators",
      name: "manager-service",
    });
  });

  const good = { "all.yaml": yaml(manifests()) };
  test.each([
    [
      "two ways to install",
      { ...good, "other.yaml": yaml([deployment({ args: ["--debug"] })]) },
      { workloads: "." },
      /all.yaml and .*other.yaml each define Deployment manager.*name the one/,
    ],
    [
      "a bundle beside its manifests",
      { ...good, "csv.yaml": yaml([csv()]) },
      { workloads: "." },
      /each define Deployment manager/,
    ],
    ["no workloads", {}, {}, /trial-install needs workloads|workload-images is given/],
    [
      "a sample that is not there",
      good,
      { workloads: "all.yaml", samples: "sample.yaml" },
      /^samples: .*sample.yaml: no such file/,
    ],
    [
      "a sample that is no object",
      { ...good, "values.yaml": "replicas: 2" },
      { workloads: "all.yaml", samples: "values.yaml" },
      /^samples: .*holds no Kubernetes object/,
    ],
    [
      "a folder that lacks a program",
      { ...good, "bin/etcd": "" },
      { workloads: "all.yaml", "control-plane": "bin" },
      /has no kube-apiserver and no kube-controller-manager/,
    ],
  ])("is refused for %s", async (_, files, inputs, message) => {
    const plane = folder({ etcd: "", "kube-apiserver": "", "kube-controller-manager": "" });
    expect(await check(goodImage(), { "control-plane": plane, ...within(files, inputs) })).toMatchObject({
      exitCode: 2,
      error: expect.stringMatching(message),
    });
  });
});

test("control-plane is a version, a mirror or a folder", () => {
  expect(["1.33.5", "localhost:5000/k8s:v1.34.3", "./v1.34.3"].map(parseControlPlane)).toEqual([
    { registry: "registry.k8s.io", version: "v1.33.5" },
    { registry: "localhost:5000/k8s", version: "v1.34.3" },
    { folder: "./v1.34.3" },
  ]);
  expect(() => parseControlPlane("1.34")).toThrow("not a full version");
  expect(() => parseControlPlane("v1.25.0")).toThrow("1.30 or later");
});

test("an upgrade sends only what the manifest has changed", () => {
  const [before, after] = [
    { kept: [1], labels: { a: "1", b: "2" }, gone: {} },
    { kept: [1], labels: { a: "1", c: "3" } },
  ];
  expect(mergePatch(before, after)).toEqual({ labels: { b: null, c: "3" }, gone: null });
});

describe("a CRD's changes", () => {
  const specOf = (properties, rest) => crd("Beacon", { properties, ...rest }).spec;
  const colour = { type: "string", enum: ["red", "white"] };
  const before = specOf({ colour, range: { type: "integer", maximum: 20 } });

  test.each([
    [specOf({ colour }), "v1 spec.range is removed"],
    [
      specOf({ colour: { type: "string", enum: ["red"] }, range: { type: "integer" } }),
      "v1 spec.colour allows fewer values",
    ],
    [specOf({ colour, range: { type: "integer", maximum: 20, minimum: 1 } }), "v1 spec.range has narrower bounds"],
    [specOf({ colour, range: { type: "string" } }), "v1 spec.range has another type"],
    [
      specOf({ colour: { ...colour, default: "red" }, range: { type: "integer" } }),
      "v1 spec.colour has another default",
    ],
    [specOf({ colour, range: { type: "integer" } }, { required: ["colour"] }), "v1 spec.colour is now required"],
    [{ ...before, scope: "Cluster" }, "its scope has changed"],
    [{ ...before, versions: [{ ...before.versions[0], name: "v2" }] }, "the stored version v1 is removed"],
  ])("that OLM refuses: %#", (after, says) => expect(unsafeChanges(before, after)).toEqual([says]));

  test("that are safe", () => {
    const lens = { type: "object", required: ["order"], properties: { order: { type: "integer" } } };
    const after = specOf({ colour: { type: "string" }, range: { type: "integer", maximum: 30 }, lens });
    expect([unsafeChanges(before, after), addedFields(before, after)]).toEqual([[], ["v1 spec.lens"]]);
  });
});

withReal(["git", "helm"], "baseline-ref", () => {
  const narrow = crd("Beacon", { properties: { address: { type: "string" } } });
  const clone = () =>
    repository({ ...chart(manifests({ crd: narrow })), "sample.yaml": yaml([beacon({}, "old")]) }, "v1.0.0", {
      ...chart(manifests()),
      "sample.yaml": yaml([beacon()]),
    });
  const inputsIn = (path, more) => ({
    workloads: join(path, "chart"),
    "workload-images": IMAGE,
    "baseline-ref": "v1.0.0",
    ...more,
  });

  test("serves the CRD check, which names the dropped fields, and leaves the work tree and the index alone", async () => {
    const path = await clone();
    writeFileSync(join(path, "notes.txt"), "staged");
    await git(path, "add", "notes.txt");
    const index = readFileSync(join(path, ".git/index"));
    const report = await check(goodImage(), inputsIn(path));
    expect(brief(report)).toEqual(["warning crd-not-upgraded beacons.lights.example"]);
    expect(evidenceOf(report.findings[0], "dropped")).toContain("v1 spec.flash");
    expect([readFileSync(join(path, ".git/index")).equals(index), await git(path, "status", "--short")]).toEqual([
      true,
      "A  notes.txt",
    ]);
    expect(brief(await check(goodImage(), inputsIn(path, { "upgrade-crds": true })))).toEqual([]);
  });

  test("gives the last release its own samples", async () => {
    const path = await clone();
    const { previous } = await inputsFor(
      inputsIn(path, { "trial-install": true, samples: join(path, "sample.yaml"), baseline: "oci:none" }),
    );
    expect(labels(previous.samples)).toEqual(["Beacon old"]);
  });

  test("that is not there is an error, unless the baseline is optional. A shallow clone is always one", async () => {
    const [path, shallow] = [await clone(), folder()];
    await git(shallow, "clone", "--depth=1", "--no-tags", `file://${path}`, ".");
    const [unknown, optional] = [{ "baseline-ref": "--v9" }, { "baseline-optional": true }];
    expect((await check(goodImage(), inputsIn(path, unknown))).error).toMatch(/^baseline-ref: .* has no ref --v9/);
    expect(brief(await check(goodImage(), inputsIn(path, { ...unknown, ...optional })))).toEqual([
      "notice undecided --v9",
    ]);
    expect((await check(goodImage(), inputsIn(shallow, optional))).error).toContain("actions/checkout: fetch-depth: 0");
  });
});
