import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DEFINITIONS } from "../../src/options/definitions.ts";
import { cli, nameOf, startCli } from "../support/gate.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { launch, ROOT, until } from "../support/processes.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { withReal } from "../support/services.js";

test("--help names every flag, and --version the package's version", async () => {
  const { code, stdout } = await startCli(["check", "--help"]).done;
  expect(code).toBe(0);
  for (const { flag } of Object.values(DEFINITIONS)) if (flag) expect(stdout).toContain(`--${flag} `);
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect((await startCli(["--version"]).done).stdout).toBe(`${version}\n`);
});

test.each([
  [["--executables", "/app"], 'Did you mean "--executable"?'],
  [["--file", "--push"], "--file needs a value"],
  [["--push"], "no tags to push to"],
  [["--tag", "v1"], "not a full destination"],
  [["--tag", "ghcr.io/Team/app:v1"], "must be lower case"],
  [["--tag", "quay.io/app:-v1"], "a tag is 1 to 128"],
  [["--ignore", "not-fund"], 'Did you mean "not-found"?'],
  [["--fail-on", "errors"], "must be error, warning, notice or never"],
  [["--absent", "id_rsa"], "write /**/id_rsa"],
  [["--baseline", "app:v1"], "could be the new build"],
  [["--platform", "linux/"], "not a platform"],
  [["--report", "yaml=out"], "not FORMAT=PATH"],
  [["second"], "one run takes one image"],
  [["--push", "false"], "write --push=false"],
])("%j is exit 2, with one line, and a report", async (flags, message) => {
  const { code, stdout, stderr, report } = await cli(goodImage(), flags);
  expect([code, stdout, report.result]).toEqual([2, "", "error"]);
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(message)]);
});

test("a report on standard output is all that goes there", async () => {
  const { stdout, stderr } = await startCli(["check", nameOf(brokenImage()), "--report", "json=-"]).done;
  expect(JSON.parse(stdout)).toMatchObject({ version: 1, result: "failed", digest: null, pushed: [], error: null });
  expect(stderr).toContain("/gone does not exist");
});

test("a report that cannot be written stops the push", async () => {
  const registry = await startMemoryRegistry();
  const { code } = await cli(goodImage(), [
    "--report",
    `junit=${saved("file", "")}/report.xml`,
    "--push",
    "--tag",
    `${registry.host}/app:v1`,
  ]);
  registry.stop();
  expect([code, registry.requests]).toEqual([2, []]);
});

withReal(["script"], "on a terminal", () => {
  test("there is colour and a progress line, and NO_COLOR takes the colour away", async () => {
    const command = `${process.execPath} ${join(ROOT, "dist/cli.js")} check ${nameOf(brokenImage())}`;
    const shown = async (env) =>
      (
        await launch("script", ["-qc", command, "/dev/null"], {
          env: { ...process.env, TERM: "xterm", CI: undefined, ...env },
        }).done
      ).stdout;
    expect(await shown({})).toMatch(/\[KReading .*\[1;31merror/s);
    expect(await shown({ NO_COLOR: "1" })).not.toMatch(/\[[\d;]+m/);
    expect((await cli(brokenImage())).stdout).not.toContain("\x1b");
  });
});

describe("temporary files go away", () => {
  test.each([goodImage, brokenImage])("after a verdict", async (make) => {
    const TMPDIR = folder();
    await cli(make(), [], { env: { TMPDIR } });
    expect(readdirSync(TMPDIR)).toEqual([]);
  });

  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ])("on %s, and the report says what happened", async (signal, expected) => {
    const registry = await startMemoryRegistry(({ method }) => method === "PUT");
    const [TMPDIR, report] = [folder(), join(folder(), "report.json")];
    const flags = ["--push", "--tag", `${registry.host}/app:v1`, "--report", `json=${report}`];
    const { child, done } = startCli(["check", nameOf(goodImage()), ...flags], { env: { TMPDIR } });
    await until(() => registry.requests.some(({ method }) => method === "PUT"), "the upload");
    expect(readdirSync(TMPDIR)).toHaveLength(1);
    child.kill(signal);
    expect([(await done).code, readdirSync(TMPDIR)]).toEqual([expected, []]);
    registry.stop();
    expect(JSON.parse(readFileSync(report, "utf8"))).toMatchObject({
      result: "error",
      pushed: [],
      error: `interrupted by ${signal}`,
    });
  });

  test("and a program that was started is ended", async () => {
    const PATH = folder({ podman: '#!/bin/sh\necho $$ >"$0.pid"\nexec /bin/sleep 60\n', "podman.pid": "" });
    const { child, done } = startCli(["check", "containers-storage:app"], { env: { PATH } });
    const pid = () => Number(readFileSync(join(PATH, "podman.pid"), "utf8"));
    await until(pid, "podman");
    child.kill("SIGTERM");
    await done;
    const isGone = async () => !/^\s*[RS]/.test((await launch("ps", ["-o", "stat=", "-p", String(pid())]).done).stdout);
    await until(isGone, "podman to end", 5000);
    expect(await isGone()).toBe(true);
  });
});
