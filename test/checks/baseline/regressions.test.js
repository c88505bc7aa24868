// What the previous release did and this one does not is an error. What is only different is a warning.
import { describe, expect, test } from "vitest";
import { GLIBC_LOADER, glibc } from "../../support/bases.js";
import { build, compare, copy, debian, release, removed, since, tool } from "../../support/builds.js";
import { elf } from "../../support/elf.js";
import { image } from "../../support/images.js";
import { saved } from "../../support/scratch.js";
import { directory, file, program, whiteout } from "../../support/tar.js";

const script = (path, text) => program(path, `#!/bin/sh\n${text}\n`);
const START = { Entrypoint: ["/start"] };
const inPod = (container) => ({
  "workload-images": "app",
  workloads: saved(
    "pod.json",
    JSON.stringify({
      kind: "Pod",
      metadata: { name: "p" },
      spec: { containers: [{ name: "c", image: "app", ...container }] },
    }),
  ),
});

describe("a lost program of the build's own", () => {
  const HELPER = "opt/app/libexec/helper";
  test.each([
    ["nothing names it", "warning", []],
    ["it was on PATH", "error", [], { Env: ["PATH=/opt/app/libexec:/bin"] }],
    ["a program names it", "error", [tool("x", `\0/${HELPER}\0`)]],
    [
      "a script names it beside itself",
      "error",
      [script("opt/app/job", '[ "$1" ] && "$(dirname "$0")/libexec/helper" || :')],
    ],
    ["a script names it below a variable", "error", [file("opt/app/job.sh", '"$HERE"/../libexec/helper')]],
    ["a configuration names it", "error", [file("a.conf", `hook: /${HELPER}`)], { Cmd: ["/a.conf"] }],
    ["a script tests for it", "warning", [script("x", `[ -x /${HELPER} ] && /${HELPER}`)]],
  ])("where %s: %s", async (_, severity, kept, config) =>
    expect(await compare(release([tool(HELPER), ...kept], config), release(kept, config))).toEqual(
      removed(severity, `/${HELPER}`),
    ),
  );

  test("is not lost if it has moved along PATH, unless its old path is named", async () => {
    const move = (...kept) =>
      compare(release([tool("usr/local/bin/x"), ...kept]), release([tool("usr/bin/x"), ...kept]));
    expect(await move()).toEqual([]);
    expect(await move(tool("y", "\0/usr/local/bin/x\0"))).toEqual(removed("error", "/usr/local/bin/x"));
  });

  test("has not moved if it only hid another program", async () =>
    expect(await compare(release([script("usr/local/bin/server", "exec /usr/bin/server")]), release([]))).toEqual(
      removed("error", "/usr/local/bin/server"),
    ));

  test("is the image's own in any folder, if there is no distribution and no history", async () => {
    const bare = (...more) => image({ layers: [[tool("app"), ...more]], Entrypoint: ["/app"] });
    expect(await compare(bare(tool("usr/bin/x")), bare())).toEqual(removed("error", "/usr/bin/x"));
  });
});

describe("a file that the start now writes is not lost", () => {
  const config = { ...START, Env: ["CONF=/opt/conf/app.yml"] };
  const starting = (line, ...more) =>
    release([script("start", `${line}\nexec /app`), file("opt/conf/in", "a"), ...more], config);
  const CONF = file("opt/conf/app.yml", "a");
  test.each([
    ['cat /opt/conf/in >"$CONF"', []],
    ['[ -f "$CONF" ] || cp /opt/conf/in "$CONF"', []],
    ['ln -s in "$CONF"', [], tool("usr/bin/ln", "GNU coreutils")],
    ['echo a >>"$CONF"', []],
    ['server --template /opt/conf/in --output "$CONF"', []],
    ['server --check "$CONF"', removed("error", "/opt/conf/app.yml")],
  ])("%s", async (line, expected, ...more) =>
    expect(await compare(starting("", CONF, ...more), starting(line, ...more))).toEqual(expected),
  );

  test("but one that it has always added to is", async () =>
    expect(await compare(starting('echo a >>"$CONF"', CONF), starting('echo a >>"$CONF"'))).toEqual(
      removed("error", "/opt/conf/app.yml"),
    ));

  test("a workload's command counts too", async () => {
    const inputs = inPod({ command: ["sh", "-c", 'cp /opt/conf/in "$CONF"; exec /app'] });
    expect(await compare(starting("", CONF), starting(""), inputs)).toEqual([]);
  });
});

describe("a program of the base image that the start runs", () => {
  const severityOf = async (line, inputs) => {
    const own = copy(tool("app"), script("start", `${line}\nexec /app`), script("hook", "jq\necho"));
    const { findings } = await since(
      build([...debian(tool("usr/bin/jq")), own], START),
      build([...debian(), own], START),
      inputs,
    );
    return findings.filter(({ severity }) => severity === "error").map(({ path, message }) => `${path}: ${message}`);
  };

  test.each([
    "jq",
    "v=$(echo | jq)",
    "/bin/jq &",
    "f() { timeout 5 jq; }; f",
    "/hook",
    "server || exit 1\njq",
    "cp /hook /tmp && cd /tmp && jq",
  ])("is an error if every start runs it: %j", async (line) =>
    expect(await severityOf(line)).toEqual([expect.stringMatching(/^\/usr\/bin\/jq: .* always runs it$/)]),
  );

  test.each([
    '[ -z "$DEBUG" ] || jq',
    "server && jq",
    "server && exec /app\njq",
    "f() { server && return; (jq); }; f",
    "for n in $(server); do jq; done",
    "case $(server) in a) /hook ;; esac",
    "command -v jq && jq",
    "jq 2>/dev/null || true",
  ])("and not if some start does not: %j", async (line) => expect(await severityOf(line)).toEqual([]));

  test("nor if absent lists it", async () => expect(await severityOf("jq", { absent: "/usr/bin/jq" })).toEqual([]));
});

test("a user that the start always asks for, and that the previous release had, is an error", async () => {
  const own = [tool("usr/bin/chown", "GNU coreutils"), script("start", "chown web /tmp\nchown other /tmp\nexec /app")];
  const before = release([...own, file("etc/passwd", "web:x:7:7::/:\n")], START);
  expect(await compare(before, release(own, START))).toEqual([
    "error unknown-user /etc/passwd web",
    "warning unknown-user /etc/passwd other",
  ]);
});

test("a lost path that a packaged main program names is a warning", async () => {
  const base = debian(tool("usr/bin/daemon", "\0/srv/jail\0"));
  const make = (...more) => build([...base, copy(tool("app"), file("srv/a"), ...more)], { Entrypoint: ["daemon"] });
  const { findings } = await since(make(directory("srv/jail")), make());
  expect(findings).toMatchObject([{ severity: "warning", evidence: [{ text: "the program /usr/bin/daemon" }] }]);
});

describe("a packaged program that now lacks a library", () => {
  const linked = (path, needed) => program(path, elf({ interpreter: GLIBC_LOADER, needed }));
  const base = debian(
    ...glibc(),
    file("usr/lib/libz.so.1", elf({ soname: "libz.so.1" })),
    ...["a", "b"].map((name) => linked(`usr/bin/${name}`, ["libz.so.1"])),
    linked("usr/bin/never", ["libz.so.1", "libnone.so"]),
  );
  const lose = (config, inputs) =>
    since(
      build([...base, copy(tool("app"))], config),
      build([...base, copy(tool("app"), whiteout("usr/lib/libz.so.1"))], config),
      inputs,
    );

  test("is one error for the library, which names the programs that loaded", async () =>
    expect((await lose()).findings).toMatchObject([
      {
        severity: "error",
        rule: "removed-since-baseline",
        subject: "libz.so.1",
        evidence: expect.arrayContaining([{ label: "programs", text: "/usr/bin/a, /usr/bin/b" }]),
      },
    ]));

  test("is one finding with the start's own", async () =>
    expect((await lose({ Entrypoint: ["/usr/bin/b"] })).findings).toMatchObject([{ rule: "missing-library" }]));

  test.each([{ absent: "/usr/lib/libz.so.1" }, { provided: "libz.so.1" }])("unless %j", async (inputs) =>
    expect((await lose({}, inputs)).findings).toEqual([]),
  );
});

describe("own data that is still there", () => {
  const data = (mode, content = "a") => ["a", "b"].map((name) => file(`srv/data/${name}`, content, { mode }));
  const APP = { User: "app" };
  test.each([
    ["closed files", data(0o600), APP, removed("error", "/srv/data")],
    ["one closed file", [data(0o644)[0], data(0o600)[1]], APP, removed("error", "/srv/data/b")],
    ["a closed folder", [directory("srv/data", { mode: 0o700 }), ...data(0o644)], APP, removed("error", "/srv/data")],
    ["files that root still reads", data(0o600), {}, []],
    ["a pod's user", data(0o600), {}, removed("error", "/srv/data"), { securityContext: { runAsUser: 7 } }],
    ["empty files", data(0o644, ""), APP, ["warning changed-since-baseline /srv/data"]],
  ])("%s", async (_, entries, config, expected, container) =>
    expect(
      await compare(release(data(0o644), config), release(entries, config), container && inPod(container)),
    ).toEqual(expected),
  );

  test("what was closed before is no regression", async () =>
    expect(await compare(release(data(0o600), APP), release(data(0o400), APP))).toEqual([]));
});
