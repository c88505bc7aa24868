import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief } from "../support/gate.js";
import { withReal } from "../support/services.js";
import { ERROR, follow, SILENT, table } from "../support/starts.js";
import { file, program } from "../support/tar.js";

const LINES = "<<E\n1\n2\n3\nE";
const afterReading = (command) => `{ read a; ${command}; read b || exec server; exec gone; } ${LINES}`;

withReal(["bash"], "a command that uses up standard input causes no error", () => {
  test.each([
    ...[
      "cat >/dev/null",
      "sort >/dev/null",
      "v=$(cat)",
      "cat | wc -l >/dev/null",
      "(read x; read y)",
      "sh -c 'read x; read y'",
      "env cat >/dev/null",
      "command -p cat >/dev/null",
      "mapfile rest",
      "cat <&0 >/dev/null",
      "exec </dev/null",
      "$(echo cat | rev | rev) >/dev/null",
    ].map(afterReading),
    `f() { while read l; do return; done ${LINES}\n}\n{ f; read b || exec server; exec gone; } </dev/null`,
    `while read l; do [ $l = 1 ] || exec gone; cat >/dev/null; done ${LINES}\nexec server`,
    ...[
      "(read x)",
      "x=$(cat)",
      "read -t 1 x",
      "read -N 2 x",
      "mapfile -n 1 x",
      "head -n 1 >/dev/null",
      "sed -n d",
      "sh -c 'read x'",
    ].map((command) => `set -e\nwhile read l; do [ $l != 2 ] || gone; ${command} || :; done ${LINES}\nexec server`),
  ])("%j", async (body) => {
    const real = execFileSync("bash", ["--norc", "-c", body.replace(/exec (server|gone)/g, "exec echo $1")]);
    expect(real.toString()).toBe("server\n");
    const entries = [program("usr/bin/rev", "#!/bin/sh\nhelper\n")];
    expect(brief(await follow(body, { sh: "bash", entries })).filter((line) => line.startsWith("error"))).toEqual([]);
  });
});

describe("a command that leaves standard input alone hides no fault", () =>
  table([
    ...["id", "mkdir -p /tmp/a", "cat </dev/null", "echo | cat", "v=$(dirname /a)", "sh -c 'echo'", "helper & :"].map(
      (command) => [afterReading(command), ERROR],
    ),
    ["set -e\nwhile read p; do $p; done <<E\nid\ngone\nE\nexec server", ERROR],
    ["set -e\nwhile read p; do $p </dev/null; done <<E\nhelper\ngone\nE\nexec server", ERROR],
  ]));

describe("a while-read loop goes through every line, unless its input is certainly used up", () =>
  table([
    ["set -e\nwhile read p; do $p; done <<E\nhelper\ngone\nE\nexec server", ERROR],
    ['set -e\nwhile read p; do sh -c "$p"; done <<E\nhelper\ngone\nE\nexec server', ERROR],
    ["set -e\nwhile read p; do v=$(helper); grep -q root /etc/passwd; $p; done <<E\nid\ngone\nE\nexec server", ERROR],
    ['set -e\nwhile read p; do sh -c "$p"; done <<E\ncat\ngone\nE\nexec server', SILENT],
  ]));

withReal(["bash"], "what is read, and what filters pass on, is what the real programs give", () => {
  test.each([
    "IFS== read -r k v <<<key=dmFsdWU=",
    "IFS== read -r k v <<<key=dmFsdQ==",
    "IFS=: read -r k v <<<a:b:c:",
    "v=$(printf 'a\\nb' | head -n 5 | wc -l)",
    "v=$(printf 'a\\na' | head -n 1 | wc -l)",
    "v=$(printf 'a\\nb' | tail -n 1 | wc -l)",
    "v=$(printf '1 b\\n1 a\\n' | sort -n | head -n 1)",
    "getopts a v -z 2>/dev/null; v=$v$OPTARG",
    "getopts :a v -z; v=$v$OPTARG",
  ])("%j", async (body) => {
    const real = execFileSync("bash", ["--norc", "-c", `${body}; printf %s "$v"`]);
    const entries = [program("usr/bin/tail", elf({ text: "GNU coreutils" }))];
    const script = `${body}\n[ "$v" = '${real}' ] && exec gone\nexec server`;
    expect(brief(await follow(script, { sh: "bash", entries }))).toEqual(ERROR);
  });
});

describe("a script that stops because its input file is missing", () => {
  const render = (before = "") => `set -e\n${before}\ntr a b </opt/template >/tmp/out\nexec server`;
  const pod = {};
  table([
    [render(), ["notice undecided /opt/template"]],
    [render(), ["error not-found /opt/template"], { pod }],
    [render(), SILENT, { pod, entries: [file("opt/template", "a")] }],
    [render(), SILENT, { pod, inputs: { provided: "/opt/template" } }],
    [render("helper"), SILENT, { pod }],
    [render("mkdir /opt; echo >/opt/template"), SILENT, { pod }],
    [render("mkdir /opt; exec 9<>/opt/template"), SILENT, { pod }],
    ["set -e\nexec 3<>/dev/tcp/db/5432\nexec server", SILENT, { pod, sh: "bash" }],
    ["set -e\nwhile read l; do :; done </opt/list\nexec gone", ["error not-found gone", "notice undecided /opt/list"]],
    ["tr a b </opt/template\nexec server", SILENT, { pod }],
    ["set -e\nread v </opt/version || v=1\nexec server", SILENT, { pod }],
    ["set -e\nread v </proc/version\n: </dev/tcp/db/5432\nexec server", SILENT, { pod, sh: "bash" }],
    ["set -e\nread v </var/run/secrets/kubernetes.io/serviceaccount/namespace\nexec server", SILENT, { pod }],
  ]);
});
