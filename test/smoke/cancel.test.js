import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { startSlowEngine } from "../support/engine-proxy.js";
import { cli, nameOf, startCli } from "../support/gate.js";
import { dockerArchive, image, index } from "../support/images.js";
import { saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, withReal } from "../support/services.js";
import { file, program } from "../support/tar.js";

const SUITE = `schemaVersion: 2.0.0
commandTests: [{name: t, setup: [[/busybox, "true"]], command: /busybox, args: ["true"]}]`;

/** The label is handed down to containers and commits, so that what other tests leave is not counted. */
const labelled = (mark) =>
  image({
    layers: [[program("busybox", readFileSync("/bin/busybox")), file("mark", mark)]],
    Labels: { [mark]: "" },
  });

withReal([...BOTH_ENGINES, "busybox"], "smoke tests", () => {
  describe.each(Object.entries(ENGINES))("cancelled on %s", (_, engine) => {
    test.each([
      ["loads", /^POST .*\/images\/load/],
      ["creates, from an image that it already has", /^POST .*\/containers\/create/, true],
      ["starts", /^POST .*\/start/],
      ["commits", /^POST .*\/commit/],
      ["removes", /^DELETE .*\/containers\//],
    ])("leave nothing behind while the engine %s", async (_, request, isLoaded) => {
      const mark = randomUUID();
      const name = isLoaded ? `cancelled:${mark}` : nameOf(labelled(mark));
      if (isLoaded) await docker(engine, ["load"], { input: dockerArchive(labelled(mark), [name]) });
      const slow = await startSlowEngine(engine, (line) => request.test(line));
      const args = ["check", name, "--structure-test", saved("tests.yaml", SUITE)];
      const { child, done } = startCli(args, { env: { DOCKER_HOST: slow.url, RUNNER_DEBUG: "1" } });
      await slow.reached;
      child.kill("SIGINT");
      const [{ code, stderr }] = await Promise.all([done, slow.finished]);
      slow.stop();

      const left = [];
      for (const kind of ["container", "image"]) {
        if (kind === "image" && isLoaded) await docker(engine, ["rmi", name]);
        const ids = await docker(engine, [kind, "ls", "-aq", "--filter", `label=${mark}`]);
        if (ids) left.push(kind, await docker(engine, [kind, "rm", "-f", ...ids.split("\n")]).catch(String));
      }
      expect([code, left]).toEqual([130, []]);
      expect(stderr).not.toMatch(/Could not (clean|finish)|Forcing the exit/);
    });
  });

  test("a second signal ends the wait for an engine that has stalled", async () => {
    const slow = await startSlowEngine(
      ENGINES.classic,
      (line) => line.includes("/images/load"),
      Number.POSITIVE_INFINITY,
    );
    const args = ["check", nameOf(labelled("stalled")), "--structure-test", saved("tests.yaml", SUITE)];
    const { child, done } = startCli(args, { env: { DOCKER_HOST: slow.url }, timeout: 20_000, killSignal: "SIGKILL" });
    await slow.reached;
    child.kill("SIGINT");
    child.kill("SIGTERM");
    const { code, stderr } = await done;
    slow.stop();
    expect([130, 143]).toContain(code);
    expect(stderr).toContain("Could not finish cleaning up");
  });

  test("a platform whose only requirement was skipped is exit 2", async () => {
    const foreign = image({ platform: "linux/s390x", layers: [[program("busybox", elf({ arch: "s390x" }))]] });
    const both = nameOf(index(labelled(randomUUID()), foreign));
    const rules = saved("rules.yaml", 'version: 1\nsmoke-tests: [{name: t, command: [/busybox, "true"]}]');
    const options = { env: { DOCKER_HOST: ENGINES.classic } };
    const { code, report } = await cli(both, ["--config", rules], options);
    expect([code, report.error]).toEqual([2, expect.stringContaining("nothing was checked on linux/s390x")]);
    expect((await cli(both, ["--config", rules, "--file", "/busybox"], options)).code).toBe(0);
  });
});
