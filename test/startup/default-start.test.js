import { describe, expect, test } from "vitest";
import { GLIBC_LOADER, glibc } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief } from "../support/gate.js";
import { ERROR, follow, LOST, SILENT, table, WARNING } from "../support/starts.js";
import { directory, file, program } from "../support/tar.js";

describe("variables that the image does not set are unset", () =>
  table([
    ['[ -z "$RUNNER" ] && RUNNER=gone\nexec "$RUNNER"', ERROR],
    ["exec $WRAPPER gone", ERROR],
    ['if [ "$DETACH" = yes ]; then server & else exec gone; fi', ERROR],
    ['if [ -n "$DEBUG" ]; then exec gone; fi\nexec server', WARNING],
    ['[ -n "$TO" ] && cp /etc/passwd "$TO"\nexec gone', ERROR],
    [
      '[ -n "$TO" ] && chmod +x "$TO"\nexec /opt/plain',
      ["error not-executable /opt/plain"],
      { entries: [file("opt/plain", elf())] },
    ],
    ['[ -z "$REMOTE" ] && exec gone\nexec server', WARNING, { inputs: { provided: "$REMOTE" } }],
    ['[ -z "$REMOTE" ] && exec gone\nexec server', WARNING, { pod: { env: [{ name: "REMOTE", value: "1" }] } }],
    ['[ -z "$REMOTE" ] && exec gone\nexec server', ERROR, { pod: {} }],
    ['[ -n "$HOME" ] && [ -n "$HOSTNAME" ] && exec server\nexec gone', SILENT],
  ]));

describe("a script that asks for a variable is not broken", () => {
  const asks = [
    '[ -n "$PASSWORD" ] || exit 1',
    ': "${PASSWORD:?}"',
    'set -u\necho "$PASSWORD"',
    'need() { [ -n "$1" ] || return 1; }\nneed "$PASSWORD" || exit 2',
    'bad=0\nif [ -z "$PASSWORD" ]; then echo "set PASSWORD"; bad=1; fi\n[ "$bad" -eq 0 ] || exit "$bad"',
    "set -e\nsh -c '[ -n \"$PASSWORD\" ] || exit 1'",
  ];
  table(
    asks.flatMap((ask) => [
      [`${ask}\nexec server`, SILENT],
      [`${ask}\nexec server`, SILENT, { Env: ["PASSWORD="] }],
      [`${ask}\n[ -n "\${OTHER:-}" ] || exec gone`, ERROR],
      [`${ask}\nexec server`, SILENT, { pod: { env: [{ name: "PASSWORD", value: "x" }] } }],
      [`${ask}\nexec server`, SILENT, { pod: { envFrom: [{ secretRef: { name: "s" } }] } }],
      [`${ask}\nexec server`, SILENT, { pod: {}, inputs: { provided: "$PASSWORD" } }],
      [`${ask}\nexec server`, [expect.stringMatching(/^error missing-variable .* PASSWORD$/)], { pod: {} }],
    ]),
  );
  table([
    ['set -u\necho "$KUBERNETES_SERVICE_HOST $HOME $HOSTNAME $$"\nexec server', SILENT, { pod: {} }],
    ['if server; then : "${TOKEN:?}"; fi\nexec server', SILENT, { pod: {} }],
  ]);
});

describe("a path that is wrong only for lack of a variable is a warning", () =>
  table(
    [
      ['exec "/opt/$ROLE/run"', ["warning not-found /opt//run", ...LOST]],
      ['D=/opt/$ROLE\ngo() { exec "$1/run"; }\ngo "$D"', ["warning not-found /opt//run", ...LOST]],
      ["PATH=/opt/$ROLE:$PATH\nexec run", ["warning not-found run"]],
      ["exec gosu $WHO server", ["warning unknown-user /etc/passwd server", "notice undecided /usr/bin/gosu"]],
      ['exec gone "/opt/$ROLE"', ERROR],
      ['exec "/opt/$ROLE/run"', ["error not-found /opt//run"], { pod: {} }],
    ],
    { entries: [program("opt/web/run", elf())] },
  ));

describe("volumes hold only what the image put there", () =>
  table(
    [
      ["set -e\n[ -s /data/VERSION ] || gone\nexec server", ERROR],
      ["set -e\n[ -s /data/VERSION ] || gone\nexec server", SILENT, { entries: [file("data/VERSION", "1")] }],
      ["set -e\n[ -s /data/VERSION ] || gone\nexec server", WARNING, { inputs: { provided: "/data" } }],
      ["set -e\nmkdir -p /data/db\n[ -f /data/db/VERSION ] || gone\nexec server", ERROR],
      ["set -e\nhelper\n[ -s /data/VERSION ] || gone\nexec server", WARNING],
    ],
    { Volumes: { "/data": {} } },
  ));

describe("a test that ends the script is not a harmless guard", () =>
  table([
    ["[ -r /usr/lib.sh ] || exit 1\n. /usr/lib.sh\nexec server", ["error not-found /usr/lib.sh"]],
    ["[ -r /etc/app.env ] || exit 1\n. /etc/app.env\nexec server", ["warning not-found /etc/app.env"]],
    ["[ -f /etc/app.conf ] || exit 1\nexec server", ["notice undecided /etc/app.conf"]],
    ["[ -f /etc/app.conf ] || exit 1\nexec server", SILENT, { inputs: { provided: "/etc/app.conf" } }],
    ["[ -f /etc/app.conf ] || exit 1\nexec server", ["error not-found /etc/app.conf"], { pod: {} }],
    ["[ -x /opt/daemon ] || exit 0\nexec /opt/daemon", ["error not-found /opt/daemon"]],
    ["/opt/hook\nexec server", SILENT, { entries: [program("opt/hook", "#!/bin/sh\n[ -x /opt/x ] || exit 0\n")] }],
    ['set -e\np=$(command -v gone)\nexec "$p"', ERROR],
    ['p=$(command -v gone)\n[ -z "$p" ] && exit 1\nexec server', ERROR],
    ["p=$(command -v gone || true)\nexec ${p:-server}", SILENT],
    ['if [ -n "$DEBUG" ]; then exec gone; elif [ "$1" = run ]; then exec server; fi\nexit 2', [...WARNING, ...LOST]],
    ['command -v gone || { echo "needs gone" && exit 1; }\nexec server', ERROR],
    ["helper || { echo failed && exit 1; }\nexec gone", ERROR],
    ["v=$(gone --version 2>/dev/null)\nexec server", SILENT],
    ["until gone; do sleep 1; done\nexec server", ERROR],
    ["gone &\nwait $!", ERROR],
    ["gone &\nserver &\nwait", WARNING],
  ]));

describe("after code that cannot be read", () => {
  const entries = [
    ...glibc(),
    program("opt/env/bin/tool", elf()),
    program("opt/env/bin/linked", elf({ interpreter: GLIBC_LOADER, needed: ["libgone.so"] })),
  ];
  table(
    [
      ['eval "$(helper)"\nexec tool', SILENT],
      ['eval "$(helper)"\nactivate\nexec server', SILENT],
      ['eval "$(helper)"\nexec gone', ERROR],
      ["exec su - app -c /opt/env/bin/linked", ["error missing-library /opt/env/bin/linked libgone.so"]],
      ["exec su - app -c /opt/env/bin/linked", SILENT, { entries: [...entries, file("opt/lib/libgone.so", elf())] }],
      ['eval "$(helper)"\nexec linked', ["error missing-library /opt/env/bin/linked libgone.so"]],
      ['eval "$(helper)"\nexec gone', WARNING, { inputs: { provided: "/mnt" } }],
      ['export $(helper)\nexec "$PREFIX/gone"', ["error not-found /opt/gone"], { Env: ["PREFIX=/opt"] }],
      ['eval exec gone "$(helper)"', ERROR],
    ],
    { entries },
  );
});

describe("writes", () => {
  const entries = [directory("state", { uid: 1000, gid: 1000 }), file("state/old", "", { uid: 1000 })];
  const REFUSED = (path) => [`error not-writable ${path}`];
  const readOnly = { securityContext: { readOnlyRootFilesystem: true } };
  const withVolume = {
    pod: { ...readOnly, volumeMounts: [{ name: "v", mountPath: "/state" }] },
    podSpec: { volumes: [{ name: "v", emptyDir: {} }] },
  };
  const writes = [
    "echo >/state/a",
    "touch /state/a",
    "mkdir -p /state/a",
    "cp /etc/passwd /state/a",
    "echo | tee /state/a",
    "ln -s /x /state/a",
  ];
  table(
    [
      ...writes.flatMap((write) => [
        [`set -e\n${write}\nexec server`, SILENT],
        [`set -e\n${write}\nexec server`, REFUSED("/state/a"), { inputs: { "run-as": "1000680000:0" } }],
        [`set -e\n${write}\nexec server`, REFUSED("/state/a"), { pod: readOnly }],
        [`set -e\n${write}\nexec server`, SILENT, withVolume],
      ]),
      ["set -e\nsed -i s/a/b/ /state/old\nexec server", REFUSED("/state/old"), { User: "7" }],
      ["set -e\nchmod 700 /state\nexec server", REFUSED("/state"), { User: "7" }],
      ["echo >/etc/motd\nexec server", ["warning not-writable /etc/motd"]],
      ["touch /etc/motd 2>/dev/null || true\nexec server", SILENT],
      ["set -e\n[ -w /etc/passwd ] && echo >>/etc/passwd\nexec server", SILENT],
      ["[ -w /etc ] || exit 1\nexec server", REFUSED("/etc")],
      ["set -e\nmkdir -p /state/a/b\ntouch /state/a/c /tmp/x\necho >/dev/stdout\nexec server", SILENT],
      ["set -e\nmkdir /run2\nchown app /run2\nexec gosu app touch /run2/a", SILENT, { User: "" }],
      ["set -e\ncp /agent /state/\nexec server", ["error not-found /agent"]],
      ["set -e\ncp /run/secrets/token /state/\nexec server", SILENT],
      ["set -e\nchmod 700 /etc || true\nexec server", SILENT],
      ["set -e\nmkdir /etc/a || exit 1\nexec server", REFUSED("/etc/a")],
      ["set -e\nhelper\ncp /tmp/made /state/\nexec server", SILENT],
      ["exec server", SILENT, { inputs: { writable: ["/state", "/state/new/file", "/tmp"] } }],
      ["exec server", REFUSED("/var/lib/app"), { inputs: { writable: "/var/lib/app" } }],
      ["exec server", REFUSED("/state"), { pod: readOnly, inputs: { writable: "/state" } }],
    ],
    { entries, User: "app" },
  );
});

describe("in a pod", () => {
  test("a Deployment that only runs a shell exits immediately, unless it has input", async () => {
    expect(brief(await follow("exec server", { pod: { command: ["bash"] } }))).toEqual(["error not-found command"]);
    expect(brief(await follow("exec server", { pod: { command: ["bash"], stdin: true } }))).toEqual([]);
  });

  test("a ConfigMap's script is followed, and the finding points into the manifest", async () => {
    const { findings } = await follow("exec server", {
      pod: { command: ["sh", "/scripts/run.sh"], volumeMounts: [{ name: "v", mountPath: "/scripts" }] },
      podSpec: { volumes: [{ name: "v", configMap: { name: "scripts" } }] },
      others: [{ kind: "ConfigMap", metadata: { name: "scripts" }, data: { "run.sh": "exec gone" } }],
    });
    expect(findings).toMatchObject([{ severity: "error", path: "gone", source: { line: 3 } }]);
  });

  test("what it mounts for the entrypoint is not missing from the image", async () => {
    const report = await follow("set -e\n. /settings/env.sh\necho >/settings/pid\nexec server", {
      pod: { volumeMounts: [{ name: "v", mountPath: "/settings" }] },
      podSpec: { volumes: [{ name: "v", persistentVolumeClaim: { claimName: "c" } }] },
    });
    expect(brief(report)).toEqual([]);
  });

  test.each([
    [["sh", "-c", ". /entry"], []],
    [["env", "A=1", "/entry"], []],
    [["server"], ["error not-writable /etc/node/plugin"]],
  ])("the same if it reaches the image's script through %j", async (command, expected) => {
    const report = await follow("set -e\necho >/etc/node/plugin\nexec server", {
      pod: { command, volumeMounts: [{ name: "v", mountPath: "/etc/node" }] },
      podSpec: { volumes: [{ name: "v", hostPath: { path: "/etc" } }] },
    });
    expect(brief(report)).toEqual(expected);
  });

  const mount = { volumeMounts: [{ name: "v", mountPath: "/shared" }] };
  test.each([
    ["/usr/bin/server /shared/agent", []],
    ["/opt/foreign /shared/agent", ["error wrong-architecture /opt/foreign arm64"]],
    ["/etc/passwd /shared/agent", ["error not-executable /etc/passwd"]],
    ["/usr/bin/server /shared/other", ["error not-found /shared/agent"]],
    ["/opt/gone /shared/agent", ["error not-found /opt/gone"]],
  ])("another image runs what an init container copies: cp %s", async (operands, expected) => {
    const report = await follow("exec server", {
      entries: [program("opt/foreign", elf({ arch: "arm64" }))],
      pod: { image: "other", command: ["/shared/agent"], ...mount },
      podSpec: {
        initContainers: [{ name: "init", image: "app", command: ["cp", ...operands.split(" ")], ...mount }],
        volumes: [{ name: "v", emptyDir: {} }],
      },
    });
    expect(brief(report)).toEqual(expected);
  });
});

describe("what a start reaches", () => {
  const entrypointOf = async (...args) =>
    (await follow(...args)).checks.find(({ name }) => name.startsWith("entrypoint"));
  test.each([
    ['exec gosu app "$@"', [["/entry", "/usr/bin/gosu", "/usr/bin/server"]]],
    ["helper\nserver\nrm -f /tmp/pid", [["/entry", "/usr/bin/server"]]],
    ['"$(helper)"\nexec server', [["/entry", "/usr/bin/server"]]],
    [
      "server &\nhelper &\nwait",
      [
        ["/entry", "/usr/bin/server"],
        ["/entry", "/usr/bin/helper"],
      ],
    ],
    ["server | tee /tmp/log", [["/entry", "/usr/bin/server"]]],
    ["exec sleep infinity", [["/entry", "/usr/bin/sleep"]]],
  ])("%j", async (body, routes) =>
    expect(await entrypointOf(body, { Cmd: ["server"] })).toMatchObject({
      verified: true,
      routes,
      reached: routes.map((route) => route.at(-1)),
    }),
  );

  test("a lost hand-over is one notice with its line, and blocks only with fail-on: notice", async () => {
    const body = 'helper\nif helper; then exec "$(helper)"; fi\nexec "$(helper)" x';
    const { findings, checks, exitCode } = await follow(body);
    expect(findings).toMatchObject([{ rule: "undecided", message: expect.stringContaining("/entry:3") }]);
    expect([exitCode, checks.at(-1)]).toMatchObject([0, { status: "passed", verified: false, reached: [] }]);
    expect((await follow(body, { inputs: { "fail-on": "notice" } })).exitCode).toBe(1);
  });
});
