import { directory, file, program, symlink } from "../support/tar.js";
import { constructs } from "./constructs.js";

/** An entrypoint made of the things that real ones are made of, some of them broken. */
export function scripted(random) {
  const { pick, some, chance } = random;
  const shell = pick("sh", "bash");
  const name = () => pick("server", "server", "server", "gone", "tool", "/opt/tools/tool", '"$NEXT"', "helper", "$1");
  const test = () =>
    pick(
      `[ -n "$${pick("MODE", "UNSET", "NEXT")}" ]`,
      `[ "$MODE" = ${pick("fast", "slow")} ]`,
      `[ "\${1#-}" != "$1" ]`,
      `[ $# -gt ${pick(0, 1)} ]`,
      `[ -${pick("x", "f", "d")} ${pick("/opt/tools/tool", "/opt/gone", "/opt/lib.sh", "/tmp/made")} ]`,
      `command -v ${pick("gone", "server", "tool")} >/dev/null`,
      `! ${name()}`,
      `cat /etc/${pick("passwd", "gone")} >/dev/null`,
      name(),
    );
  const simple = () =>
    pick(
      name(),
      name(),
      `${name()} || ${pick("true", "exit 0", "exit 1", "echo failed")}`,
      `${test()} && ${name()}`,
      `${name()} | cat`,
      `echo "$(${name()})"`,
      `out=$(${name()})`,
      `( ${name()} )`,
      `NEXT=${pick("server", "gone", "/opt/tools/tool")}`,
      `NEXT=\${UNSET:-${pick("server", "gone")}}`,
      pick('PATH="/opt/tools:$PATH"', "export PATH=/opt/tools:/usr/local/bin:/bin"),
      pick("set -e", "set -e", "set +e", "set -o pipefail"),
      pick('set -- server "$@"', 'set -- env "$@"', "set -- gone", "[ $# -eq 0 ] || shift"),
      pick(". /opt/lib.sh", '. "$(dirname "$0")/lib.sh"', ". /opt/gone.sh", "source /opt/lib.sh"),
      `cd /opt/tools && ./${pick("tool", "gone")}`,
      "cat /usr/local/bin/server >/tmp/made; chmod +x /tmp/made; NEXT=/tmp/made",
      `eval "${pick("helper() { :; }", "NEXT=server", "$UNSET")}"`,
      "cat <<END\ngone here\nEND",
      pick("list=(a b)", "[[ -n $MODE ]]", "echo ${MODE/a/b}", "echo a |\u00A0cat", "echo 'a\u00A0b'"),
      pick("exit 0", `exec ${name()}`, 'exec "$@"', ":"),
    );
  const block = (depth) => some(1, 2, () => statement(depth + 1)).join("\n");
  const statement = (depth) => {
    if (chance(0.45)) return constructs(random, { name, isBash: shell === "bash" });
    if (depth > 1 || chance(0.6)) return simple();
    return pick(
      () => `if ${test()}; then\n${block(depth)}\nfi`,
      () => `if ${test()}; then\n${block(depth)}\nelse\n${block(depth)}\nfi`,
      () => `case "$${pick("1", "MODE", "UNSET")}" in\nf*|server)\n${block(depth)}\n;;\n*)\n${block(depth)}\n;;\nesac`,
      () =>
        `for NEXT in ${pick("server gone", "gone server", '"$@"', "$(cat /opt/names)", "/opt/tools/*")}; do\n${block(depth)}\n${pick("break", "continue", ":")}\ndone`,
      () => `while read -r NEXT; do\n${block(depth)}\ndone </opt/names`,
      () =>
        `step${depth}() {\n${test()} ${pick("&&", "||")} return ${pick(0, 1)}\n${block(depth)}\n}\nstep${depth} "$@"${pick("", " || :")}`,
    )();
  };

  const last = pick('exec "$@"', 'exec "$@"', `exec ${name()}`, name(), `server && ${name()}`);
  const script = [`#!/bin/${shell}`, pick("set -e", "set -e", ""), ...some(1, 4, () => statement(0)), last, ""].join(
    "\n",
  );
  const entries = [
    symlink("usr/bin/sh", pick("dash", "dash", "busybox", "bash")),
    program("opt/entry", script),
    file("opt/lib.sh", "helper() { server; }\n"),
    file("opt/names", "server\n"),
    program("opt/tools/tool", "#!/bin/sh\nexec /usr/local/bin/server\n"),
    program("opt/start.d/10-first.sh", "#!/bin/sh\nserver\n"),
    program("opt/start.d/20-second.sh", `#!/bin/sh\n${pick("server", "server", "gone")}\n`),
    file("opt/start.d/README", "gone\n"),
    directory("opt/data", { uid: 1000 }),
    ..."find mkdir touch cp sort".split(" ").map((applet) => symlink(`usr/bin/${applet}`, "busybox")),
  ];
  return {
    layers: [entries],
    Entrypoint: ["/opt/entry"],
    Cmd: pick(["server"], ["server"], ["gone"], ["--flag"], ["-v", "-p", "server"], []),
    User: pick("", "app"),
    Env: ["MODE=fast"],
  };
}
