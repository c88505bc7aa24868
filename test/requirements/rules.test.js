import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { OPTION_NAMES } from "../../src/options/definitions.ts";
import { accounts } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief, check, nameOf, startCli } from "../support/gate.js";
import { image, index } from "../support/images.js";
import { ROOT } from "../support/processes.js";
import { goodImage } from "../support/samples.js";
import { folder, saved } from "../support/scratch.js";
import { file, program, symlink } from "../support/tar.js";

const SPEC = {
  layers: [
    [
      ...accounts,
      program("app", elf()),
      file("etc/app.conf", "port = 80\n", { mode: 0o640, uid: 1000, gid: 50 }),
      symlink("conf", "etc/app.conf"),
    ],
  ],
  Entrypoint: ["/app"],
  Cmd: ["--port", "80"],
  User: "1000",
  WorkingDir: "/etc",
  Env: ["VERSION=1.10"],
  Labels: { "org.example.tier": "gold" },
  ExposedPorts: { "80/tcp": {}, "53/udp": {} },
  Volumes: { "/data": {} },
  Healthcheck: { Test: ["CMD", "/app", "ping"] },
};
const ruled = (text, inputs, target = SPEC) =>
  check(target, { config: saved("rules.yaml", `version: 1\n${text}\n`), ...inputs });

describe("each assertion can pass and fail", () => {
  test.each([
    ["type: file", "type: directory", "type"],
    ["type: symlink", undefined, "type"],
    ["mode: 0640", "mode: 0644", "mode"],
    ['mode: "640"', "mode: 0o600", "mode"],
    ["owner: app:staff", "owner: app:0", "owner"],
    ["owner: 1000", "owner: root", "owner"],
    ["target: etc/app.conf", "target: /etc/app.conf", "target"],
    ["min-size: 10", "min-size: 1KiB", "size"],
    ["content: {matches: ['(?m)^port = \\d+$']}", "content: {matches: [debug]}", "content"],
    ["content: {not-matches: [debug]}", "content: {not-matches: [80]}", "content"],
  ])("files: %s", async (good, bad, aspect) => {
    expect(brief(await ruled(`files: [{path: /conf, ${good}}]`))).toEqual([]);
    const path = bad ? "/conf" : "/app";
    expect(brief(await ruled(`files: [{path: ${path}, ${bad ?? good}}]`))).toEqual([
      `error file-mismatch ${path} ${aspect}`,
    ]);
  });

  test.each([
    ["entrypoint", "[/app]", "[]"],
    ["cmd", "[--port, 80]", "[--port]"],
    ["user", "1000", "app"],
    ["workdir", "/etc", "/"],
    ["env", "{VERSION: 1.10, TOKEN: null}", "{VERSION: 1.1}"],
    ["env", "{VERSION: {matches: '^1\\.'}}", "{VERSION: null}"],
    ["labels", "{org.example.tier: gold}", "{org.example.owner: x}"],
    ["ports", "[80, 53/udp]", "[53/tcp]"],
    ["volumes", "[/data]", "[/cache]"],
    ["healthcheck", "true", "false"],
    ["healthcheck", "[/app, ping]", "[/app]"],
  ])("image-config: %s %s", async (key, good, bad) => {
    expect(brief(await ruled(`image-config:\n  ${key}: ${good}`))).toEqual([]);
    expect((await ruled(`image-config:\n  ${key}: ${bad}`)).findings).toMatchObject([
      { rule: "config-mismatch", path: key, source: { line: 3 } },
    ]);
  });
});

test("inputs add to the file, and its paths are relative to it", async () => {
  const root = folder({
    "rules.json": JSON.stringify({
      version: 1,
      executables: ["/a"],
      provided: ["/b"],
      "run-as": "nobody",
      workloads: ["pod.yaml"],
      "workload-images": ["op"],
    }),
    "pod.yaml": "containers: [{image: op, command: [/c]}]",
  });
  const report = await check(SPEC, { config: join(root, "rules.json"), executables: ["/b", "/d"], "run-as": "0" });
  expect(brief(report)).toEqual([
    "error not-found /a",
    "error not-found /d",
    "error not-found /c",
    "notice undecided /b",
  ]);
});

test("entries can be limited to platforms", async () => {
  const { findings } = await ruled(
    "files: [{path: /gone, platforms: [linux/arm64/v8]}]",
    {},
    index(goodImage(), goodImage("arm64")),
  );
  expect(findings).toMatchObject([{ platform: "linux/arm64" }]);
});

test("what could not be checked is said", async () => {
  const report = await ruled("files: [{path: /gone, platforms: [linux/amd46]}, {path: /etc/hosts, mode: 0600}]");
  expect([brief(report), report.checks.at(-1)]).toMatchObject([
    ["notice undecided /etc/hosts", "notice undecided files /gone"],
    { name: "files /gone", status: "skipped" },
  ]);
});

test("an ignore entry carries its reason, and one that matches nothing is a notice", async () => {
  const report = await ruled(
    "files: [/gone]\nignore:\n- {rule: not-found, path: /g*, reason: comes later}\n- {rule: cpu-level, reason: old}",
  );
  expect(report.exitCode).toBe(0);
  expect(report.findings).toMatchObject([
    { rule: "unused-ignore", source: { line: 5 } },
    { ignored: true, ignoreReason: "comes later" },
  ]);
});

test("files as people save them", async () => {
  const text = "# mine\r\nversion: 1\r\nabsent:\r\nfiles:\r\n  - path: /conf\r\n    mode: 0600\r\n";
  for (const content of [
    text,
    `\uFEFF${text}`,
    Buffer.from(`\uFEFF${text}`, "utf16le"),
    Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  ]) {
    expect((await check(SPEC, { config: saved("rules.yaml", content) })).findings).toMatchObject([
      { subject: "mode", source: { line: 5 } },
    ]);
  }
});

test.each([
  ["Latin-1", Buffer.from("version: 1 # caf\xe9\n", "latin1")],
  ["UTF-16 without a BOM", Buffer.from("version: 1\n", "utf16le")],
  ["UTF-16 with half a character", Buffer.from("\uFEFFversion: 1\n", "utf16le").subarray(0, -1)],
  ["UTF-32", Buffer.from(Uint32Array.from("\uFEFFversion: 1\n", (each) => each.codePointAt(0)).buffer)],
])("a file in %s is refused", async (_, content) => {
  const { error } = await check(SPEC, { config: saved("rules.yaml", content) });
  expect(error).toMatch(/rules\.yaml: it is not UTF-8 text.*Save the file as UTF-8/);
});

test.each(["utf8", "utf16le"])("U+FFFD is an ordinary character in %s", async (encoding) => {
  const config = saved("rules.yaml", Buffer.from("\uFEFFversion: 1\nfiles: [/\uFFFD]\n", encoding));
  expect((await check(SPEC, { config })).findings).toMatchObject([{ rule: "not-found", path: "/\uFFFD" }]);
});

test.each([
  ["executable: [/app]", ':2: unknown key "executable". Did you mean "executables"?'],
  ["files:\n- path: /a\n  minSize: 1", ':4: unknown key "minSize" in files[0]. Did you mean "min-size"?'],
  ["files:\n- pth: /a", ':3: unknown key "pth" in files[0]. Did you mean "path"?'],
  ["executables: /app", ':2: executables must be a list, not "/app"'],
  ["files: [7]", ":2: files[0] must be text or a mapping, not 7"],
  ["files: [etc/x]", '"etc/x" is not an absolute path'],
  ["files: [{path: /a, mode: 493}]", '"493" is not an octal mode'],
  ["files: [{path: /a, type: folder}]", 'files[0].type cannot be "folder"'],
  ["files: [{path: /a, content: {matches: ['(?=x)']}}]", "not a valid RE2 pattern"],
  ["ignore: [{rule: not-found}]", ":2: ignore[0].reason is required"],
  ["ignore: [{rule: notfound, reason: x}]", 'Did you mean "not-found"?'],
  ["smoke-tests: [{name: a, exit-code: 0, stays-up: 1}]", "takes only one of"],
  ["files: []\nfiles: []", ':3: the key "files" is given twice'],
  ["---\nfiles: []", "a second one starts here"],
  ["absent:\n- **/id_rsa", "Quote a value that starts with *"],
])("refuses %j", async (text, message) =>
  expect(await ruled(text)).toMatchObject({ exitCode: 2, error: expect.stringContaining(message) }),
);

test.each([
  ["files: []", "must contain version: 1"],
  ["version: 2", "version must be the number 1, not 2"],
  ["schemaVersion: 2.0.0", "give it as structure-tests"],
])("refuses the version of %j", async (text, message) =>
  expect((await check(SPEC, { config: saved("r.yaml", text) })).error).toContain(message),
);

test("the JSON Schema is strict, and has every input that describes requirements", () => {
  const schema = JSON.parse(readFileSync(join(ROOT, "schema/rules.schema.json"), "utf8"));
  expect(schema).toMatchObject({ required: ["version"], additionalProperties: false });
  const ofTheRun = [
    "image",
    "config",
    "fail-on",
    "push",
    "tags",
    "insecure-registries",
    "reports",
    "push-reports",
    "copy-referrers",
  ];
  expect(Object.keys(schema.properties)).toEqual(
    expect.arrayContaining(OPTION_NAMES.filter((name) => !ofTheRun.includes(name))),
  );
});

test("init lists what the build added; the image passes its own rules, and fails them once it loses one", async () => {
  const history = [
    { created_by: "ADD rootfs.tar /" },
    { created_by: 'CMD ["sh"]', empty_layer: true },
    { created_by: "RUN apt-get install" },
    { created_by: "COPY . /" },
  ];
  const names = ["usr/bin/own", "opt/a: b\n#c", "app"];
  const build = (own) =>
    image({
      history,
      layers: [
        [program("usr/local/bin/base", elf())],
        [program("usr/bin/curl", elf())],
        [...own.map((name) => program(name, elf())), program("opt/odd", "#!/bin/gone\n")],
      ],
      Cmd: ["/app"],
    });
  const { code, stdout } = await startCli(["init", nameOf(build(names))]).done;
  expect([code, parse(stdout).executables]).toEqual([0, names.map((name) => `/${name}`).sort()]);
  expect(stdout).toContain("# - /opt/odd");
  const config = saved("rules.yaml", stdout);
  expect(brief(await check(build(names), { config }))).toEqual([]);
  expect(brief(await check(build(names.slice(1)), { config }))).toEqual(["error not-found /usr/bin/own"]);
});
