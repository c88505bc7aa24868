import { expect, test } from "vitest";
import { Ledger } from "../../src/verdict/ledger.ts";
import { compare, release, removed, since, tool } from "../support/builds.js";
import { elf } from "../support/elf.js";
import { brief, check } from "../support/gate.js";
import { file, program, symlink } from "../support/tar.js";

const HELPER = "/usr/local/bin/helper";
const before = release([tool(HELPER.slice(1))]);
const now = release([]);

test("one lost file is one finding, across rules and spellings", async () => {
  const report = await since(before, now, { executables: [HELPER, "helper", "./usr/local/bin/helper"] });
  expect(brief(report)).toEqual([`error not-found ${HELPER}`]);
  const [{ neededBy, evidence }] = report.findings;
  expect(neededBy).toEqual(["executables", expect.stringMatching(/^baseline /)]);
  expect(evidence.filter(({ label }) => label === "also").map(({ text }) => text)).toEqual([
    "helper is not on PATH [not-found]",
    "./usr/local/bin/helper does not exist [not-found]",
    expect.stringMatching(/previous release.*\[removed-since-baseline\]$/),
  ]);
  expect(report.checks.filter(({ status }) => status === "failed").map(({ findings }) => findings)).toEqual([
    [0],
    [0],
    [0],
    [0],
  ]);
});

test("without a baseline too, and other files stay apart", async () => {
  expect(brief(await check(now, { files: ["/bin/a", "/usr/bin/a", "/usr/bin/b"] }))).toEqual([
    "error not-found /bin/a",
    "error not-found /usr/bin/b",
  ]);
});

test("a lost x bit, a link's lost target, and a file of a lost folder", async () => {
  const closed = release([program(HELPER.slice(1), elf(), { mode: 0o644 })]);
  expect(await compare(before, closed, { executables: HELPER })).toEqual([`error not-executable ${HELPER}`]);
  const link = symlink("usr/bin/h", HELPER);
  expect(await compare(release([tool(HELPER.slice(1)), link]), release([link]))).toHaveLength(1);
  expect(await compare(release([file("t/a"), file("t/b")]), now, { files: "/t/a" })).toEqual(["error not-found /t/a"]);
});

test("a program that no longer starts is one finding", async () => {
  const script = (interpreter) => release([program("run.sh", `#!${interpreter}\n`)]);
  expect(await compare(script("/bin/sh"), script("/bin/zsh"), { executables: "/run.sh" })).toEqual([
    "error missing-interpreter /run.sh /bin/zsh",
  ]);
});

test("ignore accepts one reason, and leaves the other in force", async () => {
  const ignoring = async (...ignore) => {
    const { exitCode, findings } = await since(before, now, { executables: HELPER, ignore });
    return [exitCode, ...brief({ findings: findings.filter(({ ignored }) => !ignored) })];
  };
  expect(await ignoring("removed-since-baseline")).toEqual([1, `error not-found ${HELPER}`]);
  expect(await ignoring(`not-found ${HELPER}`)).toEqual([1, ...removed("error", HELPER)]);
  expect(await ignoring("not-found", "removed-since-baseline")).toEqual([0]);
});

test("ignore matches the real path too", async () => {
  expect(await check(now, { files: "/bin/a", ignore: "not-found /usr/bin/a" })).toMatchObject({ exitCode: 0 });
});

test("the branches of a template are one check", () => {
  const ledger = new Ledger("error", []);
  const fault = { rule: "not-found", severity: "error", path: "/a", message: "gone", hint: "" };
  const at = (line) => ({ by: "Pod p", source: { file: "p.yaml", line } });
  const check = { platform: "linux/amd64", name: "Pod p: /a" };
  ledger.record([
    { ...check, need: at(3), start: { verified: true, routes: [["/a"]] } },
    { ...check, need: at(3), faults: [fault], start: { verified: false, routes: [["/a"]] } },
    { ...check, need: at(9) },
    { name: "Pod q", skipped: "another image" },
    { name: "Pod q", skipped: "another image" },
  ]);
  expect(ledger.tally().checks).toMatchObject([
    { status: "failed", verified: false, routes: [["/a"]] },
    { status: "passed" },
    { status: "skipped" },
  ]);
});
