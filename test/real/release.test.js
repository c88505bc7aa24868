import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCuttingProxy } from "../support/cutting-proxy.js";
import { check, cli, nameOf } from "../support/gate.js";
import { attestation, dockerArchive, image, index, layoutFiles } from "../support/images.js";
import { launch, sh } from "../support/processes.js";
import { archiveOf, push, pushCli, reportOf } from "../support/releases.js";
import { brokenImage, goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { BOTH_ENGINES, docker, ENGINES, listen, startRegistry, withReal } from "../support/services.js";
import { file, program, tar } from "../support/tar.js";

withReal(["docker-registry", "crane"], "a release to a real registry", () => {
  let registry;
  const at = (name) => `${registry.host}/${name}`;
  const requestsTo = (prefix) => registry.requests().filter((line) => line.includes(` /v2/${prefix}`));
  beforeAll(async () => {
    registry = await startRegistry();
  });
  afterAll(() => registry.stop());

  test("three images of which one is blocked leave no tag, and all three are pushed once it is fixed", async () => {
    const images = { manager: goodImage(), agent: goodImage(), helper: goodImage() };
    const reports = (all) =>
      Promise.all(Object.entries(all).map(([name, each]) => reportOf(each, at(`three/${name}:v1`))));
    const blocked = await pushCli(await reports({ ...images, agent: brokenImage() }));
    expect([blocked.code, blocked.report.images.map(({ result }) => result)]).toEqual([
      1,
      ["passed", "failed", "passed"],
    ]);
    expect(requestsTo("three/")).toEqual([]);

    const { report } = await pushCli(await reports(images));
    for (const [name, { descriptor }] of Object.entries(images)) {
      const tag = at(`three/${name}:v1`);
      expect([report.digests[tag], await sh("crane", ["digest", tag])]).toEqual([descriptor.digest, descriptor.digest]);
    }
  });

  test("an archive rewritten after its check leaves no tag", async () => {
    const archive = archiveOf(goodImage());
    const reports = [
      await reportOf(goodImage(), at("rewritten/one:v1")),
      await reportOf(archive, at("rewritten/two:v1")),
    ];
    writeFileSync(archive, tar(layoutFiles(goodImage())));
    const { code, stderr } = await pushCli(reports);
    expect([code, stderr]).toEqual([2, expect.stringContaining("no longer the image that was checked")]);
    expect(requestsTo("rewritten/")).toEqual([]);
  });

  test("a push cut at each request in turn leaves no tag on incomplete content", async () => {
    const proxy = await startCuttingProxy(registry.host);
    const parts = [
      ["app", goodImage()],
      ["app", goodImage("arm64")],
      ["agent", goodImage()],
    ];
    const layouts = parts.map(([, built]) => nameOf(built));
    const holds = async (repository, { descriptor, blobs }) => {
      const heads = [...blobs.keys()].map(async (digest) => {
        const url = `http://${registry.host}/v2/${repository}/${digest === descriptor.digest ? "manifests" : "blobs"}/${digest}`;
        return (await fetch(url, { method: "HEAD", headers: { accept: descriptor.mediaType } })).ok;
      });
      return (await Promise.all(heads)).every(Boolean);
    };
    const digests = new Set();
    let nth = 0;
    for (let wasCut = true; wasCut; ) {
      const prefix = `cut-${++nth}`;
      const tagOf = (name) => `${proxy.host}/${prefix}/${name}:v1`;
      const reports = await Promise.all(parts.map(([name], n) => reportOf(layouts[n], tagOf(name))));
      proxy.cutAt(nth);
      // With `platforms`, the guard reads no tags. Cuts there would all come before the first write.
      const report = await push(reports, { platforms: "linux/amd64" });
      wasCut = proxy.wasCut();

      const tagged = [];
      for (const name of ["app", "agent"])
        if ((await registry.tags(`${prefix}/${name}`)).length > 0) tagged.push(tagOf(name));
      if (tagged.length > 0)
        for (const [name, built] of parts) expect(await holds(`${prefix}/${name}`, built), `cut at ${nth}`).toBe(true);
      expect(report.exitCode, report.error).toBe(wasCut ? 3 : 0);
      expect(tagged).toEqual(expect.arrayContaining(report.pushed));
      expect([...report.pushed, ...report.unconfirmed]).toEqual(expect.arrayContaining(tagged));

      proxy.cutAt(Number.POSITIVE_INFINITY);
      const again = await push(reports);
      expect(again.pushed).toEqual(["app", "agent"].map(tagOf));
      digests.add(Object.values(again.digests).join());
    }
    proxy.stop();
    expect([nth > 25, digests.size]).toEqual([true, 1]);
  });

  withReal([...BOTH_ENGINES, "busybox"], "with real engines", () => {
    const runnable = (word) =>
      image({
        layers: [[program("busybox", readFileSync("/bin/busybox")), file("word", word)]],
        Entrypoint: ["/busybox", "cat", "/word"],
      });
    const runIn = async (host, name) => {
      try {
        return await docker(host, ["run", "--rm", "--network", "none", "--pull", "always", name]);
      } finally {
        await docker(host, ["rmi", name]);
      }
    };

    test("an index assembled from two architectures is pulled and run by both", async () => {
      const word = randomBytes(8).toString("hex");
      const parts = [goodImage("arm64"), runnable(word)].map((part) => archiveOf(index(part, attestation(part))));
      const reports = await Promise.all(parts.map((part) => reportOf(part, at("assembled:v1"))));
      expect((await pushCli([...reports, "--platform", "linux/amd64,linux/arm64"])).code).toBe(0);
      for (const host of Object.values(ENGINES)) expect(await runIn(host, at("assembled:v1"))).toBe(word);
      await sh("crane", ["pull", "--format=oci", at("assembled:v1"), folder()]);
    });

    test("an index in the containerd store keeps its digest and its attestation", async () => {
      const [built, DOCKER_HOST] = [goodImage(), ENGINES.containerd];
      const root = index(built, attestation(built));
      const name = `docker.io/library/release-${randomBytes(8).toString("hex")}:a`;
      await docker(DOCKER_HOST, ["load", "-i", archiveOf({ [name]: root })]);
      const { report } = await cli(`docker-daemon:${name}`, ["--tag", at("attested:v1")], { env: { DOCKER_HOST } });
      const pushed = await pushCli([saved("report.json", JSON.stringify(report))], { env: { DOCKER_HOST } });
      await docker(DOCKER_HOST, ["rmi", name]);
      expect([report.checkedDigest, pushed.report.digest]).toEqual([root.descriptor.digest, root.descriptor.digest]);
      await sh("crane", ["pull", "--format=oci", at("attested:v1"), folder()]);
    });

    test("a platform that the engine pulled after the check is not pushed", async () => {
      const [source, DOCKER_HOST] = [at("pulled-later/source:v1"), ENGINES.containerd];
      await check(index(goodImage(), brokenImage("arm64")), { "fail-on": "never", push: true, tags: source });
      await docker(DOCKER_HOST, ["pull", "--platform", "linux/amd64", source]);
      const options = { env: { DOCKER_HOST } };
      const { report } = await cli(`docker-daemon:${source}`, ["--tag", at("pulled-later/app:v1")], options);
      await docker(DOCKER_HOST, ["pull", "--platform", "linux/arm64", source]);
      const pushed = await pushCli([saved("report.json", JSON.stringify(report))], options);
      await docker(DOCKER_HOST, ["rmi", source]);
      expect([report.exitCode, pushed.code, pushed.report.error, await registry.tags("pulled-later/app")]).toEqual([
        0,
        2,
        expect.stringContaining("now has linux/arm64, which was not checked"),
        [],
      ]);
    });

    test.each(Object.entries(ENGINES))("an image in the %s store is exported by its ID", async (store, DOCKER_HOST) => {
      const word = randomBytes(8).toString("hex");
      const [name, kept, tag] = [`release-${word}:a`, `release-${word}:b`, at(`exported/${store}:v1`)];
      const env = { DOCKER_HOST };
      await docker(DOCKER_HOST, ["load", "-i", saved("a.tar", dockerArchive(runnable(word), [name]))]);
      const { report } = await cli(`docker-daemon:${name}`, ["--tag", tag], { env });
      expect(report.checkedDigest).toBe(await docker(DOCKER_HOST, ["inspect", "--format", "{{.Id}}", name]));
      const reports = [saved("amd64.json", JSON.stringify(report)), await reportOf(goodImage("arm64"), tag)];

      // The name goes to another image.
      await docker(DOCKER_HOST, ["tag", name, kept]);
      await docker(DOCKER_HOST, ["load", "-i", saved("b.tar", dockerArchive(brokenImage(), [name]))]);
      const [first, second] = [await pushCli(reports, { env }), await pushCli(reports, { env })];
      await docker(DOCKER_HOST, ["rmi", name, kept]);
      expect([first.report.error, second.report.digests]).toEqual([null, first.report.digests]);
      expect((await pushCli(reports, { env })).report).toMatchObject({
        exitCode: 2,
        error: expect.stringContaining("Docker has no image"),
      });
      expect(await runIn(DOCKER_HOST, tag)).toBe(word);
    });
  });

  withReal(["podman"], "with Podman's storage", () => {
    test("an image is found by its ID, and a list only while it is unchanged", async () => {
      const [root, runroot] = [folder(), folder()];
      const podman = (...args) =>
        sh("podman", ["--storage-driver=vfs", `--root=${root}`, `--runroot=${runroot}`, ...args]);
      const images = { amd64: goodImage(), arm64: goodImage("arm64") };
      for (const [arch, built] of Object.entries(images))
        await podman("load", "-i", saved("a.tar", dockerArchive(built, [`localhost/app:${arch}`])));
      await podman("manifest", "create", "list", "containers-storage:localhost/app:amd64");
      const stored = (name) => `containers-storage:[vfs@${root}+${runroot}]${name}`;
      const [single, list] = [
        await reportOf(stored("app:arm64"), at("podman:v1")),
        await reportOf(stored("list"), at("podman:v1")),
      ];

      expect(await push([single, list])).toMatchObject({
        error: null,
        images: [{ checkedDigest: images.arm64.config.descriptor.digest }, { platforms: ["linux/amd64"] }],
      });
      await sh("crane", ["pull", "--format=oci", at("podman:v1"), folder()]);
      await podman("manifest", "add", "list", "containers-storage:localhost/app:arm64");
      expect((await push(list)).error).toContain("no longer the image that was checked");
    });
  });

  withReal(["cosign"], "with real cosign", () => {
    const outside = [];
    // Loopback is never proxied, so whatever arrives here was meant for another host, and goes no further.
    const proxy = createServer().on("connect", ({ url }, socket) => outside.push(url) && socket.destroy());
    let cosign;
    beforeAll(async () => {
      const cwd = folder();
      const env = { ...process.env, HOME: cwd, COSIGN_PASSWORD: "", HTTPS_PROXY: `http://${await listen(proxy)}` };
      cosign = (...args) => launch("cosign", args, { cwd, env }).done;
      await cosign("generate-key-pair");
      writeFileSync(
        join(cwd, "root.json"),
        '{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}',
      );
    });
    afterAll(() => proxy.close());

    test.each([
      ["as a referrer", "new", ["--new-bundle-format=true"]],
      ["under a .sig tag", "old", ["--new-bundle-format=false"]],
    ])("an image signed %s verifies at its destination", async (_, name, format) => {
      const child = goodImage();
      const root = index(child, goodImage("arm64"));
      const [staging, target] = [at(`${name}/staging`), at(`${name}/app`)];
      const key = (file) => ["--key", file, ...format];
      const sign = async (reference) => {
        const flags = ["--yes", "--use-signing-config=false", "--tlog-upload=false", "--trusted-root", "root.json"];
        const { code, stderr } = await cosign("sign", ...key("cosign.key"), ...flags, reference);
        expect(code, stderr).toBe(0);
      };
      const verify = (reference) =>
        cosign("verify", ...key("cosign.pub"), "--insecure-ignore-tlog", "--trusted-root", "root.json", reference);
      await check(root, { push: true, tags: `${staging}:rc` });
      for (const { descriptor } of [root, child]) await sign(`${staging}@${descriptor.digest}`);
      const report = await reportOf(`docker://${staging}:rc`, `${target}:v1`);

      expect((await push(report)).findings).toMatchObject([{ message: expect.stringContaining("2 signatures") }]);
      expect((await verify(`${target}:v1`)).stderr).toContain("no signatures found");

      // The child is signed at the destination too, so the two lists have to be joined.
      await sign(`${target}@${child.descriptor.digest}`);
      expect((await pushCli([report, "--copy-referrers"])).report).toMatchObject({ error: null, findings: [] });
      for (const [reference, amount] of [
        [`${target}:v1`, 1],
        [`${target}@${child.descriptor.digest}`, 2],
      ]) {
        const { code, stdout, stderr } = await verify(reference);
        expect(code, stderr).toBe(0);
        expect(JSON.parse(stdout)).toHaveLength(amount);
      }
      expect(outside).toEqual([]);
    });
  });
});
