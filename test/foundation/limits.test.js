import { randomBytes } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { userland } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief, cli, nameOf } from "../support/gate.js";
import { index } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { launch, ROOT } from "../support/processes.js";
import { goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { file, header, program, symlink, tar } from "../support/tar.js";

/** A run that would need more memory or time than this dies, and so fails its test. */
const capped = (target, flags = [], megabytes = 200) =>
  cli(target, flags, {
    env: { NODE_OPTIONS: `--max-old-space-size=${megabytes}` },
    timeout: 30_000,
    killSignal: "SIGKILL",
  });

const layered = (...layers) => ({ layers, Cmd: ["/app"] });
const repeat = (times, make) => Array.from({ length: times }, (_, at) => make(at));
const workload = (text) => ["--workload", saved("w.yaml", text), "--workload-image", "op"];
const laughs = repeat(12, (at) => `a${at + 1}: &a${at + 1} [${repeat(9, () => `*a${at}`)}]`).join("\n");

test.each([
  ["unpacked bytes", () => [layered(header({ ...file("big"), size: 2 ** 40 }))]],
  ["PAX header size", () => [layered(header({ name: "pax", type: "x", size: 2 ** 30 }))]],
  ["path length", () => [layered([file("a/".repeat(2100))])]],
  ["padding after", () => [layered(Buffer.alloc(70 * 2 ** 20))]],
  ["entries", () => [layered(repeat(1100, (at) => file(`${at}/${"a/".repeat(2000)}f`))), [], 1000]],
  ["layers in an image", () => [layered(...repeat(1001, () => []))]],
  ["index nesting", () => [repeat(10, () => index).reduce((inner, wrap) => wrap(inner), goodImage())]],
  [
    "manifests in an index",
    () => [
      repeat(4, () => (inner) => index(...repeat(30, () => inner))).reduce((inner, wrap) => wrap(inner), goodImage()),
    ],
  ],
  ["manifest size", () => [index({ ...goodImage(), entry: { annotations: { pad: "x".repeat(5 * 2 ** 20) } } })]],
  ["config size", () => [goodImage("amd64", { Labels: { pad: "x".repeat(17 * 2 ** 20) } })]],
  ["YAML size", () => [goodImage(), workload("#".repeat(17 * 2 ** 20))]],
  ["tokens in a YAML file", () => [goodImage(), workload(`a: [${"1,".repeat(2_000_000)}]`)]],
  ["YAML aliases", () => [goodImage(), workload(`a0: &a0 x\n${laughs}`)]],
  ["nesting", () => [goodImage(), workload("[".repeat(50_000))]],
])("past the limit on %s, it refuses and names it", async (limit, make) => {
  const { code, report } = await capped(...make());
  expect([code, report?.error]).toEqual([2, expect.stringMatching(new RegExp(`over the limit on .*${limit}`))]);
});

test.each([
  ["too large", `${"server\n".repeat(200_000)}`],
  ["nested too deep", `${"( ".repeat(5000)}server${" )".repeat(5000)}`],
  ["exponential in calls", `f0() { :; }\n${repeat(30, (at) => `f${at + 1}() { f${at}; f${at}; }`).join("\n")}\nf30`],
  ["starting itself without end", 'exec /app x "$@"'],
  ["forking itself without end", '/app a "$@"; /app b "$@"; /app c "$@"'],
])("a script that is %s is a notice", async (_, body) => {
  const { code, report } = await capped(layered(userland(), [program("app", `#!/bin/sh\n${body}\n`)]), [], 400);
  expect([code, brief(report)]).toEqual([0, expect.arrayContaining([expect.stringMatching(/^notice undecided /)])]);
});

test("a value that doubles, and a pattern that would backtrack, cost nothing", async () => {
  const body = `x=${"a".repeat(60)}\ncase $x in ${"*a".repeat(30)}b) ;; esac\n${'x=$x$x; set -- "$@" "$@" x\n'.repeat(100)}exec gone`;
  expect(brief((await capped(layered(userland(), [program("app", `#!/bin/sh\n${body}\n`)]))).report)).toEqual([
    "error not-found gone",
  ]);
});

test("a link loop is not-found", async () => {
  expect(brief((await capped(layered([symlink("app", "b/c"), symlink("b", "app")]))).report)).toEqual([
    "error not-found /app",
  ]);
});

test("memory does not grow with a file's size, in checking or in pushing", async () => {
  const layer = tar([program("app", Buffer.concat([elf(), Buffer.alloc(400 * 2 ** 20, randomBytes(2 ** 20))]))]);
  const layout = nameOf({ ...layered(layer), compress: (bytes) => gzipSync(bytes, { level: 0 }) });
  const registry = await startMemoryRegistry();
  const args = [`--import=${join(ROOT, "bench/peak-memory.js")}`, join(ROOT, "dist/cli.js"), "check", layout];
  const { code, stderr } = await launch(process.execPath, [...args, "--push", "--tag", `${registry.host}/app:v1`]).done;
  registry.stop();
  expect(code).toBe(0);
  expect(Number(/peak MiB: (\d+)/.exec(stderr)[1])).toBeLessThan(250);
});

test("a disk that takes no more is a clear error, and nothing is pushed or left", async () => {
  const registry = await startMemoryRegistry();
  const [TMPDIR, layout] = [
    folder(),
    nameOf(layered([program("app", elf()), file("big", Buffer.alloc(3_000_000, "text"))])),
  ];
  // A cap on file size fails a write just as a full disk does, and needs no root.
  const command = [
    'trap "" XFSZ; ulimit -f 1000; exec "$@"',
    "-",
    process.execPath,
    join(ROOT, "dist/cli.js"),
    "check",
    layout,
    "--push",
    "--tag",
    `${registry.host}/app:v1`,
  ];
  const { code, stderr } = await launch("sh", ["-c", ...command], { env: { ...process.env, TMPDIR } }).done;
  registry.stop();
  expect([code, registry.requests, readdirSync(TMPDIR)]).toEqual([2, [], []]);
  expect(stderr).toMatch(/cannot write to the temporary folder .*Free some space/);
});
