import { expect, test } from "vitest";
import { action, nameOf } from "../support/gate.js";
import { goodImage } from "../support/samples.js";

test.each([
  ["executable", "executables"],
  ["workload", "workloads"],
  ["structure_tests", "structure-tests"],
  ["failOn", "fail-on"],
  ["fiels", "files"],
  ["insecure-registry", "insecure-registries"],
])("the input %s is exit 2", async (typed, meant) => {
  const { code, stdout, outputs } = await action({ image: nameOf(goodImage()), [typed]: "/gone" });
  expect([code, outputs.result]).toEqual([2, "error"]);
  expect(stdout).toContain(`there is no input "${typed.toLowerCase()}". Did you mean "${meant}"?`);
});

test("other INPUT_ variables are left alone", async () => {
  const stray = { token: "x", path: "x", args: "x", context: "x", workload: "", "run-as": "1", run_as: "1" };
  expect((await action({ image: nameOf(goodImage()), ...stray })).code).toBe(0);
});

test("a # starts a comment, except between quotes", async () => {
  const { stdout } = await action({ image: nameOf(goodImage()), files: "/app #it's there\n'/track #1'" });
  expect(stdout.match(/^::error .*/gm)).toEqual([expect.stringContaining("/track #1 does not exist")]);
});
