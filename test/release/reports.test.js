import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { action, check, nameOf, startCli } from "../support/gate.js";
import { blobPath, dockerArchive, layoutFiles } from "../support/images.js";
import { startMemoryRegistry } from "../support/memory-registry.js";
import { sh } from "../support/processes.js";
import { archiveOf, edited, push, pushCli, reportOf } from "../support/releases.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { tar } from "../support/tar.js";

let registry;
const at = (name) => `${registry.host}/${name}`;
beforeEach(async () => {
  registry = await startMemoryRegistry();
});
afterEach(() => registry.stop());

test("a check records its digest and tags, blocked or not", async () => {
  for (const built of [goodImage(), brokenImage()]) {
    const { outputs } = await action({ image: nameOf(built), tags: at("app:v1") });
    expect(outputs).toMatchObject({ "checked-digest": built.descriptor.digest, digest: "", digests: "{}" });
    expect(JSON.parse(readFileSync(outputs["report-path"], "utf8"))).toMatchObject({
      checkedDigest: built.descriptor.digest,
      tags: [at("app:v1")],
    });
  }
  expect(registry.requests).toEqual([]);
});

describe("one report that cannot be used stops the release", () => {
  const fields = (change) => (good) => edited(good, change);
  const RELEASED = {
    version: 1,
    result: "passed",
    exitCode: 0,
    image: "./a.tar",
    platforms: [],
    checks: [],
    findings: [],
  };
  test.each([
    ["missing", () => join(folder(), "gone.json"), "no such file"],
    ["a folder", () => folder(), "it is a directory"],
    ["empty", () => saved("a.json", ""), "the file is empty"],
    ["cut short", (good) => saved("a.json", readFileSync(good).subarray(0, 200)), "not valid JSON"],
    ["another kind of JSON", () => saved("a.json", "[1]"), "not a JSON report of imagegate"],
    ["of version 0.1.0", () => saved("a.json", JSON.stringify(RELEASED)), "an older imagegate wrote it"],
    ["of a newer version", fields({ version: 2 }), "a newer imagegate"],
    ["with a number as text", fields({ version: "1" }), "field version is damaged"],
    ["unfinished", fields({ result: "error", exitCode: 2, error: "the run did not finish" }), "did not finish"],
    ["at odds with itself", fields({ exitCode: 1 }), "did not end in a pass"],
    ["without tags", fields({ tags: [] }), "it names no tags"],
    ["with a bare tag", fields({ tags: ["v1"] }), "not a full destination"],
    ["without a digest", fields({ checkedDigest: null }), "which image was checked"],
    ["with a path for a digest", fields({ checkedDigest: "../../x" }), "field checkedDigest is damaged"],
    ["with an unknown source", fields({ source: { type: "ftp" } }), "field source.type is damaged"],
    ["with storage options", fields({ source: { type: "podman", store: "overlay@/a:b=c" } }), "storage options"],
    ["with a flag for a name", fields({ source: { type: "podman", store: "", list: "--help" } }), "not a valid image"],
    ["of a push", async (good) => saved("a.json", JSON.stringify(await push(good, { push: false }))), "of a push"],
  ])("%s", async (_, make, reason) => {
    const good = await reportOf(goodImage(), at("one:v1"));
    const bad = await make(await reportOf(goodImage(), at("two:v1")));
    const report = await push([good, bad]);
    expect(report).toMatchObject({ exitCode: 2, pushed: [], images: [{ result: "passed" }, { result: "error" }] });
    expect(report.error).toContain(`${bad}: `);
    expect(report.error).toContain(reason);
    expect(registry.manifests.size + registry.blobs.size).toBe(0);
  });
});

test("a report loads as PowerShell and editors save it", async () => {
  const text = readFileSync(await reportOf(goodImage(), at("app:v1")), "utf8").replaceAll("\n", "\r\n");
  for (const encoding of ["utf8", "utf16le"]) {
    expect((await push(saved("a b, c.json", Buffer.from(`\uFEFF${text}`, encoding)))).exitCode).toBe(0);
  }
});

describe("finding the image again", () => {
  test("archives that had the same path are found beside their reports", async () => {
    const [workspace, artifacts] = [folder(), folder()];
    for (const arch of ["amd64", "arm64"]) {
      cpSync(archiveOf(goodImage(arch)), join(workspace, "image.tar"));
      const args = ["check", "./image.tar", "--tag", at("app:v1"), "--report", "json=report.json"];
      await startCli(args, { cwd: workspace }).done;
      cpSync(workspace, join(artifacts, arch), { recursive: true });
    }
    const { code, report } = await pushCli(["*/report.json"], { cwd: artifacts });
    expect([code, report.platforms, report.pushed]).toEqual([0, ["linux/amd64", "linux/arm64"], [at("app:v1")]]);
  });

  test("one of several images in a layout is found by its name", async () => {
    const roots = { agent: goodImage(), manager: goodImage() };
    const report = await reportOf(`oci-archive:${archiveOf(roots)}:manager`, at("app:v1"));
    expect((await push(report)).digest).toBe(roots.manager.descriptor.digest);
  });

  test.each([
    ["is gone", (path) => rmSync(path), "Keep the image beside its report"],
    ["is a pipe now", (path) => rmSync(path) ?? sh("mkfifo", [path]), "Keep the image beside its report"],
    ["holds another image", (path) => writeFileSync(path, tar(layoutFiles(goodImage()))), "no longer the image"],
  ])("an archive that %s", async (_, spoil, reason) => {
    const archive = archiveOf(goodImage());
    const report = await reportOf(archive, at("app:v1"));
    await spoil(archive);
    expect(await push(report)).toMatchObject({ exitCode: 2, error: expect.stringContaining(reason) });
    expect(registry.requests).toEqual([]);
  });

  test("a layer that changed under the same manifest is seen before any request", async () => {
    const built = goodImage();
    const layout = nameOf(built);
    const archive = saved("docker.tar", dockerArchive(built));
    const reports = [await reportOf(layout, at("one:v1")), await reportOf(archive, at("two:v1"))];
    const [layer] = built.layers;
    writeFileSync(join(layout, blobPath(layer.descriptor.digest)), Buffer.alloc(layer.bytes.length));
    writeFileSync(archive, dockerArchive({ ...built, tars: goodImage().tars }));
    for (const report of reports) expect((await push(report)).error).toMatch(/no longer the image.*: blob sha256:/);
    expect(registry.requests).toEqual([]);
  });

  test("an image in a registry is taken by digest, and must still be whole", async () => {
    const built = goodImage();
    await check(built, { push: true, tags: at("staging:rc") });
    const report = await reportOf(`docker://${at("staging:rc")}`, at("app:v1"));
    await check(brokenImage(), { push: true, tags: at("staging:rc"), "fail-on": "never" });
    expect((await push(report)).digest).toBe(built.descriptor.digest);

    registry.blobs.delete(`staging/${built.layers[0].descriptor.digest}`);
    expect(await push(report)).toMatchObject({ exitCode: 2, error: expect.stringContaining("is gone") });
  });
});

describe("the command line", () => {
  test("a glob that matches nothing stops the release, even if another matches", async () => {
    const good = await reportOf(goodImage(), at("app:v1"));
    const { code, stderr } = await pushCli([good, join(folder(), "*.json")]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("Nothing was pushed: no report matches")]);
    expect(registry.requests).toEqual([]);
  });

  test.each([
    [[], "no report was given"],
    [["a.json", ""], "the path of a report is empty"],
    [["a.json", "--tag", "quay.io/a/b:v1"], "tags cannot be used when reports are pushed"],
    [["a.json", "--trial-start"], "trial-start cannot be used"],
  ])("push %j is a usage error", async (args, reason) => {
    expect((await pushCli(args)).report).toMatchObject({ exitCode: 2, error: expect.stringContaining(reason) });
  });

  test("a push never writes over a check's report, and does not read its own", async () => {
    const report = await reportOf(goodImage(), at("app:v1"));
    const before = readFileSync(report, "utf8");
    const run = async (...args) => (await startCli(["push", ...args], { cwd: dirname(report) }).done).code;
    expect([await run("*.json", "--report", "json=report.json"), readFileSync(report, "utf8")]).toEqual([2, before]);
    expect(await run("*.json", "--report", "json=release.json")).toBe(0);
    expect(await run("release.json", "report.json", "--report", "json=release.json")).toBe(0);
    expect(await run("*.json")).toBe(0);
  });

  test("JUnit and SARIF show what blocked a release", async () => {
    const cwd = folder();
    const report = await reportOf(brokenImage(), at("app:v1"));
    const { code, stdout } = await pushCli([report, "--report", "junit=a.xml", "--report", "sarif=a.sarif"], { cwd });
    expect([code, stdout]).toEqual([1, expect.stringContaining("Blocked: 1 of 1 image, 1 error. Nothing was pushed.")]);
    expect(readFileSync(join(cwd, "a.xml"), "utf8")).toContain('<failure message="/gone does not exist');
    expect(JSON.parse(readFileSync(join(cwd, "a.sarif"), "utf8")).runs[0].results).toMatchObject([
      { ruleId: "not-found" },
    ]);
  });
});

describe("the Action", () => {
  test("pushes a list of reports, with one summary and a digest for each tag", async () => {
    const images = { manager: goodImage(), agent: goodImage("arm64") };
    const reports = await Promise.all(Object.entries(images).map(([name, each]) => reportOf(each, at(`${name}:v1`))));
    const { code, outputs, summary } = await action({ "push-reports": `${reports[0]}\n${dirname(reports[1])}/*.json` });
    const digests = {
      [at("manager:v1")]: images.manager.descriptor.digest,
      [at("agent:v1")]: images.agent.descriptor.digest,
    };
    expect([code, outputs.result, outputs.digest, JSON.parse(outputs.digests)]).toEqual([0, "passed", "", digests]);
    expect(JSON.parse(outputs["registry-paths"])).toEqual(Object.keys(digests));
    expect(summary).toContain(
      `| linux/arm64 | read | ✅ passed | ${at("agent:v1")} | ${images.agent.descriptor.digest} |`,
    );
  });

  test("refuses image and push-reports together, and pushes nothing with push: false", async () => {
    const report = await reportOf(goodImage(), at("app:v1"));
    const both = await action({ image: nameOf(goodImage()), "push-reports": report });
    expect([both.code, both.stdout]).toEqual([2, expect.stringContaining("both image and push-reports")]);
    const dry = await action({ "push-reports": report, push: false });
    expect([dry.code, dry.stdout]).toEqual([0, expect.stringContaining("Nothing was pushed, because push is false")]);
    expect(registry.requests.filter(({ method }) => method !== "GET")).toEqual([]);
  });

  test("text from a report stays text", async () => {
    const text = "x\n::add-mask::a ##[error]<img src=x>|";
    const finding = { rule: "not-found", severity: "error", platform: text, path: text, message: text, hint: text };
    const change = { result: "failed", exitCode: 1, image: text, platforms: [text], findings: [finding] };
    const report = edited(await reportOf(goodImage(), at("app:v1")), change);
    const { code, stdout, summary } = await action({ "push-reports": report });
    expect(code).toBe(1);
    expect(stdout).not.toMatch(/^\s*::add-mask|##\[/m);
    expect(summary).not.toMatch(/<img|>\|/);
  });
});
