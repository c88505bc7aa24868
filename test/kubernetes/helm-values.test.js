import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RunContext } from "../../src/foundation/context.ts";
import { readWorkloads } from "../../src/kubernetes/workloads.ts";
import { parseOptions } from "../../src/options/options.ts";
import { brief, silentLog } from "../support/gate.js";
import { repository } from "../support/repositories.js";
import { folder, saved } from "../support/scratch.js";
import { withReal } from "../support/services.js";
import { checkWorkloads, deployment, IMAGE, manifest } from "../support/workloads.js";

const TEMPLATE = `kind: Pod
apiVersion: v1
spec:
  containers:
    - name: main
      image: ${IMAGE}:{{ required "tag is required" .Values.tag }}
      env:
        {{- toYaml .Values.env | nindent 8 }}
`;

const FILES = {
  "Chart.yaml": "apiVersion: v2\nname: op\nversion: 1.0.0\n",
  "values.yaml": "env: []\n",
  "templates/pod.yaml": TEMPLATE,
};
const chart = folder(FILES);
const withValues = (...files) => checkWorkloads(chart, { "helm-values": files, tags: `${IMAGE}:v2.0.0` });

withReal(["helm"], "helm-values", () => {
  const [old, current] = ["v1.0.0", "v2.0.0"].map((tag) => saved("values.yaml", `tag: ${tag}\n`));

  test("are suggested where a chart cannot be rendered", async () =>
    expect((await withValues()).error).toMatch(/tag is required.*helm-values/s));

  test("the later file wins, and a finding points at the template", async () => {
    expect(brief(await withValues(old, current))).toEqual([]);
    const file = join(chart, "templates/pod.yaml");
    expect((await withValues(current, old)).findings).toMatchObject([{ severity: "error", source: { file, line: 6 } }]);
    const env = saved("env.yaml", "env: [{name: AGENT_IMAGE, value: REPLACE_IMAGE}]");
    expect((await withValues(current, env)).findings).toMatchObject([{ source: { file, line: 7 } }]);
  });

  test.each([
    ["a,b.yaml", "tag: v2.0.0"],
    ["windows.yaml", Buffer.from("\ufefftag: v2.0.0\r\n", "utf16le")],
    ["values.json", '{"tag": "v2.0.0"}'],
  ])("%s is read", async (name, content) =>
    expect(brief(await withValues(old, saved(name, content), saved("empty.yaml", "# Nothing yet\n")))).toEqual([]),
  );
});

withReal(["helm", "git"], "with baseline-ref", () => {
  test("the last release gets the values as they were, or else as they are", async () => {
    const path = await repository({ ...FILES, "ci/a.yaml": "tag: old" }, "v1", {
      "ci/a.yaml": "tag: new",
      "ci/b.yaml": "added: true",
    });
    const raw = { image: ["op"], workloads: [path], "workload-images": [IMAGE], "baseline-ref": ["v1"] };
    const context = new RunContext(silentLog);
    try {
      const { previous } = await readWorkloads(
        context,
        parseOptions({ ...raw, "helm-values": [join(path, "ci/*.yaml")] }),
      );
      expect(previous.sources[0].values.map((file) => readFileSync(file, "utf8"))).toEqual(["tag: old", "added: true"]);
    } finally {
      await context.close();
    }
  });
});

test.each([
  ["tag=v2.0.0\n", /^helm-values: .*values\.yaml:1: a values file must be a mapping/],
  ["tag: a\n  b: [\n", /^helm-values: .*values\.yaml:\d: not valid YAML/],
])("%j is refused", async (text, message) =>
  expect((await withValues(saved("values.yaml", text))).error).toMatch(message),
);

test("values that nothing would use are refused", async () => {
  expect((await withValues("gone.yaml")).error).toMatch(/^helm-values: cannot read gone.yaml: no such file/);
  const inputs = { "helm-values": saved("values.yaml", "a: 1") };
  expect((await checkWorkloads(manifest(deployment()), inputs)).error).toMatch(/have no chart/);
});
