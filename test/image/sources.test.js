import { unlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { brief, check, findingsOf, nameOf } from "../support/gate.js";
import { attestation, blobPath, dockerArchive, image, index, layoutFiles, writeLayout } from "../support/images.js";
import { brokenImage, goodImage, goodIndex } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { listen } from "../support/services.js";
import { file, symlink, tar } from "../support/tar.js";

describe("archives and layouts", () => {
  const built = goodImage();
  const save25 = (root, more = []) => tar([...layoutFiles(root), file("manifest.json", "[]"), ...more]);
  test.each([
    ["an OCI archive", "oci-archive:", tar(layoutFiles(built))],
    ["a gzipped OCI archive", "", gzipSync(tar(layoutFiles(built)))],
    ["an old docker-archive", "docker-archive:", dockerArchive(built)],
    ["a gzipped docker-archive", "docker-archive:", gzipSync(dockerArchive(built))],
    [
      "a docker-archive with compressed layers",
      "",
      dockerArchive({ ...built, tars: built.layers.map(({ bytes }) => bytes) }),
    ],
    ["a docker-archive of version 25", "", save25(built)],
  ])("%s", async (_, prefix, bytes) => {
    expect(await check(prefix + saved("image", bytes))).toMatchObject({
      error: null,
      exitCode: 0,
      platforms: ["linux/amd64"],
    });
  });

  test("a repeated layer, stored as a link before its target", async () => {
    const { config, tars } = image({ layers: [[file("a")], [file("a")]] });
    const manifest = [{ Config: "config.json", Layers: ["one/layer.tar", "two/layer.tar"] }];
    const entries = [
      symlink("one/layer.tar", "../two/layer.tar"),
      file("two/layer.tar", tars[0]),
      file("config.json", config.bytes),
    ];
    expect(
      await findingsOf(saved("image", tar([...entries, file("manifest.json", JSON.stringify(manifest))])), {
        files: "/a",
      }),
    ).toEqual([]);
  });

  test("a reference picks one of several, and none is guessed", async () => {
    const layout = writeLayout(folder(), { good: built, "quay.io/team/app:bad": brokenImage() });
    const outcomes = await Promise.all(
      [":good", ":bad", ":quay.io/team/app:bad", `:@${built.descriptor.digest}`, ":other", ""].map((ref) =>
        check(`oci:${layout}${ref}`),
      ),
    );
    expect(outcomes.map(({ exitCode }) => exitCode)).toEqual([0, 1, 1, 0, 2, 2]);
    expect(outcomes[5].error).toContain("several images");
  });

  test.each([
    ["no such file", () => "./no/such/image.tar"],
    ["the file is empty", () => saved("empty", "")],
    ["neither index.json nor manifest.json", () => saved("rootfs.tar", tar([file("bin/sh")]))],
    ["index.json is not valid JSON", () => folder({ "index.json": "{" })],
    ["malformed digest", () => folder({ "index.json": '{"manifests":[{"digest":"sha256:../../x","size":1}]}' })],
    ["middle of an entry", () => saved("cut.tar", dockerArchive(built).subarray(0, 2000))],
    ["only Linux images", () => index(built, image({ platform: "windows/amd64" }))],
    ["no container image", () => index(attestation(built))],
  ])("refuses: %s", async (reason, make) =>
    expect(await findingsOf(make())).toEqual([expect.stringContaining(reason)]),
  );

  test("a missing platform or attestation blob is no pass", async () => {
    const [arm64, statement] = [goodImage("arm64"), attestation(built)];
    for (const { descriptor } of [arm64, statement.layers[0]]) {
      const layout = nameOf(index(built, arm64, statement));
      unlinkSync(join(layout, blobPath(descriptor.digest)));
      expect(await findingsOf(layout)).toEqual([expect.stringContaining("the blob is missing")]);
    }
  });
});

describe("platforms", () => {
  test("nested ones are checked, attestations are not, and aliases match", async () => {
    const report = await check(goodIndex(), {
      platforms: ["linux/x86_64,linux/arm64/v8", "aarch64", "linux/amd64/v1"],
    });
    expect([brief(report), report.platforms]).toEqual([[], ["linux/amd64", "linux/arm64"]]);
  });

  test("asserting never narrows", async () => {
    const { findings } = await check(index(goodImage(), brokenImage("s390x")), {
      platforms: ["linux/amd64", "linux/arm"],
    });
    expect(findings).toMatchObject([
      { rule: "not-found", platform: "linux/s390x" },
      { rule: "missing-platform", subject: "linux/arm/v7" },
    ]);
  });

  test("the index entry rules, and a config that disagrees is a warning", async () => {
    const mislabelled = {
      ...goodImage("arm64", { platform: "linux/amd64" }),
      entry: { platform: { os: "linux", architecture: "arm64" } },
    };
    expect(await findingsOf(index(mislabelled))).toEqual(["warning wrong-architecture config linux/amd64"]);
  });

  test("a label does not hide an image", async () => {
    const disguised = { ...brokenImage("arm64"), entry: attestation(goodImage()).entry };
    expect(await findingsOf(index(goodImage(), disguised))).toEqual(["error not-found /gone"]);
  });
});

describe("a faulty engine", () => {
  const built = goodImage();
  const id = built.config.descriptor.digest;

  async function against(answers, inputs) {
    const server = createServer(({ url }, response) => {
      const kind = Object.keys(answers).find((name) => url.includes(`/${name}`));
      if (kind) answers[kind](response);
      else response.end(url.endsWith("/get") ? dockerArchive(built) : JSON.stringify({ Id: id }));
    });
    vi.stubEnv("DOCKER_HOST", `tcp://${await listen(server)}`);
    const report = await check("docker-daemon:app", inputs, { stallMs: 300 });
    server.close().closeAllConnections();
    return report;
  }
  const push = { push: true, tags: "127.0.0.1:1/app:v1", platforms: "linux/amd64" };

  test.each([
    ["stalled", 2, { json: () => {} }],
    ["stalled", 2, { get: (response) => response.write(dockerArchive(built).subarray(0, 2000)) }],
    [
      "disk broke",
      2,
      {
        get: (response) =>
          response.end(Buffer.concat([tar([file("x")]), Buffer.from('{"errorDetail":{"message":"disk broke"}}')])),
      },
    ],
    ["a different image", 2, { get: (response) => response.end(dockerArchive(goodImage())) }],
    [
      "quota exceeded",
      3,
      { push: (response) => response.end('{"status":"Pushing"}\r\n{"errorDetail":{"message":"quota exceeded"}}') },
    ],
    ["without naming a digest", 3, { push: (response) => response.end('{"status":"Pushing"}\n') }],
    ["stalled", 3, { push: (response) => response.write('{"status":"Pushing"}\n') }],
  ])("%s is exit %i", async (reason, exitCode, answers) => {
    expect(await against(answers, push)).toMatchObject({
      exitCode,
      pushed: [],
      error: expect.stringContaining(reason),
    });
  });

  test("one that keeps the connection open after a complete export is not waited for", async () => {
    expect(await against({ get: (response) => response.write(dockerArchive(built)) })).toMatchObject({ exitCode: 0 });
  });

  test("one that cannot create a smoke test's container gives no verdict, whatever fail-on says", async () => {
    const config = saved("rules.yaml", "version: 1\nsmoke-tests: [{name: any}]");
    const answers = {
      version: (response) => response.end('{"Arch":"amd64"}'),
      create: (response) => response.writeHead(500).end('{"message":"no space left on device"}'),
    };
    expect(await against(answers, { ...push, config, "fail-on": "never" })).toMatchObject({
      exitCode: 2,
      error: expect.stringContaining("no space left"),
    });
  });

  test("one that is down says where it was looked for", async () => {
    expect(await findingsOf("docker-daemon:app")).toEqual([
      expect.stringMatching(/no Docker engine answers at unix:.*no-engine\.sock/),
    ]);
  });
});
