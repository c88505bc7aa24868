import { describe, expect, test, vi } from "vitest";
import { RunContext } from "../../src/foundation/context.ts";
import { parseReference } from "../../src/oci/reference.ts";
import { findLogin } from "../../src/registry/credentials.ts";
import { proxyFor } from "../../src/registry/hosts.ts";
import { silentLog } from "../support/gate.js";
import { basic, dockerConfig, pathWithHelper } from "../support/logins.js";

describe("logins", () => {
  function loginFor(name, config) {
    vi.stubEnv("DOCKER_CONFIG", dockerConfig(config));
    return findLogin(new RunContext(silentLog), parseReference(name));
  }
  const auth = basic("user", "a:b");

  test.each([
    ["quay.io/team/app", "quay.io", true],
    ["quay.io/team/app", "https://quay.io/v1/", true],
    ["quay.io/team/app", "quay.io/team", true],
    ["quay.io/team/app", "quay.io/te", false],
    ["quay.io.example/app", "quay.io", false],
    ["quay.io:8443/app", "quay.io", false],
    ["app", "https://index.docker.io/v1/", true],
    ["team/app", "docker.io", true],
  ])("%s under the key %s: %s", async (name, key, isFound) => {
    expect(await loginFor(name, { auths: { [key]: { auth } } })).toEqual(
      isFound ? { username: "user", password: "a:b" } : undefined,
    );
  });

  test("a store is asked by Docker Hub's old name, may hold an identity token, and has no fallback", async () => {
    vi.stubEnv("PATH", pathWithHelper("https://index.docker.io/v1/", "<token>", "refresh"));
    expect(await loginFor("app", { credsStore: "test" })).toMatchObject({ identityToken: "refresh" });
    expect(await loginFor("quay.io/app", { credsStore: "test", auths: { "quay.io": { auth } } })).toBeUndefined();
    await expect(loginFor("app", { credsStore: "absent" })).rejects.toThrow("docker-credential-absent is not on PATH");
  });

  test("DOCKER_AUTH_CONFIG comes first, and is not quoted when it is broken", async () => {
    vi.stubEnv("DOCKER_AUTH_CONFIG", JSON.stringify({ auths: { "quay.io": { auth } } }));
    expect(await loginFor("quay.io/app", { credsStore: "absent" })).toMatchObject({ username: "user" });
    vi.stubEnv("DOCKER_AUTH_CONFIG", "{hunter2");
    await expect(loginFor("quay.io/app", {})).rejects.toThrow(/^DOCKER_AUTH_CONFIG is not a valid JSON object$/);
  });
});

test.each([
  ["https://registry.example", "", true],
  ["https://registry.example", "*", false],
  ["https://a.registry.example", "other, registry.example", false],
  ["https://myregistry.example", "registry.example", true],
  ["https://registry.example", ".registry.example", true],
  ["https://registry.example:5000", "registry.example:443", true],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://localhost:5000", "", false],
])("%s with NO_PROXY=%j is proxied: %s", (url, no_proxy, isProxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: "proxy.example:3128", no_proxy })?.href).toBe(
    isProxied ? "http://proxy.example:3128/" : undefined,
  );
});

test("a proxy that is not a URL is named, and its password is not shown", () => {
  const env = { https_proxy: "http://user:hunter#2@proxy.example:3128" };
  expect(() => proxyFor(new URL("https://registry.example"), env)).toThrow(
    /^HTTPS_PROXY is not a valid URL(?!.*hunter)/,
  );
});
