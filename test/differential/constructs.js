/** A few lines that use one feature of the shell to decide what is run. `name` gives a command, which may be missing. */
export function constructs({ pick, below }, { name, isBash }) {
  const plain = () => pick("server", "server", "server", "gone");
  const place = () => pick("/opt/data", "/opt/data", "/tmp", "/opt/tools", "/opt/gone");

  const arithmetic = () =>
    pick(
      `n=$((${below(4)} ${pick("+", "*", "-", "<<")} $# % 2)); [ "$n" -${pick("gt", "eq", "le")} 1 ] || ${name()}`,
      `i=0; while [ $i -lt ${below(4)} ]; do i=$((i + 1)); done; if [ $((i & 1)) = 1 ]; then ${name()}; fi`,
      `: $((count += ${below(3)})); [ $((count > 1 ? 0 : 1)) -eq 1 ] || ${name()}`,
    );
  const options = () =>
    `while getopts ${pick("vp:", ":vp:", "p:")} flag; do case $flag in p) NEXT=$OPTARG ;; v) ${name()} ;; *) ${pick(":", "exit 2")} ;; esac; done\nshift $((OPTIND - 1))`;
  const reading = () =>
    pick(
      `read -r first NEXT <<END\n${plain()} ${plain()}\nEND\n"$${pick("first", "NEXT")}"`,
      `while IFS=: read -r key value; do [ "$key" != b ] || "$value"; done <<END\na:${plain()}\nb:${plain()}\nEND`,
      `printf '%s\\n' ${plain()} ${plain()} | while read -r each; do "$each"; done`,
      `NEXT=${plain()}; echo ${plain()} | read -r NEXT; "$NEXT"`,
    );
  const traps = () =>
    pick(
      `trap '${pick("exit 0", "exit 1", "echo leaving", plain())}' ${pick("EXIT", "0", "TERM INT")}`,
      `finish() { exit ${pick(0, "$?")}; }; trap finish EXIT`,
      "trap - EXIT",
    );
  const jobs = () =>
    pick(
      `${name()} &\nwait${pick("", " $!", ' "$!" || exit 1')}`,
      `${plain()} & job=$!\n${plain()} &\nwait "$job"`,
      `{ ${name()}; ${name()}; } &\nwait $!`,
    );
  const defaults = () =>
    pick(
      `"\${${pick("UNSET", "MODE", "NEXT")}${pick(":-", "-", ":=")}${plain()}}"`,
      `\${UNSET:+gone} ${plain()}`,
      `unset MODE; [ "\${MODE-slow}" = fast ] || ${name()}`,
      `set -u; : "\${UNSET:-}" "\${MODE:?}"`,
    );
  const writes = () =>
    pick(
      `echo text ${pick(">", ">>")}${place()}/state`,
      `mkdir -p ${place()}/a/b`,
      `touch ${place()}/state${pick("", " 2>/dev/null || :")}`,
      `cp /usr/local/bin/server ${place()}/copy`,
      `[ -w ${place()} ] || ${name()}`,
      `chmod ${pick("+x", "755")} ${pick("/opt/lib.sh", "/opt/data")}`,
    );
  const finding = () => {
    const find = `find /opt/start.d -type f${pick(' -name "*.sh"', ' -name "1*"', "")}`;
    return pick(
      `for each in $(${find} | sort); do ${pick("", ". ", "sh ")}"$each"; done`,
      `${find} | sort | while read -r each; do "$each"; done`,
      `${find} -exec sh {} ';'`,
    );
  };
  const cases = () =>
    `case "${pick("$MODE", "${1:-}", "$MODE-$#")}" in ${pick("f[a-c]st", "*-1", '""', "-*", "????")}) ${name()} ;; ${pick("s*", "*")}) ${name()} ;; esac`;
  const arrays = () =>
    pick(
      `list=(${plain()} ${plain()}); "\${list[${pick(0, 1, -1)}]}"`,
      `list=(env); list+=(A=1 ${plain()}); "\${list[@]}"`,
      `list=(${plain()} ${plain()}); for ((i = ${below(2)}; i < \${#list[@]}; i++)); do "\${list[i]}"; done`,
      `declare -A by=([fast]=${plain()} [slow]=${plain()}); "\${by[\${MODE:-slow}]}"`,
      `mapfile -t list </opt/names; (( \${#list[@]} > ${below(2)} )) || ${name()}`,
    );

  return pick(
    arithmetic,
    options,
    reading,
    traps,
    jobs,
    defaults,
    writes,
    finding,
    cases,
    ...(isBash ? [arrays] : []),
  )();
}
