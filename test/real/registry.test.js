import { createServer } from "node:http";
import { connect } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCuttingProxy } from "../support/cutting-proxy.js";
import { check, cli, nameOf } from "../support/gate.js";
import { index, layoutFiles, sha256 } from "../support/images.js";
import { basic, dockerConfig, loggedIn } from "../support/logins.js";
import { launch, sh } from "../support/processes.js";
import { brokenImage, goodImage, goodIndex } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { listen, startRegistry, withReal } from "../support/services.js";
import { tar } from "../support/tar.js";
import { makeCertificate, startTokenServer } from "../support/token-server.js";

withReal(["docker-registry", "skopeo", "crane", "htpasswd", "openssl"], "a real registry", () => {
  const registries = {};
  let tokens;
  let tls;
  beforeAll(async () => {
    [tokens, tls] = await Promise.all([startTokenServer(), makeCertificate()]);
    const path = saved("htpasswd", await sh("htpasswd", ["-Bbn", "team+writer", "secret"]));
    const settings = {
      anonymous: {},
      htpasswd: { auth: { htpasswd: { realm: "test", path } } },
      token: { auth: tokens.settings },
      tls: { http: { tls } },
      readOnly: { storage: { maintenance: { readonly: { enabled: true } } } },
    };
    for (const [name, each] of Object.entries(settings)) registries[name] = await startRegistry(each);
  });
  afterAll(() => Promise.all([tokens, ...Object.values(registries)].map((each) => each.stop())));

  const digestBySkopeo = async (name) => {
    const { stdout } = await launch("skopeo", [
      "inspect",
      "--raw",
      "--tls-verify=false",
      "--creds",
      "team+writer:secret",
      `docker://${name}`,
    ]).done;
    return sha256(stdout);
  };

  test.each(["anonymous", "htpasswd", "token", "tls"])(
    "%s: the builder's digest survives a push and a promotion",
    async (kind) => {
      const { host, requests } = registries[kind];
      const env = loggedIn(host, "team+writer", "secret");
      const root = goodIndex();
      const { digest } = root.descriptor;

      const staged = await cli(
        `oci-archive:${saved("out.tar", tar(layoutFiles(root)))}`,
        ["--push", "--tag", `${host}/staging/app:rc`],
        { env },
      );
      expect(staged.report).toMatchObject({ error: null, digest, platforms: ["linux/amd64", "linux/arm64"] });
      const promoted = await cli(
        `docker://${host}/staging/app:rc`,
        ["--push", "--tag", `${host}/team/app:v1,${registries.anonymous.host}/mirror/${kind}:v1`],
        { env },
      );
      expect(promoted.report).toMatchObject({ error: null, digest });

      expect(await digestBySkopeo(`${host}/team/app:v1`)).toBe(digest);
      expect(await digestBySkopeo(`${registries.anonymous.host}/mirror/${kind}:v1`)).toBe(digest);
      // Pulling every blob proves them, which the digest of the index alone does not.
      await sh("crane", ["pull", "--format=oci", `${registries.anonymous.host}/mirror/${kind}:v1`, folder()]);
      expect(
        requests().filter((line) => line.startsWith("PUT /v2/team/app/blobs")),
        "blobs are mounted, not uploaded",
      ).toEqual([]);
      // The first push reads its tag before writing it, and confirms it by HEAD. The promotion reads it once.
      expect(requests().filter((line) => line === "GET /v2/staging/app/manifests/rc")).toHaveLength(2);
    },
  );

  test("a second push uploads nothing", async () => {
    const { host, requests } = registries.anonymous;
    const layout = nameOf(goodIndex());
    const uploads = () => requests().filter((line) => line.startsWith("POST /v2/again/")).length;
    await check(layout, { push: true, tags: `${host}/again:v1` });
    const first = uploads();
    expect((await check(layout, { push: true, tags: `${host}/again:v2` })).pushed).toEqual([`${host}/again:v2`]);
    expect([first, uploads()]).toEqual([6, 6]);
  });

  test("one broken platform keeps every request from the registry", async () => {
    const { host, requests } = registries.anonymous;
    expect(
      (await check(index(goodImage(), brokenImage("s390x")), { push: true, tags: `${host}/never:v1` })).exitCode,
    ).toBe(1);
    expect(requests().filter((line) => line.includes("/never/"))).toEqual([]);
  });

  test("logs in with an identity token, and with Podman's namespaced key", async () => {
    const { host } = registries.token;
    const push = (env) => cli(goodImage(), ["--push", "--tag", `${host}/team/logins:v1`], { env });
    expect(
      (
        await push({
          DOCKER_CONFIG: dockerConfig({
            auths: { [host]: { auth: basic("<token>", ""), identitytoken: "refresh-me" } },
          }),
        })
      ).code,
    ).toBe(0);
    const auths = {
      [host]: { auth: basic("team+reader", "secret") },
      [`${host}/team`]: { auth: basic("team+writer", "secret") },
    };
    expect((await push({ REGISTRY_AUTH_FILE: saved("auth.json", JSON.stringify({ auths })) })).code).toBe(0);
  });

  test.each([
    ["token", ["team+reader", "secret"], "This robot account (team+reader) may not write to"],
    ["token", ["team+writer", "wrong-one"], "The login of team+writer was refused"],
    ["htpasswd", undefined, "There is no login for"],
    ["readOnly", undefined, "read-only"],
  ])("%s refusal: %j", async (kind, login, advice) => {
    const { host } = registries[kind];
    const { report } = await cli(goodImage(), ["--push", "--tag", `${host}/team/refused:v1`], {
      env: login && loggedIn(host, ...login),
    });
    expect(report).toMatchObject({ exitCode: 3, pushed: [], error: expect.stringContaining(advice) });
  });

  test("honours HTTPS_PROXY, NODE_EXTRA_CA_CERTS and insecure-registries", async () => {
    const tunnels = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url);
      const upstream = connect(url.split(":")[1], "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
      for (const [from, to] of [
        [socket, upstream],
        [upstream, socket],
      ])
        from.on("error", () => to.destroy()).pipe(to);
    });
    const address = `http://${await listen(proxy)}`;
    const push = async (kind, flags, more) => {
      const host = registries[kind].host.replace("127.0.0.1", "registry.test");
      const env = { HTTPS_PROXY: address, HTTP_PROXY: address, ...more };
      return (await cli(goodImage(), ["--push", "--tag", `${host}/proxied:v1`, ...flags], { env })).report.error;
    };
    expect(await push("tls", [])).toContain("NODE_EXTRA_CA_CERTS");
    expect(await push("tls", [], { NODE_EXTRA_CA_CERTS: tls.certificate })).toBeNull();
    expect(await push("tls", ["--insecure-registry", "registry.test"])).toBeNull();
    expect(await push("anonymous", [])).toContain("insecure-registries");
    expect(await push("anonymous", ["--insecure-registry", "registry.test"])).toBeNull();
    proxy.close();
    expect(new Set(tunnels.map((url) => url.split(":")[0]))).toEqual(new Set(["registry.test"]));
  });

  test.each([
    { when: "before", recovers: false },
    { when: "after", recovers: false },
    { when: "after", recovers: true },
  ])("a push cut at each request in turn leaves no tag on incomplete content: %j", async (fault) => {
    const { host, tags } = registries.anonymous;
    let nth = 0;
    for (let wasCut = true; wasCut; ) {
      const root = index(goodImage());
      const layout = nameOf(root);
      const names = ["a", "b"].map((name) => `cut-${fault.when}-${fault.recovers}-${nth}/${name}`);
      const push = (through) => check(layout, { push: true, tags: names.map((name) => `${through}/${name}:v1`) });
      const proxy = await startCuttingProxy(host, fault);
      proxy.cutAt(++nth);
      const report = await push(proxy.host);
      proxy.stop();
      wasCut = proxy.wasCut();

      const holdsAll = async (name) => {
        const heads = [...root.blobs.keys()].map(async (digest) => {
          const kind = JSON.stringify(root.blobs.get(digest).toString()).includes("schemaVersion")
            ? "manifests"
            : "blobs";
          const accept = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json";
          return (await fetch(`http://${host}/v2/${name}/${kind}/${digest}`, { method: "HEAD", headers: { accept } }))
            .ok;
        });
        return (await Promise.all(heads)).every(Boolean);
      };
      const tagged = (await Promise.all(names.map(tags))).map((list) => list.length > 0);
      if (tagged.includes(true)) expect(await Promise.all(names.map(holdsAll))).toEqual([true, true]);
      expect(report.exitCode, report.error).toBe(report.pushed.length === 2 ? 0 : 3);
      if (fault.recovers) expect(report.exitCode, report.error).toBe(0);
      // Where the answer to a tag's write is lost for good, the client cannot know, and says that it cannot.
      if (!report.error?.includes("may have been written"))
        expect(report.pushed).toHaveLength(tagged.filter(Boolean).length);
      expect(await push(host)).toMatchObject({ exitCode: 0, digest: root.descriptor.digest });
    }
    expect(nth).toBeGreaterThan(15);
  });
});
