// The verdict's rules, on recordings of real runs. See recordings.js.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { upgradeProblems } from "../../src/install/upgrade/judge-upgrade.ts";
import { withRegressions } from "../../src/install/upgrade/regressions.ts";
import { summaryOf } from "../../src/install/verdict/summary.ts";
import { beacon, deployment, goImage, manifests, object, scriptImage, webhookParts } from "../support/operators.js";
import { evidenceOf } from "../support/trials.js";
import { replay } from "./recordings.js";

const brief = ({ problems }) => problems.map(({ severity, rule, path }) => `${severity} ${rule} ${path}`);
const lineAt = ({ file, line }) =>
  readFileSync(file, "utf8")
    .split("\n")
    .slice(line - 1, line + 3)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
const secondsOf = ({ facts: { seen } }) => seen.now - seen.startedAt;

const recorded = new Map();
/** The Go operator with these features, on these parts of `manifests`. */
function run(name, features, parts = {}, samples = [beacon()], image = () => goImage(features)) {
  if (!recorded.has(name))
    recorded.set(name, replay(name, image, { workloads: manifests(parts), ...(samples.length > 0 && { samples }) }));
  return recorded.get(name);
}
const good = () => run("good", "");
const caughtPanic = () => run("caught-panic", "flash recover");
const idle = () => run("idle", "idle");
const foreign = () => run("foreign-kind", "foreign-lenses");
const needsSecret = () =>
  run("missing-secret", "", { deployment: deployment({ envFrom: [{ secretRef: { name: "licence" } }] }) });

describe("the verdict", { timeout: 300_000 }, () => {
  test("a good release has no finding", async () => expect(brief(await good())).toEqual([]));

  test("without samples, it says that there was no work", async () => {
    const verdict = await run("no-samples", "", {}, []);
    expect([brief(verdict), summaryOf(verdict.facts).at(-1)]).toEqual([[], expect.stringContaining("given no work")]);
  });

  test("a denied list is certain long before the operator gives up, and names the rule and its line", async () => {
    const verdict = await run("denied-list", "", { verbs: { daemonsets: "get create" } });
    expect(brief(verdict)).toEqual(["error missing-permission daemonsets.apps"]);
    const [{ hint, source }] = verdict.problems;
    expect(hint).toBe(
      'add this rule to ClusterRole manager: {apiGroups: ["apps"], resources: [daemonsets], verbs: [list, watch]}',
    );
    expect(lineAt(source)).toBe("- apiGroups: - apps resources: - daemonsets");
    expect(secondsOf(verdict)).toBeLessThan(60);
  });

  test("a denied write is an error, but not one of events, or a denied watch", async () => {
    const verbs = { "beacons/status": "", events: "", daemonsets: "get list create update" };
    expect(brief(await run("denied-write", "", { verbs })).sort()).toEqual([
      "error missing-permission beacons.lights.example/status",
      "warning missing-permission daemonsets.apps",
      "warning missing-permission events",
    ]);
  });

  test("an account that no role is bound to", async () => {
    const { problems } = await run("no-binding", "", { binding: [] }, []);
    expect(problems).toContainEqual(
      expect.objectContaining({ severity: "error", hint: expect.stringContaining("Check the bindings' subjects") }),
    );
  });

  test("a kind of its own group is missing, although the operator is ready", async () => {
    const verdict = await run("own-kind", "lenses");
    expect(verdict.problems).toMatchObject([
      { rule: "missing-crd", severity: "error", message: expect.stringContaining("needs lenses of lights.example/v1") },
    ]);
    expect(secondsOf(verdict)).toBeLessThan(60);
  });

  test("one failed attempt to create a kind is an error if the group is the release's own", async () => {
    const creating = (group) => (text) =>
      text.replace(/.*"verb":"create".*daemonsets.*/, (line) =>
        line
          .replaceAll("daemonsets", "lenses")
          .replace("/apis/apps/", `/apis/${group}/`)
          .replace('"code":201', '"code":404'),
      );
    await good();
    const judged = (group) =>
      replay("good", undefined, { workloads: manifests(), samples: [beacon()] }, creating(group));
    expect(brief(await judged("lights.example"))).toEqual(["error missing-crd lights.example/v1"]);
    expect(brief(await judged("optics.test"))).toEqual([]);
  });

  test("its only CRD is missing, and there is no sample to show that", async () =>
    expect(brief(await run("no-crd", "", { crd: [] }, []))).toEqual(["error missing-crd lights.example/v1"]));

  test("another project's kind, and a Secret, are gaps that say what to supply", async () => {
    expect((await foreign()).problems).toMatchObject([
      { rule: "undecided", hint: "add the CRDs of optics.test to prerequisites" },
    ]);
    expect((await needsSecret()).problems).toMatchObject([
      { rule: "undecided", path: "Secret licence", hint: "add it to prerequisites" },
    ]);
  });

  test("an API that Kubernetes has removed is no gap", async () => {
    const asRemoved = (text) => text.replaceAll("optics.test/v1", "policy/v1beta1");
    const verdict = await replay("foreign-kind", undefined, { workloads: manifests(), samples: [beacon()] }, asRemoved);
    expect(verdict.problems).toMatchObject([
      { severity: "error", message: expect.stringMatching(/policy.v1beta1, which this version of Kubernetes/) },
    ]);
  });

  test("a sample that leads to nothing is an error only if the log shows why", async () => {
    expect(brief(await idle())).toEqual(["notice undecided Beacon harbour"]);
    expect(brief(await run("lost-template", "template"))).toEqual(["error trial-install-failed /templates/agent.txt"]);
    const caught = await caughtPanic();
    expect([brief(caught), evidenceOf(caught.problems[0], "log")]).toEqual([
      ["error trial-install-failed Beacon harbour"],
      expect.stringContaining("panic"),
    ]);
  });

  test("a sample whose status reports an error is not verified, and fails beside a last release that handled it", async () => {
    const failing = (text) =>
      text
        .replace('"name":"harbour"},"at"', '"name":"harbour"},"failure":"ReconcileError: bad template","at"')
        .replace(/\n.*"verb":"create".*daemonsets.*/, "");
    await good();
    const verdict = await replay("good", undefined, { workloads: manifests(), samples: [beacon()] }, failing);
    expect([brief(verdict), evidenceOf(verdict.problems[0], "status")]).toEqual([
      ["notice undecided Beacon harbour"],
      "ReconcileError: bad template",
    ]);
    expect(withRegressions(verdict, await good())).toMatchObject([
      { severity: "error", message: expect.stringContaining("fails at the sample") },
    ]);
  });

  test("refused objects point at their fields", async () => {
    const parts = {
      budget: object("policy/v1beta1", "PodDisruptionBudget", "manager"),
      service: object("v1", "Service", "metrics", { spec: { ports: [{ port: 80, protocoll: "TCP" }] } }),
    };
    const verdict = await run("refused", "", parts);
    expect(brief(verdict).sort()).toEqual(
      ["PodDisruptionBudget manager", "Service metrics"].map((path) => `error invalid-manifest ${path}`),
    );
    expect(lineAt(verdict.problems.find(({ path }) => path === "Service metrics").source)).toMatch(/^protocoll: TCP/);
  });

  test("a pod is refused, because its account is left out", async () => {
    const verdict = await run("refused-pod", "", { account: [] });
    expect([brief(verdict), evidenceOf(verdict.problems[0], "refusal")]).toEqual([
      ["error invalid-manifest Deployment manager"],
      expect.stringContaining('serviceaccount "manager" not found'),
    ]);
  });

  test("a certificate for the wrong name", async () => {
    const verdict = await run("wrong-certificate", "webhook", webhookParts({}, "other.lights.svc"));
    expect([brief(verdict), evidenceOf(verdict.problems[0], "refusal")]).toEqual([
      ["error invalid-manifest Beacon harbour"],
      expect.stringContaining("x509"),
    ]);
  });

  test("a webhook of another image is left out and named, and the rest goes on", async () => {
    const other = deployment({
      image: "images.example/hooks:v1",
      labels: { app: "hooks" },
      ports: [{ name: "hooks", containerPort: 9443 }],
    });
    const [service, ...rest] = webhookParts().webhook;
    const webhook = [{ ...service, spec: { ...service.spec, selector: { app: "hooks" } } }, ...rest];
    const verdict = await run("foreign-webhook", "", {
      webhook,
      other: { ...other, metadata: { ...other.metadata, name: "hooks" } },
    });
    expect([brief(verdict), ...summaryOf(verdict.facts).slice(1)]).toEqual([
      [],
      "left out the webhook beacons.lights.example of images.example/hooks:v1",
      expect.stringContaining("led to DaemonSet harbour"),
    ]);
  });

  test("an operator that exits, or never becomes ready", async () => {
    const path = "Deployment manager, container manager";
    const exits = await run("no-certificate", "webhook");
    expect([brief(exits), exits.problems[0].message]).toEqual([
      [`error trial-install-failed ${path}`],
      expect.stringContaining("tls.crt does not exist"),
    ]);
    const unready = await run("unready", "", {
      deployment: deployment({ readinessProbe: { httpGet: { path: "/readyz", port: 8082 } } }),
    });
    expect([brief(unready), evidenceOf(unready.problems[0], "probe")]).toEqual([
      [`error trial-install-failed ${path}`],
      expect.stringMatching(/^nothing answers on port 8082, and it listens on .*8081/),
    ]);
  });

  test("an exit for lack of the network is no fault", async () => {
    const verdict = await run("needs-network", "", {}, [], () => scriptImage("exec wget http://192.0.2.1/licence"));
    expect(verdict.problems).toMatchObject([{ rule: "undecided", message: expect.stringContaining("the network") }]);
  });

  test("beside a last release that works, each of those doubts is an error", async () => {
    const judged = async (verdict, baseline) => brief({ problems: withRegressions(await verdict, await baseline) });
    expect(await judged(idle(), good())).toEqual(["error trial-install-failed Beacon harbour"]);
    expect(await judged(foreign(), good())).toEqual(["error missing-crd optics.test/v1"]);
    expect(await judged(needsSecret(), good())).toEqual(["error trial-install-failed Secret licence"]);
    expect(await judged(idle(), idle())).toEqual(["notice undecided Beacon harbour"]);
    expect(await judged(good(), good())).toEqual([]);
  });

  test("a panic that the framework catches fails an upgrade, if only the upgrade has it", async () => {
    const { facts } = await caughtPanic();
    const seen = {
      baseline: await good(),
      upgraded: { facts, problems: [] },
      refusedByOlm: [],
      invalid: [],
      staleCrds: [],
    };
    expect(brief({ problems: upgradeProblems(seen, await good()) })).toEqual([
      "error upgrade-failed Deployment manager",
    ]);
    expect(upgradeProblems(seen, await caughtPanic())).toEqual([]);
  });
});
