// Each program model beside the real program, as Debian packages it.
import { afterAll, beforeAll, expect, test } from "vitest";
import { Arguments } from "../../src/startup/process/arguments.ts";
import { SYNTAX } from "../../src/startup/programs/syntax.ts";
import { brief } from "../support/gate.js";
import { jar } from "../support/jar.js";
import { largeBase } from "../support/large-base.js";
import { sh } from "../support/processes.js";
import { docker, ENGINES, withReal } from "../support/services.js";
import { directory, file, program } from "../support/tar.js";

/** Their models stop at an option that they do not list. */
const PARTLY_LISTED = ["node", "perl", "php", "ruby"];
/** These would run for ever with some options. */
const STOPPING = {
  catatonit: "timeout -s KILL 2 catatonit",
  su: "su none",
  runuser: "runuser none",
  supervisord: "supervisord -c /none",
  tail: "tail -s0.01 --pid=999999",
};
const OPTION = /(?<=^|[\s,[|])(--[a-z][\w-]*|-[a-z\d]\b)/gim;
const NEEDS_VALUE =
  /requires (an? )?(argument|value)|s6-svscan: usage|missing argument|argument expected|no (argument|code|directory) (for|spec)/i;

/** `probe` says that it has started, and `gone` does not exist. The engine says which of these lines work. */
const STARTERS = `
  tini -s -g --
  tini -p SIGTERM -e 143
  catatonit -g
  dumb-init --rewrite 15:3 --single
  timeout --signal TERM -k5 --fore 60
  nice -5
  nice --adjust 5
  stdbuf --output L -e0
  setsid --wait
  ionice -t --class 3
  chrt --batch 0
  taskset --cpu-list 0-1023
  prlimit -n100 --core=0
  flock --conflict-exit-code 9 -w 60 /tmp/lock
  flock /tmp/lock --command
  authbind --depth 2
  env -u A --unset B --ignore-signal C=1
  env - PATH=/usr/local/bin
  env --chdir /tmp -S 'A=1 nohup'
  chroot --userspec nobody:nogroup --skip-chdir /
  echo a | xargs --max-args 1 --process-slot-var N
  echo a | xargs -i
  gosu 1234:1234
  setpriv --reuid nobody --regid nogroup --clear-groups
  runuser --user nobody --group nogroup --
  su nobody --shell /bin/sh --command
  sudo --user nobody --prompt p --preserve-env
  chpst -n 1 -u nobody:nogroup:mail
  chpst -u :1234:1234
  s6-setuidgid nobody
  busybox timeout -s TERM 60
  busybox setpriv --no-new-privs
  bash --norc -o pipefail -O extglob -c`;

const OTHERS = `
  tini probe --port 80
  tini probe -p 80
  tini probe -h localhost
  tini probe -- --port 80
  tini-static probe --port 80
  POSIXLY_CORRECT=1 tini probe --port 80
  catatonit probe --port 80
  dumb-init probe --port 80
  runuser -u nobody probe --port 80
  runuser -u nobody probe -l
  runuser -u nobody probe -- --port 80
  su -s /bin/sh nobody /usr/local/bin/probe --port 80
  su -s /bin/sh nobody -- /usr/local/bin/probe --port 80
  busybox setpriv --reuid=1 probe
  busybox cp --no-preserve=mode /etc/passwd /tmp/a
  busybox mkdir --parents /tmp/b/c
  setpriv --reuid=1 --regid=1 probe
  setpriv --reuid=web probe
  setpriv --reuid=1234 --regid=1234 --init-groups probe
  su -s /bin/sh 1234 -c probe
  su -g web -c probe
  sudo -u 1234 probe
  sudo -g web probe
  chpst -u 1234 probe
  chpst -u nobody:mail:web probe
  chroot --groups web --userspec web / probe
  start-stop-daemon --start --chuid nobody --group web --exec /usr/local/bin/probe
  start-stop-daemon --start --chuid nobody:nogroup --notify-timeout 5 --exec /usr/local/bin/probe
  run-parts --arg a --umask 022 /srv/parts
  chown web /srv/data
  chown nobody.nogroup /srv/data
  chgrp web /srv/data
  install --owner web /etc/passwd /tmp/d
  install --strip-program true --mode 644 /etc/passwd /tmp/e
  cp --no-preserve mode --sparse never /etc/passwd /tmp/f
  cp --target /tmp /etc/group
  mkdir --parent /tmp/g/h
  rsync --log-file /tmp/log --backup-dir /tmp/old /etc/passwd /tmp/i
  python3 -X dev -W error --check-hash-based-pycs never /srv/a.py -m gone
  python3 -Bu /srv/gone.py
  perl -Mstrict -I /srv -l /srv/a.pl -init
  perl -Mstrict /srv/gone.pl
  perl -le 1 gone
  ruby -W0 -r set /srv/a.rb
  ruby -r set /srv/gone.rb
  php -d a=1 --file=/srv/a.php gone
  php -n -f /srv/gone.php
  java -jar --add-opens java.base/java.lang=ALL-UNNAMED /srv/a.jar
  java -jar --add-modules java.sql /srv/gone.jar
  java --describe-module java.base
  java -version a.Gone
  supervisord --config /srv/plain.conf --logfile_backups 0
  supervisord -c /srv/merged.conf
  supervisord -c /srv/relative.conf
  cd /usr/local/bin; supervisord -c /srv/relative.conf`;

const linesOf = (text) => text.trim().split(/\n\s*/);
const LINES = [...linesOf(STARTERS).flatMap((starter) => [`${starter} probe`, `${starter} gone`]), ...linesOf(OTHERS)];

/** Once its program has ended or failed to start, it stops. It succeeds only if the probe has run. */
const supervised = (name, text) =>
  file(
    `srv/${name}.conf`,
    `[supervisord]\nnodaemon=true\nlogfile=%(ENV_OUT)s.log\npidfile=%(ENV_OUT)s.pid\n[program:stop]\ncommand=/srv/stop\n` +
      `[program:a]\nstartsecs=0\nstdout_logfile=%(ENV_OUT)s.probe\n${text}\n`,
  );

const FILES = [
  program("usr/local/bin/probe", "#!/bin/sh\necho started\n"),
  directory("srv/parts"),
  program("srv/parts/first", "#!/bin/sh\nexec probe\n"),
  ...["a.py", "a.pl", "a.rb", "a.php", "data"].map((name) => file(`srv/${name}`, "")),
  file(
    "srv/a.jar",
    jar({
      "META-INF/MANIFEST.MF":
        "Main-Class: org.apache.catalina.util.ServerInfo\nClass-Path: /usr/share/tomcat10/lib/catalina.jar\n",
    }),
  ),
  program("srv/stop", '#!/bin/sh\nuntil grep -qE "exited: a |spawnerr" "$OUT.log"; do sleep 0.1; done\nkill $PPID\n'),
  supervised("plain", "command=probe"),
  supervised("merged", "command=gone\n[include]\nfiles=later.conf"),
  file("srv/later.conf", "[program:a]\ncommand=probe\n"),
  supervised("relative", "command=./probe\ndirectory=/usr/local/bin"),
];

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const specOf = (line) => ({
  layers: [FILES],
  Entrypoint: ["/bin/sh", "-ec", line],
  Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin", "OUT=/tmp/out"],
});

/** The options on which the model and the program disagree. */
function misread(name, options, takesValue) {
  const read = (option) => new Arguments([option, "next"], SYNTAX[name]);
  return options
    .filter((option) => !PARTLY_LISTED.includes(name) || read(option).unlisted.length === 0)
    .filter((option) => (read(option).operands.length === 0) !== takesValue(option))
    .map((option) => `${name} ${option}`);
}

withReal(["PROGRAMS", "DOCKER_CLASSIC"], "the models of programs", () => {
  let base;
  let name;

  /** Runs each line in one container, four at a time. Gives its output, which ends in its exit code. */
  async function runAll(lines) {
    const run = 'OUT=/tmp/out$0 timeout 100 sh -ec "$1" >/tmp/out$0 2>&1 </dev/null; echo "exit $?" >>/tmp/out$0';
    const script = `cd /tmp; xargs -0 -n2 -P4 sh -c ${quoted(`cd /; ${run}`)}
      for n in $(seq 0 ${lines.length - 1}); do cat out$n.probe out$n 2>/dev/null; printf '\\0\\0'; done`;
    const input = lines.flatMap((line, index) => [index, line]).join("\0");
    const args = ["run", "--rm", "--interactive", "--network=none", "--hostname=localhost", name, script];
    return (await docker(ENGINES.classic, args, { input })).split("\n\0\0");
  }

  beforeAll(async () => {
    base = await largeBase(process.env.IMAGEGATE_TEST_PROGRAMS, ENGINES.classic, `programs-${process.pid}`);
    name = await base.load({ ...specOf(""), Entrypoint: ["/bin/sh", "-c"] });
  }, 600_000);
  afterAll(() => base?.close());

  test("an option in a program's help takes a value in the model just if the program asks for one", async () => {
    const names = Object.keys(SYNTAX).filter((each) => each !== "node");
    const helps = await runAll(names.map((each) => `${each} --help`));
    const optionsOf = (index) => [...new Set(helps[index].match(OPTION))];
    const ask = (each, index) =>
      `for o in ${optionsOf(index).join(" ")}; do printf '\\n@%s ' "${each} $o"; ${STOPPING[each] ?? each} $o 2>&1 | head -n 3; done`;
    const outputs = await runAll(names.map(ask));
    const answers = outputs.join("").split("\n@");
    const valued = new Set(
      answers.filter((text) => NEEDS_VALUE.test(text)).map((text) => text.split(" ", 2).join(" ")),
    );

    expect(names.filter((_, index) => helps[index].endsWith("exit 127") || !/exit 0\0*$/.test(outputs[index]))).toEqual(
      [],
    );
    expect(valued.size).toBeGreaterThan(300);
    expect(
      names.flatMap((each, index) => misread(each, optionsOf(index), (option) => valued.has(`${each} ${option}`))),
    ).toEqual([]);
  }, 300_000);

  test("a command line is blocked just if it fails, and is otherwise followed to its end", async () => {
    const outputs = await runAll(LINES);
    const wrong = [];
    for (const [index, line] of LINES.entries()) {
      const output = outputs[index];
      const works = /probe|supervisord/.test(line) ? /^started$/m.test(output) : /exit 0\0*$/.test(output);
      const report = await base.check(specOf(line));
      if (works ? report.findings.length > 0 : !report.isBlocked) wrong.push({ line, output, findings: brief(report) });
    }
    expect(wrong).toEqual([]);
  }, 300_000);
});

test.each([process.execPath, process.env.IMAGEGATE_TEST_NODE24].filter(Boolean))("the options of %s", async (node) => {
  const rows = (await sh(node, ["--help"])).match(/^ {2}-[^\s,]*(, -[^\s,]+)*/gm);
  const valued = rows.filter((row) => row.includes("=") && !row.includes("[=")).flatMap((row) => row.match(OPTION));
  const options = rows.flatMap((row) => row.match(OPTION) ?? []);
  expect(valued).toContain("--require");
  expect(misread("node", options, (option) => valued.includes(option))).toEqual([]);
});
