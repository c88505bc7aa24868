// "Verified" means ready. Real servers, probes and supervisors, on a real engine.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, nameOf } from "../support/gate.js";
import { folder } from "../support/scratch.js";
import { ENGINES, withReal } from "../support/services.js";
import { file, program, symlink } from "../support/tar.js";
import { busybox, evidenceOf, installed, plain, trialChecks, trialFlags } from "../support/trials.js";
import { container, deployment } from "../support/workloads.js";

const options = { env: { DOCKER_HOST: ENGINES.classic } };
const tools = ["httpd", "dd", "yes", "head"].map((name) => symlink(`bin/${name}`, "busybox"));
const shell = (entries = [], config = {}) =>
  nameOf(plain([busybox(), [...tools, file("www/healthz", "ok"), ...entries]], config));
const SERVE = "exec httpd -f -p 8081 -h /www";
const pod = (name, script, main, spec) => deployment({ command: ["sh", "-c", script], ...main }, spec, { name });
const get = (port, path = "/healthz") => ({ readinessProbe: { httpGet: { port, path } } });

/** For each pod's name: "verified", or its finding. */
function verdictsOf(report) {
  const entries = trialChecks(report).map(({ name, verified, findings: [first] }) => {
    const { severity, rule, message } = report.findings[first] ?? {};
    return [
      /Deployment (\S+),/.exec(name)?.[1] ?? name,
      verified ? "verified" : `${severity} ${rule}: ${message.replace(/.*?(failed|not verified): /, "")}`,
    ];
  });
  return report.error ?? Object.fromEntries(entries);
}
const tryPods = async (pods, image = shell(), flags = []) =>
  verdictsOf((await cli(image, [...trialFlags(pods), ...flags], options)).report);
const saying = (start) => expect.stringMatching(new RegExp(`^${start}`));

withReal(["DOCKER_CLASSIC", "busybox"], "a trial start waits for a condition", { concurrent: true }, () => {
  test("probes that pass end it early", async () => {
    const pods = [
      pod("http", `sleep 3; ${SERVE}`, {
        ...get("web"),
        ports: [{ name: "web", containerPort: 8081 }, { containerPort: 9443 }],
      }),
      pod("tcp", SERVE, { livenessProbe: { tcpSocket: { port: 8081 } } }),
      pod("exec", "sleep 2; touch /tmp/up; exec sleep 99", { startupProbe: { exec: { command: ["cat", "/tmp/up"] } } }),
      pod("port", `sleep 3; ${SERVE}`, { ports: [{ containerPort: 8081 }] }),
    ];
    const { report, stderr } = await cli(shell(), trialFlags(pods), options);
    expect(verdictsOf(report)).toEqual({ http: "verified", tcp: "verified", exec: "verified", port: "verified" });
    expect(stderr).toContain("Deployment port, container main: it listens on 8081");
  });

  test("a program that serves, and fails its own probe", async () => {
    const pods = [
      pod("port", SERVE, get(9440)),
      pod("path", SERVE, get(8081, "/readyz")),
      pod("loopback", "exec httpd -f -p 127.0.0.1:8081 -h /www", get(8081)),
      pod("tls", SERVE, { readinessProbe: { httpGet: { port: 8081, scheme: "HTTPS" } } }),
    ];
    expect(await tryPods(pods)).toMatchObject({
      port: "error probe-failed: its readinessProbe fails: nothing answers on port 9440, but it passes on port 8081",
      path: "error probe-failed: its readinessProbe fails: GET /readyz on port 8081 answers 404",
      loopback: saying("error probe-failed: .*except on 127.0.0.1"),
      tls: expect.stringContaining("its readinessProbe fails"),
    });
  });

  test("a probe that may be waiting for something else", async () => {
    const pods = [
      pod("cluster", "httpd -p 8080; until nc 127.0.0.1 443 2>/dev/null; do sleep 4; done", get(8081)),
      pod(
        "sidecar",
        SERVE,
        {},
        { containers: [container({ command: ["sh", "-c", SERVE], ...get(9808) }), { name: "health", image: "other" }] },
      ),
      pod("configured", SERVE, { ...get(9440), envFrom: [{ secretRef: { name: "settings" } }] }),
      pod("moved", "httpd -p 8081 -h /www; until nc 127.0.0.1 443 2>/dev/null; do sleep 4; done", get(9440)),
    ];
    expect(await tryPods(pods)).toEqual({
      cluster: "notice undecided: it is waiting for the network",
      sidecar: saying("notice undecided: .*the port of health, which is not started"),
      configured: saying("warning probe-failed: .*lacks the variables that the cluster adds"),
      moved: saying("warning probe-failed: .*but it passes on port 8081"),
    });
  });

  test("a crash that comes after the least time", async () => {
    const spin = 'i=0; while [ $i -lt 1500000 ]; do i=$((i + 1)); done; echo "panic: late" >&2; exit 2';
    const pods = [
      pod("asleep", "sleep 7; exec $0x", {}),
      pod("busy", spin.replaceAll("$", "$$$$")),
      pod("silent", "exec sleep 99", { ports: [{ containerPort: 80 }] }),
      pod(
        "retrying",
        "nc 127.0.0.1 5432 2>/dev/null; sleep 99 & busybox usleep 7000000; echo 'REGION_NAME is required'; exit 1",
      ),
    ];
    expect(await tryPods(pods, shell(), ["--ignore", "not-found"])).toEqual({
      asleep: saying("error trial-start-failed: it cannot run shx"),
      busy: saying("warning trial-start-failed: it exited with 2"),
      silent: saying("notice undecided: it did not listen on 80"),
      retrying: saying("warning trial-start-failed: it needs the variable REGION_NAME"),
    });
  });

  test("the image's own HEALTHCHECK, and a baseline that passes it", async () => {
    const image = (script) =>
      shell([], {
        Cmd: ["sh", "-c", script],
        Healthcheck: { Test: ["CMD-SHELL", "wget -qO- 127.0.0.1:8081/healthz"] },
      });
    const [good, hung] = [image(SERVE), image("exec sleep 99")];
    expect(await Promise.all([tryPods([], good), tryPods([], hung, ["--baseline", good])])).toEqual([
      { "trial start of CMD": "verified" },
      {
        "trial start of CMD": saying(
          "error probe-failed: its HEALTHCHECK fails: .* With the baseline, it became ready",
        ),
      },
    ]);
  });

  test("gRPC and TLS", async () => {
    const server = `
      require("http2").createServer().on("stream", (call) => call.once("data", (asked) => {
        if (asked.includes("gone")) return call.respond({ "grpc-status": 5 }, { endStream: true });
        call.respond({}); call.end(Buffer.from([0, 0, 0, 0, 2, 8, 1]));
      })).listen(9000);
      const [key, cert] = ["key", "crt"].map((ending) => require("fs").readFileSync("/tls/tls." + ending));
      require("https").createServer({ key, cert }, ({ headers }, answer) => answer.writeHead(headers.asker ? 200 : 500).end()).listen(9443);`;
    const main = {
      command: ["node", "-e", server],
      startupProbe: { grpc: { port: 9000 } },
      livenessProbe: { httpGet: { port: 9443, scheme: "HTTPS", httpHeaders: [{ name: "Asker", value: "kubelet" }] } },
      volumeMounts: [{ name: "tls", mountPath: "/tls" }],
    };
    const spec = { volumes: [{ name: "tls", secret: { secretName: "tls" } }] };
    const pods = [
      deployment(main, spec),
      deployment({ ...main, startupProbe: { grpc: { port: 9000, service: "gone" } } }, spec, { name: "gone" }),
    ];
    expect(await tryPods(pods, shell(installed(process.execPath, "usr/bin/node")))).toEqual({
      web: "verified",
      gone: saying("error probe-failed: .*no such health service"),
    });
  });
});

withReal(["DOCKER_CLASSIC", "busybox", "runsv"], "a supervisor", () => {
  test("is verified by its services, and removes no static notice", async () => {
    const runit = [...installed("runsvdir"), installed("runsv")[0]];
    const start =
      'mkdir -p /tmp/sv/app; busybox printf "#!/bin/sh\\n$0\\n" >/tmp/sv/app/run; busybox chmod +x /tmp/sv/app/run; exec runsvdir /tmp/sv';
    const pods = Object.entries({ up: "exec sleep 99", lost: "exec app", silent: "exit 1" }).map(([name, service]) =>
      deployment({ command: ["sh", "-c", start, service] }, {}, { name }),
    );
    const { report } = await cli(shell(runit), trialFlags(pods, 3), options);
    expect(verdictsOf(report)).toEqual({
      up: "verified",
      lost: "error trial-start-failed: a service under runsvdir is dead: it cannot run app",
      silent: "warning trial-start-failed: a service under runsvdir is dead: it keeps ending",
    });
    expect(report.checks.find(({ name }) => name.startsWith("Deployment up, container main: sh")).verified).toBe(false);
  });
});

withReal(["DOCKER_CLASSIC", "busybox"], "a trial start", { concurrent: true }, () => {
  const job = (name, script, emptyDir = {}) =>
    pod(
      name,
      script,
      { volumeMounts: [{ name: "v", mountPath: "/v" }] },
      { restartPolicy: "Never", volumes: [{ name: "v", emptyDir }] },
    );

  test("cannot fill the engine's disk", async () => {
    const pods = [
      job("limited", "dd if=/dev/zero of=/v/x bs=1M count=20", { sizeLimit: "10Mi" }),
      job("within", "dd if=/dev/zero of=/v/x bs=1M count=5", { sizeLimit: "10Mi" }),
      job("unlimited", "busybox fallocate -l 2000000000 /v/x"),
      job("root", "busybox fallocate -l 2000000000 /x; exec sleep 99"),
    ];
    expect(await tryPods(pods)).toEqual({
      limited: "warning trial-start-failed: it filled /v, which holds 10 MiB",
      within: "verified",
      unlimited: saying("notice undecided: it filled /v, which holds 1 GiB in a trial"),
      root: "notice undecided: it reached the trial's limit on disk space",
    });
  });

  test("that dies of a full disk is exit 2", async () => {
    const { code, report } = await cli(shell(), trialFlags([job("full", "dd if=/dev/zero of=/dev/full")]), options);
    expect([code, report.error]).toEqual([2, expect.stringContaining("the engine's disk is full")]);
  });

  test("keeps little of a noisy container's output", async () => {
    const noisy = (n) => job(`noisy-${n}`, `yes ${"x".repeat(40)} | head -c 9000000; yes ${n} | head -c 9000000 >&2`);
    const peak = join(folder(), "peak");
    const hook = `process.on("exit",()=>process.getBuiltinModule("fs").writeFileSync("${peak}",""+process.resourceUsage().maxRSS))`;
    const env = { ...options.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hook)}` };
    const { code } = await cli(shell(), trialFlags(Array.from({ length: 12 }, (_, n) => noisy(n))), { env });
    expect([code, Number(readFileSync(peak, "utf8")) / 1024 < 260]).toEqual([0, true]);
  });

  test("shows no value of a variable in its command, and no Secret in the output", async () => {
    const [password, token] = [randomUUID(), randomUUID()];
    const secrets = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, data: { token: btoa(token) } };
    const main = { command: ["sh", "-c", "/app --password=$(LOGIN)"], env: [{ name: "LOGIN", value: password }] };
    const image = shell([
      program("app", `#!/bin/sh\nprintf 'ERROR\\tsetup\\t${token} \`\`\`\\n' >&2; exec busybox false\n`),
    ]);
    const summary = join(folder(), "summary.md");
    const flags = [...trialFlags([deployment(main), secrets]), "--report", `markdown=${summary}`, "--report", "text=-"];
    const { report, stdout, stderr } = await cli(image, flags, options);
    const [finding] = report.findings;
    expect(evidenceOf(finding, "repeat")).toMatch(/-e LOGIN .* '\/app --password='"\$LOGIN"\n\(first export LOGIN /);
    expect(JSON.stringify(report) + stdout + stderr).not.toMatch(new RegExp(`${password}|${token}`));
    expect(readFileSync(summary, "utf8")).toContain("  - stderr:\n    ````text\n    ERROR\tsetup\t*** ```\n    ````\n");
    expect(stdout).toContain("ERROR\tsetup\t***");
  });
});
