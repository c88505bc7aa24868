import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief, check, nameOf } from "../support/gate.js";
import { dockerArchive, image, layoutFiles } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { launch, ROOT } from "../support/processes.js";
import { folder, saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, withReal } from "../support/services.js";
import { file, program, tar } from "../support/tar.js";

const MiB = 2 ** 20;
const gzip = (bytes) => gzipSync(bytes, { level: 1 });
const built = image({
  layers: [
    [
      program("app", elf()),
      file("data/model.bin", randomBytes(20 * MiB)),
      file("data/table.csv", Buffer.alloc(20 * MiB, "1,2,3\n")),
      file("data/index.db", `\0${"x".repeat(100_000)}schema=7`),
    ],
  ],
  compress: gzip,
  Entrypoint: ["/app"],
});
const rules = (pattern) =>
  saved(
    "rules.yml",
    JSON.stringify({ version: 1, files: ["/data/*", { path: "/data/index.db", content: { matches: [pattern] } }] }),
  );

/** No file that it writes may pass a few MB. That fails a write just as a full disk does, and needs no root. */
async function withSmallDisk(name, flags, env) {
  const path = join(folder(), "report.json");
  const command = [process.execPath, join(ROOT, "dist/cli.js"), "check", name, ...flags, "--report", `json=${path}`];
  const script = 'trap "" XFSZ; ulimit -f 4000; exec "$@"';
  const { code, stderr } = await launch("sh", ["-c", script, "-", ...command], { env: { ...process.env, ...env } })
    .done;
  const findings = existsSync(path) ? brief(JSON.parse(readFileSync(path, "utf8"))) : [stderr];
  return { code, findings, readsAgain: /again, for \/data\/index\.db/.test(stderr) };
}

function expectSmallDisk(nameIt, env) {
  test("data files take no temporary disk", async () => {
    const result = await withSmallDisk(await nameIt(), ["--file", "/data/*"], env);
    expect(result).toEqual({ code: 0, findings: [], readsAgain: false });
  });

  test("a content pattern on a data file reads the layer again", async () => {
    const name = await nameIt();
    expect(await withSmallDisk(name, ["--config", rules("schema=7")], env)).toEqual({
      code: 0,
      findings: [],
      readsAgain: true,
    });
    expect(await withSmallDisk(name, ["--config", rules("schema=8")], env)).toMatchObject({
      code: 1,
      readsAgain: true,
    });
  });
}

describe.each([
  ["a layout", () => nameOf(built)],
  ["an OCI archive", () => saved("image.tar", tar(layoutFiles(built)))],
  ["a compressed OCI archive", () => saved("image.tgz", gzip(tar(layoutFiles(built))))],
  ["a compressed Docker archive", () => saved("image.tgz", gzip(dockerArchive(built)))],
])("%s", (_, write) => {
  let name;
  expectSmallDisk(() => (name ??= write()));
});

describe("a registry", () => {
  let registry;
  beforeAll(async () => {
    registry = await startMemoryRegistry();
    expect((await check(built, { push: true, tags: `${registry.host}/data:v1` })).exitCode).toBe(0);
  });
  afterAll(() => registry.stop());
  expectSmallDisk(() => `docker://${registry.host}/data:v1`);
});

withReal(BOTH_ENGINES, "Docker", () => {
  describe.each(Object.entries(ENGINES))("%s store", (_, DOCKER_HOST) => {
    const tag = `imagegate-data:${process.pid}`;
    beforeAll(() => docker(DOCKER_HOST, ["load", "--input", saved("image.tar", dockerArchive(built, [tag]))]));
    afterAll(() => docker(DOCKER_HOST, ["rmi", tag]));
    expectSmallDisk(() => `docker-daemon:${tag}`, { DOCKER_HOST });

    test("a baseline in the engine may share its layers with the image", async () => {
      const name = `docker-daemon:${tag}`;
      const result = await withSmallDisk(name, ["--baseline", name], { DOCKER_HOST });
      expect(result).toEqual({ code: 0, findings: [], readsAgain: false });
    });
  });
});

test("a broken layer in a compressed archive is reported as that layer", async () => {
  const broken = image({ layers: [Buffer.alloc(17 * MiB, 1)], Entrypoint: ["/app"] });
  const { error } = await check(saved("image.tgz", gzip(dockerArchive(broken))));
  expect(error).toMatch(/layer 1 \(sha256:\w+\): it is not a tar/);
});

withReal(["MINBASE"], "Debian", () => {
  test("all that its programs and libraries need is kept at the first reading", async () => {
    const lines = [];
    const debian = image({ layers: [readFileSync(process.env.IMAGEGATE_TEST_MINBASE)], compress: gzip });
    const inputs = { "run-as": "0", executables: ["/usr/bin/[a-s]*", "/usr/sbin/*"] };
    const { result } = await check(debian, inputs, { log: { info: (line) => lines.push(line) } });
    expect([result, lines.filter((line) => line.includes("again"))]).toEqual(["passed", []]);
  });
});
