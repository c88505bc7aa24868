import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { brief, check, nameOf } from "../support/gate.js";
import { folder, saved } from "../support/scratch.js";
import { withReal } from "../support/services.js";
import { file } from "../support/tar.js";
import { checkWorkloads, deployment, IMAGE, mainOf, manifest, yaml } from "../support/workloads.js";

const GONE = ["error not-found /gone"];
const [good, broken] = [yaml(deployment()), yaml(deployment({ command: ["/gone"] }))];

describe("image names", () => {
  const pod = (...images) =>
    `kind: Pod\nspec:\n  containers:\n${images.map((image, at) => `  - name: c${at}\n    image: ${image}\n`).join("")}`;
  const beside = async (text, inputs) => brief(await checkWorkloads([manifest(good), manifest(text)], inputs));

  test.each([
    ["{{ .Image }}:{{ .Tag }}", "{{ .Image }}"],
    ['{{ .Image | default "a:b" }}', '{{ .Image | default "a:b" }}'],
    ["{{ .Registry }}/op:v1", "{{ .Registry }}/op"],
    ["$IMAGE:$TAG", "$IMAGE"],
    ["REPLACE_IMAGE", "REPLACE_IMAGE"],
    ["ko://example.com/cmd/op", "ko://example.com/cmd/op"],
  ])("%s may be this image, and the hint's line settles it", async (image, line) => {
    const text = `${pod(image)}    command: [/gone]\n`;
    const { findings } = await checkWorkloads([manifest(good), manifest(text)]);
    expect(findings).toMatchObject([{ rule: "workload-image", severity: "warning", source: { line: 5 } }]);
    expect(findings[0].hint.endsWith(`workload-images: ${line}`)).toBe(true);
    expect(await beside(text, { "workload-images": [IMAGE, line] })).toEqual(GONE);
  });

  test.each(["redis:{{ .Tag }}", "{{ .Registry }}/redis", "redis:$TAG", "redis:<version>", '" "'])(
    "%s is no news",
    async (image) => expect(await beside(pod(image))).toEqual([]),
  );

  test("naming one action of a file settles its others", async () =>
    expect(await beside(pod("{{ .Ours }}", "{{ .Theirs }}"), { "workload-images": [IMAGE, "{{ .Ours }}"] })).toEqual(
      [],
    ));

  test("an entry that matches nothing", async () =>
    expect(await beside(good, { "workload-images": [IMAGE, "{{ .Typo }}"] })).toEqual([
      "warning workload-image {{ .Typo }}",
    ]));

  test.each([
    "quay.io/team//op:v1",
    "quay.io/Team/op",
    `${IMAGE}:`,
    `${IMAGE}:1.0+build`,
    `https://${IMAGE}`,
    `${IMAGE}:<nil>`,
  ])("%s is invalid, and still this image", async (image) =>
    expect(brief(await checkWorkloads(manifest(deployment({ image }))))).toEqual([`error workload-image ${image}`]),
  );

  test("other images are one row, and a template's branches repeat none", async () => {
    const text = `${pod("redis", "nginx", IMAGE)}    args:\n    {{- if .A }}\n    - server\n    {{- else }}\n    - "true"\n    {{- end }}\n`;
    const { checks } = await checkWorkloads(manifest(text));
    expect(checks.filter(({ status }) => status === "skipped")).toMatchObject([
      { name: "2 containers of other images", note: "redis, nginx" },
    ]);
    expect(new Set(checks.map(({ name }) => name)).size).toBe(checks.length);
  });
});

describe("files", () => {
  test.each(["", "\n", "# nothing\n", "---\n# Source: a\n---\n", "\uFEFF"])(
    "%j is refused when named, and reported in a folder or among matches",
    async (text) => {
      const root = folder({ "a.yaml": good, "empty.yaml": text });
      for (const given of [root, `${root}/*.yaml`, `${root}/**`])
        expect(brief(await checkWorkloads(given))).toEqual([`notice undecided ${join(root, "empty.yaml")}`]);
      expect(await checkWorkloads([root, join(root, "empty.yaml")])).toMatchObject({
        exitCode: 2,
        error: expect.stringMatching(/empty\.yaml is empty/),
      });
    },
  );

  test.each(["{a,gone}.yaml", "{a,gone}*.yaml", "{.,gone}/a.yaml", "{a.yaml,gone/*}"])(
    "each choice of %s must match",
    async (item) =>
      expect(await checkWorkloads(`${folder({ "a.yaml": good })}/${item}`)).toMatchObject({
        exitCode: 2,
        error: expect.stringMatching(/workloads at \S*gone/),
      }),
  );

  test("a wildcard matches a name that starts with a dot", async () =>
    expect(brief(await checkWorkloads(`${folder({ "a/a.yaml": good, ".b/b.yaml": broken })}/*/*.yaml`))).toEqual(GONE));

  test("a folder's manifests under a name with a dot are named as not read", async () => {
    const root = folder({ "a.yaml": good, ".out/b.yaml": broken, ".vscode/settings.json": "// mine\n{}" });
    expect(brief(await checkWorkloads(root))).toEqual([`notice undecided ${join(root, ".out/b.yaml")}`]);
    expect(brief(await checkWorkloads([root, join(root, ".out")]))).toEqual(GONE);
  });

  test("a named file with no resource is a notice", async () => {
    const path = saved("rendered.yaml", "Error: chart not found\n");
    expect(brief(await checkWorkloads([manifest(good), path]))).toEqual([`notice undecided ${path}`]);
  });

  const jinja = `${good}{% if debug %}\n          args: [-v]\n{% endif %}\n`;
  test.each(["pod.yaml.j2", "pod.yaml"])("Jinja in %s is called by its name", async (name) =>
    expect((await checkWorkloads(saved(name, jinja))).error).toMatch(/:\d+: this is a Jinja template/),
  );

  test("Jinja in a folder is named as not read", async () => {
    const root = folder({ "a.yaml": good, "roles/pod.yaml.j2": jinja, "roles/service.yaml.j2": "kind: Service\n" });
    expect((await checkWorkloads(root)).findings).toMatchObject([
      { severity: "notice", message: expect.stringMatching(/Jinja.*pod\.yaml\.j2$/) },
    ]);
  });
});

withReal(["kustomize"], "kustomizations", () => {
  const patch = (path) =>
    yaml({ resources: ["../manager"], namePrefix: "op-", patches: [{ path, target: { labelSelector: "a.b/c!=d" } }] });
  const base = { "manager/kustomization.yaml": "resources: [web.yaml]\n", "manager/web.yaml": good };
  const lineOf = (text, word) => text.split("\n").findIndex((line) => line.includes(word)) + 1;

  test("manifests that it leaves out are named, unless they are given too", async () => {
    const root = folder({
      ...base,
      "manager/extra/tools.yaml": broken,
      "manager/role.yaml": "kind: Role\n",
      "manager/other/kustomization.yaml": ": [",
    });
    const [manager, tools] = [join(root, "manager"), join(root, "manager/extra/tools.yaml")];
    expect(brief(await checkWorkloads(manager))).toEqual([`notice undecided ${tools}`]);
    expect(brief(await checkWorkloads([manager, tools]))).toEqual(GONE);
  });

  test("a folder above several renders no base, test overlay, component or remote", async () => {
    const root = folder({
      ...base,
      "manager/web.yaml": broken,
      "default/kustomization.yaml": patch("fix.yaml"),
      "default/fix.yaml": yaml(deployment({ command: ["server"] })),
      "e2e/kustomization.yaml": "resources: [../manager]\n",
      "part/kustomization.yaml": "kind: Component\nconfigMapGenerator: [{name: x, behavior: merge}]\n",
      "remote/kustomization.yaml": "resources: [http://127.0.0.1:1/base.yaml]\n",
    });
    for (const given of [root, `${root}/*`, `${root}/*/kustomization.yaml`]) {
      const report = await checkWorkloads(given);
      expect(brief(report)).toEqual([`notice undecided ${join(root, "remote")}`]);
      expect(report.checks.filter(({ note }) => note?.includes(join(root, "e2e")))).toHaveLength(1);
    }
    expect(brief(await checkWorkloads(join(root, "e2e")))).toEqual(GONE);
  });

  test("a finding points at the base or the patch that holds the line", async () => {
    const [web, probe] = [broken, yaml(deployment({ livenessProbe: { exec: { command: ["/probe"] } } }))];
    const root = folder({
      ...base,
      "manager/web.yaml": web,
      "prod/kustomization.yaml": patch("probe.yaml"),
      "prod/probe.yaml": probe,
    });
    expect((await checkWorkloads(join(root, "prod"))).findings).toMatchObject([
      { path: "/gone", source: { file: join(root, "manager/web.yaml"), line: lineOf(web, "command:") } },
      { path: "/probe", source: { file: join(root, "prod/probe.yaml"), line: lineOf(probe, "command:") } },
    ]);
  });

  test("a generated ConfigMap is found by its hashed name, and its script has its own lines", async () => {
    const main = { command: ["sh", "/s/run.sh"], volumeMounts: [{ name: "s", mountPath: "/s" }] };
    const root = folder({
      "kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: scripts, files: [run.sh=start.sh]}]\n",
      "web.yaml": yaml(deployment(main, { volumes: [{ name: "s", configMap: { name: "scripts" } }] })),
      "start.sh": "set -e\n\n/gone\n",
    });
    expect(brief(await checkWorkloads(root))).toEqual(GONE);
    expect((await mainOf(root)).container.mounts.at(-1).files).toMatchObject([
      { source: { file: join(root, "start.sh"), line: 1 } },
    ]);
  });
});

describe("an OLM bundle image", () => {
  const label = (key) => `operators.operatorframework.io.bundle.${key}.v1`;
  const Labels = {
    [label("mediatype")]: "registry+v1",
    [label("manifests")]: "manifests/",
    [label("metadata")]: "metadata/",
  };
  const deployments = [{ name: "op", spec: deployment({ command: ["/gone"] }).spec }];
  const csv = yaml({ kind: "ClusterServiceVersion", spec: { install: { spec: { deployments } } } });
  const whole = {
    "manifests/op.yaml": csv,
    "manifests/role.yaml": "kind: Role\n",
    "metadata/annotations.yaml": "annotations: {}\n",
  };
  const bundle = (changes) => ({
    Labels,
    layers: [Object.entries({ ...whole, ...changes }).flatMap(([name, text]) => (text ? [file(name, text)] : []))],
  });

  test("needs no other requirement", async () =>
    expect(await check(bundle())).toMatchObject({ exitCode: 0, findings: [] }));

  test.each([
    [{ "metadata/annotations.yaml": null }, /\/metadata does not exist/],
    [{ "manifests/op.yaml": null, "manifests/role.yaml": null }, /\/manifests does not exist/],
    [{ "manifests/op.yaml": null }, /no ClusterServiceVersion/],
    [{ "manifests/old.yaml": csv }, /2 ClusterServiceVersions/],
    [{ "manifests/op.yaml": "kind: [\n" }, /\/manifests\/op\.yaml:1: not valid YAML/],
  ])("fails with %j", async (changes, message) =>
    expect(await check(bundle(changes))).toMatchObject({
      exitCode: 1,
      findings: [{ message: expect.stringMatching(message) }],
    }),
  );

  test("can be given in workloads", async () => {
    const name = `oci:${nameOf(bundle())}`;
    expect((await checkWorkloads(name)).findings).toMatchObject([
      { path: "/gone", source: { file: `${name}/manifests/op.yaml` } },
    ]);
    expect((await checkWorkloads(`oci:${nameOf({ ...bundle(), Labels: {} })}`)).error).toMatch(/is not an OLM bundle/);
  });
});
