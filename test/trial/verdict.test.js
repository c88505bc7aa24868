// The verdict on what real programs printed (see capture/), and on scripts' own words. The expectations are model-labelled.
import { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { describe, expect, test } from "vitest";
import { makeAuthority } from "../../src/containers/certificates.ts";
import { HELP, LOW_PORT, NO_SPACE } from "../../src/trial/diagnosis.ts";
import { KNOWN_FAILURES } from "../../src/trial/failure/known.ts";
import { ECHOES, lastWordsOf, linesOf } from "../../src/trial/failure/last-words.ts";
import { API_SERVER, isAboutNetwork, NETWORK_PATTERNS } from "../../src/trial/failure/network.ts";
import { FakeCluster } from "../../src/trial/fake-cluster.ts";
import { examine, launchPod } from "../../src/trial/platform-trial.ts";
import { needsBaseline, verdictOf } from "../../src/trial/verdict.ts";
import { SUPERVISORD_EXIT, SUPERVISORD_GAVE_UP } from "../../src/trial/watch/services.ts";
import { userland } from "../support/bases.js";
import { nameOf, planned } from "../support/gate.js";
import { directory, file } from "../support/tar.js";
import { container, deployment, IMAGE, manifest } from "../support/workloads.js";
import CAPTURED from "./capture/captured.json";
import { PROGRAMS } from "./capture/programs.js";

const imageWith = (entries, config) =>
  nameOf({
    layers: [[...userland(), file("app/main"), directory("etc/app"), ...entries]],
    Cmd: ["server"],
    WorkingDir: "/app",
    ...config,
  });
const built = imageWith([]);
const authority = await makeAuthority("test");
const cluster = new FakeCluster(authority);

/** A workload's first pod, or with null the image's own command. */
function prepared(workload = deployment(), inputs = {}, image = built) {
  const given = {
    "trial-start": true,
    ...(workload && { workloads: manifest(workload), "workload-images": IMAGE }),
    ...inputs,
  };
  return planned(image, given, async ({ subject, pods: [pod] }) => ({
    pod,
    subject,
    launch: await launchPod(pod, subject, cluster),
  }));
}

/** An ending is the text of stderr, or `{ stderr, stdout, code, … }`. The code null means that it stays up. */
function tried({ pod, subject, launch }, ending) {
  const {
    stderr = "",
    stdout = "",
    code = 1,
    later = 0,
    ...facts
  } = typeof ending === "string" ? { stderr: ending } : ending;
  const seen = {
    exit: code === null ? undefined : { code },
    seconds: 30,
    stderr: { text: stderr, lastWrite: 0 },
    stdout: { text: stdout, lastWrite: later },
    listeners: [],
    services: {},
    askedForNetwork: linesOf(`${stderr}\n${stdout}`).some(isAboutNetwork),
    ...facts,
  };
  const observations = launch.members.map(() => seen);
  return examine(pod, subject, launch, { observations, incomplete: new Set() }).at(-1);
}

function severityOf(setting, ending, baseline, old = setting) {
  const now = tried(setting, ending);
  const before = baseline !== undefined && needsBaseline(now) ? tried(old, baseline) : undefined;
  return verdictOf(now, before)?.severity ?? "verified";
}

const SAMPLES = PROGRAMS.map(([program, meaning, command]) => ({
  meaning,
  ...CAPTURED.find((row) => row.command === command),
  program,
}));
const real = (program, meaning) => SAMPLES.find((each) => each.program === program && each.meaning === meaning);
const UP = { code: null };
const NO_CLUSTER = real("go", "network");
const PANIC = real("go", "crash");
const secret = { env: [{ name: "API_KEY", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }] };
const mounting = (mountPath, source, main) =>
  deployment({ volumeMounts: [{ name: "v", mountPath }], ...main }, { volumes: [{ name: "v", ...source }] });
const claim = { persistentVolumeClaim: { claimName: "c" } };

describe("what real programs print", () => {
  test.each(SAMPLES)("$program: $meaning", ({ meaning, stdout, stderr }) => {
    const { match, lines, line, isCrash } = lastWordsOf([stderr, stdout].map((text) => ({ text, lastWrite: 0 })));
    const others = {
      network: lines.some(isAboutNetwork),
      "low port": LOW_PORT.test(line),
      "full disk": NO_SPACE.test(line),
      "dead service": SUPERVISORD_EXIT.test(stdout),
      crash: isCrash,
    };
    expect(
      match ? `${match.failure.kind} ${match.culprit}`.trim() : Object.keys(others).find((key) => others[key]),
    ).toBe(meaning);
  });

  test("every pattern matches some of it", () => {
    const lines = SAMPLES.flatMap(({ stdout, stderr }) => linesOf(`${stdout}\n${stderr}`));
    const patterns = [
      ...KNOWN_FAILURES.flatMap((each) => each.patterns),
      ...NETWORK_PATTERNS,
      ...ECHOES,
      ...[API_SERVER, HELP, LOW_PORT, NO_SPACE, SUPERVISORD_EXIT, SUPERVISORD_GAVE_UP],
    ];
    expect(patterns.filter((pattern) => !lines.some((line) => pattern.test(line)))).toEqual([]);
  });

  test("each known failure is an error in a pod that lacks nothing that could cause it", async () => {
    const setting = await prepared(deployment({ command: ["server", "sync", "serve", "--port", "x"], ...secret }));
    const known = SAMPLES.filter(({ meaning }) => /^(option|argument .|code .|program|.*-path|user)/.test(meaning));
    expect(known.length).toBeGreaterThan(80);
    expect(known.filter((sample) => severityOf(setting, { ...sample, code: sample.code || 1 }) !== "error")).toEqual(
      [],
    );
  });
});

describe("a failure that points at what the trial fakes is no error, even where the baseline stays up", () => {
  const plain = deployment();
  test.each([
    ...SAMPLES.filter(({ meaning }) => meaning === "network")
      .slice(1)
      .map((sample) => [sample.program, plain, sample]),
    ["a script that gives up", plain, { stdout: "Still no database, giving up", askedForNetwork: true }],
    ["a check that says nothing", plain, { askedForNetwork: true }],
    [
      "a service that logs to a file",
      plain,
      { ...real("supervisord", "dead service"), code: null, services: { keepDying: true }, askedForNetwork: true },
    ],
  ])("the network: %s", async (_, workload, ending) => {
    const setting = await prepared(workload);
    expect([severityOf(setting, ending), severityOf(setting, ending, UP)]).toEqual(["notice", "warning"]);
  });

  const privileged = { securityContext: { privileged: true } };
  test.each([
    [
      "a tool that could not be downloaded",
      plain,
      { code: 127, stderr: `${real("busybox", "network").stderr}sh: /tmp/tool: not found` },
    ],
    ["a device", plain, "open /dev/net/tun: no such file or directory"],
    ["a privilege", deployment(privileged), "sysctl: error setting key 'vm.max_map_count': Read-only file system"],
    ["a program of the node", mounting("/host", { hostPath: { path: "/" } }, privileged), real("go", "program jq2")],
    [
      "a chroot",
      mounting("/opt/x", { hostPath: { path: "/opt" } }),
      { code: 127, stderr: "chroot: can't execute 'setup': No such file or directory" },
    ],
    ["a service link", plain, "KeyError: 'REDIS_SERVICE_HOST'"],
    ["a placeholder, by its text", deployment(secret), 'strconv.Atoi: parsing "imagegate-placeholder": invalid syntax'],
    ["a placeholder, by its name", deployment(secret), "API_KEY must have 32 characters"],
    ["a Secret's file", mounting("/keys", { secret: { secretName: "s" } }), "open /keys/db: no such file or directory"],
    [
      "a copy of one",
      mounting("/keys", { secret: { secretName: "s" } }),
      "chmod: cannot access '/app/keys/id': No such file or directory",
    ],
    ["a claim's file", mounting("/app", claim), real("node", "missing-path /app/x")],
    [
      "code on a volume",
      mounting("/x", claim, { env: [{ name: "PYTHONPATH", value: "/x" }] }),
      real("python3", "code yaml2"),
    ],
    ["a program on a volume", mounting("/usr/local/bin", { hostPath: { path: "/bin" } }), real("dash", "program jq2")],
    [
      "a default that a Secret would replace",
      deployment({ envFrom: [{ secretRef: { name: "s" } }] }),
      real("node", "closed-path /mnt/x"),
    ],
    [
      "a file from another image",
      deployment(
        { volumeMounts: [{ name: "v", mountPath: "/w" }] },
        {
          volumes: [{ name: "v" }],
          initContainers: [container({ image: "other", volumeMounts: [{ name: "v", mountPath: "/w" }] })],
        },
      ),
      "open /w/x: no such file or directory",
    ],
    [
      "a subcommand that a template writes",
      `kind: Pod\nspec:\n  containers:\n  - image: ${IMAGE}\n    args:\n    - run\n    - {{ .mode }}\n    - --old`,
      real("helm", "option --old"),
    ],
    ["a variable, with no workload", null, real("python3", "crash")],
    ["a value from one", null, real("python3", "argument")],
    ["a config file, with no workload", null, "open /etc/app/config.yaml: no such file or directory"],
  ])("%s", async (_, workload, ending) => {
    const setting = await prepared(workload);
    expect([severityOf(setting, ending), severityOf(setting, ending, UP)]).toEqual(["warning", "warning"]);
  });

  test("what the user says is provided", async () => {
    const setting = await prepared(plain, { provided: "libq.so*\n/app/tool" });
    expect(severityOf(setting, real("python3", "code libq.so.1"), UP)).toBe("warning");
    expect(severityOf(setting, real("go", "program /app/tool"), UP)).toBe("warning");
  });
});

test.each([
  ["a missing file that it survived", "cat: /etc/motd: No such file or directory\nSomething went wrong"],
  ["a missing module that it warned of", "WARNING: No module named 'uvloop', falling back\nbye"],
  ["an option that it ignored", "warning: unknown option --old ignored"],
  ["a complaint on the other stream", { ...real("cat", "missing-path /app/x"), stdout: "Postgres is not up yet" }],
  ["later output on the other stream", { ...real("cat", "missing-path /app/x"), stdout: "bye", later: 500 }],
])("%s is not the reason for an exit", async (_, ending) => {
  expect(severityOf(await prepared(deployment({ args: ["server", "--old"] })), ending)).toBe("warning");
});

const withSecret = {
  containers: [container({ ...secret, volumeMounts: [{ name: "v", mountPath: "/certs" }] })],
  volumes: [{ name: "v", secret: { secretName: "c" } }],
};
const afterWarning = { ...PANIC, stderr: `WARN telemetry: connection refused\n${PANIC.stderr}` };
test.each([
  ["a crash, alone", {}, PANIC, undefined, "warning"],
  ["a crash, where the baseline stays up", {}, PANIC, UP, "error"],
  ["the same in a pod that has fakes, as the baseline had", withSecret, PANIC, UP, "error"],
  ["the same after a connection that it did not need", {}, afterWarning, UP, "error"],
  ["a crash, where the baseline asks for its cluster", {}, PANIC, NO_CLUSTER, "error"],
  ["the same after it has asked for it too", {}, { ...PANIC, askedForNetwork: true }, NO_CLUSTER, "warning"],
  ["a crash, as with the baseline", {}, PANIC, PANIC, "warning"],
  ["a panic in Go's init", {}, real("go", "code"), undefined, "error"],
  ["a variable that the pod lacks", {}, "NODE_ADDRESS is required", UP, "error"],
  ["the same, with no baseline", {}, "NODE_ADDRESS is required", undefined, "warning"],
  ["the same, beside a withheld privilege", { hostPID: true }, real("python3", "crash"), UP, "error"],
  ["a silent crash", withSecret, { code: 139 }, UP, "error"],
  ["a silent exit", {}, { code: 1 }, UP, "error"],
  ["an illegal instruction", {}, { code: 132 }, undefined, "error"],
  ["asking for the cluster", {}, NO_CLUSTER, UP, "notice"],
  ["retrying for ever", {}, { ...NO_CLUSTER, code: null, isRetrying: true }, undefined, "notice"],
  ["a Deployment that ends at once", {}, { code: 0 }, undefined, "warning"],
  ["one that stayed up before", {}, { code: 0 }, UP, "error"],
  ["one that ends for lack of its cluster", {}, { ...NO_CLUSTER, code: 0 }, undefined, "notice"],
  ["a Job that ends", { restartPolicy: "Never" }, { code: 0 }, UP, "verified"],
  ["a low port, alone", {}, real("go", "low port"), undefined, "warning"],
  ["a low port that the baseline could use", {}, real("go", "low port"), UP, "error"],
  ["a low port of the node", { hostNetwork: true }, real("go", "low port"), undefined, "error"],
  ["the trial's limit on memory", {}, { exit: { code: 137, isOutOfMemory: true } }, UP, "notice"],
  ["no workload: it ends", null, { code: 0 }, undefined, "verified"],
  ["no workload: it prints its help", null, { code: 0, stdout: "Usage: server [flags]" }, undefined, "notice"],
  ["no workload: it ends, and the baseline stays up", null, { code: 0 }, UP, "warning"],
  ["no workload: a missing file", null, real("go", "missing-path /app/ui.html"), undefined, "warning"],
  ["no workload: a closed folder", null, real("node", "closed-path /etc/x"), undefined, "error"],
  [
    "no workload: one that was always closed",
    null,
    real("node", "closed-path /etc/x"),
    real("node", "closed-path /etc/x"),
    "warning",
  ],
  [
    "no workload: a call that no longer fits",
    null,
    SAMPLES.find(({ command }) => command.includes("config=1")),
    UP,
    "error",
  ],
])("%s", async (_, spec, ending, baseline, severity) => {
  expect(severityOf(await prepared(spec && deployment({}, spec)), ending, baseline)).toBe(severity);
});

test("a file that came with the baseline is not one that users mount", async () => {
  const [now, old] = [await prepared(null), await prepared(null, {}, imageWith([file("app/ui.html")]))];
  const missing = real("go", "missing-path /app/ui.html");
  expect([severityOf(now, missing, UP, old), severityOf(now, missing, UP)]).toEqual(["error", "warning"]);
});

test("a server's image that ends at once is not verified, and is an error if the baseline served", async () => {
  const setting = await prepared(null, {}, imageWith([], { ExposedPorts: { "80/tcp": {} } }));
  const served = { code: null, listeners: [{ port: 80, protocol: "tcp" }] };
  expect([severityOf(setting, { code: 0 }), severityOf(setting, { code: 0 }, served)]).toEqual(["notice", "error"]);
});

test.each([
  ["VCL compilation failed", "error"],
  ["Missing privilege separation directory: /run/sshd", "error"],
  ["HOST must be given", "warning"],
  ["This needs root privileges", "warning"],
])("for the image alone, where the baseline stays up: %s", async (line, severity) => {
  expect(severityOf(await prepared(null), line, UP)).toBe(severity);
});

test("a flood of output is judged quickly", async () => {
  const setting = await prepared();
  const began = performance.now();
  for (const unit of ["a/", "a ", "'", "A_", "(", "\n", "error: x\n", "open /"])
    tried(setting, `${unit.repeat(500)}\n`.repeat(80));
  expect(performance.now() - began).toBeLessThan(20_000);
});

test("placeholders are well-formed", async () => {
  const env = [{ name: "LIMIT", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1Mi" } } }];
  const setting = await prepared(
    mounting("/tls", { secret: { secretName: "s" } }, { env, args: ["server", "--limit=$(LIMIT)"] }),
  );
  const [{ launch }] = setting.launch.members;
  const [account, tls] = launch.mounts.map(({ files }) =>
    Object.fromEntries(files.flatMap(({ path, text, type }) => (type ? [] : [[path.split("/").at(-1), text]]))),
  );
  expect(launch.argv).toEqual(["server", "--limit=2048"]);
  expect(() => createSecureContext({ cert: tls["tls.crt"], key: tls["tls.key"] })).not.toThrow();
  const own = new X509Certificate(account["ca.crt"]);
  expect([own.ca, own.verify(own.publicKey)]).toEqual([true, true]);
  expect(JSON.parse(Buffer.from(account.token.split(".")[1], "base64url")).sub).toBe(
    "system:serviceaccount:default:default",
  );
});

test("a serving certificate has its names and addresses", async () => {
  const issued = new X509Certificate((await authority.issue(["hook.ns.svc", "127.0.0.9"])).certificate);
  const signer = new X509Certificate(authority.certificate);
  expect([issued.checkHost("hook.ns.svc"), issued.checkIP("127.0.0.9"), issued.checkHost("other")]).toEqual([
    "hook.ns.svc",
    "127.0.0.9",
    undefined,
  ]);
  expect([issued.checkIssued(signer), issued.verify(signer.publicKey)]).toEqual([true, true]);
});

test.each([
  ["StatefulSet", { serviceName: "peers" }, "web-0", "web-0.peers.default.svc.cluster.local"],
  ["Job", { completionMode: "Indexed" }, "web-0", "web-0"],
  ["DaemonSet", {}, "web-x7k2p", "web-x7k2p"],
])("the pod of a %s has its own name", async (kind, more, hostname, fullName) => {
  const { spec, ...rest } = deployment();
  const { network } = (await prepared({ ...rest, kind, spec: { ...spec, ...more } })).launch;
  expect([network.hostname, network.hosts[0][0]]).toEqual([hostname, fullName]);
});
