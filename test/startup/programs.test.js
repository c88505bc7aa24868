import { describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief, findingsOf } from "../support/gate.js";
import { classFor, jar } from "../support/jar.js";
import { ERROR, follow, SILENT, table, WARNING } from "../support/starts.js";
import { directory, file, program, symlink } from "../support/tar.js";

describe("launchers hand over", () => {
  const launchers = [
    "setsid -w",
    "chroot --userspec=app /",
    "numactl --interleave=all",
    "ionice -c 2 -n7",
    "flock -n /tmp/lock",
    "runuser -u app --",
    "su -s /bin/sh app -c",
    "su - app -c",
    "setpriv --reuid=app --regid=app --init-groups",
    "start-stop-daemon --start --chuid app --exec",
  ];
  table(
    launchers.flatMap((launcher) => [
      [`exec ${launcher} /usr/bin/server`, SILENT],
      [`exec ${launcher} /opt/gone`, ["error not-found /opt/gone"]],
    ]),
  );
  table(
    [
      ["exec runuser -u app -- /opt/private", ["error not-executable /opt/private"]],
      ["exec su nobody -c server", ["error unknown-user /etc/passwd nobody"]],
      ["exec chroot /jail /run", SILENT],
      ["exec chroot /jail /usr/bin/server", ["error not-found /usr/bin/server"]],
      ["exec chroot /host /usr/bin/gone", ["notice undecided /usr/bin/chroot"], { inputs: { provided: "/host" } }],
    ],
    { entries: [program("opt/private", elf(), { mode: 0o700 }), program("jail/run", elf())] },
  );
});

describe("tini built with glibc takes the command's options, and a minimal build does not", () => {
  const build = (text) => ({ entries: [program("opt/tini", elf({ text: `tini version ${text}` }))] });
  table([
    ["exec /opt/tini server -g 'daemon off;'", ["warning invalid-option /opt/tini -g"], build("GLIBC_2.34 -p SIGNAL")],
    ['exec /opt/tini server "$(helper)" --port 80', SILENT, build("GLIBC_2.34 -p SIGNAL")],
    ["exec /opt/tini server --port 80", SILENT, build("GLIBC_2.34")],
    ["exec /opt/tini server --port 80", SILENT, build("musl -p SIGNAL")],
  ]);
});

describe("a program is known by its content", () =>
  table(
    [
      ["exec /opt/timeout 30 gone", SILENT],
      ["exec /opt/env gone", SILENT],
      ["set -e\ngzip -d /opt/tool.gz\nchmod +x /opt/tool\nexec /opt/tool", ["warning not-found /opt/tool"]],
      ["gzip -d /opt/tool.gz\nexec gone", ERROR],
    ],
    { entries: [program("opt/timeout", elf()), program("opt/env", elf()), file("opt/tool.gz", "x")] },
  ));

describe("core utilities as scripts of one binary, as on UBI", () => {
  const entries = [
    program("usr/bin/coreutils", elf({ text: "GLIBC_2.34" })),
    ...["env", "chmod"].map((name) =>
      program(`usr/bin/${name}`, `#!/usr/bin/coreutils --coreutils-prog-shebang=${name}\n`),
    ),
    program("opt/bash", "#!/usr/bin/env bash\nexec gone\n"),
    program("opt/python", "#!/usr/bin/env python3\n"),
    file("opt/plain", elf()),
  ];
  table(
    [
      ["exec /opt/bash", ERROR],
      ["exec /opt/python", ["error missing-interpreter /opt/python python3"]],
      ["set -e\nchmod +x /opt/plain\nexec /opt/plain", SILENT],
    ],
    { entries },
  );
});

test("a static BusyBox runs its applets under any file name", async () => {
  const busybox = elf({ text: "BusyBox v1.35.0 (Debian 1:1.35.0-4) [\0[[\0mkdir\0sh\0a\0" });
  const run = (command) => findingsOf({ layers: [[program("bin/sh", busybox)]], Cmd: ["/bin/sh", "-c", command] });
  expect([await run("mkdir /made"), await run("gone")]).toEqual([SILENT, ERROR]);
});

describe("what tools write, and print", () =>
  table(
    [
      ["set -e\nsort -o /opt/sorted /etc/passwd\ncp /opt/sorted /tmp", SILENT],
      ["set -e\nsed -i.bak s/a/b/ /etc/passwd\nmv /etc/passwd.bak /tmp", SILENT],
      ["cp --parents usr/bin/server /tmp\nexec /tmp/usr/bin/server", ["notice undecided /tmp/usr/bin/server"]],
      ["set -e\ntouch -c /etc/none\nexec server", SILENT, { User: "app" }],
      ['chmod 755 "$(mktemp -d /tmp/a.XXXX)"\nexec /opt/plain', ["error not-executable /opt/plain"]],
      ["echo --flag | grep -qw -- --flag || exec gone\nexec server", SILENT],
      ['[ "$(printf "1.9\\n1.10\\n" | sort -n | head -1)$(printf a | wc -l)" = 1.100 ] && exec gone', ERROR],
      ['for f in $(run-parts --lsbsysinit --list /hooks); do . "$f"; done\nexec $NEXT', ERROR],
      ["pushd /tmp; pushd /etc; popd; popd\nexec opt/plain", ["error not-executable opt/plain"], { sh: "bash" }],
      ["/opt/init start && exec sleep infinity", ["notice undecided /opt/init"]],
      ["exec /opt/pg_ctl -D /data start", ["error not-found /opt/postgres"]],
      ["exec /opt/pg_ctl status", SILENT],
      ["cd /opt; helper\nexec sh bin/start", ["warning not-found bin/start"]],
      ["helper\nexec sh /usr/bin/start", ["error not-found /usr/bin/start"]],
      ["helper -c 'open(\"/usr/bin/start\")'\nexec sh /usr/bin/start", ["warning not-found /usr/bin/start"]],
      ["set -e\n[ -O /etc ] && touch /etc/x\nexec server", SILENT, { User: "app" }],
      ["exec server", SILENT, { inputs: { executables: ["bash", "timeout", "chroot"] } }],
    ],
    {
      entries: [
        file("opt/plain", elf()),
        file("hooks/10-next", "NEXT=gone\n"),
        program("opt/init", "#!/bin/sh\ntest -x /opt/daemon || exit 0\n/opt/daemon\n"),
        program("opt/pg_ctl", elf({ text: "PGDATA" })),
      ],
    },
  ));

describe("only a change that can add an x bit excuses a file without one", () => {
  const LACKS_X = "not-executable /opt/app/run";
  table(
    [
      ...["chmod 755 /opt/app", "chmod -R g+rwX /opt", "chmod -R g=u /opt", "setcap cap_chown+ep /opt/app/run"].map(
        (command) => [`${command}\nexec /opt/app/run`, [`error ${LACKS_X}`]],
      ),
      ...["chmod -R 755 /opt", "chmod u+rwx /opt/app/*", "chmod $(helper) 755 /opt", 'chmod +x "/opt/$(helper)"'].map(
        (command) => [`${command}\nexec /opt/app/run`, SILENT],
      ),
      ['chmod +x "${APP:-/opt/app}/run"\nexec /opt/app/run', SILENT],
      ['chmod 700 "$(helper)"\nexec /opt/app/run', [`warning ${LACKS_X}`]],
    ],
    { entries: [file("opt/app/run", elf()), program("usr/bin/setcap", elf())] },
  );
});

describe("rsync changes its target, not its source or its patterns", () =>
  table(
    [
      ["rsync -a --include /config/ --exclude '/*' /src/ /www/\nexec gone", ERROR],
      ["rsync -a /src/ /www/\nexec /src/gone", ["error not-found /src/gone"]],
      ["rsync --log-file /tmp/log --backup-dir /old /src/ /www/\nexec /src/gone", ["error not-found /src/gone"]],
      ["rsync -a /src/ /www/ --bwlimit 10\nexec /www/run", ["notice undecided /www/run"]],
    ],
    { entries: [program("usr/bin/rsync", elf()), program("src/run", elf()), directory("www")] },
  ));

describe("a user's IDs are read from /etc/passwd, unless they may come from elsewhere", () => {
  const unlessApp = (name) => `[ "$(id -u ${name}):$(id -g ${name})" = 1000:1000 ] && exec gone\nexec server`;
  table([
    [unlessApp("app"), ERROR],
    [unlessApp("root"), SILENT],
    [unlessApp("ldap"), WARNING],
    [`helper\n${unlessApp("app")}`, WARNING],
    [`export NSS_WRAPPER_PASSWD=/tmp/passwd\n${unlessApp("app")}`, WARNING],
    ["exec gosu $(helper):$(helper) gone", ERROR],
    ["exec gosu $(helper) gone", ["notice undecided /usr/bin/gosu"]],
  ]);
});

describe("find selects with alternatives and parentheses", () => {
  const selects = (expression, names) => [
    `[ "$(find /d ${expression} | sort | tr '\\n' ' ')" = "${names.map((name) => `/d/${name} `).join("")}" ] && exec gone\nexec server`,
    ERROR,
  ];
  const isUnknown = (expression) => [`[ "$(find /d ${expression})" ] && exec gone\nexec server`, WARNING];
  table(
    [
      selects("-name '*.sh' \\( -type f -o -type l \\) -print", ["a.sh", "link.sh"]),
      selects("-type l -o -name '*.env'", ["b.env", "link.sh"]),
      selects("-mindepth 1 -name a.sh -o -type d", ["a.sh", "folder.sh"]),
      selects("! \\( -type d -o -name '*.sh' \\)", ["b.env"]),
      selects(`${"! ".repeat(60)}-type l`, ["link.sh"]),
      ...["-type l -o -name none -print", "-print -name none", "\\( -type f", "-type f \\)"].map(isUnknown),
    ],
    { entries: [file("d/a.sh", ""), file("d/b.env", ""), directory("d/folder.sh"), symlink("d/link.sh", "a.sh")] },
  );
});

describe("an init script or a setting does not stand in for its program on an unknown PATH", () =>
  table([
    [
      'exec su app -c "exec gone"',
      ERROR,
      { entries: [program("etc/init.d/gone", "#!/bin/sh\n"), file("etc/default/gone", "")] },
    ],
    ['exec su app -c "exec tool"', SILENT, { entries: [program("etc/app/tool", elf())] }],
  ]));

describe("a test guards the subshells in its branch", () =>
  table([
    ["helper\nif [ -f /opt/tool ]; then v=$(/opt/tool); fi\nexec server", SILENT],
    ["helper\n[ -f /opt/tool ]; v=$(/opt/tool)\nexec server", ["warning not-found /opt/tool"]],
  ]));

describe("supervisord", () => {
  const run = async (part, main = "[supervisord]\nnodaemon=true\n[include]\nfiles = conf.d/*.conf\n") => {
    const entries = [
      program("usr/bin/python3", elf({ text: "\0Py_Main" })),
      program("usr/bin/supervisord", "#!/usr/bin/python3\nfrom supervisor.supervisord import main\n"),
      program("opt/private", elf(), { mode: 0o700 }),
      ...(main ? [file("etc/supervisor/supervisord.conf", main)] : []),
      file("etc/supervisor/conf.d/app.conf", part),
    ];
    return follow("exec supervisord -n", { entries, Env: ["APP=gone"] });
  };
  test.each([
    ["[program:a]\ncommand=server --flag ; a comment\r\n", SILENT],
    ["[program:a]\ncommand=server\n[program:b]\ncommand=sh -c 'exec gone'", ERROR],
    ["[program:gone]\ncommand = %(program_name)s\n  --flag", ERROR],
    ["[program:a]\n  directory=/opt\n  command=server", SILENT],
    ["[program:a]\ncommand=%(ENV_APP)s", ERROR],
    ["[program:a]\ncommand=server\n[program:b]\ncommand=gone\nautostart=false", ["warning not-found gone"]],
    ["[program:a]\ncommand=./private\ndirectory=/opt", ["error not-found ./private"]],
    ["[program:a]\ncommand=opt/private", SILENT],
    ["[program:a]\ncommand=private\nenvironment=A=1,PATH='/opt'\nuser=app", ["error not-executable /opt/private"]],
    ["[program:a]\ncommand=server\ndirectory=/srv", ["error not-found /srv"]],
    ["[program:a]\ncommand=server\nuser=web", ["error unknown-user /etc/passwd web"]],
    ["", ["notice undecided /etc/supervisor/supervisord.conf"]],
  ])("%j", async (part, expected) => expect(brief(await run(part))).toEqual(expected));

  test("needs its configuration", async () =>
    expect(brief(await run("", ""))).toEqual(["error not-found /etc/supervisord.conf"]));
});

describe.each(["runsvdir -P", "s6-svscan"])("the service folders of %s", (scanner) => {
  const service = (text, more) => [program("sv/a/run", `#!/bin/sh\n${text}\n`, more), symlink("service/a", "/sv/a")];
  table([
    [`exec ${scanner} /service`, SILENT, { entries: service("exec server") }],
    [`exec ${scanner} /service`, ERROR, { entries: service("exec gone") }],
    [`exec ${scanner} /service`, ["error not-executable /service/a/run"], { entries: service("", { mode: 0o644 }) }],
    [`exec ${scanner} /service`, ["warning not-found gone"], { entries: [...service("exec gone"), file("sv/a/down")] }],
    [`exec ${scanner} /service`, ["notice undecided /service"], { entries: [directory("service")] }],
  ]);
});

describe("Java", () => {
  const manifest = (lines) => ({ "META-INF/MANIFEST.MF": `Manifest-Version: 1.0\r\n${lines}\r\n` });
  const app = jar({ ...manifest("Main-Class: a.b.Ma\r\n in"), "a/b/Main.class": classFor(17) });
  const entries = [
    program("opt/jdk/bin/java", elf({ text: "\0JLI_Launch" })),
    file("opt/jdk/release", 'JAVA_VERSION="17.0.9"\n'),
    file("opt/jdk/lib/server/libjvm.so", elf()),
    symlink("usr/bin/java", "/opt/jdk/bin/java"),
    file("app/lib/app.jar", app),
    file("app/launched.jar", Buffer.concat([Buffer.from("#!/bin/sh\n"), app])),
    file("app/cut.jar", app.subarray(0, 100)),
    file("app/plain.jar", jar(manifest("Created-By: x"))),
    file("app/thin.jar", jar(manifest("Main-Class: a.b.Main\r\nClass-Path: lib/app.jar lib/lost.jar"))),
    file("app/hollow.jar", jar(manifest("Main-Class: a.b.Main\r\nClass-Path: lib/lost.jar"))),
    file("app/classes/a/b/New.class", classFor(21)),
    file("app/args", '# options\n-cp "/app/lib/*"\n'),
  ];
  table(
    [
      ["exec java $OPTIONS -Xmx1g -jar lib/app.jar", SILENT],
      ["exec java -jar launched.jar", SILENT],
      ["exec java -jar cut.jar", ["error not-a-program cut.jar"]],
      ["exec java -jar plain.jar", ["error not-a-program plain.jar"]],
      ["exec java -jar thin.jar", ["warning not-found /app/lib/lost.jar"]],
      ["exec java -jar hollow.jar", ["error not-found a.b.Main"]],
      ["exec java --add-opens a/b=c -cp '/none:lib/*' a.b.Main", SILENT],
      ["exec java @args a.b.Main", SILENT],
      ["exec java @args a.b.Gone", ["error not-found a.b.Gone"]],
      ["exec java @none a.b.Main", ["error not-found none"]],
      ["CLASSPATH=classes exec java a.b.New", ["error not-a-program /app/classes a.b.New"]],
      ['exec java -cp "$(helper)" a.b.Main', SILENT],
      ['exec java -cp "$(helper)" a.b.Gone', ["error not-found a.b.Gone"]],
      ["exec java -javaagent:agent.jar=x -jar lib/app.jar", ["error not-found agent.jar"]],
      ["exec java $(helper)", ["notice undecided /usr/bin/java"]],
    ],
    { entries, WorkingDir: "/app" },
  );
});

describe("Python and Node", () => {
  const site = "usr/lib/python3.12/site-packages";
  const entries = [
    program("usr/bin/python3", elf({ text: "\0Py_Main" })),
    program("usr/bin/node", elf({ text: "\0_ZN4node5Start" })),
    program("usr/bin/npm", "#!/usr/bin/env node\nrequire('../lib/cli.js')\n"),
    ...["usr/lib/python3.12/os.py", `${site}/web/__main__.py`, `${site}/lib/__init__.py`, `${site}/lib/cli.py`].map(
      (name) => file(name),
    ),
    file(`${site}/extra.pth`, "/src\n"),
    ...["app/local.py", "src/linked.py", "opt/away.py", "app/dist/main.js", "app/pkg/index.js"].map((name) =>
      file(name),
    ),
    file(
      "app/package.json",
      '{"main": "dist/main", "scripts": {"start": "node .", "bad": "gone --flag", "prechecked": "gone", "checked": "node ."}}',
    ),
  ];
  table(
    [
      ...["web", "lib.cli", "local", "linked"].map((name) => [`exec python3 -u -m ${name} -c x`, SILENT]),
      ["exec python3 -um gone", ERROR],
      ["exec python3 -m lib", ["error not-found lib"]],
      ["exec python3 -m away", ["error not-found away"]],
      ["PYTHONPATH=/opt exec python3 -m away", SILENT],
      ["exec python3 -c 'import gone'", SILENT],
      ...["dist/main", ".", "pkg", "-r dotenv/config dist/main.js"].map((args) => [`exec node ${args}`, SILENT]),
      ["exec node dist/server", ["error not-found dist/server"]],
      ["exec node dist", ["error not-found dist/index.js"]],
      ["exec node -r ts-node/register typed", SILENT, { entries: [...entries, file("app/typed.ts")] }],
      [
        "exec python3 go.py",
        ["notice undecided go.py"],
        { entries: [...entries, file("app/go.py", "os.execvp(a, b)")] },
      ],
      ["exec npm start", SILENT],
      ["exec npm run bad", ERROR],
      ["exec npm run checked", ERROR],
      ["npm_config_ignore_scripts=true exec npm run checked", SILENT],
      ["exec npm run checked", SILENT, { entries: [...entries, file("app/.npmrc", "ignore-scripts = true\n")] }],
      ["exec npm run none", ["error not-found /app/package.json none"]],
    ],
    { entries, WorkingDir: "/app" },
  );
});
