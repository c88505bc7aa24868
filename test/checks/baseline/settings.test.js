import { expect, test } from "vitest";
import { build, compare, copy, debian, release, since, tool } from "../../support/builds.js";

const changed = (...paths) => paths.map((path) => `warning changed-since-baseline ${path}`);
const EXPIRY = "quay.expires-after";

test.each([
  ["a variable was emptied", { Env: ["V=1"] }, { Env: ["V="] }, changed("V")],
  ["a variable was lost", { Env: ["V=1", "W=1"] }, {}, changed("V", "W")],
  ["a variable that was empty", { Env: ["V="] }, {}, []],
  ["values changed", { Env: ["V=1"], Labels: { a: "1" } }, { Env: ["V=2"], Labels: { a: "2" } }, []],
  ["a label was lost", { Labels: { a: "1" } }, {}, changed("a")],
  ["labels were lost together", { Labels: { a: "1", b: "1" } }, { Labels: { b: "" } }, changed("labels")],
  ["another builder", { Labels: { "io.buildah.version": "1" } }, {}, []],
  ["the tag will now expire", {}, { Labels: { [EXPIRY]: "2w" } }, changed(EXPIRY)],
  ["it always did", { Labels: { [EXPIRY]: "1w" } }, { Labels: { [EXPIRY]: "2w" } }, []],
  ["it no longer does", { Labels: { [EXPIRY]: "1w" } }, {}, []],
])("%s", async (_, before, now, expected) => {
  expect(await compare(release([], before), release([], now))).toEqual(expected);
});

test("what went with the base image is not reported", async () => {
  const steps = [["ENV PIP_VERSION=24"], ["LABEL vendor=x"], ...debian(), ["ENV OWN=1"], copy(tool("app"))];
  const before = build(steps, { Env: ["PIP_VERSION=24", "OWN=1"], Labels: { vendor: "x" } });
  expect(await compare(before, release([]))).toEqual(changed("OWN"));
});

test("a value is never shown, and provided declares a variable", async () => {
  const before = release([], { Env: ["TOKEN=hunter2"] });
  expect(JSON.stringify(await since(before, release([])))).toMatch(/^(?!.*hunter2).*TOKEN/);
  expect(await compare(before, release([]), { provided: "$TOKEN" })).toEqual([]);
});
