import { randomUUID } from "node:crypto";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { startSlowEngine } from "../support/engine-proxy.js";
import { brief, cli, nameOf, startCli } from "../support/gate.js";
import { dockerArchive, index } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { launch, until } from "../support/processes.js";
import { goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, startPodmanService, withReal } from "../support/services.js";
import { directory, file, program, symlink } from "../support/tar.js";
import { busybox, evidenceOf, installed, plain, trialChecks, trialFlags } from "../support/trials.js";
import { configMap, container, deployment, manifest } from "../support/workloads.js";

const DAEMON_SET = `- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: {{ .Group.Name }}
  spec:
    template:
      spec:
        hostNetwork: true
        containers:
        - name: reloader
          image: {{ .Misc.image }}
          command: [sh, -c, /usr/local/bin/notify.sh]
          env:
          - {name: address, value: {{ .Group.Address }} }
          volumeMounts:
          - {name: config, mountPath: /etc/balancer}
          - {name: modules, mountPath: /lib/modules, readOnly: true}
          securityContext: {privileged: true}
        volumes:
        - {name: config, configMap: {name: {{ .Group.Name }} }}
        - {name: modules, hostPath: {path: /lib/modules}}
`;

/** Each line must hold, or the container ends with 127 and that line as its output. */
const asserting = (lines) => [
  "sh",
  "-c",
  [
    'for each; do eval "$each" 2>/dev/null || { echo "untrue: $each"; bad=1; }; done',
    "[ $bad ] && exit 127; exec sleep 60",
  ].join("\n"),
  "sh",
  ...lines.map((line) => line.replaceAll("$", "$$$$")),
];

test("with no engine, a trial start is exit 2", async () => {
  const { code, report } = await cli(goodImage(), ["--trial-start"]);
  expect([code, report.error]).toEqual([2, expect.stringContaining("trial starts need Docker or Podman")]);
});

withReal([...BOTH_ENGINES, "podman", "busybox", "kube-scheduler"], "trial starts", () => {
  const podman = `unix://${folder()}/podman.sock`;
  /** The label is handed down to containers and commits, so that what other tests leave is not counted. */
  const mark = randomUUID();
  const shell = (entries = [], config = {}) => plain([busybox(), entries], { Labels: { [mark]: "" }, ...config });
  let scheduler;
  beforeAll(async () => {
    scheduler = nameOf(plain([installed("kube-scheduler")], { Entrypoint: ["kube-scheduler"], User: "65532" }));
    process.env.ftp_proxy = "from-the-runner";
    const stop = await startPodmanService(podman);
    delete process.env.ftp_proxy;
    return stop;
  });

  describe.each(Object.entries({ ...ENGINES, podman }))("%s", (_, DOCKER_HOST) => {
    const options = { env: { DOCKER_HOST, FROM_THE_RUNNER: "yes" } };
    const listed = (kind, ...more) => docker(DOCKER_HOST, [kind, "ls", "-q", "--filter", `label=${mark}`, ...more]);
    afterEach(async () => expect(await Promise.all([listed("container", "-a"), listed("image")])).toEqual(["", ""]));

    test("a real controller passes with good flags, and is blocked with a flag that it does not know", async () => {
      const livenessProbe = { httpGet: { port: 10259, path: "/livez", scheme: "HTTPS" } };
      const pods = [
        deployment(
          { args: ["--leader-elect=false", "--authentication-skip-lookup"], livenessProbe },
          {},
          { name: "good" },
        ),
        deployment({ args: ["--leader-elect=false", "--policy-configmap=old"] }, {}, { name: "bad" }),
      ];
      const registry = await startMemoryRegistry();
      const push = ["--push", "--tag", `${registry.host}/op:v1`];
      const { code, report } = await cli(scheduler, [...trialFlags(pods, 3), ...push], options);
      registry.stop();
      expect([code, registry.requests]).toEqual([1, []]);
      expect(trialChecks(report)).toMatchObject([{ status: "passed", verified: true }, { status: "failed" }]);
      expect(brief(report)).toEqual(["error trial-start-failed kube-scheduler --policy-configmap"]);
      expect(evidenceOf(report.findings[0], "cause")).toContain("unknown flag: --policy-configmap");
    });

    test("the trial itself catches a lost notify.sh from a DaemonSet's template", async () => {
      const flags = [...trialFlags([DAEMON_SET]), "--workload-image", "{{ .Misc.image }}"];
      const quiet = ["--ignore", "not-found", "--ignore", "workload-image"];
      const release = (path) => shell([program(path, "#!/bin/sh\nexec sleep 60\n")]);
      const { code, report } = await cli(release("workspace/notify.sh"), [...flags, ...quiet], options);
      const [finding] = report.findings;
      expect([code, brief(report)[0]]).toEqual([1, "error trial-start-failed sh /usr/local/bin/notify.sh"]);
      expect([finding.source.line, evidenceOf(finding, "exit code")]).toEqual([12, "127"]);
      expect((await cli(release("usr/local/bin/notify.sh"), [...flags, ...quiet], options)).code).toBe(0);
    });

    test("a container gets its pod's setting, and nothing of the host", async () => {
      const account = "/var/run/secrets/kubernetes.io/serviceaccount";
      const mount = (name, mountPath, subPath) => ({ name, mountPath, subPath });
      const status = (field, value) => `grep -q '^${field}:.${value}$' /proc/self/status`;
      const init = (name, script, volumeMounts) => container({ name, command: ["sh", "-ec", script], volumeMounts });
      const main = {
        command: asserting([
          '[ "$(id -u):$(id -g):$PWD" = 1234:5678:/tmp ] && id -G | grep -q 1000680000',
          status("CapBnd", "0*400"),
          status("NoNewPrivs", "1"),
          "! touch /x && ! touch /settings/x",
          "! touch /tmp/x",
          "! touch /run/x",
          "touch /work/x /part/x && echo done >/dev/termination-log",
          '[ -L /settings/..data ] && [ -L /part/out ] && [ "$(busybox stat -c %g /work/order)" = 1000680000 ]',
          '[ "$(busybox stat -Lc %a:%g /keys/id)" = 440:1000680000 ]',
          '[ "$(busybox hostname)" = trial-node ]',
          '[ "$(cat /state/seed)" = seed ] && touch /state/x && grep -q "/state tmpfs" /proc/mounts',
          '[ "$(cat /work/order /part/deep /etc/made.conf)" = 12deepmade ] && [ ! -e /work/hidden ]',
          '[ "$(cat /settings/a /etc/single.conf /settings/inner/b)" = AAB ]',
          '[ "$PLAIN $OWN $POD $SECRET" = "text image web-5c7b9d8f46-x7k2p imagegate-placeholder" ]',
          `[ $KUBERNETES_SERVICE_HOST = 127.0.0.1 ] && grep -q CERTIFICATE ${account}/ca.crt && [ -s ${account}/token ]`,
          '[ -z "$FROM_THE_RUNNER$ftp_proxy$(ls /node)" ] && [ ! -e /odd* ] && ! grep -q eth /proc/net/dev',
          "cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max | grep -qx 1024",
          "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes | grep -qx 2147483648",
        ]),
        workingDir: "/tmp",
        env: [
          { name: "PLAIN", value: "text" },
          { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
          { name: "SECRET", valueFrom: { secretKeyRef: { name: "s", key: "k" } } },
        ],
        securityContext: {
          runAsGroup: 5678,
          readOnlyRootFilesystem: true,
          allowPrivilegeEscalation: false,
          capabilities: { drop: ["ALL"], add: ["NET_BIND_SERVICE", "SYS_ADMIN"] },
        },
        volumeMounts: [
          mount("work", "/work"),
          mount("work", "/part", "sub"),
          mount("work", "/etc/made.conf", "made"),
          mount("settings", "/settings"),
          mount("settings", "/settings/inner"),
          mount("settings", "/etc/single.conf", "a"),
          mount("keys", "/keys"),
          mount("node", "/node"),
          mount("node", "/odd,name:rw"),
        ],
      };
      const pod = deployment(main, {
        hostPID: true,
        hostNetwork: true,
        securityContext: { runAsUser: 1234, fsGroup: 1000680000 },
        initContainers: [
          init(
            "first",
            "sleep 0.2; printf 1 >/work/order; mkdir /work/sub; busybox ln -s ../../../bin /work/sub/out; printf deep >/work/sub/deep",
            [mount("work", "/work")],
          ),
          init("second", "cat /etc/b >/dev/null; printf 2 >>/w/order; printf made >/w/made", [
            mount("work", "/w"),
            mount("settings", "/etc/b", "b"),
          ]),
        ],
        volumes: [
          { name: "work", emptyDir: {} },
          { name: "settings", configMap: { name: "settings" } },
          { name: "keys", secret: { secretName: "s", defaultMode: 0o400, items: [{ key: "k", path: "id" }] } },
          { name: "node", hostPath: { path: folder({ "of-the-host": "" }) } },
        ],
      });
      const built = shell(
        [
          file("work/hidden"),
          file("etc/made.conf"),
          directory("run", { mode: 0o777 }),
          symlink("var/run", "/run"),
          directory("state", { uid: 1234 }),
          file("state/seed", "seed"),
        ],
        {
          Volumes: { "/state": {} },
          Env: ["OWN=image"],
        },
      );
      const { report } = await cli(built, [...trialFlags([pod, configMap({ a: "A", b: "B" })], 2)], options);
      expect([
        report.error,
        report.findings.map((each) => evidenceOf(each, "stdout") || evidenceOf(each, "cause") || each.message),
      ]).toEqual([null, []]);
      expect(trialChecks(report).map(({ verified }) => verified)).toEqual([true, true, true]);
    });

    test("the user's own untagged image outlives the layers that a trial and a structure test put on it", async () => {
      const built = shell([file("etc/own.conf", randomUUID())], { Cmd: ["sleep", "60"] });
      const [id] = /[\da-f]{64}/.exec(await docker(DOCKER_HOST, ["load"], { input: dockerArchive(built, []) }));
      const main = {
        securityContext: { readOnlyRootFilesystem: true },
        volumeMounts: [{ name: "c", mountPath: "/etc/own.conf", subPath: "a" }],
      };
      const pod = deployment(main, { volumes: [{ name: "c", configMap: { name: "settings" } }] });
      const suite = saved("tests.yaml", "schemaVersion: 2.0.0\ncommandTests: [{name: t, setup: [[id]], command: id}]");
      const flags = [...trialFlags([pod, configMap({ a: "A" })]), "--structure-test", suite];
      const { report } = await cli(`sha256:${id}`, flags, options);
      expect(brief(report)).toEqual([]);
      expect(await docker(DOCKER_HOST, ["rmi", id])).toContain(id);
    });

    test("a later run removes what a killed one left, and not what a live one uses", async () => {
      const TMPDIR = folder();
      const run = (seconds) => {
        const image = nameOf(shell([file("own", randomUUID())], { Cmd: ["sleep", "600"] }));
        return startCli(["check", image, ...trialFlags([], seconds)], { env: { ...options.env, TMPDIR } });
      };
      const madeBy = async ({ child }) => {
        const lists = [["ps", "-a"], ["volume", "ls"], ["images"]].map((list) => docker(DOCKER_HOST, list));
        const lines = (await Promise.all(lists)).join("\n").split("\n");
        return lines.filter((line) => new RegExp(`imagegate-\\w+-${child.pid}-`).test(line)).length;
      };
      const [killed, alive] = [run(200), run(200)];
      await until(async () => (await listed("container")).split("\n").length === 2, "both containers");
      try {
        // Counted first, since a run of another test may be the one that removes them.
        const [before, ofKilled] = [await madeBy(alive), await madeBy(killed)];
        killed.child.kill("SIGKILL");
        await killed.done;
        const { code } = await run(1).done;
        await until(async () => (await madeBy(killed)) === 0, "the removal of what it left");
        expect([code, ofKilled > 3, (await madeBy(alive)) >= before]).toEqual([0, true, true]);
      } finally {
        alive.child.kill("SIGINT");
        await alive.done;
      }
    });

    test("removes its containers, volumes and image when it is cancelled", async () => {
      const { child, done } = startCli(
        ["check", nameOf(shell([], { Cmd: ["sleep", "600"] })), ...trialFlags([], 100)],
        options,
      );
      await until(() => listed("container"), "the container");
      const format = "{{range .Mounts}}{{.Name}}{{end}}";
      const volume = await docker(DOCKER_HOST, ["inspect", "--format", format, await listed("container")]);
      child.kill("SIGINT");
      expect([(await done).code, volume]).toEqual([130, expect.stringMatching(/^imagegate-/)]);
      expect(await docker(DOCKER_HOST, ["volume", "ls", "-q"])).not.toContain(volume);
    });
  });

  const options = { env: { DOCKER_HOST: ENGINES.classic } };
  /** Counts the requests that reach the engine. */
  async function watched(target, flags) {
    const requests = [];
    const proxy = await startSlowEngine(ENGINES.classic, (line) => void requests.push({ line, at: performance.now() }));
    const result = await cli(target, flags, { env: { DOCKER_HOST: proxy.url } });
    proxy.stop();
    return { ...result, requests };
  }

  test("a pod that two files describe is started once", async () => {
    const pod = deployment({ command: ["id"] }, { restartPolicy: "Never" });
    const { report, requests } = await watched(shell(), [...trialFlags([pod]), "--workload", manifest(pod)]);
    expect(trialChecks(report).map(({ verified }) => verified)).toEqual([true, true]);
    // Its sandbox, and its container.
    expect(requests.filter(({ line }) => line.endsWith("/start"))).toHaveLength(2);
  });

  test("a failure points at its argument, stays text, and can be repeated with the command that it shows", async () => {
    const name = `repeated:${mark}`;
    const script = '#!/bin/sh\necho "::error::$(id -u) $TEXT" >&2\necho "unknown flag: $2" >&2\nexit 3\n';
    await docker(ENGINES.classic, ["load"], { input: dockerArchive(shell([program("app", script)]), [name]) });
    const env = [
      { name: "TEXT", value: "it's\n$HOME" },
      { name: "API_TOKEN", value: "hunter2" },
    ];
    const pod = deployment({ command: ["/app"], args: ["run", "--gone"], env, securityContext: { runAsUser: 7 } });
    const { stdout, report } = await cli(name, trialFlags([pod]), options);
    const [finding] = report.findings;
    const again = await launch("bash", ["-c", evidenceOf(finding, "repeat").split("\n")[0]], {
      env: { ...process.env, ...options.env, TEXT: env[0].value },
    }).done;
    await docker(ENGINES.classic, ["rmi", name]);
    expect([again.code, again.stderr]).toEqual([3, "::error::7 it's\n$HOME\nunknown flag: --gone\n"]);
    expect(evidenceOf(finding, "stderr")).toBe(again.stderr.trimEnd());
    expect(finding.source.line).toBe(16);
    expect(stdout).not.toMatch(/^\s*::|hunter2/m);
  });

  test("a platform that the host cannot run is not verified", async () => {
    const foreign = plain([[program("app", elf({ arch: "s390x" }))]], { platform: "linux/s390x", Cmd: ["/app"] });
    const { code, stdout, report } = await cli(index(shell([], { Cmd: ["id"] }), foreign), trialFlags(), options);
    expect([code, trialChecks(report)]).toMatchObject([0, [{ verified: true }, { status: "skipped" }]]);
    expect(stdout).toMatch(/this amd64 host cannot run linux\/s390x.*1 not verified/s);
    expect((await cli(foreign, [...trialFlags(), "--fail-on", "notice"], options)).code).toBe(1);
  });

  test("a trial that passes settles what reading could not verify, also with fail-on: notice", async () => {
    const volumeMounts = [{ name: "tools", mountPath: "/tools" }];
    const copy = container({
      name: "copy",
      command: ["sh", "-c", "cat /server >/tools/run; busybox chmod +x /tools/run"],
      volumeMounts,
    });
    const pod = deployment(
      { command: ["/tools/run"], volumeMounts },
      { initContainers: [copy], volumes: [{ name: "tools" }] },
    );
    const built = shell([file("server", "#!/bin/sh\nexec sleep 60\n")]);
    const flags = [...trialFlags([pod]), "--fail-on", "notice"];
    const read = await cli(built, flags.slice(2), options);
    expect([read.code, new Set(brief(read.report))]).toEqual([1, new Set(["notice undecided /tools/run"])]);
    const { code, report } = await cli(built, flags, options);
    expect([code, report.findings, report.checks.filter(({ verified }) => !verified)]).toEqual([0, [], []]);
  });

  test("nothing is started once a static check has failed", async () => {
    const { code, report, requests } = await watched(shell([], { Cmd: ["/gone"] }), ["--trial-start"]);
    expect([code, requests, trialChecks(report)]).toMatchObject([1, [], [{ status: "skipped" }]]);
  });
});
