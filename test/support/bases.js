// Stand-ins for base images. The differential test uses the real programs.
import { elf } from "./elf.js";
import { directory, file, program, symlink } from "./tar.js";

export const GLIBC_LOADER = "/lib64/ld-linux-x86-64.so.2";
export const MUSL_LOADER = "/lib/ld-musl-x86_64.so.1";

export const accounts = [
  file("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh\n"),
  file("etc/group", "root:x:0:\napp:x:1000:\nstaff:x:50:app\n"),
];

export const glibc = ({ arch, directories = "/lib/\0/usr/lib/\0" } = {}) => [
  program(GLIBC_LOADER.slice(1), elf({ arch, soname: "ld-linux-x86-64.so.2", text: `GLIBC_PRIVATE\0${directories}` })),
  file("usr/lib/libc.so.6", elf({ arch, soname: "libc.so.6", exports: ["puts@GLIBC_2.2.5", "statx@GLIBC_2.28"] })),
];

export const musl = [
  program(MUSL_LOADER.slice(1), elf({ soname: "libc.so", exports: ["puts"], text: "%.*s/etc/ld-musl-x86_64.path" })),
];

const MARKS = {
  bash: "GNU bash pipefail",
  dash: "Syntax error: %s\0Bad substitution",
  busybox: "BusyBox v1.36.1 pipefail",
};

const TOOL_MARKS = { tini: "tini version", "dumb-init": "dumb-init", gosu: "user-spec", server: "" };

/** `/bin/sh` leads to the given shell. */
export const userland = (sh = "dash") => [
  ...accounts,
  symlink("bin", "usr/bin"),
  directory("tmp", { mode: 0o1777 }),
  ...Object.entries(MARKS).map(([name, text]) => program(`usr/bin/${name}`, elf({ text }))),
  symlink("usr/bin/sh", sh),
  ..."env cat chmod cp dirname id readlink sleep tini dumb-init gosu timeout nohup server"
    .split(" ")
    .map((name) =>
      program(`usr/bin/${name}`, elf({ text: `GLIBC_2.2.5 split-string ${TOOL_MARKS[name] ?? "GNU coreutils"}` })),
    ),
];
