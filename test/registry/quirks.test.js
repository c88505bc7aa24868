// What real registries do, Quay above all, that the one we can run does not.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { check, nameOf } from "../support/gate.js";
import { blobPath, dockerArchive, sha256 } from "../support/images.js";
import { basic, loggedIn } from "../support/logins.js";
import { errors, startMemoryRegistry } from "../support/memory-registry.js";
import { brokenImage, goodImage, goodIndex } from "../support/samples.js";
import { saved } from "../support/scratch.js";

const running = [];
afterEach(() => {
  for (const registry of running.splice(0)) registry.stop();
});

async function registryThat(intercept) {
  const registry = await startMemoryRegistry(intercept);
  running.push(registry);
  const push = (target, tags = ["team/app:v1"], settings) =>
    check(target, { push: true, tags: tags.map((tag) => `${registry.host}/${tag}`) }, settings);
  return { ...registry, push };
}

const is = ({ method, url }, verb, part) => method === verb && url.pathname.includes(part);

describe("Quay", () => {
  async function quay(more = () => false) {
    let issued = 0;
    const registry = await registryThat((request, reply) => {
      const { url, headers, method, body } = request;
      if (url.pathname === "/v2/auth") {
        if (method !== "GET") return reply(405);
        const mayPush =
          headers.authorization === `Basic ${basic("team+writer", "secret")}` && url.search.includes("push");
        return reply(200, JSON.stringify({ token: `${mayPush ? "strong" : "weak"}-token-${++issued}` }));
      }
      const challenge = { "www-authenticate": `Bearer realm="http://${headers.host}/v2/auth",service="quay"` };
      const isAllowed = headers.authorization?.includes(method === "GET" || method === "HEAD" ? "token" : "strong");
      if (!isAllowed || more(request) === "expired")
        return reply(401, errors("UNAUTHORIZED", "access is not authorized"), challenge);
      if (is(request, "PUT", "/manifests/")) {
        const { mediaType, layers = [], manifests = [] } = JSON.parse(body);
        if (headers["content-type"] !== mediaType) return reply(415);
        const lacksChild = manifests.some(({ digest }) => !registry.manifests.has(`team/app/${digest}`));
        if (lacksChild || layers.some((layer) => layer.mediaType.endsWith("tar")))
          return reply(400, errors("MANIFEST_INVALID"));
      }
      if (is(request, "GET", "/manifests/") && headers.accept.split(",").length < 4)
        return reply(200, '{"schemaVersion":1}');
      return more(request, reply) === true;
    });
    vi.stubEnv("DOCKER_CONFIG", loggedIn(registry.host, "team+writer", "secret").DOCKER_CONFIG);
    return registry;
  }

  test("takes an index children first, and gives it back unconverted", async () => {
    const [{ push, host }, root] = [await quay(), goodIndex()];
    expect(await push(root)).toMatchObject({ error: null, digest: root.descriptor.digest });
    expect((await check(`docker://${host}/team/app:v1`)).platforms).toHaveLength(2);
  });

  test("takes a docker-archive once its layers are compressed, with the same config", async () => {
    const [{ push, blobs }, built] = [await quay(), goodImage()];
    expect((await push(saved("image.tar", dockerArchive(built)))).error).toBeNull();
    expect(blobs.has(`team/app/${built.config.descriptor.digest}`)).toBe(true);
  });

  test("is not even asked for a token unless the image passes, since that would create the repository", async () => {
    const { push, requests } = await quay();
    expect([(await push(brokenImage())).exitCode, requests]).toEqual([1, []]);
  });

  test("hands out a weak token instead of refusing", async () => {
    const { push, host } = await quay();
    vi.stubEnv("DOCKER_CONFIG", loggedIn(host, "team+reader", "secret").DOCKER_CONFIG);
    expect((await push(goodImage())).error).toContain(
      `This robot account (team+reader) may not write to ${host}/team/app`,
    );
  });

  test("a token that expires in the middle of an upload is renewed, and every token is masked", async () => {
    const { push } = await quay(
      (request) => is(request, "PUT", "/blobs/") && request.headers.authorization.endsWith("-2") && "expired",
    );
    const secrets = [];
    expect((await push(goodImage(), undefined, { log: { secret: (value) => secrets.push(value) } })).error).toBeNull();
    expect(secrets).toEqual(
      expect.arrayContaining([
        "secret",
        basic("team+writer", "secret"),
        "weak-token-1",
        "strong-token-2",
        "strong-token-3",
      ]),
    );
  });

  test.each([
    [400, errors("MANIFEST_INVALID", "manifest invalid", { message: "config lacks history" }), "config lacks history"],
    [403, errors("DENIED", "Quota has been exceeded"), "raise its quota"],
    [429, "<html>nginx</html>", "It is limiting requests"],
    [400, errors("BAD", "you sent strong-token-2"), "you sent ***"],
  ])("%i is told in its own words", async (status, body, words) => {
    const { push } = await quay((request, reply) => reply && is(request, "PUT", "/manifests/") && reply(status, body));
    expect(await push(goodImage())).toMatchObject({ exitCode: 3, pushed: [], error: expect.stringContaining(words) });
  });
});

describe("tags move last", () => {
  test("content that one repository refuses moves no tag in another", async () => {
    const { push, tags } = await registryThat(
      (request, reply) => is(request, "PUT", "/second/manifests/") && reply(400),
    );
    expect([(await push(goodImage(), ["first:v1", "second:v1"])).pushed, tags("first")]).toEqual([[], []]);
  });

  test("a tag that fails leaves an exact list, and running again finishes", async () => {
    let isLocked = true;
    const { push, host, tags } = await registryThat(
      (request, reply) => isLocked && is(request, "PUT", "/manifests/b") && reply(409, errors("TAG_IMMUTABLE")),
    );
    const layout = nameOf(goodImage());
    expect(await push(layout, ["app:a", "app:b", "app:c"])).toMatchObject({ exitCode: 3, pushed: [`${host}/app:a`] });
    isLocked = false;
    expect([(await push(layout, ["app:a", "app:b", "app:c"])).exitCode, tags("app")]).toEqual([0, ["a", "b", "c"]]);
  });
});

describe("what changes after the check is not published", () => {
  const beforePush = (change) => ({ log: { phase: (title) => title.startsWith("Pushing") && change() } });

  test("a rewritten blob never arrives whole", async () => {
    const [{ push, tags, requests }, built] = [await registryThat(), goodImage()];
    const [{ descriptor, bytes }] = built.layers;
    const layout = nameOf(built);
    const report = await push(
      layout,
      undefined,
      beforePush(() => writeFileSync(join(layout, blobPath(descriptor.digest)), Buffer.alloc(bytes.length))),
    );
    expect(report).toMatchObject({ exitCode: 3, error: expect.stringContaining("has changed since it was checked") });
    expect([tags("team/app"), requests.filter(({ body }) => body.length === bytes.length)]).toEqual([[], []]);
  });

  test("a moved tag is not followed", async () => {
    const [{ push, host, manifests }, checked] = [await registryThat(), goodImage()];
    await push(checked, ["staging:rc"]);
    await push(goodImage(), ["staging:other"]);
    await push(
      `docker://${host}/staging:rc`,
      ["app:v1"],
      beforePush(() => manifests.set("staging/rc", manifests.get("staging/other"))),
    );
    expect(sha256(manifests.get("app/v1").body)).toBe(checked.descriptor.digest);
  });
});

describe("faults", () => {
  async function pulling(intercept, settings) {
    let isArmed = false;
    const built = goodImage();
    const registry = await registryThat((request, reply) => isArmed && intercept(request, reply, built.layers[0]));
    await registry.push(built);
    isArmed = true;
    return { registry, pull: () => check(`docker://${registry.host}/team/app:v1`, {}, settings) };
  }

  test("Retry-After is obeyed, but not for ever", async () => {
    let [pause, refusals] = ["1", 1];
    const { pull } = await pulling(
      (request, reply) =>
        is(request, "GET", "/manifests/") && refusals-- > 0 && reply(429, "", { "retry-after": pause }),
    );
    const started = Date.now();
    expect([(await pull()).exitCode, Date.now() - started >= 1000]).toEqual([0, true]);
    [pause, refusals] = ["86400", 1];
    expect((await pull()).error).toContain("asks for a pause of 86400 s");
  });

  test("retries are bounded in count", async () => {
    let tries = 0;
    const { pull } = await pulling((request, reply) => is(request, "GET", "/manifests/") && ++tries && reply(502));
    expect([(await pull()).exitCode, tries]).toEqual([2, 5]);
  });

  test.each([true, false])("a broken download goes on (ranges: %s)", async (hasRanges) => {
    let tries = 0;
    const { pull } = await pulling(({ url, headers, response }, reply, { descriptor, bytes }) => {
      if (!url.pathname.endsWith(descriptor.digest)) return false;
      if (++tries > 1) return hasRanges && reply(206, bytes.subarray(Number(/\d+/.exec(headers.range))));
      response
        .writeHead(200, { "content-length": bytes.length })
        .write(bytes.subarray(0, 500), () => setTimeout(() => response.destroy(), 50));
      return true;
    });
    expect([(await pull()).error, tries]).toEqual([null, 2]);
  });

  test.each([
    ["stalled", ({ response }) => response.writeHead(200).write("x") || true],
    ["stalled", () => true],
    ["does not match its digest", (_, reply, { bytes }) => reply(200, Buffer.from(bytes).fill(9, 4, 5))],
    ["redirects more than", ({ url }, reply) => reply(307, "", { location: url.href })],
    ["is not HTTPS", (_, reply) => reply(307, "", { location: "ftp://127.0.0.1/blob" })],
  ])("%s", async (reason, misbehave) => {
    const { pull } = await pulling(
      (request, reply, layer) =>
        request.url.pathname.endsWith(layer.descriptor.digest) && misbehave(request, reply, layer),
      { stallMs: 200 },
    );
    expect(await pull()).toMatchObject({ exitCode: 2, error: expect.stringContaining(reason) });
  });

  test("a look-up that is forbidden, and a mount that fails, fall back on uploading", async () => {
    const { push } = await registryThat(
      ({ method, url }, reply) => (method === "HEAD" && reply(403)) || (url.searchParams.has("mount") && reply(500)),
    );
    expect((await push(goodImage(), ["a:v1", "b:v1"])).pushed).toHaveLength(2);
  });

  test("the login follows no redirect or upload location to another host, and answers no challenge from there", async () => {
    let isChallenging = false;
    const storage = await registryThat(({ url, headers }, reply) => {
      if (isChallenging) return reply(401, "", { "www-authenticate": `Bearer realm="http://${headers.host}/token"` });
      return url.pathname === "/elsewhere" && reply(200, storage.blobs.get(`team/app/${url.searchParams.get("blob")}`));
    });
    const { push, host } = await registryThat((request, reply) => {
      if (!request.headers.authorization) return reply(401, "", { "www-authenticate": 'Basic realm="x"' });
      if (request.method === "POST")
        return reply(202, "", { location: `http://${storage.host}/v2/team/app/blobs/uploads/1` });
      return (
        is(request, "GET", "/blobs/") &&
        reply(307, "", { location: `http://${storage.host}/elsewhere?blob=${request.url.pathname.split("/").at(-1)}` })
      );
    });
    vi.stubEnv("DOCKER_CONFIG", loggedIn(host, "user", "secret").DOCKER_CONFIG);
    expect((await push(goodImage())).error).toBeNull();
    expect((await check(`docker://${host}/team/app:v1`)).error).toBeNull();
    isChallenging = true;
    expect((await check(`docker://${host}/team/app:v1`)).exitCode).toBe(2);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual(Array(5).fill(undefined));
  });
});
