import fc from "fast-check";
import { expect, test } from "vitest";
import { GlobSet } from "../../src/filesystem/glob-set.ts";
import { globMatcher } from "../../src/foundation/glob.ts";
import { GLIBC_LOADER, glibc } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { findingsOf, nameOf } from "../support/gate.js";
import { file, program } from "../support/tar.js";

const repeat = (times, make) => Array.from({ length: times }, (_, at) => make(at));

/** CPU time, which a busy machine hardly changes. */
async function costOf(layout, inputs) {
  const before = process.cpuUsage();
  expect(await findingsOf(layout, inputs)).toEqual([]);
  return process.cpuUsage(before).user;
}

test("a set of globs matches what any of its globs does", () => {
  const textOf = (...pieces) =>
    fc
      .array(fc.constantFrom("a", "b", "ab", "/", "/", ...pieces), { minLength: 1, maxLength: 6 })
      .map((all) => `/${all.join("")}`);
  const globs = fc.array(textOf("*", "/**", "?", "[ab]", "{a,b}", "{ab,b/a}", "{,b}", "\\*"), { maxLength: 5 });
  fc.assert(
    fc.property(globs, fc.array(textOf("*"), { minLength: 10, maxLength: 30 }), (patterns, paths) => {
      const set = new GlobSet();
      for (const pattern of patterns) set.add(pattern);
      const matchers = patterns.map(globMatcher);
      for (const path of [...paths, ...patterns])
        expect(set.matches(path)).toBe(matchers.some((matches) => matches(path)));
    }),
    { numRuns: 500 },
  );
});

test("a thousand provided globs add little to the check of many files", async () => {
  const files = repeat(10_000, (at) => file(`srv/d${at % 100}/file-${at}.txt`, "x"));
  const layout = nameOf({ layers: [[program("app", elf()), ...files]], Cmd: ["/app"] });
  const provided = repeat(1000, (at) => [`/srv/*/file-*.e${at}`, `/**/x${at}*`, `/srv/*/*.{a${at},b${at}}`][at % 3]);
  const without = await costOf(layout, { files: "/srv/**/*.txt" });
  expect(await costOf(layout, { files: "/srv/**/*.txt", provided })).toBeLessThan(8 * without);
});

test("several ** over deep folders cost little more than one", async () => {
  const files = repeat(20, (at) => file(`srv/${at}/${"a/".repeat(300)}file.txt`, "x"));
  const layout = nameOf({ layers: [[program("app", elf()), ...files]], Cmd: ["/app"] });
  const one = await costOf(layout, { files: "/srv/**/*.txt" });
  expect(await costOf(layout, { files: "/srv/**/a/**/a/**/a/**/a/**/*.txt" })).toBeLessThan(8 * one);
});

test("ten times the libraries cost about ten times as much to bind", async () => {
  const withLibraries = (total) => {
    const needed = repeat(total, (at) => `lib${at}.so`);
    const imports = repeat(300, (at) => ({ name: `last_${at}` }));
    const libraries = needed.map((soname, at) =>
      file(
        `usr/lib/${soname}`,
        elf(at < total - 1 ? { soname, imports } : { soname, exports: imports.map(({ name }) => name) }),
      ),
    );
    const app = program("app", elf({ interpreter: GLIBC_LOADER, needed }));
    return nameOf({ layers: [[...glibc(), app, ...libraries]], Cmd: ["/app"] });
  };
  const few = await costOf(withLibraries(60));
  expect(await costOf(withLibraries(600))).toBeLessThan(20 * few);
});
