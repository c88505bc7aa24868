import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { build, copy, debian, release, tool } from "./support/builds.js";
import { brief, check, nameOf, startCli } from "./support/gate.js";
import { image, index } from "./support/images.js";
import { goodImage } from "./support/samples.js";
import { folder, saved } from "./support/scratch.js";
import { withReal } from "./support/services.js";
import { file, symlink } from "./support/tar.js";
import { container, deployment, yaml } from "./support/workloads.js";

const files = (...paths) => paths.map((path) => file(path, "x"));

async function init(target) {
  const { code, stdout } = await startCli(["init", nameOf(target)]).done;
  expect(code).toBe(0);
  return { rules: parse(stdout), config: saved("rules.yaml", stdout) };
}

test("own data is listed by folder; the next release passes, and one that lost a folder fails", async () => {
  const rest = files("opt/op/watches.yaml", "opt/op/playbooks/a.yml", "templates/a", "templates/b", "etc/op.conf");
  const roles = files("opt/op/roles/a/tasks/main.yml", "opt/op/roles/b/tasks/main.yml");
  const { rules, config } = await init(release([...rest, ...roles, file("op-1.4.2.jar")]));
  expect(rules.executables).toEqual(["/app"]);
  expect(rules.files).toEqual([
    "/etc/op.conf",
    "/op-*.jar",
    "/opt/op/playbooks/*",
    "/opt/op/roles/*",
    "/opt/op/watches.yaml",
    "/templates/*",
  ]);
  expect(brief(await check(release([...rest, ...roles, file("op-1.5.0.jar")]), { config }))).toEqual([]);
  expect(brief(await check(release([...rest, file("op-1.5.0.jar")]), { config }))).toEqual([
    "error not-found /opt/op/roles/*",
  ]);
});

test("a program named [ is listed by its name", async () => {
  const built = release([tool("usr/local/bin/["), tool("usr/local/bin/[[")]);
  const { rules, config } = await init(built);
  expect(rules.executables).toEqual(["/app", "/usr/local/bin/[", "/usr/local/bin/[["]);
  expect(brief(await check(built, { config }))).toEqual([]);
});

const LABEL = "operators.operatorframework.io.bundle";
test.each([
  [
    "a bundle",
    image({
      layers: [
        [
          file("manifests/op.clusterserviceversion.yaml", "kind: ClusterServiceVersion\n"),
          file("metadata/annotations.yaml", "annotations: {}\n"),
        ],
      ],
      Labels: {
        [`${LABEL}.mediatype.v1`]: "registry+v1",
        [`${LABEL}.manifests.v1`]: "manifests/",
        [`${LABEL}.metadata.v1`]: "metadata/",
      },
    }),
  ],
  ["nothing of its own, and no command", build([...debian(), ["WORKDIR /tmp", []]], { Entrypoint: [] })],
  ["a bundle without its folders", image({ layers: [[]], Labels: { [`${LABEL}.manifests.v1`]: "manifests/" } })],
  ["an empty image", image({ layers: [[]] })],
  [
    "odd names",
    release([...files("a, b", "c/[d]/{e,f}", " g ", "h\\i", "'j'", "k /l", "m\nn", "**"), tool("o, p"), tool("q*")]),
  ],
  [
    "what its user cannot read",
    release([file("a/b", "", { mode: 0o600 }), symlink("c/d", "/gone"), file("e", "", { mode: 0 })], { User: "7" }),
  ],
  ["an entrypoint that comes from a volume", build([...debian(), copy(file("a"))], { User: "nobody-here" })],
  ["platforms that differ", index(release(files("a/b")), goodImage("arm64"))],
])("its output passes on %s", async (_, target) => {
  const { config } = await init(target);
  expect(await check(target, { config })).toMatchObject({ exitCode: 0, error: null });
});

withReal(["helm", "kustomize"], "in an operator's repository", () => {
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "widgets.example.com" },
    spec: { group: "example.com", names: { kind: "Widget" } },
  };
  const widget = (spec) => yaml({ apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" }, spec });
  const manager = (image) =>
    deployment(
      {},
      {
        containers: [
          container({ name: "proxy", image: "quay.io/brancz/kube-rbac-proxy:v1" }),
          container({ name: "manager", image, command: ["/app"] }),
        ],
      },
    );
  const kubebuilder = {
    "config/default/kustomization.yaml": "resources: [all.yaml]",
    "config/default/all.yaml": yaml(crd, manager("controller:latest")),
    "config/samples/big.yaml": widget({ size: 99 }),
    "config/samples/todo.yaml": widget(null),
    "config/samples/widget.yaml": widget({ size: 1 }),
    "config/samples/widget-large.yaml": widget({ size: 9 }),
    "bundle/manifests/csv.yaml": yaml({
      kind: "ClusterServiceVersion",
      spec: { install: { spec: { deployments: [{ name: "d", spec: manager("quay.io/team/op:v1").spec }] } } },
    }),
    "bundle/metadata/annotations.yaml": "annotations: {}",
  };
  const chart = (at, template) => ({
    [`${at}/Chart.yaml`]: "apiVersion: v2\nname: c\nversion: 1.0.0",
    [`${at}/templates/a.yaml`]: template,
  });

  async function initIn(files) {
    const [cwd, image] = [folder(files), nameOf(release([]))];
    const { stdout } = await startCli(["init", image], { cwd }).done;
    writeFileSync(join(cwd, "imagegate.yaml"), stdout);
    expect(brief(await check(image, { config: join(cwd, "imagegate.yaml") }))).toEqual([]);
    return { text: stdout, ...parse(stdout) };
  }

  test("it lists config/default, its name for the image and one sample of each kind, and shows the bundle", async () => {
    expect(await initIn(kubebuilder)).toMatchObject({
      workloads: ["config/default"],
      "workload-images": ["controller"],
      samples: ["config/samples/widget.yaml"],
      text: expect.stringContaining("  # - bundle/manifests\n"),
    });
  });

  test("it prefers a chart of this image, and says why another cannot be read", async () => {
    const { workloads, text } = await initIn({
      ...kubebuilder,
      ...chart("charts/a-database", yaml(deployment({ image: "postgres:17" }))),
      ...chart("charts/b-strict", '{{ required "give a token" .Values.token }}'),
      ...chart("charts/op", yaml(manager("quay.io/team/op:v1"))),
      ...chart("test/chart", yaml(manager("quay.io/team/op:v1"))),
    });
    expect(workloads).toEqual(["charts/op"]);
    expect(text).toMatch(/give a token.*\n {2}# - charts\/b-strict/);
    expect(text).not.toMatch(/a-database|test\/chart/);
  });
});
