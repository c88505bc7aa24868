import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief } from "../support/gate.js";
import { withReal } from "../support/services.js";
import { ERROR, follow, SILENT, table, WARNING } from "../support/starts.js";
import { file, program } from "../support/tar.js";

withReal(["bash"], "values are those of a real bash", () => {
  test.each([
    "i=0; a[i++]=x; a[i++]=y; v=${a[1]}$i${#a[@]}",
    "v=$(( (2 + 3) * 4 % 7 )); ((v++)); let v+=2; v=$v$((v > 3 ? 1 : 0))",
    "for ((i = 0; i < 3; i++)); do v=$v$i; done; for n in {2..4} a{b,c}; do v=$v$n; done",
    "s=a.b.c; v=${s//./-}${s/#a/X}${s/%c/Y}${s^^}${s:2:1}${s: -1}",
    "declare -A m=([k]=1 [l]=2); m[n]=3; v=${m[l]}${m[n]}${m[none]:-d}${#m[@]}",
    'IFS=: read -r a b <<<"1:2:3"; read -ra w <<<" x  y "; v=$b${w[1]}',
    "while read -r l; do v=$v$l; done <<E\n1\n2\nE",
    "shopt -s lastpipe; echo x | read -r v",
    'v=$((6 & 3))$((4 | 1)); set -- -x; getopts :a o; [ "$o" = a ] || v=${v}q',
    "v=1; echo x | read -r v",
    'mapfile -t l < <(printf "%s\\n" b a | sort); v=${l[0]}',
    "set -- -a -b val rest; while getopts ab: o; do v=$v$o$OPTARG; done; shift $((OPTIND - 1)); v=$v$1",
    "[[ v1.22.3 =~ ^v([0-9]+)\\.([[:digit:]]+) ]] && v=${BASH_REMATCH[2]}",
    'printf -v v "%s-%d" a 3; v=$v$(echo "a:b:c" | cut -d: -f2- | tr a-z A-Z)',
    "APP_A=1 APP_B=2; for n in ${!APP_@}; do v=$v$n${!n}; done",
    'f() { local v; v=in; echo "$v"; }; v=out; v=$(f)$v',
    "v=$(printf 'a\\nab\\nc\\n' | grep -v c | tail -n 1)$(echo x | grep -c y)",
  ])("%j", async (code) => {
    const value = execFileSync("bash", ["--norc", "-c", `${code}\nprintf %s "$v"`], {
      env: { PATH: process.env.PATH },
    }).toString();
    const entries = [program("usr/bin/tail", elf({ text: "GNU coreutils" }))];
    const report = await follow(`v=\n${code}\nexec "/is/$v"`, { sh: "bash", entries });
    expect(brief(report)).toContain(`error not-found /is/${value}`);
  });
});

describe("good scripts have no finding", () =>
  table(
    [
      ["if [[ $(uname -a) =~ CYGWIN ]]; then w=1; fi\n((w)) && gone\nexec server", SILENT, { Env: ["w=0"] }],
      ['case "$(uname -a)" in *MINGW*) gone ;; esac\nuname -a | grep -qi darwin && gone\nexec server', SILENT],
      ["if set -o | grep -q pipefail; then set -o pipefail; fi\nexec server", SILENT, { sh: "dash" }],
      ["(set -o pipefail) 2>/dev/null && set -o pipefail\nexec server", SILENT, { sh: "dash" }],
      ['if gone true >/dev/null 2>&1; then set -- gone "$@"; fi\nexec "$@"', SILENT, { Cmd: ["server"] }],
      ["declare -F hook >/dev/null && hook\nexec server", SILENT],
    ],
    { sh: "bash" },
  ));

describe("a program that paths chose differently is followed for each", () =>
  table([
    ['if helper; then W="numactl --interleave=all"; else W=; fi\nexec $W gone', ERROR],
    ['if helper; then P=server; else P=; fi\nif [ -z "$P" ]; then exec server; fi\nexec $P -f', SILENT],
    ["if helper; then P=server; else P=gone; fi\nexec $P", WARNING],
    ['set -- -x\neval "set -- gone $(helper)" \'"$@"\'\nexec "$@"', ERROR],
    ['cmd=(gone)\neval "$(helper)"\nexec "${cmd[@]}"', ERROR, { sh: "bash" }],
    ["set -e\ncase $- in *e*) on=1 ;; esac\nset +e\n[ -z $on ] || set -e\ngone\nserver", ERROR],
    ['[ -z "$IS_CYGWIN" ] || cygpath /\nexec server', SILENT],
  ]));

describe("traps", () =>
  table([
    ["set -e\nbye() { exit 0; }\nclean() { rm -f /tmp/x; bye; }\ntrap clean EXIT\ngone", WARNING],
    ["set -e\nclean() { code=$?; rm -f /tmp/x; exit $code; }\ntrap clean EXIT\ngone\nserver", ERROR],
    ["set -e\ntrap 'rm -f /tmp/x; exit' EXIT\ngone\nserver", ERROR],
    ["set -e\ntrap 'exit 0' EXIT\ntrap - EXIT\ngone\nserver", ERROR],
    ["trap 'exit 1' ERR\ngone\nserver", ERROR, { sh: "bash" }],
  ]));

describe("long loops and drop-ins", () => {
  const names = Array.from({ length: 60 }, (_, index) => `K${index}`).join(" ");
  const entries = [program("start.d/10-a", "#!/bin/sh\nset -e\ngone\n"), file("start.d/README", "")];
  table(
    [
      [
        `for k in ${names}; do f=\${k}_FILE; [ -z "\${!f}" ] || export "$k=$(<"\${!f}")"; done\nexec "$@"`,
        ERROR,
        { Cmd: ["gone"] },
      ],
      ['set -e\nfind /start.d -type f -name "[0-9]*" | sort -V | while read -r f; do "$f"; done\nexec server', ERROR],
      ['set -e\nfor f in $(find /start.d -type f); do [ -x "$f" ] && "$f"; done\nexec server', ERROR],
      ["set -e\nrun-parts /start.d\nexec server", ERROR],
      ["set -e\nfind /start.d -name '1*' -exec {} \\;\nexec server", WARNING],
    ],
    { sh: "bash", entries },
  );
});

test("a private-use character in a script does not hide its syntax error", async () =>
  expect(brief(await follow("echo \uE000\nfi\nexec server"))).toEqual(["error script-syntax /entry"]));

test.each([
  ["elif", `if false; then :; ${"elif false; then :; ".repeat(20_000)}fi`],
  ["defaults", `f() { : ${"${a:-".repeat(200)}$(f)${"}".repeat(200)}; }; f`],
  ["command", `${"command ".repeat(9000)}server`],
  ["eval", `x='eval "$x"'; eval "$x"`],
  ["a regular expression", `[[ ${"a".repeat(50)} =~ ^(a+)+b ]]; [[ ${"a".repeat(900)} =~ a*a*a*a*a*a*b ]]`],
])("deep nesting of %s neither overflows the stack nor takes long", async (_, body) =>
  expect(await follow(body, { sh: "bash" })).toMatchObject({ exitCode: 0, error: null }),
);
