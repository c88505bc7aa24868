import fc from "fast-check";
import picomatch from "picomatch/posix.js";
import { expect, test } from "vitest";
import { globMatcher } from "../../src/foundation/glob.ts";
import { brief, cli } from "../support/gate.js";
import { file } from "../support/tar.js";

test("matching name by name agrees with one expression for the whole path", () => {
  const pathOf = (...names) =>
    fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 5 }).map((all) => `/${all.join("/")}`);
  // Where `**` is the last part, picomatch lets it stand for nothing after a plain name only.
  const patterns = pathOf("a", "b", "*", "**", "?", "a*", "[ab]", "{a,ab}", "{a/b,b}").filter((p) => !p.endsWith("**"));
  fc.assert(
    fc.property(patterns, pathOf("a", "b", "ab", ".a"), (pattern, path) => {
      expect(globMatcher(pattern)(path)).toBe(picomatch(pattern.replace(/^\//, "r/"), { dot: true })(`r${path}`));
    }),
    { numRuns: 3000 },
  );
  expect(["/a", "/a/b/c", "/ab"].map(globMatcher("/a/**"))).toEqual([true, true, false]);
});

test("many ** over deep folders cost no more than one", async () => {
  const deep = "a/".repeat(300);
  const layers = [[file(`${deep}key`), file(`${deep}other`)]];
  const flags = ["--absent", `${"/**/a".repeat(8)}/**/key`, "--ignore", `forbidden-file ${"/**/a".repeat(8)}/**/b`];
  const { report } = await cli({ layers }, flags, { timeout: 20_000, killSignal: "SIGKILL" });
  expect([report.exitCode, brief(report)]).toEqual([1, [`error forbidden-file /${deep}key`]]);
});
