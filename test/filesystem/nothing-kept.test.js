// Which contents are kept may change the time that a check takes, and nothing else.
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { parseArguments } from "../../src/cli/arguments.ts";
import { Selection } from "../../src/filesystem/selection.ts";
import { userland } from "../support/bases.js";
import { check, nameOf } from "../support/gate.js";
import { EXAMPLES } from "../support/rule-examples.js";
import { folder } from "../support/scratch.js";
import { file, program } from "../support/tar.js";

/** The report, once it is seen to be the same with no content kept. */
async function sameEitherWay(target, inputs) {
  const name = nameOf(target);
  const usual = await check(name, inputs);
  const offer = vi.spyOn(Selection.prototype, "offer").mockImplementation(() => {});
  const lines = [];
  const report = await check(name, inputs, { log: { info: (line) => lines.push(line) } }).finally(() =>
    offer.mockRestore(),
  );
  expect(report).toEqual(usual);
  return { ...report, rereads: lines.filter((line) => line.includes("again")).length };
}

test.each(Object.keys(EXAMPLES))("the example of %s", async (rule) => {
  const { image, flags = [], files = {} } = EXAMPLES[rule];
  const root = folder(files);
  const isFile = (flag) => Object.keys(files).some((name) => join(name).startsWith(join(flag)));
  const { raw } = parseArguments(["check", ...flags.map((flag) => (isFile(flag) ? join(root, flag) : flag))]);
  expect((await sameEitherWay(image, raw)).findings.map((each) => each.rule)).toContain(rule);
});

test("a good image that starts through a script", async () => {
  const layers = [userland(), [program("run.sh", '#!/bin/sh\nset -e\nexec env server "$@"\n')]];
  const report = await sameEitherWay({ layers, Entrypoint: ["/run.sh"] });
  expect([report.exitCode, report.findings, report.rereads > 1]).toEqual([0, [], true]);
});

test.each([
  ["a good OLM bundle", "kind: ClusterServiceVersion\n", 0],
  ["a broken one", "kind: [\n", 1],
])("%s, whose manifests are fetched in one reading", async (_, csv, exitCode) => {
  const Labels = { "operators.operatorframework.io.bundle.mediatype.v1": "registry+v1" };
  const roles = [1, 2, 3, 4].map((at) => file(`manifests/${at}.yaml`, "kind: Role\n"));
  const report = await sameEitherWay({ Labels, layers: [[...roles, file("manifests/csv.yaml", csv)]] });
  expect(report).toMatchObject({ exitCode, rereads: 1 });
});
