import { describe, expect, test } from "vitest";
import { RunContext } from "../../src/foundation/context.ts";
import { loadStructureTests } from "../../src/requirements/structure-tests/structure-tests.ts";
import { elf } from "../support/elf.js";
import { check, silentLog } from "../support/gate.js";
import { image, index } from "../support/images.js";
import { saved } from "../support/scratch.js";
import { directory, file, program, symlink } from "../support/tar.js";

const SPEC = {
  layers: [
    [
      directory("tmp", { mode: 0o1777 }),
      program("opt/tool", elf(), { mode: 0o4750, uid: 8, gid: 9 }),
      file("opt/secret", "key = 1\n", { mode: 0o600 }),
      symlink("opt/link", "secret"),
      symlink("dangling", "gone"),
      symlink("folder", "/opt"),
      file("usr/share/doc/a/copyright", "MIT"),
      symlink("usr/share/doc/b", "gone"),
      file("LICENSE", "GNU Affero (agpl)"),
    ],
  ],
  User: "1000",
  Env: ["DIR=/opt", "VERSION=1.10"],
  Cmd: [],
  WorkingDir: "/tmp",
  Labels: { tier: "gold" },
  ExposedPorts: { "53/udp": {} },
  Volumes: { "/data": {} },
};
const run = (text, name = "t.yaml", target = SPEC) => check(target, { "structure-tests": saved(name, text) });
const exitOf = async (text, version = "2.0.0") => (await run(`schemaVersion: ${version}\n${text}\n`)).exitCode;

describe("verdicts", () => {
  test.each([
    ["path: /opt/secret", 0],
    ["path: opt/secret, shouldExist: no", 1],
    ["path: /gone", 1],
    ["path: /gone, shouldExist: false, permissions: nonsense", 0],
    ["path: /opt/secret, shouldExist: null", 1],
    ["path: /opt/*", 1],
    ["path: $DIR/tool", 0],
    ["path: /etc/hosts", 0],
    ["path: /data", 0],
    ["path: /dangling, isExecutableBy: any, permissions: Lrwxrwxrwx", 0],
    ["path: /folder/, permissions: drwxr-xr-x", 0],
    ["path: /tmp, permissions: dtrwxrwxrwx", 0],
    ["path: /opt/tool, permissions: urwxr-x---, uid: 010, gid: 9, isExecutableBy: group", 0],
    ["path: /opt/tool, permissions: -rwsr-x---", 1],
    ["path: /opt/tool, uid: 0", 1],
    ["path: /opt/tool, isExecutableBy: other", 1],
    ["path: /opt/tool, isExecutableBy: all", 1],
    ["path: ''", 1],
  ])("existence: %s", async (fields, code) =>
    expect(await exitOf(`fileExistenceTests: [{name: t, ${fields}}]`)).toBe(code),
  );

  test.each([
    ["path: /opt/link, expectedContents: ['(?i)KEY = \\d'], excludedContents: [other]", 0],
    ["path: /opt/secret, expectedContents: ['1$']", 1],
    ["path: /opt/secret, excludedContents: [key]", 1],
    ["path: /opt/secret, excludedContents: ['(']", 1],
    ["path: /opt", 1],
    ["path: $DIR/secret", 1],
  ])("content: %s", async (fields, code) =>
    expect(await exitOf(`fileContentTests: [{name: t, ${fields}}]`)).toBe(code),
  );

  test.each([
    [
      "envVars: [{key: VERSION, value: 1.10}], labels: [{key: tier, value: ^g, isRegex: true}], unboundEnvVars: [{key: X}]",
      0,
    ],
    [
      "exposedPorts: [53], unexposedPorts: [80], volumes: [/data], unmountedVolumes: [/x], cmd: [], workdir: /tmp, user: 1000",
      0,
    ],
    ["envVars: [{key: VERSION}]", 1],
    ["unboundEnvVars: [{key: DIR}]", 1],
    ["unexposedPorts: [53]", 1],
    ["entrypoint: ['']", 1],
    ["user: root", 1],
  ])("metadata: %s", async (fields, code) => expect(await exitOf(`metadataTest: {${fields}}`)).toBe(code));

  test("licences", async () => {
    expect(await exitOf("licenseTests: [{debian: true, files: [/opt/secret]}]")).toBe(0);
    expect(await exitOf("licenseTests: [{files: [/LICENSE]}]")).toBe(1);
  });

  test("globalEnvVars reach paths in 2.0.0 only, and 1.0.0 leaves out an invalid test", async () => {
    const text = "globalEnvVars: [{key: TOOL, value: $DIR/tool}]\nfileExistenceTests: [{name: t, path: $TOOL}]";
    expect([await exitOf(text), await exitOf(text, "1.0.0")]).toEqual([0, 1]);
    expect(await run("schemaVersion: 1.0.0\nfileExistenceTests: [{path: /gone}, {name: t, path: /tmp}]")).toMatchObject(
      {
        exitCode: 0,
        findings: [{ rule: "undecided", message: expect.stringContaining("is not run: it needs a name") }],
      },
    );
  });

  test("JSON has its own defaults", async () => {
    const exitFor = async (entry) =>
      (
        await run(
          JSON.stringify({ SchemaVersion: "2.0.0", extra: 1, fileExistenceTests: [{ name: "t", ...entry }] }),
          "t.json",
        )
      ).exitCode;
    expect(await exitFor({ path: "/gone" })).toBe(0);
    expect(await exitFor({ path: "/opt/tool", SHOULDEXIST: true })).toBe(1);
    expect(await exitFor({ path: "/opt/tool", shouldExist: true, uid: -1, gid: 9 })).toBe(0);
    expect(await exitFor({ path: 7 })).toBe(2);
  });

  test("every platform is tested", async () => {
    const both = index(image(SPEC), image({ platform: "linux/s390x" }));
    const { findings } = await run("schemaVersion: 2.0.0\nfileExistenceTests:\n- name: t\n  path: /tmp", "t.yml", both);
    expect(findings).toMatchObject([{ platform: "linux/s390x", source: { line: 3 } }]);
  });
});

test.each([
  ["schemaVersion: 3.0.0", "schemaVersion must be"],
  ["schemaVersion: 2.0.0", "contains no valid tests"],
  ["schemaVersion: 1.0.0\nmetadataTest: {user: a}", ':2: unknown key "metadataTest"'],
  ["schemaVersion: 2.0.0\nmetadataTest: {env: []}", 'now called "envVars"'],
  ["schemaVersion: 2.0.0\nfileExistenceTests: [{name: t, path: /a, shouldExist: 'false'}]", "true or false"],
  ["schemaVersion: 2.0.0\ncommandTests: [{name: t, command: [a]}]", "command must be text"],
  ["schemaVersion: 2.0.0\nschemaVersion: 2.0.0", "given twice"],
])("refuses %j", async (text, message) =>
  expect(await run(text)).toMatchObject({ exitCode: 2, error: expect.stringContaining(message) }),
);

test("the extension may be in capitals", async () => {
  const text = "schemaVersion: 2.0.0\nfileExistenceTests: [{name: a, path: /gone}]\n";
  expect((await run(text, "T.YAML")).findings).toMatchObject([{ rule: "not-found", path: "/gone" }]);
});

test("an envFile is read like the user's other files", async () => {
  const load = async (content) => {
    const containerRunOptions = { envFile: saved("test.env", content) };
    const suite = { schemaVersion: "2.0.0", containerRunOptions, commandTests: [{ name: "a", command: "env" }] };
    const source = await loadStructureTests(new RunContext(silentLog), saved("t.yaml", JSON.stringify(suite)));
    return source({ config: { env: new Map(), volumes: [] } })[0].test.env;
  };
  expect(await load(Buffer.from("\uFEFFMODE=fast\r\n", "utf16le"))).toEqual([["MODE", "fast"]]);
  await expect(load(Buffer.from("NAME=caf\xe9\n", "latin1"))).rejects.toThrow(/test\.env: it is not UTF-8/);
});
