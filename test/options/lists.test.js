import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readList } from "../../src/options/lists.ts";
import { parseOptions } from "../../src/options/options.ts";
import { parseReportTargets } from "../../src/options/report-targets.ts";
import { elf } from "../support/elf.js";
import { action, brief, check, cli, nameOf, startCli } from "../support/gate.js";
import { folder, saved } from "../support/scratch.js";
import { file, program } from "../support/tar.js";

const NAMES = ["src/.env", "root/.ssh/id_rsa", "etc/tls/a.key", "etc/tls/b.pem", "docs/Hello, World.txt", "my app/a,b"];
const LEAKY = { layers: [[program("app", elf()), ...NAMES.map((name) => file(name))]], Entrypoint: ["/app"] };
const forbidden = (...paths) => paths.map((path) => `error forbidden-file ${path}`);
const parsed = (name, text) => parseOptions({ image: ["./x"], [name]: [text] });

describe("absent finds both files", () => {
  const expected = forbidden("/src/.env", "/root/.ssh");
  const WAYS = [
    "/src/.env, /root/.ssh",
    "/src/.env /root/.ssh",
    "/src/.env,\n/root/.ssh,",
    '"/src/.env", "/root/.ssh"',
    "- /src/.env\n- '/root/.ssh'",
  ];

  test.each([
    ...WAYS,
    "/src/.env,/root/.ssh",
    "/src/.env; /root/.ssh",
    "/src/.env\t/root/.ssh ",
    "/src/.env\u00A0/root/.ssh\u200B",
    "/src/.env and /root/.ssh",
    "/src/.env \\\r\n  /root/.ssh",
    "/src/.env\\n/root/.ssh",
    "- /src/.env - /root/.ssh",
    "“/src/.env” ‘/root/.ssh’",
    "[/src/.env, /root/.ssh]",
    '[\n  "/src/.env",\n  "/root/.ssh"\n]',
    "# secrets\n/src/.env # of the build\n/root/.ssh",
  ])("in %j", async (absent) => expect(brief(await check(LEAKY, { absent }))).toEqual(expected));

  test.each(WAYS)("in the Action, the CLI and a rules file: %j", async (text) => {
    const image = nameOf(LEAKY);
    const config = saved("rules.json", JSON.stringify({ version: 1, absent: [text] }));
    expect(brief((await cli(image, ["--absent", text])).report)).toEqual(expected);
    expect(brief((await cli(image, ["--config", config])).report)).toEqual(expected);
    const { code, stdout } = await action({ image, absent: text });
    expect([code, stdout.match(/^::error .*/gm).length]).toEqual([1, 2]);
  });
});

test.each([
  ["/**/*.{key, pem}", ["/etc/tls/a.key", "/etc/tls/b.pem"]],
  ["/**/*.{ key,pem }, /src/.env", ["/etc/tls/a.key", "/etc/tls/b.pem", "/src/.env"]],
  ["/**.pem", ["/etc/tls/b.pem"]],
  ["**.pem", ["/etc/tls/b.pem"]],
  ["/etc**.pem", ["/etc/tls/b.pem"]],
  ["/**/*.{pem}", ["/etc/tls/b.pem"]],
  ["/{src/.env,root/.ssh}", ["/root/.ssh", "/src/.env"]],
  ["/docs/Hello, World.txt", ["/docs/Hello, World.txt"]],
  ["/my app/a,b, /src/.env", ["/my app/a,b", "/src/.env"]],
  ["/docs/Goodbye, World.txt", []],
  ["/src/.env[,] id_rsa", []],
])("absent: %s", async (absent, paths) => {
  expect(brief((await cli(LEAKY, ["--absent", absent])).report)).toEqual(forbidden(...paths));
});

test.each([
  ["absent", "/src/.env, id_rsa", "looks like several paths, and the image has /src/.env"],
  ["absent", "/gone, id_rsa", "looks like several paths, and the image has id_rsa"],
  ["absent", "/gone *.pem", "looks like several paths"],
  ["absent", '"/gone, /src/.env"', "looks like several paths"],
  ["absent", "/**/*.{key,pem", "an unmatched { or }"],
  ["absent", "/**/*.{key|pem}", "Write them as {a,b}"],
  ["absent", "/**/*.[key,pem]", "Write them as {a,b}"],
  ["absent", '"/src/.env', "is not closed"],
  ["absent", '/src/.env"', "never opened"],
  ["absent", "/gone, ~/.ssh", "write /**/.ssh"],
  ["absent", "-/src/.env", "Start it with /"],
  ["executable", "/app, curl", "looks like several paths, and the image has /app"],
  ["provided", "$NAME=value", "Write $NAME alone"],
  ["provided", "$HOME/data", "Write $NAME alone"],
  ["provided", "${NAME", "Write $NAME alone"],
  ["ignore", "not-found, /src/.env", 'no rule "/src/.env"'],
])("--%s %s is exit 2", async (flag, text, message) => {
  const { code, report } = await cli(LEAKY, [`--${flag}`, text]);
  expect([code, report.error]).toEqual([2, expect.stringContaining(message)]);
});

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are what users type
test.each([
  ["executables", "executables", "[, sh curl /opt/my app/run", ["[", "sh", "curl", "/opt/my app/run"]],
  ["provided", "provided", "/run/a ${TOKEN}, $B libx.so liby.so", ["/run/a", "$TOKEN", "$B", "libx.so", "liby.so"]],
  ["writable", "writable", "- /tmp\n- /var/my cache,", ["/tmp", "/var/my cache"]],
  ["insecure-registries", "insecureRegistries", "a.test:1, 'b.test'", ["a.test:1", "b.test"]],
  ["insecure-registries", "insecureRegistries", "[::1]", ["[::1]"]],
  ["platforms", "platforms", "[linux/amd64 linux/arm64]", [{ architecture: "amd64" }, { architecture: "arm64" }]],
  ["tags", "tags", '- "a.test/app:1"\n- a.test/app:2,', [{ tag: "1" }, { tag: "2" }]],
  [
    "workload-images",
    "workloadImages",
    'op, {{ index .Values "a, b" | quote }}:{{ .Tag }} ${IMG}',
    ["op", '{{ index .Values "a, b" | quote }}:{{ .Tag }}', "${IMG}"],
  ],
  [
    "ignore",
    "ignore",
    '- undecided, not-found /a, /b\nsmoke-test-failed shows its help\nnot-readable "/c /d"',
    [{ rule: "undecided" }, { glob: "/a" }, { glob: "/b" }, { glob: "shows its help" }, { glob: "/c /d" }],
  ],
])("%s", (name, key, text, expected) => expect(parsed(name, text)[key]).toMatchObject(expected));
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: see above

test("paths of the host are split, unless they exist as they are", () => {
  const root = folder({ "a.yaml": "", "b/x.yaml": "", "b, c/x.yaml": "", "my pods.yaml": "" });
  const read = (text) => readList(text, "host-paths", root);
  expect(read("a.yaml, b gone.yaml")).toEqual(["a.yaml", "b", "gone.yaml"]);
  expect(read("b/*.yaml,a.yaml")).toEqual(["b/*.yaml", "a.yaml"]);
  expect(read("b, c/*.yaml, my pods.yaml")).toEqual(["b, c/*.yaml", "my pods.yaml"]);
  expect(read("no such.yaml")).toEqual(["no such.yaml"]);
});

test("reports", async () => {
  const cwd = folder();
  await startCli(["check", nameOf(LEAKY), "--report", 'json=a, sarif="b c"'], { cwd }).done;
  expect(["a", "b c"].filter((name) => existsSync(join(cwd, name)))).toHaveLength(2);
  expect(parseReportTargets({ reports: ["- json=os=linux,arch=arm.json\n- text=-"] })).toEqual({
    guesses: [],
    targets: [
      { format: "json", path: "os=linux,arch=arm.json" },
      { format: "text", path: "-" },
    ],
  });
});

test("the items of one entry in a rules file keep its line and its other keys", async () => {
  const config = saved("rules.yaml", "version: 1\nfiles:\n  - /app\n  - path: /app, /src/.env\n    type: directory\n");
  expect((await check(LEAKY, { config })).findings).toMatchObject([
    { path: "/app", source: { line: 4 } },
    { path: "/src/.env", source: { line: 4 } },
  ]);
});
