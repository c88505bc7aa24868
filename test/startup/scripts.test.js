import { describe, expect, test } from "vitest";
import { userland } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief, check } from "../support/gate.js";
import { file, program } from "../support/tar.js";

const EXTRAS = [
  program("opt/tool", elf()),
  file("opt/lib.sh", "helper() { server; }\n"),
  program("opt/setup", "#!/bin/sh\ncp /bin/server /opt/made\n"),
];

function follow(body, { sh = "dash", inputs, entries = [], ...config } = {}) {
  const layers = [
    userland(sh),
    [...EXTRAS, ...entries, program("opt/entry", `#!/bin/${sh === "bash" ? "bash" : "sh"}\n${body}\n`)],
  ];
  return check({ layers, Entrypoint: ["/opt/entry"], Env: ["MODE=fast"], ...config }, inputs);
}

const [ERROR, WARNING, SILENT] = [["error not-found gone"], ["warning not-found gone"], []];
const LOST = ["notice undecided /opt/entry"];
const lostAt = (path) => [`notice undecided ${path}`];
const table = (rows, settings) =>
  test.each(rows)("%j", async (body, expected, more) =>
    expect(brief(await follow(body, { ...settings, ...more }))).toEqual(expected),
  );

describe("severity follows certainty", () =>
  table([
    ["exec gone\nserver", ERROR],
    ["gone", ERROR],
    ["gone\nserver", WARNING],
    ["gone\nexit $?", ERROR],
    ["gone\nif [ $? -ne 0 ]; then exit 1; fi\nserver", ERROR],
    ["set -e\ngone\nserver", ERROR],
    ["set -e\nset +e\ngone\nserver", WARNING],
    ["set -e\ngone || true\nserver", WARNING],
    ["gone || exit 1\nserver", ERROR],
    ["die() { echo $1; exit 2; }\nif ! gone; then die x; fi\nserver", ERROR],
    ["set -e\ngone | cat\nserver", WARNING],
    ["set -eo pipefail\ngone | cat\nserver", ERROR, { sh: "bash" }],
    ["set -e\nx=$(gone)\nserver", ERROR],
    ["set -e\nexport x=$(gone)\nserver", WARNING],
    ["set -e\n(cd /opt; gone; server)\nserver", ERROR],
    ["set -e\nf() { gone; server; }\nif f; then :; fi", WARNING],
    ["set -e\ngone &\nserver", WARNING],
    ["server && exec gone", ERROR],
    ['[ -n "$X" ] && exec gone', WARNING],
    ['if [ -n "$X" ]; then exec gone; fi\nserver', WARNING],
    ['if [ -n "$X" ]; then exec server; fi\nexec gone', ERROR],
    ['if [ -z "$X" ]; then exit 1; fi\nexec gone', ERROR],
    ['if [ -n "$X" ]; then exec gosu app gone; else exec gone; fi', ERROR],
    ['f() { [ -n "$X" ] && return; exec gone; }\nf\nserver', ERROR],
    ["until server; do sleep 1; done\nexec gone", ERROR],
    ["while true; do gone; sleep 1; done", WARNING],
    ["while true; do server; done\ngone", SILENT],
    ["[ -f /etc/app.conf ] || exit 1\ncat /etc/app.conf\nexec gone", [...ERROR, ...lostAt("/etc/app.conf")]],
    [". /opt/absent\nserver", ["error not-found /opt/absent"]],
    [". /opt/absent\nserver", ["warning not-found /opt/absent"], { sh: "bash" }],
    ['exec "$@"', ["notice undecided /opt/entry"]],
  ]));

describe("guards", () =>
  table([
    ["set -e\nif command -v gone >/dev/null; then gone; fi\nserver", SILENT],
    ["set -e\nif which gone; then gone; fi\nserver", SILENT],
    ["type gone >/dev/null 2>&1 && exec gone\nserver", SILENT],
    ["[ -x /opt/gone ] && /opt/gone\nserver", SILENT],
    ['have() { command -v "$1"; }\nhave gone && exec gone\nserver', SILENT],
    ['if [ -x "$(command -v gone)" ]; then exec gone; fi\nserver', SILENT],
    ['command -v gone && HAVE=1\nif [ "$HAVE" = 1 ]; then gone; fi\nserver', SILENT],
    ["[ -f /etc/default/app ] && . /etc/default/app\nexec gone", ERROR],
    ["command -v gone || { echo needs gone; exit 1; }\nserver", ERROR],
    ["[ -x /opt/gone ] && /opt/gone", LOST],
    ["server\ncommand -v gone || exit 0\ngone", SILENT],
    ["command -v gone || exit 0\ngone", ERROR],
  ]));

describe("what is not a program", () =>
  table([
    [
      "set -e\nf() { :; }\nf; umask 022; trap '' HUP; echo $((1 + 2))\ncat <<E\ngone\nE\ncase $X in gone) ;; esac",
      SILENT,
    ],
    ["unused() { gone; }\n. /opt/lib.sh\nhelper", SILENT],
    ["exec server\ngone\n\0\x01 ) ( fi", SILENT],
    ["set -e\nsource /opt/lib.sh", ["error not-found source"]],
    ["set -e\nsource /opt/lib.sh\n[[ -n x ]]\nhelper", SILENT, { sh: "busybox" }],
    ["set -e\ndeclare -A m\nshopt -s nullglob\npushd /opt\nlet x=1", SILENT, { sh: "bash" }],
    ["set -e\ndeclare x", ["error not-found declare"], { sh: "busybox" }],
    ["alias gone=server\ngone", LOST],
  ]));

describe("what can be known", () =>
  table([
    ['A=go; B="${A}ne"\nexec $B', ERROR],
    ['P=/a/b/gone.sh; P=${P##*/}\nexec "${P%.*}"', ERROR],
    ['A=\nexec "${A:-gone}"', ERROR],
    ['exec "${UNSET:-gone}"', ERROR],
    ['exec "$UNSET"', LOST],
    ['if [ "$MODE" = fast ]; then exec gone; fi', ERROR],
    ["case $MODE in s*) exec gone ;; f[a-c]st) exec server ;; esac\ngone", SILENT],
    ['PATH="/opt:$PATH"\nexec tool', SILENT],
    ["PATH=/opt\nexec server", ["error not-found server"]],
    ["PATH=$(cat /etc/path)\ngone\nexec tool", WARNING],
    ["PATH=$(cat /etc/path)\nexec gone", ERROR],
    ["while read d; do PATH=$d:$PATH; done\nexec tool", SILENT],
    ['cd "$(dirname "$(readlink -f "$0")")"\n./tool\nexec ./gone', ["error not-found ./gone"]],
    ['set -- gone "$@"\nexec "$@"', ERROR],
    ['[ -n "$X" ] && set -- gone "$@"\nexec "$@"', WARNING, { Cmd: ["server"] }],
    ['[ -n "$X" ] && set -- gosu app "$@"\nset -- tini -- "$@"\nexec "$@"', ERROR, { Cmd: ["gone"] }],
    ['if server help "$1"; then set -- server "$@"; fi\nexec "$@"', SILENT, { Cmd: ["subcommand"] }],
    ['while server; do set -- "a$1" "$@"; done\nexec gone "$@"', ERROR, { Cmd: ["server"] }],
    ['while [ "${1#-}" != "$1" ]; do shift; done\nexec "$@"', ERROR, { Cmd: ["-a", "-b", "gone"] }],
    ['cmd=(gone); [ -n "$X" ] && cmd+=(-v)\nexec "${cmd[@]}"', ERROR, { sh: "bash" }],
    ["f() { local P=server; }\nP=gone; f\nexec $P", ERROR],
    ["cat /bin/server >/opt/new; chmod +x /opt/new\nexec /opt/new", lostAt("/opt/new")],
    ["chmod +x /opt/lib.sh\nexec /opt/lib.sh", SILENT],
    ["chmod -R 755 /opt\nexec /opt/gone", ["error not-found /opt/gone"]],
    ["/opt/setup\nexec /opt/made", lostAt("/opt/made")],
    ["cp /opt/tool /usr/bin/\ntool\nexec gone", ERROR],
    ['eval "$(server)"\ngone\nexec /opt/gone', ["warning not-found /opt/gone"]],
    ['. "$PROFILE"\ngone', LOST],
    ['[ -n "$X" ] && eval "server $ARGS"\nexec gone', ERROR],
    ['set -e\npushd /opt\n[[ $1 =~ ^- ]] && set -- server\nexec "$@"', ERROR, { sh: "bash", Cmd: ["gone"] }],
    ['[ -n "$BASH" ] || exec bash "$0"\nlist=(a b)', SILENT],
    ["set -e\ntrap 'exec server' EXIT\ngone", WARNING],
    ["shopt -s execfail\nexec gone\nexec server", WARNING, { sh: "bash" }],
    ["exec ../opt/tool", SILENT, { WorkingDir: "/new" }],
    ["eval 'exec gone'", ERROR],
    ["sh -ec 'exec \"$0\"' gone", ERROR],
    ["bash -lc gone", lostAt("bash -c")],
    ['f() { f; }\nf\nexec "$0"', LOST],
  ]));

describe("what other programs may do", () => {
  const entries = ["wget", "git", "npm", "sed", "chown", "sudo", "xargs", "tar", "dos2unix"].map((name) =>
    program(`usr/bin/${name}`, elf({ text: "BusyBox v sudoers" })),
  );
  const harmless = [
    "wget -q --spider http://db",
    "git config a b",
    "npm run migrate",
    'sed -i -e "/$K/d" /opt/lib.sh',
    'server "/$X"',
    "tar -xf a.tar -C /srv",
  ];
  table(
    [
      ...harmless.map((line) => [`${line}\nexec gone`, ERROR]),
      ["npm install -g gone\nexec gone", lostAt("gone")],
      ["wget -O /usr/bin/gone http://host/gone\nexec gone", lostAt("gone")],
      ["wget -O- http://host/setup | sh\nexec gone", WARNING],
      ["server --prefix /opt\nexec /opt/gone", ["warning not-found /opt/gone"]],
      ["sudo chmod +x /opt/lib.sh\nexec /opt/lib.sh", SILENT],
      ["cat /opt/list | xargs chmod 755\nexec /opt/lib.sh", SILENT],
      ['chown -R app /opt; chmod 600 "$KEY"\nexec /opt/lib.sh', ["error not-executable /opt/lib.sh"]],
      ["until [ -x /volume/run ]; do sleep 1; done\nexec /volume/run", lostAt("/volume/run")],
      ["server --init\n. /opt/made.sh", ["warning not-found /opt/made.sh", ...LOST]],
    ],
    { entries },
  );
});

test("a listed script has unknown arguments", async () => {
  const listed = (body) => follow(body, { Entrypoint: ["server"], inputs: { executables: "/opt/entry" } });
  expect(brief(await listed('exec server "$@"'))).toEqual(SILENT);
  expect(brief(await listed("case $1 in a) exec gone ;; esac"))).toEqual(WARNING);
});

test("the official images' style has its CMD checked as certain, as the user that it switches to", async () => {
  const body = `set -Eeo pipefail
file_env() {
  local var="$1" fileVar="\${1}_FILE" val="\${2:-}"
  if [ "\${!var:-}" ] && [ "\${!fileVar:-}" ]; then exit 1; fi
  if [ "\${!fileVar:-}" ]; then val="$(< "\${!fileVar}")"; fi
  export "$var"="$val"
  unset "$fileVar"
}
_is_sourced() { [ "\${#FUNCNAME[@]}" -ge 2 ] && [ "\${FUNCNAME[0]}" = _is_sourced ] && [ "\${FUNCNAME[1]}" = source ]; }
process_init_files() { local f; for f; do case "$f" in *.sh) . "$f" ;; *) echo "ignoring $f" ;; esac; done; }
_main() {
  if [ "\${1:0:1}" = '-' ]; then set -- database "$@"; fi
  if [ "$1" = database ]; then
    file_env PASSWORD
    if [ "$(id -u)" = 0 ]; then exec gosu app "$BASH_SOURCE" "$@"; fi
    if [ -z "$EXISTS" ]; then process_init_files /init.d/*; fi
  fi
  exec "$@"
}
if ! _is_sourced; then _main "$@"; fi`;
  const run = (mode) =>
    follow(body, { sh: "bash", Cmd: ["--port=1"], entries: [program("usr/local/bin/database", elf(), { mode })] });
  expect(brief(await run(0o755))).toEqual(SILENT);
  const { findings } = await run(0o700);
  expect(findings).toMatchObject([{ severity: "error", rule: "not-executable" }]);
  expect(findings[0].chain).toEqual([
    "/opt/entry:21",
    "/opt/entry:16",
    "/usr/bin/gosu",
    "/opt/entry:21",
    "/opt/entry:19",
  ]);
});

describe("syntax", () => {
  const STOPS = ["error script-syntax /opt/entry"];
  const BASH_ONLY = [
    "a=(1 2)",
    "function f { :; }",
    "cat <<<x",
    "cat <(server)",
    "for ((;;)); do break; done",
    "echo ${MODE/a/b}",
    "set -o pipefail",
    "my-f() { :; }",
  ];
  table([
    ...BASH_ONLY.flatMap((line) => [
      [`${line}\nserver`, STOPS],
      [`${line}\nserver`, SILENT, { sh: "bash" }],
    ]),
    ["if true; then\nexec server", STOPS],
    ["server\nfi\nexec server", STOPS],
    ['echo "open\nserver', STOPS],
    ["exec server; fi", STOPS],
    ["set -e\ntrap : SIGTERM\nserver", STOPS],
    ["local x=1\nserver", STOPS],
    ["x=${{ secrets.X }}\nserver", STOPS],
    ["set -e\necho ${a.b}\nserver", STOPS, { sh: "bash" }],
    ["set -euo pipefial\nserver", STOPS],
    ["exec server\nfi", SILENT],
    ["f() server\nf", SILENT],
    ['[ -n "$X" ] && exec server\nfi', STOPS],
    ["if false; then echo ${MODE/a/b}; fi", SILENT],
  ]);
});

describe("invisible characters", () => {
  const [BREAKS, LURKS] = ["error", "warning"].map((severity) => [`${severity} invisible-character /opt/entry U+00A0`]);
  table([
    ["set -e\nserver |\u00A0cat\nserver", BREAKS],
    ["exec\u00A0server", BREAKS],
    ["set -e\nserver \\\u00A0\n  --flag", BREAKS],
    ["if true;\u00A0then server; fi", BREAKS],
    ["set -e\n[ a = a\u00A0]", BREAKS],
    ["\u00A0server\nserver", LURKS],
    ["cat /etc/passwd\u00A0| cat", LURKS],
    ["unused() { a\u00A0b; }", LURKS],
    ["# a\u00A0b\necho 'a\u00A0b' \"a\u00A0b\"\ncat <<E\na\u00A0b\nE", SILENT],
    ["set -e\r\nserver\r", ["error invisible-character /opt/entry U+000D"]],
    ["ser\u200Bver", ["error invisible-character /opt/entry U+200B"]],
  ]);

  test("are placed by line and column", async () => {
    expect((await follow("server\ncat |\u00A0cat")).findings[0].message).toContain(
      "U+00A0 (no-break space) at line 3, column 6",
    );
  });
});
