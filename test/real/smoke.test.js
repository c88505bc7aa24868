import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief, cli, nameOf, startCli } from "../support/gate.js";
import { dockerArchive, image, index } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { until } from "../support/processes.js";
import { goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, startPodmanService, withReal } from "../support/services.js";
import { directory, program, symlink } from "../support/tar.js";

const MANAGER = `#!/bin/sh
case $1 in
  serve) echo listening on 8080 >&2; sleep 600 ;;
  bootstrap) echo "usage: bootstrap ($GREETING)" ;;
  *) printf 000; echo "unknown command $1" >&2; exit 7 ;;
esac
`;

const rules = (...tests) => [
  "--config",
  saved(
    "rules.json",
    JSON.stringify({ version: 1, "smoke-tests": tests.map((each, at) => ({ name: `t${at}`, ...each })) }),
  ),
];

test("with no engine, smoke tests are exit 2", async () => {
  const { code, report } = await cli(goodImage(), rules({}));
  expect([code, report.error]).toEqual([2, expect.stringContaining("smoke tests need Docker or Podman")]);
});

withReal([...BOTH_ENGINES, "podman", "busybox"], "smoke tests", () => {
  const podman = `unix://${folder()}/podman.sock`;
  beforeAll(() => startPodmanService(podman));

  describe.each(Object.entries({ ...ENGINES, podman }))("%s", (_, DOCKER_HOST) => {
    const env = { DOCKER_HOST };
    let built;
    /** The label is handed down to containers and commits, so that what other tests leave is not counted. */
    const mark = randomUUID();
    const listed = (...command) => docker(DOCKER_HOST, [...command, "-q", "--filter", `label=${mark}`]);
    const leftovers = async () => (await listed("ps", "-a")) + (await listed("images"));
    beforeAll(() => {
      const tools = [
        directory("tmp", { mode: 0o1777 }),
        program("bin/busybox", readFileSync("/bin/busybox")),
        symlink("bin/sh", "busybox"),
      ];
      built = image({
        layers: [tools, [program("manager", MANAGER)]],
        Entrypoint: ["/manager"],
        Cmd: ["serve"],
        Env: ["WHO=image"],
        Labels: { [mark]: "" },
      });
    });
    afterEach(async () => expect(await leftovers()).toBe(""));

    test("passes on an exit code, on output, on a log line and on staying up, and then pushes", async () => {
      const registry = await startMemoryRegistry();
      const tests = rules(
        {
          command: ["/manager", "bootstrap", "--help"],
          env: { GREETING: "hi" },
          stdout: { matches: ["usage.*hi"], "not-matches": ["unknown"] },
        },
        { args: ["other"], "exit-code": 7, stderr: { matches: ["unknown command other"] } },
        { "wait-for-log": "listening on \\d+" },
        { "stays-up": 0.5 },
        {
          command: ["/bin/sh", "-c", "id -u; pwd; ls /sys/class/net"],
          user: "1234",
          workdir: "/tmp",
          stdout: { matches: ["^1234\n/tmp\n"], "not-matches": ["eth0"] },
        },
      );
      const { report } = await cli(built, [...tests, "--push", "--tag", `${registry.host}/app:v1`], { env });
      registry.stop();
      expect(brief(report)).toEqual([]);
      expect(report.checks.filter(({ name }) => name.startsWith("smoke")).map(({ status }) => status)).toEqual(
        Array(5).fill("passed"),
      );
      expect(registry.tags("app")).toEqual(["v1"]);
    });

    test("fails with the exit code and the end of stderr, on a time-out, and on an early exit, and pushes nothing", async () => {
      const registry = await startMemoryRegistry();
      const tests = rules(
        { args: ["check"] },
        { timeout: 0.5 },
        { "wait-for-log": "ready", timeout: 0.5 },
        { args: ["bootstrap"], "stays-up": 20 },
        { command: ["/gone"] },
      );
      const { code, stdout, report } = await cli(built, [...tests, "--push", "--tag", `${registry.host}/app:v1`], {
        env,
      });
      registry.stop();
      expect([code, registry.requests]).toEqual([1, []]);
      expect(report.findings.map(({ message }) => message)).toEqual([
        "smoke test t0 failed: it exited with 7, not 0",
        "smoke test t1 failed: it did not end within 0.5 s",
        "smoke test t2 failed: it did not log /ready/ within 0.5 s",
        "smoke test t3 failed: it exited with 0 in less than 20 s",
        expect.stringMatching(/t4 failed: it could not be started.*\/gone/),
      ]);
      expect(stdout).toMatch(/stdout +000\n +stderr +unknown command check/);
    });

    test("skips a platform that the host cannot run, and is exit 2 if none ran", async () => {
      const foreign = image({
        platform: "linux/s390x",
        layers: [[program("manager", elf({ arch: "s390x" }))]],
        Entrypoint: ["/manager"],
      });
      const { report } = await cli(index(built, foreign), rules({ args: ["bootstrap"] }), { env });
      expect(report.checks.filter(({ name }) => name.startsWith("smoke"))).toMatchObject([
        { status: "passed" },
        { platform: "linux/s390x", status: "skipped" },
      ]);
      expect((await cli(foreign, rules({}), { env })).report).toMatchObject({
        exitCode: 2,
        error: expect.stringContaining("no smoke test could run"),
      });
    });

    test("runs an image that is in the engine, and leaves it there", async () => {
      await docker(DOCKER_HOST, ["load"], { input: dockerArchive(built, ["smoked:v1"]) });
      for (const name of ["docker-daemon:smoked:v1", nameOf(built)])
        expect((await cli(name, rules({ args: ["bootstrap"] }), { env })).code).toBe(0);
      await docker(DOCKER_HOST, ["rmi", "smoked:v1"]);
    });

    test("removes its container and image when it is cancelled", async () => {
      const { child, done } = startCli(["check", nameOf(built), ...rules({ timeout: 100 })], { env });
      await until(() => listed("ps"), "the container");
      child.kill("SIGINT");
      expect((await done).code).toBe(130);
    });

    test("runs container-structure-test's command tests, with setup steps and variables", async () => {
      const suite = `schemaVersion: 2.0.0
globalEnvVars: [{key: GREETING, value: "hello $WHO"}]
commandTests:
- {name: substitutes, command: /bin/sh, args: [-c, "echo $GREETING"], expectedOutput: [hello image]}
- {name: keeps files, setup: [[/bin/sh, -c, "echo kept >/tmp/x; false"]], command: /bin/busybox, args: [cat, /tmp/x], expectedOutput: [kept]}
- {name: wrong output, command: /manager, args: [bootstrap], excludedOutput: [usage]}
- {name: not found, command: /gone, exitCode: 127}
`;
      const { report } = await cli(built, ["--structure-test", saved("tests.yaml", suite)], { env });
      expect(brief(report)).toEqual([
        "error smoke-test-failed /manager wrong output",
        "error smoke-test-failed /gone not found",
      ]);
    });
  });
});
