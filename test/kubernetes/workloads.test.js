import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { userland } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief, check } from "../support/gate.js";
import { folder, saved } from "../support/scratch.js";
import { withReal } from "../support/services.js";
import { capability, file, program, tar } from "../support/tar.js";

const IMAGE = "quay.io/team/op";
const GONE = ["error not-found /gone"];
const programs = [
  program("opt/tool", elf()),
  program("opt/staff-only", elf(), { mode: 0o750, gid: 50 }),
  program("opt/apps-own", elf(), { mode: 0o700, uid: 1000 }),
  program("opt/admin", elf(), { pax: capability(12) }),
  program("opt/bind", elf(), { pax: capability(10) }),
];

const checkWith = (workloads, inputs = {}, config = {}) =>
  check(
    { layers: [userland(), programs], Entrypoint: ["env"], Cmd: ["server"], ...config },
    { workloads, "workload-images": IMAGE, ...inputs },
  );
const podSpec = (container, more) => ({ containers: [{ name: "main", image: `${IMAGE}:v1`, ...container }], ...more });
const pod = (container, more, metadata) => ({
  kind: "Pod",
  metadata: { name: "web", ...metadata },
  spec: podSpec(container, more),
});
const yamlOf = (document) => saved("workload.yaml", stringify(document));

describe("a container", () => {
  const mounted = (volume, more) => [
    { command: ["/opt/tool"], volumeMounts: [{ name: "v", mountPath: "/opt" }] },
    { volumes: [{ name: "v", ...volume }], ...more },
  ];
  const secured = (command, securityContext, podContext) => [
    { command: [command], securityContext },
    { securityContext: podContext },
  ];
  test.each([
    ["command discards CMD", [{ command: ["env"] }], []],
    ["args replace CMD", [{ args: ["/gone"] }], GONE],
    [
      "$(VAR) is the pod's",
      [
        {
          command: ["$(B)"],
          env: [
            { name: "A", value: "/go" },
            { name: "B", value: "$(A)ne" },
          ],
        },
      ],
      GONE,
    ],
    [
      "$(VAR) from a secret",
      [{ command: ["$(A)"], env: [{ name: "A", valueFrom: {} }] }],
      ["notice undecided command"],
    ],
    ["$$ leaves a substitution to the shell", [{ command: ["sh", "-ec", "x=$$(/gone)"] }], GONE],
    [
      "its own PATH and workingDir",
      [{ command: ["sh", "-ec", "tool; ./tool"], env: [{ name: "PATH", value: "/bin:/opt" }], workingDir: "/opt" }],
      [],
    ],
    [
      "a pod for another architecture",
      [{ command: ["/gone"] }, { nodeSelector: { "kubernetes.io/arch": "arm64" } }],
      ["notice undecided Pod web"],
    ],
    ["a probe", [{ readinessProbe: { exec: { command: ["/gone"] } } }], GONE],
    ["a hook", [{ lifecycle: { preStop: { exec: { command: ["/gone"] } } } }], GONE],
    ["an emptyDir hides", mounted({ emptyDir: {} }), ["error not-found /opt/tool"]],
    [
      "a shared emptyDir may be filled",
      mounted({ emptyDir: {} }, { initContainers: [{ image: "other", volumeMounts: [{ name: "v" }] }] }),
      ["notice undecided /opt/tool"],
    ],
    ["a ConfigMap provides", mounted({ configMap: {} }), ["notice undecided /opt/tool"]],
    [
      "the container's user beats the pod's",
      secured("/opt/apps-own", { runAsUser: 7 }, { runAsUser: 1000 }),
      ["error not-executable /opt/apps-own"],
    ],
    ["the image's groups count", secured("/opt/staff-only", { runAsUser: 1000, runAsGroup: 7 }), []],
    [
      "unless the policy is Strict",
      secured("/opt/staff-only", { runAsUser: 1000 }, { supplementalGroupsPolicy: "Strict" }),
      ["error not-executable /opt/staff-only"],
    ],
    ["fsGroup counts", secured("/opt/staff-only", { runAsUser: 7 }, { fsGroup: 50 }), []],
    [
      "root without capabilities",
      secured("/opt/apps-own", { capabilities: { drop: ["ALL"] } }),
      ["error not-executable /opt/apps-own"],
    ],
    ["a capability that is not added", secured("/opt/admin"), ["error missing-capability /opt/admin NET_ADMIN"]],
    ["one that is added", secured("/opt/admin", { capabilities: { drop: ["ALL"], add: ["NET_ADMIN"] } }), []],
    [
      "one that is dropped",
      secured("/opt/bind", { capabilities: { drop: ["CAP_NET_BIND_SERVICE"] } }),
      ["error missing-capability /opt/bind NET_BIND_SERVICE"],
    ],
    ["privileged", secured("/opt/admin", { privileged: true }), []],
  ])("%s", async (_, [container, more], expected) =>
    expect(brief(await checkWith(yamlOf(pod(container, more))))).toEqual(expected),
  );

  test("the kubelet ignores the group of USER", async () => {
    const report = await checkWith(yamlOf(pod({ command: ["/opt/staff-only"] })), {}, { User: "7:50" });
    expect(brief(report)).toEqual(["error not-executable /opt/staff-only"]);
  });

  test("a capability that the workload grants is no warning on the image", async () => {
    const workload = yamlOf(pod({ securityContext: { capabilities: { add: ["NET_ADMIN"] } } }));
    expect(brief(await checkWith(workload, {}, { Entrypoint: ["/opt/admin"] }))).toEqual([]);
  });

  test.each([
    ["", {}, {}, ["error run-as-non-root root"]],
    ["app", {}, {}, ["error run-as-non-root app"]],
    ["1000:0", {}, {}, []],
    ["app", { "run-as": "1000680000:0" }, {}, []],
    ["app", {}, { annotations: { "openshift.io/required-scc": "our-own" } }, ["notice run-as-non-root app"]],
  ])("runAsNonRoot with USER %j, %j, %j", async (User, inputs, metadata, expected) => {
    expect(
      brief(await checkWith(yamlOf(pod({}, { securityContext: { runAsNonRoot: true } }, metadata)), inputs, { User })),
    ).toEqual(expected);
  });
});

describe("files", () => {
  const broken = pod({ command: ["/gone"] });
  const template = { spec: broken.spec };
  const plain = stringify(broken);

  test.each([
    ["a CronJob", stringify({ kind: "CronJob", spec: { jobTemplate: { spec: { template } } } })],
    [
      "a bundle",
      stringify({
        kind: "ClusterServiceVersion",
        spec: { install: { spec: { deployments: [{ name: "d", spec: { template } }] } } },
      }),
    ],
    ["a List in JSON with tabs", JSON.stringify({ kind: "List", items: [broken] }, null, "\t")],
    ["a bare array", stringify([broken])],
    ["empty documents and comments", `---\n# nothing\n---\n${plain}...\n---\n`],
    ["a BOM and CRLF", `\uFEFF${plain.replaceAll("\n", "\r\n")}`],
    ["UTF-16", Buffer.from(`\uFEFF${plain}`, "utf16le")],
    ["UTF-16, big-endian", Buffer.from(`\uFEFF${plain}`, "utf16le").swap16()],
    [
      "anchors and merges",
      `x: &c {image: "${IMAGE}@sha256:${"0".repeat(64)}", command: [/fine]}\nspec: {containers: [{<<: *c, command: [/gone]}]}`,
    ],
    [
      "what Go's parser lets pass",
      `containers:\n- image: "${IMAGE}"# note\n  note: |\n    ["\n  command: ["/gone",\n  "a\n  b"]`,
    ],
    ["quoted braces", `${plain}note: "{{ if unclosed"\n`],
  ])("%s", async (_, content) => expect(brief(await checkWith(saved("w.yaml", content)))).toEqual(GONE));

  test("folders and globs; other images are listed; findings have their line", async () => {
    const inline = `kind: Job\nmetadata: {name: j}\nspec:\n  initContainers:\n  - name: setup\n    image: ${IMAGE}\n    command:\n    - sh\n    - -ec\n    - |\n      server\n      /gone\n`;
    const root = folder({
      "deep/job.yml": inline,
      "proxy.yaml": stringify(pod({ image: `${IMAGE}-proxy` })),
      "README.md": ": [",
    });
    for (const given of [root, `${root}/**/*.y*ml`, `${root}/*`]) {
      const { findings, checks } = await checkWith(given);
      expect(findings).toMatchObject([
        {
          neededBy: [expect.stringContaining("Job j, init container setup")],
          source: { file: join(root, "deep/job.yml"), line: 12 },
        },
      ]);
      expect(checks.filter(({ status }) => status === "skipped")).toMatchObject([
        { name: "1 container of other images" },
      ]);
    }
  });

  test("by default the image is what its tags call it", async () => {
    const report = await checkWith(yamlOf(pod({ image: "docker.io/library/op:v2", command: ["/gone"] })), {
      "workload-images": [],
      tags: "op:v2",
    });
    expect(brief(report)).toEqual(GONE);
  });

  test("an invisible character in a ConfigMap", async () => {
    const path = saved(
      "w.yaml",
      `${stringify(pod())}---\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  conf: |\n    fine\n    script "a\u00A0| b"\n`,
    );
    expect((await checkWith(path)).findings).toMatchObject([
      { rule: "invisible-character", severity: "warning", source: { line: 14 } },
    ]);
  });

  test.each([
    [/w\.yaml:2: not valid YAML/, "kind: Pod\nspec: [\n"],
    [/w\.yaml:2: not valid YAML: .* a tab/, "spec:\n\tcontainers: []\n"],
    [/w\.yaml:1: not valid YAML: .* Markdown fence/, "```yaml\nkind: Pod\n```\n"],
    [/w\.yaml:2: not valid YAML: a no-break space/, "apiVersion: v1\nkind:\u00A0Pod\nspec: {}\n"],
    [/w\.yaml:1: not valid YAML: \/\/ does not/, '// the pod\n{\n"kind": "Pod"\n}\n'],
    [/w\.yaml: it is not UTF-8/, Buffer.from("# caf\xe9\n", "latin1")],
    [/They run: nginx:1/, stringify(pod({ image: "nginx:1" }))],
    [/must be lists/, stringify(pod({ command: "/gone" }))],
  ])("refuses: %s", async (reason, content) =>
    expect((await checkWith(saved("w.yaml", content))).error).toMatch(reason),
  );
});

describe("Go templates", () => {
  const filled = (body) =>
    checkWith(
      saved(
        "t.yaml",
        `{{/* a\ncomment */}}\nkind: Pod\nspec:\n  containers:\n  - image: {{ .Image }}:{{ .Tag }}\n${body}\n`,
      ),
      { "workload-images": "{{.Image}}" },
    );
  test.each([
    ["    command: [/gone, {{ .Flag }}]", GONE],
    ["    command: [{{ .Program }}]", ["notice undecided command"]],
    ['    command: ["/gone" {{ range .A }}, "{{ . }}"{{ end }}]\n    resources:{{ toYaml .R | nindent 6 }}', GONE],
    ["    command: [/gone]\n    env: {{- include 'e' . | nindent 6 }}\n      - name: A", GONE],
    [
      "{{ if .A }}\n    command: [env]\n{{ else if .B }}\n    command: [/gone]\n{{ else }}\n    command: [env]\n{{ end }}",
      GONE,
    ],
    ["{{ if .A }}\n    command: [/gone]\n{{ end }}\n{{ if not .A }}\n    command: [env]\n{{ end }}", GONE],
    ["    command: [/gone]\n    volumeMounts: {{ toYaml .Mounts }}", ["warning not-found /gone"]],
    ["    securityContext:\n      runAsNonRoot: true\n      {{- toYaml .More | nindent 6 }}", []],
    [
      "    command: [/opt/tool]\n    volumeMounts: [{name: v, mountPath: /opt}]\n  volumes:\n  - name: v\n    {{- toYaml .V | nindent 4 }}",
      ["notice undecided /opt/tool"],
    ],
    ['    command: [sh, -c, "/gone {{ printf "%s}}" .X }}"]', GONE],
    ["    {{- if .A }}\n    command: [server]\n    {{- else }}\n    command: [/gone]\n    {{- end }}", GONE],
    ["    command:\n    {{- if .A }}\n    - env\n    {{- else }}\n    - /opt/tool\n    - /gone\n    {{- end }}", []],
    ["    command: [{{ if .A }}/opt/{{ else }}/bin/{{ end }}tool]", ["notice undecided command"]],
    ["    args:\n{{ toYaml .Args | indent 4 }}\n    - /gone", ["notice undecided command"]],
    [
      "    command: [/opt/apps-own, /gone]\n    securityContext:\n      {{- toYaml .Context | nindent 6 }}\n    {{ .More }}",
      [],
    ],
  ])("%j", async (body, expected) => expect(brief(await filled(body))).toEqual(expected));

  test("keep their lines", async () => expect((await filled("    command: [/gone]")).findings[0].source.line).toBe(7));
});

const crd = (name, version) =>
  stringify({ kind: "CustomResourceDefinition", metadata: { name }, spec: { versions: [version] } });
const chartFiles = (crds = {}) => ({
  "Chart.yaml": "apiVersion: v2\nname: op\nversion: 1.0.0\n",
  "values.yaml": `image: ${IMAGE}\nprogram: /gone\n`,
  "templates/pod.yaml":
    "kind: Pod\nspec:\n  containers:\n  - image: {{ .Values.image }}\n    command: [{{ .Values.program }}]\n",
  ...crds,
});

test("a chart without helm says what to pass instead", async () => {
  vi.stubEnv("PATH", folder());
  expect((await checkWith(folder(chartFiles()))).error).toMatch(/helm is not on PATH.*helm template -f/);
});

withReal(["helm", "kustomize"], "rendering", () => {
  test("a chart, with findings on its template's line", async () => {
    const chart = folder(chartFiles());
    expect((await checkWith(chart)).findings).toMatchObject([
      { path: "/gone", source: { file: join(chart, "templates/pod.yaml"), line: 5 } },
    ]);
  });

  test("a library chart in a folder is passed over", async () => {
    const inFolder = Object.entries(chartFiles()).map(([path, text]) => [`op/${path}`, text]);
    const library = { "common/Chart.yaml": "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n" };
    expect(brief(await checkWith(folder({ ...Object.fromEntries(inFolder), ...library })))).toEqual([
      "error not-found /gone",
    ]);
  });

  test("a private-use character in rendered output is not an unknown value", async () => {
    const chart = folder(chartFiles({ "values.yaml": `image: ${IMAGE}\nprogram: /gone\uE000\n` }));
    expect(brief(await checkWith(chart))).toEqual(["error not-found /gone\uE000"]);
  });

  test("a chart that fails", async () => {
    const chart = folder(chartFiles({ "templates/x.yaml": '{{ required "set a key" .Values.key }}' }));
    expect((await checkWith(chart)).error).toMatch(/set a key.*You can pass rendered output instead/);
  });

  test("a kustomization", async () => {
    const settings = `resources: [pod.yaml]\nimages: [{name: controller, newName: ${IMAGE}}]\n`;
    const root = folder({
      "kustomization.yaml": settings,
      "pod.yaml": stringify({ apiVersion: "v1", ...pod({ image: "controller", command: ["/gone"] }) }),
    });
    expect(brief(await checkWith(root))).toEqual(GONE);
  });

  test("CRDs that are new or changed, against a folder or a package", async () => {
    const old = chartFiles({ "crds/all.yaml": `${crd("same", "v1")}---\n${crd("changed", "v1")}` });
    const chart = folder(
      chartFiles({
        "crds/a.yaml": `# moved\n${crd("same", "v1")}`,
        "crds/b.yaml": crd("changed", "v2"),
        "crds/sub/c.yaml": crd("new", "v1"),
      }),
    );
    const packaged = saved(
      "op.tgz",
      gzipSync(tar(Object.entries(old).map(([name, text]) => file(`op/${name}`, text)))),
    );
    for (const previous of [folder(old), packaged]) {
      const report = await checkWith(chart, { "baseline-workloads": previous });
      expect(brief(report)).toEqual([...GONE, "warning crd-not-upgraded changed", "warning crd-not-upgraded new"]);
    }
    expect((await checkWith(chart, { "baseline-workloads": "/no/such/chart" })).exitCode).toBe(2);
  });
});
