import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { brief, check, nameOf } from "../../support/gate.js";
import { folder } from "../../support/scratch.js";
import { file } from "../../support/tar.js";
import { checkWorkloads, configMap, deployment, manifest, yaml } from "../../support/workloads.js";

const found = async (...documents) => brief(await checkWorkloads(manifest(...documents)));

describe("port names", () => {
  const ports = [{ name: "health", containerPort: 8081 }];
  const labels = { app: "web" };
  const service = (port, more) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "web", ...more },
    spec: { selector: labels, ports: [{ port: 80, ...port }] },
  });
  const webhook = (port) => ({
    kind: "ValidatingWebhookConfiguration",
    webhooks: [{ clientConfig: { service: { name: "web", port } } }],
  });
  const WRONG = "invalid-manifest Service web metrics";

  test.each([
    ["error", (port) => ({ readinessProbe: { httpGet: { port } } })],
    ["error", (port) => ({ livenessProbe: { tcpSocket: { port } } })],
    ["warning", (port) => ({ lifecycle: { preStop: { httpGet: { port } } } })],
  ])("in a probe or a hook (%#)", async (severity, using) => {
    const elsewhere = { initContainers: [{ name: "a", image: "a", ports: [{ name: "probe", containerPort: 1 }] }] };
    expect(await found(deployment({ ports, ...using("probe") }, elsewhere))).toEqual([
      `${severity} invalid-manifest Deployment web, container main probe`,
    ]);
    for (const port of ["health", 9090, "{{ .Port }}"])
      expect(await found(deployment({ ports, ...using(port) }))).toEqual([]);
    expect(await found(deployment({ ports: "{{ .Ports }}", ...using("probe") }))).toEqual([]);
  });

  test("in a Service", async () => {
    const web = deployment({ ports }, {}, { labels, namespace: "a" });
    expect(await found(web, service({ targetPort: "metrics" }))).toEqual([`warning ${WRONG}`]);
    expect(await found(web, service({ targetPort: "metrics" }), webhook(80))).toEqual([`error ${WRONG}`]);
    expect(await found(web, service({ targetPort: "metrics" }), webhook(443))).toEqual([`warning ${WRONG}`]);
    expect(await found(web, service({ targetPort: "health", protocol: "UDP" }))).toHaveLength(1);
    expect(await found(web, service({ targetPort: "health" }), service({ targetPort: 9090 }))).toEqual([]);
  });

  test("a Service may mean other pods, or a sidecar", async () => {
    const metrics = service({ targetPort: "metrics" }, { namespace: "a" });
    const web = (metadata, spec) => deployment({ ports }, spec, { labels, ...metadata });
    const sidecar = { name: "a", image: "a", restartPolicy: "Always", ports: [{ name: "metrics", containerPort: 1 }] };
    expect(await found(web({ namespace: "b" }), metrics)).toEqual([]);
    expect(await found(web({ labels: { app: "db" } }), metrics)).toEqual([]);
    expect(await found(web({}, { initContainers: [sidecar] }), metrics)).toEqual([]);
    expect(await found(web(), web({ name: "other" }, { initContainers: [sidecar] }), metrics)).toEqual([]);
    expect(await found(web({ annotations: { "example.com/inject": "true" } }), metrics, webhook(80))).toEqual([
      `warning ${WRONG}`,
    ]);
  });
});

describe("keys", () => {
  const secret = (more) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "settings" },
    stringData: { user: "hunter2" },
    ...more,
  });
  const reading = (field, more) =>
    deployment({ env: [{ name: "A", valueFrom: { [field]: { name: "settings", key: "token", ...more } } }] });
  const items = [{ key: "token", path: "token" }];
  const mounting = (volume) =>
    deployment({ volumeMounts: [{ name: "v", mountPath: "/v" }] }, { volumes: [{ name: "v", ...volume }] });

  test.each([
    ["ConfigMap", reading("configMapKeyRef")],
    ["Secret", reading("secretKeyRef")],
    ["ConfigMap", mounting({ configMap: { name: "settings", items } })],
    ["Secret", mounting({ secret: { secretName: "settings", items } })],
    ["Secret", mounting({ projected: { sources: [{ secret: { name: "settings", items } }] } })],
  ])("a %s must have what a pod requires (%#)", async (kind, workload) => {
    const report = await checkWorkloads(manifest(workload, configMap({ user: "a" }), secret()));
    expect(brief(report)).toEqual([`error invalid-manifest ${kind} settings token`]);
    expect(JSON.stringify(report)).not.toContain("hunter2");
    expect(await found(workload, configMap({ token: "a" }), secret({ data: { token: "YQ==" } }))).toEqual([]);
  });

  test.each([
    ["is optional", reading("secretKeyRef", { optional: true }), secret()],
    ["is in a Secret from elsewhere", reading("secretKeyRef", { name: "other" }), secret()],
    ["is in an empty Secret", reading("secretKeyRef"), secret({ stringData: undefined })],
    ["is a token", reading("secretKeyRef"), secret({ type: "kubernetes.io/service-account-token" })],
    [
      "is in a volume that is not mounted",
      deployment({}, { volumes: [{ name: "v", secret: { secretName: "settings", items } }] }),
      secret(),
    ],
  ])("not one that %s", async (_, ...documents) => expect(await found(...documents)).toEqual([]));

  test.each([
    { kind: "Certificate", metadata: { name: "a" }, spec: { secretName: "settings" } },
    { kind: "Role", rules: [{ resources: ["secrets"], resourceNames: ["settings"], verbs: ["patch"] }] },
    { ...deployment({ image: "tool", args: ["--secret=settings"] }, {}, { name: "fill" }), kind: "Job" },
  ])("a $kind may add it", async (filler) =>
    expect(await found(reading("secretKeyRef"), secret(), filler)).toEqual([
      "warning invalid-manifest Secret settings token",
    ]),
  );
});

describe("a bundle", () => {
  const label = (key) => `operators.operatorframework.io.bundle.${key}.v1`;
  const Labels = {
    [label("mediatype")]: "registry+v1",
    [label("manifests")]: "manifests/",
    [label("package")]: "op",
    [label("channels")]: "fast,stable",
  };
  const NAME = "lamps.example.com";
  const crd = {
    kind: "CustomResourceDefinition",
    metadata: { name: NAME },
    spec: { names: { kind: "Lamp" }, versions: [{ name: "v1" }] },
  };
  const filesOf = ({ owned, annotations, main, hasCrd = true } = {}) => ({
    "manifests/op.yaml": yaml({
      kind: "ClusterServiceVersion",
      spec: {
        customresourcedefinitions: { owned: [{ name: NAME, kind: "Lamp", version: "v1", ...owned }] },
        install: { spec: { deployments: [{ name: "op", spec: deployment(main).spec }] } },
      },
    }),
    ...(hasCrd && { "manifests/lamps.yaml": yaml(crd) }),
    "metadata/annotations.yaml": yaml({ annotations: { ...Labels, ...annotations } }),
  });
  const imageOf = (changes) => ({
    Labels,
    layers: [Object.entries(filesOf(changes)).map(([name, text]) => file(name, text))],
  });

  test.each([
    [{}, []],
    [{ hasCrd: false }, [`error missing-crd ${NAME}`]],
    [{ owned: { version: "v2" } }, [`error missing-crd ${NAME}`]],
    [{ owned: { kind: "Light" } }, [`error missing-crd ${NAME}`]],
  ])("must have the CRDs that it owns: %j", async (changes, expected) => {
    expect(brief(await check(imageOf(changes)))).toEqual(expected);
    expect(brief(await checkWorkloads(`oci:${nameOf(imageOf(changes))}`))).toEqual(expected);
    expect(brief(await checkWorkloads(folder(filesOf(changes))))).toEqual(expected);
  });

  test("its ClusterServiceVersion alone is no bundle", async () =>
    expect(brief(await checkWorkloads(join(folder(filesOf()), "manifests/op*")))).toEqual([]));

  test.each([
    ["package", "other", "error"],
    ["channels", "stable", "error"],
    ["channels", undefined, "warning"],
    ["channels", "stable, fast", undefined],
    ["manifests", "manifests", undefined],
  ])("the annotation %s: %s must agree with the label", async (key, value, severity) =>
    expect(brief(await check(imageOf({ annotations: { [label(key)]: value } })))).toEqual(
      severity ? [`${severity} invalid-manifest ${label(key)}`] : [],
    ),
  );

  test.each([
    ["${IMG}", "error"],
    ["controller:latest", "warning"],
  ])("nothing fills in %s once it is an image", async (image, severity) =>
    expect(brief(await check(imageOf({ main: { image } })))).toEqual([`${severity} workload-image ${image}`]),
  );
});
