import { expect, test } from "vitest";
import { elf, goBuildInfo } from "../../support/elf.js";
import { brief, check, nameOf } from "../../support/gate.js";
import { image, index } from "../../support/images.js";
import { errors, startMemoryRegistry } from "../../support/memory-registry.js";
import { goodImage } from "../../support/samples.js";
import { file, program, whiteout } from "../../support/tar.js";

const BASE = [program("app", elf()), file("ballast", Buffer.alloc(100_000))];
const release = (entries, config) =>
  image({ layers: [BASE, entries], Entrypoint: ["/app"], Env: ["PATH=/opt:/usr/local/bin"], ...config });
const compare = async (before, now, inputs) => brief(await check(now, { baseline: nameOf(before), ...inputs }));
const tool = (path, more) => program(path, elf(), more);
const removed = (path, severity = "error") => [`${severity} removed-since-baseline ${path}`];
const changed = (path) => [`warning changed-since-baseline ${path}`];

test.each([
  ["a program is gone", [tool("opt/tool")], [], removed("/opt/tool")],
  [
    "a script without #! is gone",
    [program("usr/local/bin/notify.sh", "echo\n")],
    [],
    removed("/usr/local/bin/notify.sh"),
  ],
  ["it lost its x bit", [tool("opt/tool")], [tool("opt/tool", { mode: 0o644 })], removed("/opt/tool")],
  ["it became an error page", [tool("opt/tool")], [program("opt/tool", "<html>")], removed("/opt/tool")],
  ["it never started", [program("opt/tool", "#!/gone\n")], [program("opt/tool", "#!/lost\n")], []],
  ["one new version excuses one old path", [tool("opt/s1"), tool("opt/s2")], [tool("opt/s3")], removed("/opt/s2")],
  ["only a version changed", [tool("opt/jdk-17.0.1+12/java")], [tool("opt/jdk-21.0.2+7/java")], []],
  [
    "a numbered sibling is no new version",
    [tool("opt/node1"), tool("opt/node2")],
    [tool("opt/node2")],
    removed("/opt/node1"),
  ],
  [
    "data and libraries with an x bit are no programs",
    [program("a.json", "{}"), tool("libx.so.1")],
    [],
    removed("/", "notice"),
  ],
  [
    "the distribution's programs",
    [file("etc/os-release"), tool("usr/bin/a"), tool("sbin/b"), tool("srv/node_modules/c")],
    [file("etc/os-release")],
    removed("packaged programs", "warning"),
  ],
  [
    "certificates vanished",
    [file("etc/ssl/certs/ca-certificates.crt")],
    [],
    changed("/etc/ssl/certs/ca-certificates.crt"),
  ],
  ["certificates moved", [file("etc/ssl/certs/ca-certificates.crt")], [file("etc/pki/tls/certs/ca-bundle.crt")], []],
  ["time zones vanished", [file("usr/share/zoneinfo/UTC")], [], changed("/usr/share/zoneinfo")],
  [
    "a program shrank",
    [program("opt/tool", elf({ text: "x".repeat(9000) }))],
    [tool("opt/tool")],
    changed("/opt/tool"),
  ],
  ["the image shrank", [], [whiteout("ballast")], [...changed("/"), ...removed("/ballast", "notice")]],
  [
    "the CPU level rose",
    [tool("opt/tool")],
    [program("opt/tool", elf({ text: goBuildInfo("GOAMD64=v2") }))],
    changed("/opt/tool"),
  ],
])("%s", async (_, before, now, expected) => expect(await compare(release(before), release(now))).toEqual(expected));

test("absent and provided declare a removal", async () => {
  for (const inputs of [{ absent: "/opt/tool" }, { absent: "/opt" }, { absent: "/**/to*" }, { provided: "/opt" }]) {
    expect(await compare(release([tool("opt/tool")]), release([]), inputs)).toEqual([]);
  }
});

test("a renamed entrypoint is a warning, if the new one starts", async () => {
  const renamed = (entries) => release([whiteout("app"), ...entries], { Entrypoint: ["/manager"] });
  expect(await compare(release([]), renamed([tool("manager")]))).toEqual([
    ...removed("/app", "warning"),
    ...changed("entrypoint"),
  ]);
  expect(await compare(release([]), renamed([]))).toContain("error not-found /manager");
});

test("a program that was only an argument was no entrypoint", async () => {
  const before = release([tool("opt/tool")], { Cmd: ["--notify", "/opt/tool"] });
  expect(await compare(before, release([]))).toEqual([...removed("/opt/tool"), ...changed("cmd")]);
});

test("a new user is a warning, and an error for what it can no longer run", async () => {
  const entries = [tool("opt/tool", { mode: 0o700 })];
  expect(await compare(release(entries), release(entries, { User: "7" }))).toEqual([
    ...removed("/opt/tool"),
    ...changed("user"),
  ]);
});

test("platforms", async () => {
  const [amd64, arm64] = [goodImage(), goodImage("arm64")];
  expect(await compare(index(amd64, arm64), index(amd64))).toEqual(removed("linux/arm64 linux/arm64"));
  expect(await compare(index(amd64, arm64), index(amd64), { platforms: "linux/amd64" })).toEqual([]);
  expect(await compare(index(amd64, arm64), arm64)).toEqual([]);
  expect(await compare(amd64, arm64)).toEqual(["notice undecided linux/arm64"]);
});

test("from a registry: shared layers are not fetched, and only a 404 is excused", async () => {
  let refusal;
  const registry = await startMemoryRegistry(
    ({ url }, reply) => refusal && url.pathname.includes("/manifests/") && reply(refusal, errors("DENIED")),
  );
  const before = release([tool("opt/tool")]);
  await check(before, { push: true, tags: `${registry.host}/app:v1` });
  const against = (tag, optional) =>
    check(release([]), { baseline: `docker://${registry.host}/app:${tag}`, "baseline-optional": optional });

  expect(brief(await against("v1", false))).toEqual(removed("/opt/tool"));
  const fetched = ({ descriptor }) =>
    registry.requests.some(({ method, url }) => method === "GET" && url.pathname.endsWith(descriptor.digest));
  expect(before.layers.map(fetched)).toEqual([false, true]);
  expect((await against("typo", false)).exitCode).toBe(2);
  expect(await against("typo", true)).toMatchObject({ exitCode: 0, findings: [{ severity: "notice" }] });
  for (refusal of [401, 403, 503]) expect((await against("v1", true)).exitCode).toBe(2);
  registry.stop();
  expect((await against("v1", true)).exitCode).toBe(2);
});
