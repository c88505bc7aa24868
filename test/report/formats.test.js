import { expect, test } from "vitest";
import { undecided } from "../../src/domain/findings.ts";
import { renderJunit } from "../../src/report/junit.ts";
import { renderMarkdown } from "../../src/report/markdown.ts";
import { errorReport } from "../../src/report/model.ts";
import { renderSarif } from "../../src/report/sarif.ts";
import { renderText } from "../../src/report/text.ts";
import { Ledger } from "../../src/verdict/ledger.ts";
import { check } from "../support/gate.js";
import { brokenImage, goodImage } from "../support/samples.js";

const [AMD, ARM] = ["linux/amd64", "linux/arm64"];
const POSTGRES = ["/usr/local/bin/docker-entrypoint.sh", "/usr/sbin/gosu", "/usr/lib/postgresql/bin/postgres"];
const lostTrail = undecided("/run.sh", "line 3 runs an unknown command", "");

/** Each check is `[platform, name, routes, faults]`. */
function reportOf(checks, { failOn = "error", ...more } = {}) {
  const ledger = new Ledger(failOn, []);
  for (const [platform, name, routes, faults = []] of checks)
    ledger.record([{ platform, name, need: { by: name }, faults, start: { verified: true, routes } }]);
  const verdict = ledger.isBlocked ? { result: "failed", exitCode: 1 } : { result: "passed", exitCode: 0 };
  const platforms = [...new Set(checks.map(([platform]) => platform))];
  return { ...errorReport("app", null), ...verdict, platforms, ...ledger.tally(), ...more };
}

test("a route is shown once over platforms, by base names, unless it is one program", () => {
  const report = reportOf([
    [AMD, "entrypoint docker-entrypoint.sh", [POSTGRES]],
    [AMD, "executable /tool", [["/tool"]]],
    [ARM, "entrypoint docker-entrypoint.sh", [POSTGRES]],
    [ARM, "Job setup, container main: /a.sh", [["/a.sh", "/bin/<b>"]]],
  ]);
  expect(renderText(report).split("\n")).toEqual([
    "entrypoint: docker-entrypoint.sh > gosu > postgres",
    "Job setup, container main: a.sh > <b> (linux/arm64)",
    "Passed: app (linux/amd64, linux/arm64): 4 checks",
    "",
  ]);
  expect(renderMarkdown(report)).toContain("\n  - entrypoint: docker-entrypoint.sh &#62; gosu &#62; postgres\n");
  expect(renderMarkdown(report)).not.toContain("<b>");
});

test("many routes are cut short", () => {
  const routes = Array.from({ length: 30 }, (_, n) => ["/run.sh", `/p${n}`]);
  expect(renderText(reportOf([[AMD, "cmd /run.sh", routes]]))).toMatch(
    /^(cmd: run\.sh > p\d\n){3}cmd: 27 more routes\n/,
  );
  const many = reportOf(routes.map((route, n) => [AMD, `executable /e${n}`, [route]]));
  expect(renderText(many)).toMatch(/^(.*\n){8}22 more routes are in the JSON report\.\nPassed/);
});

test("what was not verified is counted, and blocks only with fail-on: notice", () => {
  const checks = [
    [AMD, "user root", []],
    [AMD, "cmd /run.sh", [], [lostTrail]],
  ];
  for (const failOn of ["error", "warning", "never"])
    expect(renderText(reportOf(checks, { failOn }))).toContain(
      "Passed: app (linux/amd64): 2 checks, 1 not verified, 1 notice\n",
    );
  const strict = reportOf(checks, { failOn: "notice" });
  expect(renderText(strict)).toContain("Blocked: app (linux/amd64): 2 checks, 1 not verified, 1 notice. Nothing");
  expect(strict.checks.map(({ status }) => status)).toEqual(["passed", "failed"]);
});

test("fail-on: notice, as an input", async () => {
  const inputs = { files: "/data/*", provided: "/data", "fail-on": "notice" };
  expect(await check(goodImage(), inputs)).toMatchObject({ exitCode: 1, findings: [{ rule: "undecided" }] });
  expect(await check(goodImage(), { ...inputs, ignore: "undecided" })).toMatchObject({ exitCode: 0 });
  expect(await check(goodImage(), { "fail-on": "notice" })).toMatchObject({ exitCode: 0 });
});

test("an empty hint gives no fix line", () => {
  const report = reportOf([[AMD, "cmd /run.sh", [], [lostTrail]]]);
  for (const render of [renderText, renderMarkdown, renderJunit, renderSarif]) {
    expect(render(report)).toContain("needed by");
    expect(render(report)).not.toMatch(/\bfix\b/);
  }
});

test("the summary folds what passed, with one row for all platforms", () => {
  const summary = renderMarkdown(
    reportOf([
      [AMD, "user root", []],
      [ARM, "user root", []],
      [ARM, "cmd /run.sh", [], [lostTrail]],
    ]),
  );
  const [open, folded] = summary.split("<details>");
  expect(open).toContain("| cmd /run.sh | linux/arm64 | ℹ️ passed, not verified |");
  expect(open).not.toContain("user root");
  expect(folded).toMatch(
    /2 checks passed.*\n\| user root \| linux\/amd64, linux\/arm64 \| ✅ passed \|\n\n<\/details>/s,
  );
});

test("tags without push say that nothing was pushed", async () => {
  const tagged = await check(goodImage(), { tags: "registry.example/app:v1" });
  for (const render of [renderText, renderMarkdown]) {
    expect(render(tagged)).toContain("Nothing was pushed, because push is not set.");
    expect(render({ ...tagged, pushed: tagged.tags })).not.toContain("Nothing was pushed");
    expect(render({ ...tagged, tags: [] })).not.toContain("Nothing was pushed");
  }
});

test("tags that may have been written are named", () => {
  const report = { ...errorReport("app", "interrupted"), exitCode: 3, unconfirmed: ["registry.example/app:1.0"] };
  for (const render of [renderText, renderMarkdown])
    expect(render(report)).toMatch(/May have been pushed.*registry\.example\/app:1\.0/s);
});

test("ignored findings are left out of SARIF", async () => {
  const results = async (inputs) => JSON.parse(renderSarif(await check(brokenImage(), inputs))).runs[0].results;
  const [{ ruleId }] = await results({});
  expect(await results({ ignore: ruleId })).toEqual([]);
});

test.each([
  [[], "## ✅ imagegate: passed\n", "- ✅ **Start:** 1 container verified on linux/amd64"],
  [[lostTrail], "## ℹ️ imagegate: passed, not fully verified\n", "- ℹ️ **Start:** Not verified: web"],
  [
    [{ ...lostTrail, rule: "trial-start-failed", severity: "warning" }],
    "## ⚠️ imagegate: passed, with warnings\n",
    "With a warning: web",
  ],
])("the summary's first lines say what was proved, and what was not: %#", (faults, heading, line) => {
  const ledger = new Ledger("error", []);
  ledger.record([{ platform: AMD, name: "entrypoint /app" }]);
  ledger.record([{ platform: AMD, name: "web", faults }], "start");
  const summary = renderMarkdown({
    ...errorReport("app", null),
    result: "passed",
    exitCode: 0,
    platforms: [AMD],
    ...ledger.tally(),
  });
  const [top] = summary.split("###");
  for (const text of [heading, "- ✅ **Read:** 1 check verified", line, "- ➖ **Install:** not tried"])
    expect(top).toContain(text);
});
