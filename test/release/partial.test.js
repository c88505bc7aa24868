import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { action, brief, check, nameOf, startCli } from "../support/gate.js";
import { index } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { push, reportOf } from "../support/releases.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";

// Mistakes that would push only a part of a release, or push when a dry run was intended.

let registry;
const at = (name) => `${registry.host}/${name}`;
const BOTH = { platforms: "linux/amd64,linux/arm64" };

beforeEach(async () => {
  registry = await startMemoryRegistry();
});
afterEach(() => registry.stop());

async function withManagerReport(files = {}) {
  return folder({ "manager.json": readFileSync(await reportOf(goodImage(), at("manager:v1"))), ...files });
}

test.each([
  [["{manager,agent}.json"], "agent.json: no such file"],
  [["{manager,agent}*.json"], "no report matches agent*.json"],
  [["manager.json, "], "has an empty item"],
  [[", manager.json"], "has an empty item"],
  [["manager.json, , manager.json"], "has an empty item"],
  [["manager.json", "agent.json", "--report", "json=agent.json"], "agent.json is the report of a check"],
  [["manager.json", "--push="], "must be true or false, but it is empty"],
])("push %j makes no request", async (args, reason) => {
  const cwd = await withManagerReport();
  const { code, stderr } = await startCli(["push", ...args], { cwd }).done;
  expect([code, stderr, registry.requests]).toEqual([2, expect.stringContaining(reason), []]);
  expect(existsSync(join(cwd, "agent.json"))).toBe(false);
});

test.each([
  ["*.json", ".agent.json", 1],
  ["**/*.json", ".out/agent.json", 1],
  ["*", "agent/report.json", 2],
  ["**", "agent/report.json", 1],
])("the glob %s does not overlook a blocked %s", async (glob, name, exitCode) => {
  const cwd = await withManagerReport({ [name]: readFileSync(await reportOf(brokenImage(), at("agent:v1"))) });
  expect([(await push([join(cwd, glob)])).exitCode, registry.requests]).toEqual([exitCode, []]);
});

test("a glob does not overlook a dangling link, or follow links in a circle", async () => {
  const cwd = await withManagerReport();
  symlinkSync(".", join(cwd, "again"));
  symlinkSync("gone", join(cwd, "agent.json"));
  expect((await push([join(cwd, "**/*.json")])).error).toMatch(/agent\.json: no such file[^,]*$/);
});

test("the Action pushes nothing for an empty push, or beside the empty output of a skipped check", async () => {
  const path = (await action({ image: nameOf(goodImage()), tags: at("app:v1"), push: "" })).outputs["report-path"];
  for (const inputs of [{ push: "" }, { "push-reports": `${path}\n\n` }, { "push-reports": `\n${path}\n` }]) {
    const { code, stdout } = await action({ "push-reports": path, ...inputs });
    expect([code, stdout, registry.requests]).toEqual([2, expect.stringContaining("empty"), []]);
  }
  const { outputs } = await action({ "push-reports": `# the app\r\n${path}\r\n`, push: "auto" });
  expect(outputs["registry-paths"]).toContain(at("app:v1"));
});

test("choices in braces are pushed when all are there", async () => {
  const cwd = await withManagerReport({ "agent.json": readFileSync(await reportOf(goodImage(), at("agent:v1"))) });
  expect((await push([join(cwd, "{manager,agent}.json")])).pushed).toEqual([at("manager:v1"), at("agent:v1")]);
});

test("a tag that only one job of a matrix names is a warning, and an error if it loses a platform", async () => {
  const reports = [
    await reportOf(goodImage(), [at("app:v1"), at("app:latest"), at("app:v1-x86_64")]),
    await reportOf(goodImage("arm64"), [at("app:v1"), at("app-arm64:v1")]),
  ];
  const dryRun = await push(reports, { ...BOTH, push: false });
  expect([dryRun.exitCode, brief(dryRun)]).toEqual([0, ["warning missing-platform linux/arm64 linux/arm64"]]);
  expect(dryRun.findings[0].message).toContain(at("app:latest"));

  await check(index(goodImage(), goodImage("arm64")), { push: true, tags: at("app:latest") });
  const report = await push(reports, BOTH);
  expect([report.exitCode, report.pushed, brief(report)]).toEqual([
    1,
    [],
    ["error missing-platform linux/arm64 linux/arm64"],
  ]);
});

test.skipIf(!existsSync("/dev/full"))("a report that fails after the push is not called a failed push", async () => {
  const cwd = await withManagerReport();
  for (const args of [
    ["push", "manager.json"],
    ["check", nameOf(goodImage()), "--push", "--tag", at("app:v1")],
  ]) {
    const { code, stderr } = await startCli([...args, "--report", "text=/dev/full"], { cwd }).done;
    expect([code, stderr]).toEqual([3, expect.stringContaining("Pushed, but the run then failed: cannot write")]);
  }
});
