import { describe, expect, test } from "vitest";
import { UNKNOWN } from "../../src/domain/unknown.ts";
import { globMatcher } from "../../src/foundation/glob.ts";
import { brief } from "../support/gate.js";
import {
  checkWorkloads,
  configMap,
  container,
  deployment,
  IMAGE,
  mainOf,
  manifest,
  requirementsOf,
  yaml,
} from "../support/workloads.js";

const settings = configMap({ "run.sh": "#!/bin/sh\n/gone\n", level: "debug" });
const ref = { name: "settings" };

describe("volumes", () => {
  const mounting = (volume, mount, spec, metadata) =>
    deployment(
      { command: ["/v/run.sh"], volumeMounts: [{ name: "v", mountPath: "/v", ...mount }] },
      { volumes: [{ name: "v", ...volume }], ...spec },
      metadata,
    );
  const mountOf = async (...documents) => (await mainOf(manifest(...documents))).container.mounts.at(-1);
  const listing = ({ content, files }) =>
    files?.map(({ path, mode, gid }) => `${path} ${mode.toString(8)} ${gid}`) ?? content;
  const items = [{ key: "run.sh", path: "bin/go", mode: 0o500 }];

  test.each([
    ["every key", [{ configMap: ref }], ["run.sh 644 0", "level 644 0"]],
    ["defaultMode", [{ configMap: { ...ref, defaultMode: 493 } }], ["run.sh 755 0", "level 755 0"]],
    ["items", [{ configMap: { ...ref, items } }], ["bin/go 500 0"]],
    [
      "an optional key that is missing",
      [{ configMap: { ...ref, optional: true, items: [{ key: "x", path: "x" }] } }],
      [],
    ],
    ["fsGroup", [{ configMap: { ...ref, items } }, {}, { securityContext: { fsGroup: 7 } }], ["bin/go 540 7"]],
    ["a file as subPath", [{ configMap: ref }, { subPath: "level" }], [" 644 0"]],
    ["a folder as subPath", [{ configMap: { ...ref, items } }, { subPath: "bin" }], ["go 500 0"]],
    ["a subPath that is not there", [{ configMap: ref }, { subPath: "x" }], []],
    [
      "projected",
      [{ projected: { sources: [{ configMap: { ...ref, items } }, { serviceAccountToken: { path: "token" } }] } }],
      ["bin/go 500 0", "token 644 0"],
    ],
    ["projected with a whole Secret", [{ projected: { sources: [{ configMap: ref }, { secret: ref }] } }], "unknown"],
    ["a ConfigMap from elsewhere", [{ configMap: { name: "other", optional: true } }], "unknown"],
    ["a Secret", [{ secret: { secretName: "settings" } }], "unknown"],
  ])("%s", async (_, args, expected) => expect(listing(await mountOf(mounting(...args), settings))).toEqual(expected));

  test("a mode with a leading zero is octal", async () => {
    const text = yaml(mounting({ configMap: { ...ref, defaultMode: 1 } })).replace(
      "defaultMode: 1",
      "defaultMode: 0750",
    );
    expect(listing(await mountOf(text, settings))[0]).toBe("run.sh 750 0");
  });

  test.each([
    ["in another namespace", [configMap({ a: "" }, { namespace: "b" })], "unknown"],
    [
      "in its own namespace",
      [configMap({ a: "" }, { namespace: "b" }), configMap({ b: "" }, { namespace: "a" })],
      ["b 644 0"],
    ],
    ["given twice, with other content", [configMap({ a: "1" }), configMap({ a: "2" })], "unknown"],
    ["empty, to be filled later", [configMap({})], "unknown"],
    [
      "filled by the cluster",
      [configMap({ a: "" }, { labels: { "config.openshift.io/inject-trusted-cabundle": "true" } })],
      "unknown",
    ],
    [
      "filled by a template",
      ["kind: ConfigMap\nmetadata: {name: settings}\ndata:\n  a: b\n  {{- toYaml .More | nindent 2 }}\n"],
      "unknown",
    ],
  ])("a ConfigMap that is %s", async (_, others, expected) =>
    expect(listing(await mountOf(mounting({ configMap: ref }, {}, {}, { namespace: "a" }), ...others))).toEqual(
      expected,
    ),
  );

  test.each([
    [{ configMap: ref }, {}, "the ConfigMap volume v", true],
    [{ secret: {} }, {}, "the Secret volume v", true],
    [{ hostPath: { path: "/" } }, { readOnly: true }, "the hostPath volume v", true],
    [{ persistentVolumeClaim: { readOnly: true } }, {}, "the persistent volume v", true],
    [{}, {}, "the emptyDir volume v", undefined],
  ])("%j has its label", async (volume, mount, label, isReadOnly) => {
    const found = await mountOf(mounting(volume, mount));
    expect([found.label, found.isReadOnly]).toEqual([label, isReadOnly]);
  });

  test("a ConfigMap's script is followed, from another file too, and needs its execute bit", async () => {
    const run = async (defaultMode) =>
      brief(await checkWorkloads([manifest(mounting({ configMap: { ...ref, defaultMode } })), manifest(settings)]));
    expect(await run(0o755)).toEqual(["error not-found /gone"]);
    expect(await run(0o644)).toEqual(["error not-executable /v/run.sh"]);
  });
});

describe("variables", () => {
  const from = (key, optional) => ({ configMapKeyRef: { ...ref, key, optional } });
  const stateOf = async (name, ...args) => {
    const { env, otherVariables } = (
      await mainOf(manifest(deployment(...args), settings), { provided: "$GIVEN" }, { Env: ["OWN=1"] })
    ).container;
    return env.get(name) ?? (otherVariables.some((glob) => globMatcher(glob)(name)) ? "maybe" : "unset");
  };
  test.each([
    ["A", [], "unset"],
    ["GIVEN", [], UNKNOWN],
    ["HOSTNAME", [], "maybe"],
    ["DB_SERVICE_HOST", [], "maybe"],
    ["DB_SERVICE_HOST", [{}, { enableServiceLinks: false }], "unset"],
    ["KUBERNETES_SERVICE_HOST", [{}, { enableServiceLinks: false }], "maybe"],
    ["A", [{ env: [{ name: "A", valueFrom: from("level") }] }], "debug"],
    ["A", [{ env: [{ name: "A", valueFrom: from("x", true) }] }], "unset"],
    ["P_level", [{ envFrom: [{ prefix: "P_", configMapRef: ref }] }], "debug"],
    ["A", [{ envFrom: [{ configMapRef: ref }] }], "unset"],
    ["level", [{ envFrom: [{ configMapRef: ref }, { secretRef: ref }] }], UNKNOWN],
    ["A", [{ envFrom: [{ secretRef: ref }] }], "maybe"],
    ["OWN", [{ envFrom: [{ secretRef: ref }] }], UNKNOWN],
    ["OWN", [{ envFrom: [{ prefix: "P_", secretRef: ref }] }], "1"],
    ["A", [{ envFrom: [{ prefix: "P_", secretRef: ref }] }], "unset"],
    ["A", [{ env: "{{ toYaml .Env }}" }], "maybe"],
    ["A", [{ resources: { limits: { "example.com/card": 1 } } }], "maybe"],
    ["A", [{}, {}, { annotations: { "instrumentation.opentelemetry.io/inject-java": "true" } }], "maybe"],
    ["A", [{}, {}, { annotations: { "sidecar.istio.io/inject": "true" } }], "unset"],
    ["AZURE_CLIENT_ID", [{}, {}, { labels: { "azure.workload.identity/use": "true" } }], "maybe"],
  ])("%s with %j", async (name, args, expected) => expect(await stateOf(name, ...args)).toBe(expected));

  test("OLM adds its own, and the controller of a custom resource may add any", async () => {
    const { spec } = deployment();
    const csv = { kind: "ClusterServiceVersion", spec: { install: { spec: { deployments: [{ name: "d", spec }] } } } };
    const ofOlm = await mainOf(manifest(csv));
    expect(ofOlm.container.otherVariables).toContain("OPERATOR_CONDITION_NAME");
    expect(ofOlm.mustStayUp).toBe(true);
    expect(await mainOf(manifest({ kind: "Database", spec }))).toMatchObject({
      mustStayUp: false,
      container: { otherVariables: ["*"] },
    });
  });

  test("a probe sees literal values only, and a hook sees none", async () => {
    const exec = { exec: { command: ["$(A)", "$(B)", "$(C)", "$(level)"] } };
    const env = [
      { name: "A", value: "a" },
      { name: "B", value: "$(A)" },
      { name: "C", valueFrom: from("level") },
    ];
    const main = {
      env,
      envFrom: [{ configMapRef: ref }],
      args: exec.exec.command,
      livenessProbe: exec,
      lifecycle: { preStop: exec },
    };
    const commands = (await requirementsOf(manifest(deployment(main), settings))).filter(
      ({ kind }) => kind === "command",
    );
    expect(commands.slice(1).map(({ argv, runsLater }) => [argv.join(" "), runsLater])).toEqual([
      ["env a a debug debug", undefined],
      ["a $(A)  $(level)", true],
      ["$(A) $(B) $(C) $(level)", true],
    ]);
  });

  test("the baseline learns what the workloads name", async () => {
    const main = { args: ["--plan=/srv/plan"], env: [{ name: "T", value: "/templates" }] };
    const { mentions } = (await requirementsOf(manifest(deployment(main)))).find(({ kind }) => kind === "baseline");
    expect(mentions.map(({ text, need }) => [text, need.by])).toEqual([
      ["--plan=/srv/plan", "Deployment web, container main"],
      ["/templates", "Deployment web, container main, variable T"],
    ]);
  });
});

describe("a variable that something else adds to `env`", () => {
  const indexed = ({ spec, ...rest }) => ({ ...rest, kind: "Job", spec: { ...spec, completionMode: "Indexed" } });
  const using = (name, ...rest) => deployment({ command: ["sh", "-ec", `n=$(${name}); exec env`] }, ...rest);
  test.each([
    ["the Job controller", indexed(using("JOB_COMPLETION_INDEX")), {}, []],
    ["provided", using("SHARD"), { provided: "$SHARD" }, []],
    ["a webhook", using("DAPR_APP", {}, { annotations: { "dapr.io/enabled": "true" } }), {}, []],
    ["nothing", using("SHARD"), {}, ["error not-found SHARD"]],
  ])("is no command: %s", async (_, workload, inputs, expected) =>
    expect(brief(await checkWorkloads(manifest(workload), inputs))).toEqual(expected),
  );
});

describe("a pod that no platform of the image can run", () => {
  const beside = (spec) => manifest(deployment(), deployment({ command: ["/gone.exe"] }, spec, { name: "other" }));
  test.each([
    [{ nodeSelector: { "kubernetes.io/arch": "arm64" } }, 1],
    [{ nodeSelector: { "kubernetes.io/os": "windows" } }, 0],
    [{ os: { name: "windows" } }, 0],
  ])("%j gives %i with fail-on: notice", async (spec, exitCode) => {
    const report = await checkWorkloads(beside(spec), { "fail-on": "notice" });
    const messages = report.findings.map(({ message }) => message);
    expect([report.exitCode, messages]).toEqual([
      exitCode,
      exitCode ? ["Deployment other is not verified: it is for arm64, which this image lacks"] : [],
    ]);
  });
});

describe("starts", () => {
  test.each([
    [deployment(), true],
    [deployment({ stdin: true }), false],
    [{ ...deployment(), kind: "Job" }, false],
    [{ kind: "Pod", spec: { restartPolicy: "Never", containers: [container()] } }, false],
  ])("%j must stay up: %s", async (document, expected) =>
    expect((await mainOf(manifest(document))).mustStayUp).toBe(expected),
  );

  test("writable is asked of each container, or else of the image", async () => {
    const asked = async (...args) =>
      (await requirementsOf(...args))
        .filter(({ kind }) => kind === "writable")
        .map((each) => [each.name, each.container.hasReadOnlyRoot]);
    const workload = manifest(deployment({ securityContext: { readOnlyRootFilesystem: true } }));
    expect(await asked(workload, { writable: "/data" })).toEqual([
      ["Deployment web, container main: writable /data", true],
    ]);
    expect(await asked([], { writable: "/data", "workload-images": [] })).toEqual([["writable /data", undefined]]);
  });
});

describe("a program that an init container hands over", () => {
  const init = (name, command, image = IMAGE) => ({
    name,
    image,
    command,
    volumeMounts: [{ name: "v", mountPath: "/out" }],
  });
  const copy = init("copy", ["cp", "/agent", "/out/agent"]);
  const copied = async (main, mount, initContainers = [copy]) => {
    const user = { image: "router", volumeMounts: [{ name: "v", mountPath: "/in/", ...mount }], ...main };
    const all = await requirementsOf(
      manifest(deployment(user, { initContainers, volumes: [{ name: "v", emptyDir: {} }] })),
    );
    return all
      .filter(({ kind }) => kind === "copied")
      .map(({ path, container }) => `${path} ${container.mounts.at(-1).content}`);
  };
  test.each([
    [[{ command: ["/in/agent"] }], ["/out/agent empty"]],
    [[{ command: ["./agent"], workingDir: "/in" }], ["/out/agent empty"]],
    [[{ command: ["/bin/sh", "-c", "exec /in/agent --flag"] }], ["/out/agent empty"]],
    [[{ readinessProbe: { exec: { command: ["/in/agent"] } } }], ["/out/agent empty"]],
    [[{ command: ["/in"] }, { subPath: "bin/agent" }], ["/out/bin/agent empty"]],
    [[{ command: ["/inside/agent"] }], []],
    [[{ args: ["/in/agent"] }], []],
    [[{ command: ["sh", "-c", "/in/agent || true"] }], []],
    [[{ command: ["/in/tool"] }, {}, [init("first", [], "tools"), copy]], []],
    [[{ command: ["/in/agent"] }, {}, [init("first", [], "tools"), copy]], ["/out/agent unknown"]],
  ])("%j", async (args, expected) => expect(await copied(...args)).toEqual(expected));
});

describe("security", () => {
  const under = (scc, securityContext) =>
    manifest(deployment({ securityContext }, {}, scc && { annotations: { "openshift.io/required-scc": scc } }));

  test.each([
    ["restricted-v2", {}, "1000680000:0"],
    ["restricted-v2", { "run-as": "1000990000:0" }, "1000990000:0"],
    ["nonroot-v2", { "run-as": "1000990000:0" }, "app:"],
    ["anyuid", {}, "app:"],
    ["our-own", { "run-as": "1000990000:0" }, "1000990000:0"],
  ])("the user under %s with %j", async (scc, inputs, expected) => {
    const { name, group = "" } = (await mainOf(under(scc), inputs, { User: "app:50" })).container.user;
    expect(`${name}:${group}`).toBe(expected);
  });

  test("nonroot-v2 refuses root, also without runAsNonRoot", async () => {
    expect(brief(await checkWorkloads(under("nonroot-v2")))).toEqual(["error run-as-non-root root"]);
    expect(brief(await checkWorkloads(under("restricted-v2", { runAsNonRoot: true })))).toEqual([]);
  });

  test.each([
    ["restricted-v2", {}, []],
    ["nonroot-v2", { add: ["CAP_NET_BIND_SERVICE"] }, ["NET_BIND_SERVICE"]],
    [undefined, { drop: ["ALL"], add: ["CAP_NET_ADMIN", "net_raw"] }, ["NET_RAW"]],
  ])("capabilities under %s with %j", async (scc, capabilities, expected) =>
    expect([...(await mainOf(under(scc, { capabilities }))).container.capabilities.granted]).toEqual(expected),
  );
});
