import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { userland } from "../support/bases.js";
import { ARCHITECTURE_NAMES, elf, goBuildInfo } from "../support/elf.js";
import { check, findingsOf } from "../support/gate.js";
import { capability, directory, file, program, tar } from "../support/tar.js";

const withApp = (content, config = {}, more = {}) => ({
  layers: [userland(), [program("app", content, more)]],
  Entrypoint: ["/app"],
  ...config,
});

describe("the runtime", () => {
  const layers = [
    userland(),
    [program("opt/tool", elf()), file("usr/local/bin/server"), directory("home/app", { mode: 0o700 })],
  ];
  test.each([
    [{ Cmd: ["server"] }, []],
    [{ Entrypoint: ["server"], Cmd: ["/gone"] }, []],
    [{ Cmd: ["tool"] }, ["error not-found tool"]],
    [{ Cmd: ["tool"], Env: ["PATH=/bin", "PATH=/opt"] }, []],
    [{ Cmd: ["tool"], Env: ["PATH=."], WorkingDir: "/opt" }, ["error not-found tool"]],
    [{ Cmd: ["./tool"], WorkingDir: "/opt" }, []],
    [{ Cmd: ["/opt/tool --flag"] }, ["error not-found /opt/tool --flag"]],
    [{ Entrypoint: [""], Cmd: ["server"] }, ["notice undecided entrypoint"]],
    [{ Cmd: ["server"], WorkingDir: "/made/by/the/runtime" }, []],
    [{ Cmd: ["server"], WorkingDir: "/opt/tool" }, ["error not-found /opt/tool"]],
    [{ Cmd: ["server"], WorkingDir: "/home/app", User: "7" }, ["warning not-readable /home/app"]],
    [
      { Cmd: ["server"], Healthcheck: { Test: ["CMD-SHELL", "curl -f localhost || exit 1"] } },
      ["error not-found curl"],
    ],
    [
      { Cmd: ["server"], Healthcheck: { Test: ["CMD-SHELL", "true"] }, Shell: ["/bin/zsh", "-c"] },
      ["error not-found /bin/zsh"],
    ],
    [{ Cmd: ["server"], Healthcheck: { Test: ["NONE"] } }, []],
  ])("%j", async (config, expected) => expect(await findingsOf({ layers, ...config })).toEqual(expected));
});

describe("the kernel", () => {
  test.each(ARCHITECTURE_NAMES)("a program for %s starts on its own platform, and not on another", async (arch) => {
    const on = (platform) => findingsOf({ platform, layers: [[program("app", elf({ arch }))]], Cmd: ["/app"] });
    expect(await on(`linux/${arch}`)).toEqual([]);
    expect(await on(arch === "s390x" ? "linux/amd64" : "linux/s390x")).toEqual([
      `error wrong-architecture /app ${arch}`,
    ]);
  });

  test("32-bit programs run on amd64, and on some arm64", async () => {
    expect(await findingsOf(withApp(elf({ arch: "386" })))).toEqual([]);
    expect(await findingsOf(withApp(elf({ arch: "arm" }), { platform: "linux/arm64" }))).toEqual([
      "warning wrong-architecture /app arm",
    ]);
  });

  test.each([
    ["empty", ""],
    ["HTML", "\n<!DOCTYPE html><title>404</title>"],
    ["XML", '<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>'],
    ["JSON", '{"message": "Not Found"}'],
    ["error message", "404: Not Found"],
    ["LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n"],
    ["gzip archive", gzipSync("x")],
    ["tar archive", tar([file("app")])],
    ["Mach-O", Buffer.from("cffaedfe07000001", "hex")],
    ["Windows", Buffer.from("4d5a9000", "hex")],
    ["object file", elf({ type: 1 })],
    ["shared library", elf({ soname: "libx.so" })],
    ["cut short", elf().subarray(0, -20)],
    ["cut short", elf().subarray(0, 30)],
  ])("says what a non-program is, also where a shell might call it: %s", async (what, content) => {
    for (const [config, inputs] of [
      [{}, {}],
      [{ Entrypoint: ["server"] }, { executables: "/app" }],
    ]) {
      const { findings } = await check(withApp(content, config), inputs);
      expect(findings).toMatchObject([
        { rule: "not-a-program", severity: "error", message: expect.stringContaining(what) },
      ]);
    }
  });

  test.each([
    ["#! /bin/sh -e \n", []],
    ["#!/usr/bin/env bash\n", []],
    ["#!/usr/bin/env -S A=1 bash -e -u\n", []],
    ["#!/bin/zsh\n", ["error missing-interpreter /app /bin/zsh"]],
    ["#!/usr/bin/env python3\n", ["error missing-interpreter /app python3"]],
    ["#!/usr/bin/env bash -e\n", ["error missing-interpreter /app bash -e"]],
    ["#!/bin/bash -e -u\n", ["error script-syntax /app"]],
    ["#!/bin/sh\r\n", ["error missing-interpreter /app /bin/sh\r"]],
    ["#!/usr/bin/env bash\r\n", ["error missing-interpreter /app bash\r"]],
    ["#!/bin/sh -e\r\n", ["error invisible-character /app U+000D"]],
    ["#!/app\n", ["error missing-interpreter /app"]],
    ["#!/etc/passwd\n", ["error not-executable /etc/passwd"]],
    ["\uFEFF#!/bin/sh\n", ["error not-a-program /app"]],
    ["\n#!/bin/sh\n", ["error not-a-program /app"]],
    [`#!/${"x".repeat(300)}\n`, ["error not-a-program /app"]],
  ])("%j", async (script, expected) => expect(await findingsOf(withApp(script))).toEqual(expected));

  test("a script must be readable; a binary need not be", async () => {
    expect(await findingsOf(withApp("#!/bin/sh\n", { User: "7" }, { mode: 0o711 }))).toEqual([
      "error not-readable /app",
    ]);
    expect(await findingsOf(withApp(elf(), { User: "7" }, { mode: 0o711 }))).toEqual([]);
  });

  test("a script without #! depends on who calls it", async () => {
    const script = "function notify { server; }\nnotify\n";
    expect(await findingsOf(withApp(script))).toEqual(["error not-a-program /app"]);
    expect(await findingsOf(withApp(script, { Entrypoint: ["bash", "-c", "/app"] }))).toEqual([]);
    expect(await findingsOf(withApp(script, { Entrypoint: ["server"] }), { executables: "/app" })).toEqual([
      "warning not-a-program /app",
    ]);
    expect(await findingsOf({ layers: [[program("app", script)]] }, { executables: "/app" })).toEqual([
      "error not-a-program /app",
    ]);
  });

  test.each([
    [capability(10), []],
    [capability(12), ["warning missing-capability /app NET_ADMIN"]],
    [capability(39), ["warning missing-capability /app BPF"]],
    [capability(12, { effective: false }), []],
  ])("file capabilities %#", async (pax, expected) =>
    expect(await findingsOf(withApp(elf(), {}, { pax }))).toEqual(expected),
  );

  test.each([
    [{ level: 2 }, "linux/amd64", []],
    [{ level: 3 }, "linux/amd64", ["warning cpu-level /app x86-64-v3"]],
    [{ level: 3 }, "linux/amd64/v3", []],
    [{ text: goBuildInfo("GOAMD64=v4") }, "linux/amd64/v3", ["warning cpu-level /app x86-64-v4"]],
    [{ arch: "arm", text: goBuildInfo("GOARM=7") }, "linux/arm/v6", ["warning cpu-level /app ARMv7"]],
  ])("CPU level %#", async (spec, platform, expected) =>
    expect(await findingsOf(withApp(elf(spec), { platform }))).toEqual(expected),
  );
});

describe("the file that an interpreter is told to run", () => {
  const interpreters = Object.entries({
    "python3.12": "Py_BytesMain",
    node: "_ZN4node5StartEiPPc",
    java: "JLI_Launch",
    perl: "perl_run",
    ruby: "something_else",
  }).map(([name, symbol]) => program(`usr/bin/${name}`, elf({ text: `\0${symbol}` })));
  const files = [file("srv/main.py"), file("srv/index.js"), file("srv/secret.py", "", { mode: 0o600 })];
  const run = (Cmd, config) =>
    findingsOf({ layers: [userland(), [...interpreters, ...files]], WorkingDir: "/srv", User: "7", Cmd, ...config });
  test.each([
    ["python3.12 -u -X dev main.py", []],
    ["python3.12 -u -X dev gone.py", ["error not-found gone.py"]],
    ["python3.12 secret.py", ["error not-readable secret.py"]],
    ["python3.12 -m gone", ["notice undecided gone"]],
    ["node index", []],
    ["node --enable-source-maps dist/index.js", ["error not-found dist/index.js"]],
    ["java -Xmx1g -Da=b -jar /app.jar", ["error not-found /app.jar"]],
    ["java Main -jar /app.jar", ["error not-found Main"]],
    ["perl -e gone", []],
    ["perl -w gone.pl", ["error not-found gone.pl"]],
    ["ruby gone.rb", []],
  ])("%s", async (command, expected) => expect(await run(command.split(" "))).toEqual(expected));

  test("may come with a volume", async () =>
    expect(await run(["node", "/data/a.js"], { Volumes: { "/data": {} } })).toEqual(["warning not-found /data/a.js"]));
});

describe("wrappers", () => {
  test.each([
    "env -i A=1",
    "env -u A --",
    "tini -g -p SIGKILL --",
    "dumb-init --rewrite 15:2",
    "gosu app",
    "timeout -s KILL -k 3 10",
    "nohup",
    "tini -- gosu 7:7 env",
  ])("%s", async (wrapper) => {
    const through = (name) => findingsOf({ layers: [userland()], Entrypoint: wrapper.split(" "), Cmd: [name] });
    expect([await through("server"), await through("gone")]).toEqual([[], ["error not-found gone"]]);
  });

  test("they change the user and the environment", async () => {
    const spec = (...Entrypoint) => withApp(elf(), { Entrypoint }, { mode: 0o700 });
    expect(await findingsOf(spec("gosu", "app", "/app"))).toEqual(["error not-executable /app"]);
    expect(await findingsOf(spec("gosu", "nobody", "/app"))).toEqual(["error unknown-user /etc/passwd nobody"]);
    expect(await findingsOf(spec("env", "PATH=/", "app"))).toEqual([]);
  });
});
