// Real operators on a real control plane. Each run takes a while, so each test shows several things.
import { existsSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, test } from "vitest";
import { parse } from "yaml";
import { elf } from "../support/elf.js";
import { action, brief, check, nameOf, startCli } from "../support/gate.js";
import { index } from "../support/images.js";
import {
  beacon,
  chart,
  checkNamed,
  crd,
  csv,
  deployment,
  flagsOf,
  goImage,
  goPlatform,
  IMAGE,
  inputsOf,
  kopfImage,
  manifests,
  NEEDS,
  object,
  scriptImage,
  trial,
  webhookParts,
  yaml,
} from "../support/operators.js";
import { until } from "../support/processes.js";
import { folder } from "../support/scratch.js";
import { docker, ENGINES, listen, startPodmanService, startRegistry, withReal } from "../support/services.js";
import { capability, file, program } from "../support/tar.js";
import { evidenceOf, installed, plain, trialChecks } from "../support/trials.js";

const LONG = 300_000;

/** The containers, volumes and images that a run's process has in an engine. */
async function madeBy({ pid }, engine) {
  const listings = [
    ["ps", "-a", "--format", "{{.Names}}"],
    ["volume", "ls", "-q"],
    ["images", "--format", "{{.Tag}}"],
  ];
  const lists = await Promise.all(listings.map((args) => docker(engine, args)));
  return lists.map((list) => list.split("\n").filter((name) => name.includes(`-${pid}-`)));
}

withReal([...NEEDS, "DOCKER_CONTAINERD", "helm", "podman", "docker-registry"], "a trial install", () => {
  describe.concurrent("on a real control plane", { timeout: LONG }, () => {
    test("finds the script that only the DaemonSet in its code needs, on every platform", async ({ expect }) => {
      const monitor = object("monitoring.coreos.com/v1", "ServiceMonitor", "metrics", { spec: {} });
      const inputs = inputsOf({ workloads: manifests({ ...webhookParts(), monitor }), samples: [beacon()] });
      const programs = ["manager", "bin/sh"].map((name) =>
        program(name, elf({ arch: "arm64", text: "BusyBox v1.36.1" })),
      );
      const other = plain([programs], { platform: "linux/arm64", Entrypoint: ["/manager"] });
      const { code, report, child } = await trial(nameOf(index(other, goPlatform("webhook", []))), inputs);
      const lost = "error not-found /usr/local/bin/notify.sh";
      expect([code, brief(report)]).toEqual([1, [lost, lost]]);
      expect(report.findings.map(({ platform }) => platform)).toEqual(["linux/arm64", "linux/amd64"]);
      expect(report.findings[0].neededBy).toEqual([
        expect.stringMatching(/^DaemonSet harbour, container agent .*samples.yaml:1/),
      ]);
      expect(await madeBy(child, ENGINES.classic)).toEqual([[], [], []]);
    });

    test("passes a chart with a hook and a webhook, says what it saw, and hands on what was created", async ({
      expect,
    }) => {
      const container = {
        name: "prepare",
        image: `${IMAGE}:v2`,
        command: ["sh", "-c", "cat /var/run/secrets/*/*/namespace"],
      };
      const template = { spec: { restartPolicy: "Never", containers: [container] } };
      const hook = object(
        "batch/v1",
        "Job",
        "prepare",
        { spec: { template } },
        { annotations: { "helm.sh/hook": "pre-install" } },
      );
      const foreign = JSON.parse(
        JSON.stringify(hook).replaceAll("prepare", "migrate").replace(IMAGE, "images.example/tools"),
      );
      const own = object("v1", "Namespace", "{{ .Release.Name }}-extra", {}, {});
      const files = folder({
        ...chart(manifests({ ...webhookParts(), hook, foreign, own })),
        "secret.yaml": yaml([object("v1", "Secret", "licence", {}, { namespace: "lights-extra" })]),
        "sample.yaml": yaml([beacon()]),
        "home/.kube/config": "{ not a kubeconfig",
      });
      const inputs = inputsOf(
        {},
        {
          workloads: join(files, "chart"),
          samples: join(files, "sample.yaml"),
          prerequisites: join(files, "secret.yaml"),
          "trial-start": true,
        },
      );
      // Any use of these would fail.
      const usersCluster = {
        HOME: join(files, "home"),
        KUBECONFIG: join(files, "home/.kube/config"),
        HELM_KUBECONTEXT: "production",
      };
      const { code, stdout, outputs, summary } = await action(
        { image: goImage("webhook"), ...inputs },
        { DOCKER_HOST: ENGINES.containerd, ...usersCluster },
      );
      const report = JSON.parse(readFileSync(outputs["report-path"], "utf8"));
      expect([code, brief(report)]).toEqual([0, []]);
      expect(checkNamed(report, "trial install")).toMatchObject({
        verified: true,
        saw: [
          expect.stringMatching(/^installed 11 objects; Job prepare completed; Deployment manager ready in \d+ s$/),
          "left out the hook Job migrate of images.example/tools:v2",
          "Beacon harbour led to DaemonSet harbour (which starts)",
        ],
      });
      for (const text of [stdout, summary]) expect(text).toContain("Beacon harbour led to DaemonSet harbour");
      expect(trialChecks(report), "each container has run once already").toEqual([]);
      expect(existsSync(join(files, "home/.kube/cache"))).toBe(false);

      const created = outputs["created-workloads"];
      expect(parse(readFileSync(created, "utf8")).items).toMatchObject([
        { kind: "DaemonSet", metadata: { namespace: "default" } },
      ]);
      const exporter = await check(
        { layers: [[file("other")]], Cmd: ["/exporter"] },
        { workloads: created, "workload-images": "images.example/exporter" },
      );
      expect(exporter.findings[0].neededBy).toContainEqual(
        expect.stringContaining("DaemonSet harbour, container exporter"),
      );
    });

    test("installs a bundle as OLM would, on Podman, and its webhook judges the samples", async ({ expect }) => {
      const url = `unix://${join(folder(), "podman.sock")}`;
      const stop = await startPodmanService(url);
      const samples = [beacon(), beacon({ address: "north" }, "lost")];
      const { code, report, child } = await trial(
        goImage("webhook"),
        inputsOf({ workloads: [csv(), crd()], samples }),
        url,
      );
      const made = await madeBy(child, url).finally(stop);
      expect([code, brief(report)]).toEqual([1, ["error invalid-manifest Beacon lost"]]);
      expect(evidenceOf(report.findings[0], "refusal")).toContain("spec.address is not an IP address");
      expect(checkNamed(report, "trial install").saw).toContain(
        "Beacon harbour led to DaemonSet harbour (which starts)",
      );
      expect(made).toEqual([[], [], []]);
    });

    test("grants nothing that a manifest asks of the node, and removes all when it is cancelled", async ({
      expect,
    }) => {
      const greedy = deployment({
        securityContext: { privileged: true },
        ports: [{ containerPort: 8081, hostPort: 8081 }],
        volumeMounts: [{ name: "node", mountPath: "/node" }],
        pod: { hostNetwork: true, hostPID: true, volumes: [{ name: "node", hostPath: { path: "/" } }] },
      });
      const flags = flagsOf(inputsOf({ workloads: manifests({ deployment: greedy }) }));
      const { child, done } = startCli(["check", goImage(), ...flags], { env: { DOCKER_HOST: ENGINES.classic } });
      let containers = [];
      const isUp = async () => {
        const [names] = await madeBy(child, ENGINES.classic);
        containers = JSON.parse(await docker(ENGINES.classic, ["container", "inspect", ...names]).catch(() => "[]"));
        return containers.some(({ Path, State }) => Path === "/manager" && State.Running);
      };
      await until(isUp, "the operator", LONG / 2);
      child.kill("SIGTERM");
      expect(containers.map(({ Path }) => Path.replace(/.*\//, "")).sort()).toEqual([
        "etcd",
        "kube-apiserver",
        "kube-controller-manager",
        "manager",
        "relay",
        "relay",
      ]);
      for (const { HostConfig, Mounts } of containers) {
        expect(HostConfig).toMatchObject({
          Privileged: false,
          PidMode: "",
          NetworkMode: expect.stringMatching(/^(none$|container:)/),
        });
        expect([HostConfig.PortBindings ?? {}, Mounts.filter(({ Type }) => Type === "bind")]).toEqual([{}, []]);
      }
      expect((await done).code).toBe(143);
      expect(await madeBy(child, ENGINES.classic)).toEqual([[], [], []]);
    });

    test("runs a kopf operator on a remote engine, with the control plane from a mirror", async ({ expect }) => {
      const registry = await startRegistry();
      const tags = { etcd: "3.6.5-0", "kube-apiserver": "v1.34.3", "kube-controller-manager": "v1.34.3" };
      for (const [name, tag] of Object.entries(tags)) {
        const [binary, ...libraries] = installed(
          join(process.env.IMAGEGATE_TEST_CONTROL_PLANE, name),
          `usr/local/bin/${name}`,
        );
        // As in the official image, which cannot start without that capability.
        const pax = name === "kube-apiserver" ? capability(10) : undefined;
        const mirrored = plain([[{ ...binary, pax }, ...libraries]], { Cmd: [`/usr/local/bin/${name}`] });
        const pushed = await check(mirrored, {
          push: true,
          tags: `${registry.host}/k8s/${name}:${tag}`,
          "fail-on": "never",
        });
        expect(pushed.error).toBe(null);
      }
      const front = createServer({ allowHalfOpen: true }, (client) => {
        client
          .on("error", () => {})
          .pipe(connect(ENGINES.classic.replace("unix://", "")).on("error", () => {}))
          .pipe(client);
      });
      const inputs = inputsOf(
        { workloads: manifests(), samples: [beacon()] },
        { "control-plane": `${registry.host}/k8s:1.34.3` },
      );
      const { code, report } = await trial(kopfImage(), inputs, `tcp://${await listen(front)}`);
      front.close();
      await registry.stop();
      expect([code, brief(report).filter((each) => !each.startsWith("warning missing-permission"))]).toEqual([0, []]);
      expect(checkNamed(report, "trial install")).toMatchObject({
        verified: true,
        saw: [expect.any(String), "Beacon harbour led to Job harbour (which starts), CronJob harbour"],
      });
      expect(trialChecks(report)).toMatchObject([{ name: expect.stringContaining("CronJob harbour"), verified: true }]);
      expect(await docker(ENGINES.classic, ["images"])).not.toContain(registry.host);
    });

    test("gives a running pod the Secret that comes later, and keeps its value out of the report", async ({
      expect,
    }) => {
      const script = 'until [ -s /later/key ]; do sleep 0.2; done; echo "invalid key $(cat /later/key)" >&2; exit 1';
      const waiting = deployment({
        readinessProbe: undefined,
        volumeMounts: [{ name: "later", mountPath: "/later" }],
        pod: { volumes: [{ name: "later", secret: { secretName: "later", optional: true } }] },
      });
      const secret = object("v1", "Secret", "later", { stringData: { key: "open-sesame" } });
      const { report } = await trial(
        scriptImage(script),
        inputsOf({ workloads: manifests({ deployment: waiting }), samples: [secret] }),
      );
      expect(evidenceOf(report.findings[0], "cause")).toBe("invalid key ***");
      expect(JSON.stringify(report)).not.toContain("sesame");
    });

    test("a control plane that cannot start is no verdict on the image", async ({ expect }) => {
      const real = (name) => readFileSync(join(process.env.IMAGEGATE_TEST_CONTROL_PLANE, name));
      const busybox = readFileSync("/bin/busybox");
      const plane = folder({ etcd: real("etcd"), "kube-apiserver": busybox, "kube-controller-manager": busybox });
      const { code, report } = await trial(
        scriptImage(),
        inputsOf({ workloads: manifests() }, { "control-plane": plane }),
      );
      expect([code, report.findings]).toEqual([2, []]);
      expect(report.error).toMatch(
        /^cannot start the control plane: .*kube-apiserver exited with 127.*applet not found/,
      );
    });
  });
});
