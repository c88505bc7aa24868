import { execFileSync } from "node:child_process";
import { closeSync, constants, existsSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { mapLimited } from "../../src/foundation/concurrency.ts";
import { cli, nameOf, startCli } from "../support/gate.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { launch, ROOT, until } from "../support/processes.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { file } from "../support/tar.js";

const NODES = [...new Set([process.execPath, process.env.IMAGEGATE_TEST_NODE24 ?? process.execPath])];
const CLI = join(ROOT, "dist/cli.js");
/** A run that hangs ends as "SIGKILL". With RUNNER_DEBUG, one that had to be forced says so. */
const WATCHED = { timeout: 30_000, killSignal: "SIGKILL", env: { RUNNER_DEBUG: "1" } };
const FORCED = "Forcing the exit";

const preloading = (code) => ({ ...WATCHED.env, NODE_OPTIONS: `--require ${saved("preload.cjs", code)}` });
const reportAt = (path) => JSON.parse(readFileSync(path, "utf8"));

function fifo(name = "pipe.yaml") {
  const path = join(folder(), name);
  execFileSync("mkfifo", [path]);
  return path;
}

/** Opens a pipe's other end as soon as somebody reads it. */
async function writerOf(path) {
  let fd;
  await until(() => {
    try {
      fd = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch {}
    return fd;
  }, "a reader");
  return fd;
}

test("many runs at once all end by themselves, with every handle closed", async () => {
  const registry = await startMemoryRegistry();
  const [good, broken, { host }] = [nameOf(goodImage()), nameOf(brokenImage()), registry];
  await cli(good, ["--push", "--tag", `${host}/app:v1`]);
  const kinds = [
    [0, good, "--config", saved("rules.yaml", "version: 1\nfiles: [/app]")],
    [1, broken],
    [0, good, "--push", "--tag", `${host}/app:v2`],
    [0, `docker://${host}/app:v1`],
    [2, `docker://${host}/app:gone`],
  ];
  const env = preloading('process.exit = () => process.kill(process.pid, "SIGKILL");');
  const runs = Array.from(
    { length: Number(process.env.IMAGEGATE_TEST_RUNS ?? 20) },
    (_, at) => kinds[at % kinds.length],
  );
  const endings = await mapLimited(runs, 8, async ([, ...args]) => {
    const { code, stderr } = await startCli(["check", ...args], { ...WATCHED, env, node: NODES.at(-1) }).done;
    return stderr.includes(FORCED) ? stderr : code;
  });
  registry.stop();
  expect(endings).toEqual(runs.map(([code]) => code));
}, 900_000);

describe.each(NODES)("on %s", (node) => {
  test("a handle that stays open does not hold the process, or change its exit code", async () => {
    const env = preloading("setInterval(() => {}, 1000);");
    const { code, stdout, stderr } = await cli(brokenImage(), [], { ...WATCHED, env, node });
    expect([code, stdout, stderr]).toEqual([1, expect.stringContaining("/gone"), expect.stringContaining(FORCED)]);
  });

  test.each([
    ["the image", (pipe) => [pipe]],
    ["a workload", (pipe) => [nameOf(goodImage()), "--workload", pipe]],
    ["the rules file", (pipe) => [nameOf(goodImage()), "--config", pipe]],
    ["a structure test", (pipe) => [nameOf(goodImage()), "--structure-test", pipe]],
  ])("SIGTERM ends the wait for %s on a stalled pipe", async (_, argsFor) => {
    const [pipe, report] = [fifo(), join(folder(), "report.json")];
    const { child, done } = startCli(["check", ...argsFor(pipe), "--report", `json=${report}`], { ...WATCHED, node });
    const fd = await writerOf(pipe);
    writeSync(fd, "# and then nothing");
    child.kill("SIGTERM");
    const { code, stderr } = await done;
    closeSync(fd);
    expect([code, stderr.includes(FORCED)]).toEqual([143, false]);
    expect(reportAt(report).error).toContain("interrupted by SIGTERM");
  });
});

test.runIf(process.env.IMAGEGATE_TEST_NODE24)("nor does a thread that is blocked for good", async () => {
  const env = preloading(`require("node:fs").open(${JSON.stringify(fifo())}, () => {});`);
  expect((await cli(brokenImage(), [], { ...WATCHED, env, node: NODES.at(-1) })).code).toBe(1);
});

test("SIGTERM ends the wait for a report's reader", async () => {
  const report = join(folder(), "report.json");
  const flags = ["--report", `json=${report}`, "--report", `junit=${fifo()}`];
  const { child, done } = startCli(["check", nameOf(goodImage()), ...flags], WATCHED);
  await until(() => existsSync(report) && readFileSync(report, "utf8").includes('"exitCode": 0'), "the verdict");
  child.kill("SIGTERM");
  expect([(await done).code, reportAt(report).result]).toEqual([143, "error"]);
});

test("pipes that do deliver are read and written", async () => {
  const script = `echo '{version: 1, files: [/gone]}' | "$@" --config /dev/stdin --report json=>(cat) 2>&1`;
  const { stdout } = await launch("bash", ["-c", script, "-", process.execPath, CLI, "check", nameOf(goodImage())])
    .done;
  expect(stdout).toContain('"path": "/gone"');
});

test("SIGINT ends the checks", async () => {
  const layers = [Array.from({ length: 30_000 }, (_, at) => file(`d${at % 100}/f${at}`))];
  const globs = Array.from({ length: 3000 }, (_, at) => `--absent=/**/*.x${at}`);
  const { child, output, done } = startCli(["check", nameOf({ layers }), ...globs], WATCHED);
  await until(() => output.stderr.includes("entries"), "the image to be read");
  await new Promise((resolve) => setTimeout(resolve, 300));
  child.kill("SIGINT");
  expect(await done).toMatchObject({ code: 130, stderr: expect.stringContaining("interrupted by SIGINT") });
});

describe.runIf(existsSync("/dev/full"))("standard output", () => {
  const inShell = (script, ...args) => launch("bash", ["-c", script, "-", process.execPath, CLI, ...args]).done;

  test.each(["init", "check", "check --report json=-"])("on a full disk is exit 2: %s", async (command) => {
    const { code, stderr } = await inShell('"$@" >/dev/full', ...command.split(" "), nameOf(goodImage()));
    expect([code, stderr]).toEqual([2, expect.stringContaining("cannot write to standard output: the disk is full")]);
  });

  test("that is cut short is exit 2, and the report file agrees", async () => {
    const [out, report] = [saved("out", "x".repeat(100 * 1024 - 10)), join(folder(), "report.json")];
    const script = `trap "" XFSZ; ulimit -f 100; "$@" >>${out}`;
    const { code } = await inShell(script, "check", nameOf(goodImage()), "--report", `json=${report}`);
    expect([code, reportAt(report).exitCode]).toEqual([2, 2]);
  });

  test("whose reader has gone away does not change the verdict", async () => {
    const { code } = await inShell('set -o pipefail; "$@" | true', "check", nameOf(goodImage()), "--report", "json=-");
    expect(code).toBe(0);
  });
});
