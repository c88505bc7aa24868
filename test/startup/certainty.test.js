// An error must be certain. What a user or an earlier program may add to a start makes it a warning.
import { describe } from "vitest";
import { elf } from "../support/elf.js";
import { ERROR, LOST, SILENT, table } from "../support/starts.js";
import { directory, file, program, whiteout } from "../support/tar.js";

const missing = (severity, path) => [`${severity} not-found ${path}`];
const deleted = (path) => ({ earlier: [file(path, "x")], entries: [whiteout(path)] });

describe("users may mount a top-level folder that the image does not have", () => {
  const sources = "set -e\n. /settings/app.env\nexec server";
  const writes = (command, path) => [
    [`set -e\n${command}\nexec server`, [`warning not-writable ${path}`], { User: "app" }],
    [`set -e\n${command}\nexec gone`, [...ERROR, `warning not-writable ${path}`], { User: "app" }],
    [`set -e\n${command}\nexec server`, [`error not-writable ${path}`], { User: "app", pod: {} }],
  ];
  table([
    [sources, missing("warning", "/settings/app.env")],
    [sources, missing("warning", "/settings/app.env"), { sh: "bash" }],
    [sources, missing("warning", "/settings/app.env"), { Cmd: [], inputs: { executables: "/entry" } }],
    [sources, missing("error", "/settings/app.env"), { pod: {} }],
    [sources, missing("error", "/settings/app.env"), { entries: [directory("settings")] }],
    [
      sources,
      missing("warning", "/settings/app.env"),
      { entries: [directory("settings")], Volumes: { "/settings": {} } },
    ],
    [
      sources,
      missing("error", "/settings/app.env"),
      { earlier: [file("settings/app.env")], entries: [whiteout("settings")] },
    ],
    [". /opt/lib.sh\nexec server", missing("error", "/opt/lib.sh")],
    [". /opt/app.env\nexec server", missing("warning", "/opt/app.env")],
    [". /app.env\nexec server", missing("error", "/app.env")],
    ["[ -r /hooks/lib.sh ] || exit 1\n. /hooks/lib.sh\nexec server", missing("warning", "/hooks/lib.sh")],
    ["set -e\ncp /seed/db /tmp\nexec server", missing("warning", "/seed/db")],
    ["exec /hooks/run", missing("error", "/hooks/run")],
    ...writes("echo >/node/pid", "/node/pid"),
    ...writes("mkdir -p /node", "/node"),
    ...writes("cp /etc/passwd /node/bin/", "/node/bin/"),
    ["set -e\necho >/pid\nexec server", ["error not-writable /pid"], { User: "app" }],
    [
      "touch /one/a || exit\ntouch /two/a || exit\nexec server",
      ["warning not-writable /one/a", "warning not-writable /two/a"],
    ],
  ]);
});

describe("users may pass an argument", () =>
  table(
    [
      ["exec /roles/$1.sh", [...missing("warning", "/roles/.sh"), ...LOST]],
      ['role=$1\ngo() { exec "/roles/$1.sh"; }\ngo "$role"', [...missing("warning", "/roles/.sh"), ...LOST]],
      ["exec /roles/$1.sh", SILENT, { Cmd: ["web"] }],
      ["exec /roles/$1.sh", missing("error", "/roles/db.sh"), { Cmd: ["db"] }],
      ["exec /roles/${1:-db}.sh", missing("error", "/roles/db.sh")],
      ["exec /roles/$1.sh", missing("error", "/roles/.sh"), { pod: {} }],
      ['go() { exec "/roles/$1.sh"; }\ngo', missing("error", "/roles/.sh")],
      ['[ "$1" = debug ] && exec sh\nexec gone "$1"', ERROR],
    ],
    { entries: [program("roles/web.sh", "#!/bin/sh\nexec server\n")] },
  ));

describe("an earlier program may write a launcher that it names", () => {
  const entries = [
    program("usr/bin/python3", elf({ text: "\0Py_Main" })),
    file("opt/render.py", "open('/usr/bin/launch', 'w')"),
    file("opt/joined.py", "open(os.path.join('/usr/bin', 'launch'), 'w')"),
    file("opt/other.py", "open('/usr/bin/launcher', 'w')"),
    program("opt/render", elf({ text: "\0/usr/bin/launch\0" })),
    file("srv/plan.toml", 'dest = "/usr/bin/launch"'),
    file("opt/accounts.py", "run(['useradd', 'web'])"),
  ];
  const UNREAD = "notice undecided /usr/bin/launch";
  const [WARNED, BLOCKED] = [[...missing("warning", "/usr/bin/launch"), UNREAD], missing("error", "/usr/bin/launch")];
  table(
    [
      ...["python3 /opt/render.py", "python3 /opt/joined.py", "/opt/render", "helper /srv/plan.toml"].map((writer) => [
        `${writer}\nexec /usr/bin/launch`,
        WARNED,
      ]),
      ["/opt/render\nexec gosu app /usr/bin/launch", WARNED, { pod: {} }],
      ["/opt/render\nexec sh /usr/bin/launch", WARNED],
      ["/opt/render\nexec launch", [...missing("warning", "launch"), "notice undecided launch"]],
      ["python3 /opt/other.py\nexec /usr/bin/launch", BLOCKED],
      ["set -e\nhelper\n/usr/bin/launch\n/opt/render", BLOCKED],
      ["/opt/render\nexec /usr/bin/launch", BLOCKED, { User: "app" }],
      [
        "/opt/render\nexec /usr/bin/launch",
        BLOCKED,
        { earlier: [program("usr/bin/launch", elf())], entries: [...entries, whiteout("usr/bin/launch")] },
      ],
      ["python3 /opt/accounts.py\nexec gosu web server", ["warning unknown-user /etc/passwd web"]],
      ["python3 /opt/render.py\nexec gosu web server", ["error unknown-user /etc/passwd web"]],
    ],
    { entries },
  );
});

describe("an eval may build the name of a variable", () =>
  table(
    [
      ['set -eu\nn=$(helper)\neval seat="\\$SEAT_${n}"\nexec server', SILENT],
      ['set -eu\nn=$(helper)\neval "seat=\\${SEAT_${n}_ID:?}"\nexec server', SILENT],
      ['set -eu\nn=$(helper)\neval seat="\\$SEAT_${n}"\nexec /opt/gone', missing("error", "/opt/gone")],
      ['set -eu\nn=0\neval seat="\\$SEAT_${n}"\nexec "$seat"', ERROR],
      ['set -eu\nn=1\neval seat="\\$SEAT_${n}"\nexec server', ["error missing-variable eval SEAT_1"]],
    ],
    { pod: { env: [{ name: "SEAT_0", value: "gone" }] } },
  ));

describe("the owner that a tool names must exist", () => {
  const [USER, GROUP] = [["error unknown-user /etc/passwd web"], ["error unknown-user /etc/group web"]];
  const nsswitch = (sources) => ({ entries: [file("etc/nsswitch.conf", `passwd: ${sources}\n`)] });
  table(
    [
      ...["app", "app:", ":staff", "app.staff", "4000000000:7", "$(helper)"].map((owner) => [
        `chown ${owner} /tmp`,
        SILENT,
      ]),
      ...["web", "-R web:staff", "web.staff", 'web:"$(helper)"'].map((owner) => [`chown ${owner} /tmp`, USER]),
      ["chown app:web /tmp", GROUP],
      ["install -d -o web /tmp/a", USER],
      ["install -g web /etc/passwd /tmp/a", GROUP],
      ["chown --reference /etc /tmp /etc/passwd", SILENT],
      ["chown web /tmp || true", ["warning unknown-user /etc/passwd web"]],
      ["echo web:x:7:7::/: >>/etc/passwd\nchown web /tmp", SILENT],
      ["chown web /tmp", USER, nsswitch("files systemd")],
      ["chown web /tmp", SILENT, nsswitch("files altfiles")],
      ["NSS_WRAPPER_PASSWD=/tmp/passwd chown web /tmp", SILENT],
    ].map(([command, ...rest]) => [`set -e\n${command}\nexec server`, ...rest]),
  );
});

describe("a tool's operand that a layer deleted is missing", () => {
  const tools = ["cat", "sed s/a/b/", "sed -i s/a/b/", "chmod 600", "chown app", "head -1", "grep a"];
  const run = (command) => `set -e\n${command} /etc/app.in >/tmp/out\nexec server`;
  table(
    [
      ...tools.flatMap((tool) => [
        [run(tool), missing("error", "/etc/app.in")],
        [run(tool), SILENT, { earlier: [], entries: [] }],
      ]),
      ["set -e\necho >/etc/app.in\ncat /etc/app.in\nexec server", ["error not-writable /etc/app.in"], { User: "app" }],
      ["exec gosu app server --config=/etc/app.yml", missing("warning", "/etc/app.yml"), deleted("etc/app.yml")],
      ["helper /etc/app.yml\nexec server --config=/etc/app.yml", SILENT, deleted("etc/app.yml")],
      [run("helper\ncat"), missing("warning", "/etc/app.in")],
      ["set -e\nhelper\ncp /etc/app.in /tmp\nexec server", missing("warning", "/etc/app.in")],
      [run("echo >/etc/app.in\ncat"), SILENT],
      [run("cat"), SILENT, { inputs: { provided: "/etc/app.in" } }],
      ["set -e\ngrep -q a /etc/app.in || v=$(cat /etc/app.in 2>/dev/null) || true\nexec server", SILENT],
    ],
    deleted("etc/app.in"),
  );
});
