import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { brief, check, cli, nameOf, startCli } from "../support/gate.js";
import { image, index, sha256 } from "../support/images.js";
import { errors, startMemoryRegistry } from "../support/memory-registry.js";
import { brokenImage, goodImage, goodIndex } from "../support/samples.js";
import { folder } from "../support/scratch.js";
import { file } from "../support/tar.js";

async function registryThat(intercept) {
  const registry = await startMemoryRegistry(intercept);
  onTestFinished(() => registry.stop());
  const push = (target, inputs = {}, tags = ["app:v1"]) =>
    check(target, { push: true, tags: tags.map((tag) => `${registry.host}/${tag}`), ...inputs });
  return { ...registry, push, tag: `${registry.host}/app:v1` };
}

const is = ({ method, url }, verb, part) => method === verb && url.pathname.includes(part);
const page = (reply, status = 200) => reply(status, "<html>Sign in</html>", { "content-type": "text/html" });
const saying = (words) => expect.stringContaining(words);

describe("a tag counts only when the registry confirms it", () => {
  test.each([
    ["a web page", (_, reply) => page(reply)],
    [
      "a sign-in page",
      ({ url }, reply) => (url.pathname === "/in" ? page(reply) : reply(302, "", { location: "/in" })),
    ],
    ["a dropped write", (request, reply) => is(request, "PUT", "/manifests/v1") && reply(201)],
    [
      "a rewritten manifest",
      (request, reply) =>
        is(request, "PUT", "/manifests/v1") && reply(201, "", { "docker-content-digest": sha256("x") }),
    ],
  ])("%s", async (_, intercept) => {
    const { push, tag } = await registryThat(intercept);
    const report = await push(goodImage(), { platforms: "linux/amd64" });
    expect(report).toMatchObject({ exitCode: 3, pushed: [], digest: null, unconfirmed: [tag] });
    expect(report.error).toContain(`${tag} may have been written`);
    expect(report.error).not.toContain("Run again");
  });

  test("a signal while the tag is on its way", async () => {
    const { tag } = await registryThat((request) => is(request, "PUT", "/manifests/v1") && run.child.kill("SIGTERM"));
    const run = startCli(["check", nameOf(goodImage()), "--push", "--tag", tag, "--report", "json=-"]);
    const { code, stdout } = await run.done;
    expect([code, JSON.parse(stdout).unconfirmed]).toEqual([143, [tag]]);
  });

  test("a login that may only push is confirmed by the digest in the answer", async () => {
    const { push, tag } = await registryThat((request, reply) => is(request, "GET", "/manifests/") && reply(403));
    const report = await push(goodImage());
    expect(report).toMatchObject({ exitCode: 0, pushed: [tag], unconfirmed: [] });
    expect(report.checks).toContainEqual(expect.objectContaining({ name: `platforms of ${tag}`, status: "skipped" }));
  });

  test.each([
    [409, errors("TAG_IMMUTABLE"), false],
    [503, "", true],
  ])("after %i, a rerun is advised only if it can help", async (status, body, canHelp) => {
    const { push } = await registryThat((request, reply) => is(request, "PUT", "/manifests/v1") && reply(status, body));
    const { error, unconfirmed } = await push(goodImage());
    expect([error.includes("Run again"), unconfirmed]).toEqual([canHelp, []]);
  });
});

describe("Quay", () => {
  test.each(["first", "second"])("gives the reason for MANIFEST_INVALID in the %s repository", async (name) => {
    const { push, tags } = await registryThat((request, reply) => {
      const detail = request.url.pathname.endsWith("v1") ? { message: "config lacks history" } : {};
      return is(request, "PUT", `/${name}/manifests/`) && reply(400, errors("MANIFEST_INVALID", "invalid", detail));
    });
    const { error } = await push(goodImage(), {}, ["first:v1", "second:v1"]);
    expect([error, tags("first"), tags("second")]).toEqual([saying("config lacks history"), [], []]);
  });

  test("first sees an expiring index under its tag", async () => {
    const { push, requests } = await registryThat();
    const root = index(goodImage("amd64", { Labels: { "quay.expires-after": "1d" } }));
    expect((await push(root, {}, ["first:v1", "second:v1"])).exitCode).toBe(0);
    const writes = requests.filter(({ method }) => method === "PUT").map(({ url }) => url.pathname);
    expect(writes.filter((path) => path.endsWith(root.descriptor.digest))).toEqual([]);
    expect(writes.slice(-2)).toEqual(["/v2/first/manifests/v1", "/v2/second/manifests/v1"]);
  });
});

describe("a tag that would lose platforms", () => {
  test.each([
    ["is an error", () => ({}), 1, ["error missing-platform linux/arm64 linux/arm64"]],
    [
      "is an error with a baseline",
      (baseline) => ({ baseline }),
      1,
      ["error removed-since-baseline linux/arm64 linux/arm64"],
    ],
    ["can be intended", (baseline) => ({ baseline, platforms: "linux/amd64" }), 0, []],
  ])("%s", async (_, inputs, exitCode, findings) => {
    const [{ push, manifests }, before, now] = [await registryThat(), goodIndex(), goodImage()];
    await push(before);
    const report = await push(now, inputs(nameOf(now)));
    expect([report.exitCode, brief(report)]).toEqual([exitCode, findings]);
    expect(manifests.get("app/v1").body).toEqual((exitCode ? before : now).bytes);
  });

  test("is seen when it holds one platform only", async () => {
    const { push } = await registryThat();
    await push(goodImage("arm64"));
    expect(brief(await push(goodImage()))).toEqual(["error missing-platform linux/arm64 linux/arm64"]);
  });

  const answering = (part, status, body, headers) => (request, reply) =>
    is(request, "GET", part) && reply(status, body, headers);
  test.each([
    ["a lasting 503", answering("/manifests/v1", 503)],
    ["a firewall's 403", answering("/manifests/v1", 403, "<html>Blocked</html>")],
    ["a proxy's 404", answering("/manifests/v1", 404, "404 page not found")],
    ["a web page", answering("/manifests/v1", 200, "<html></html>")],
    ["a config that is gone", answering("/blobs/", 404, errors("BLOB_UNKNOWN"))],
  ])("is not written after %s", async (_, fault) => {
    let isFaulty = false;
    const [{ push, manifests }, before] = [
      await registryThat((...args) => isFaulty && fault(...args)),
      goodImage("arm64"),
    ];
    await push(before);
    isFaulty = true;
    expect(await push(goodImage())).toMatchObject({ exitCode: 3, unconfirmed: [], error: saying("lose a platform") });
    expect(manifests.get("app/v1").body).toEqual(before.bytes);
  });
});

describe("at Docker Hub's pull limit", () => {
  async function limited() {
    const registry = await registryThat((request, reply) => {
      if (is(request, "GET", "/manifests/")) return reply(429, errors("TOOMANYREQUESTS"));
      const found = request.method === "HEAD" && registry.manifests.get(`app/${request.url.pathname.split("/").pop()}`);
      return found && reply(200, "", { "docker-content-digest": sha256(found.body) });
    });
    return registry;
  }

  test("new tags are written and confirmed, also a second time", async () => {
    const [{ push }, built] = [await limited(), goodImage()];
    for (const _ of [1, 2]) {
      const { error, pushed } = await push(built, {}, ["app:v1", "app:latest"]);
      expect([error, pushed.length]).toEqual([null, 2]);
    }
  });

  test("a tag with another image moves only if that is the baseline, and then loses no platform", async () => {
    const [{ push }, before] = [await limited(), goodIndex()];
    await push(before);
    expect(await push(goodImage())).toMatchObject({ exitCode: 3, pushed: [] });
    expect(await push(goodImage(), { baseline: nameOf(before) })).toMatchObject({ exitCode: 1, pushed: [] });
    expect(await push(goodIndex(), { baseline: nameOf(before) })).toMatchObject({ exitCode: 0 });
  });
});

describe("skip-platforms", () => {
  const mixed = () => index(goodImage(), image({ platform: "windows/amd64", layers: [[file("Files/app.exe")]] }));
  const skip = { "skip-platforms": "windows/amd64" };

  test("is named in the refusal", async () => {
    expect((await check(mixed())).error).toContain("add windows/amd64 to skip-platforms");
  });

  test("pushes the entry unchecked, says so, and covers the baseline", async () => {
    const [{ push }, root] = [await registryThat(), mixed()];
    const report = await push(root, { ...skip, baseline: nameOf(root), platforms: "linux/amd64,windows/amd64" });
    expect(report).toMatchObject({ exitCode: 0, findings: [], digest: root.descriptor.digest });
    expect(report.checks).toContainEqual(expect.objectContaining({ platform: "windows/amd64", status: "skipped" }));
  });

  test("must leave something to check", async () => {
    expect(await check(brokenImage(), { "skip-platforms": "linux/amd64" })).toMatchObject({
      exitCode: 2,
      error: saying("nothing to check"),
    });
  });
});

describe("reading", () => {
  test("a web server's 404 does not excuse an optional baseline", async () => {
    const { tag } = await registryThat((_, reply) => page(reply, 404));
    expect((await check(goodImage(), { baseline: `docker://${tag}`, "baseline-optional": true })).exitCode).toBe(2);
  });

  test("a download goes on for as long as it makes progress", async () => {
    const built = goodImage();
    const [{ descriptor, bytes }] = built.layers;
    const { push, tag } = await registryThat((request) => {
      if (!is(request, "GET", descriptor.digest)) return false;
      const { headers, response } = request;
      const from = Number(/\d+/.exec(headers.range ?? "0"));
      response.writeHead(from ? 206 : 200, { "content-length": bytes.length - from });
      response.write(bytes.subarray(from, from + 300), () => setTimeout(() => response.destroy(), 50));
      return true;
    });
    await push(built);
    expect((await check(`docker://${tag}`)).error).toBeNull();
  });

  test("an index may hold 1,000 manifests, and no more", async () => {
    const built = goodImage();
    const errorAt = async (size) => (await check(index(...Array(size).fill(built)))).error;
    expect([await errorAt(1000), await errorAt(1001)]).toEqual([null, saying("limit")]);
  });

  test("a skopeo dir: folder", async () => {
    const [built, path] = [goodImage(), folder()];
    const root = index(built);
    for (const [digest, bytes] of built.blobs) {
      writeFileSync(join(path, digest.slice(7) + (bytes === built.bytes ? ".manifest.json" : "")), bytes);
    }
    writeFileSync(join(path, "manifest.json"), root.bytes);
    expect(await (await registryThat()).push(path)).toMatchObject({ error: null, digest: root.descriptor.digest });
  });

  test("a foreign layer is named, whether it is read or pushed", async () => {
    const built = goodImage();
    const manifest = JSON.parse(built.bytes);
    const mediaType = "application/vnd.oci.image.layer.nondistributable.v1.tar+gzip";
    Object.assign(manifest.layers[0], { mediaType, urls: ["https://layers.invalid/base"] });
    const bytes = Buffer.from(JSON.stringify(manifest));
    const descriptor = { ...built.descriptor, digest: sha256(bytes), size: bytes.length };
    const foreign = { descriptor, blobs: built.blobs.set(descriptor.digest, bytes) };
    const strict = await registryThat((request, reply) => is(request, "PUT", "/manifests/") && reply(500));
    const { error } = await strict.push(foreign);
    expect([error, error.includes("Run again")]).toEqual([saying("foreign layer"), false]);
    const { push, tag } = await registryThat();
    await push(foreign);
    expect((await check(`docker://${tag}`)).error).toContain("foreign layer, kept at https://layers.invalid/base");
  });
});

describe("a proxy", () => {
  async function proxyThat(onConnect) {
    const proxy = createServer().on("connect", (_, socket) => onConnect(socket.on("error", () => {})));
    await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void proxy.close());
    const address = `127.0.0.1:${proxy.address().port}`;
    return { address, env: { HTTPS_PROXY: `http://${address}`, NO_PROXY: "", no_proxy: "" } };
  }

  test("is named when it refuses", async () => {
    const { address, env } = await proxyThat((socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
    const { report } = await cli("docker://registry.invalid/app:v1", [], { env });
    expect(report.error).toContain(`the proxy ${address} answered 403`);
  });

  test("that never answers does not keep a cancelled run alive", async () => {
    const { env } = await proxyThat(() => run.child.kill("SIGTERM"));
    const run = startCli(["check", "docker://registry.invalid/app:v1"], { env });
    expect((await run.done).code).toBe(143);
  });
});
