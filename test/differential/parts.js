// Real programs and libraries for generated images: the machine's own, and some compiled here.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { accounts } from "../support/bases.js";
import { folder } from "../support/scratch.js";
import { directory, program, symlink } from "../support/tar.js";

const SOURCES = {
  // The call is never made, so a lazily bound symbol may be missing.
  "app.c":
    'int puts(const char*); int greet(void); int main(int n, char **v) { if (n > 50) greet(); puts("started"); return 0; }',
  "plain.c": 'int puts(const char*); int main(void) { puts("started"); return 0; }',
  "greet.c": "int inner(void); int greet(void) { return inner(); }",
  "other.c": "int inner(void); int other(void) { return inner(); }",
  "inner.c": "int inner(void) { return 0; }",
  "v1.map": "V1 { global: *; };",
  "v2.map": "V1 { }; V2 { global: greet; other; };",
};

export function makeParts() {
  const work = folder(SOURCES);
  const built = new Map();
  const compile = (compiler, output, ...flags) => {
    const key = [compiler, ...flags].join(" ");
    const path = join(work, `${built.size}-${output}`);
    if (!built.has(key)) {
      execFileSync(compiler, ["-s", "-o", path, ...flags], { cwd: work });
      built.set(key, path);
    }
    return built.get(key);
  };
  const library = (compiler, name, ...flags) =>
    compile(compiler, name, "-shared", "-fPIC", `-Wl,-soname,${name}`, ...flags);
  const inner = (compiler) => library(compiler, "libinner.so.2", "inner.c");
  const greet = (compiler, { source = "greet.c", versions, paths = [] }) =>
    library(
      compiler,
      "libgreet.so.1",
      source,
      inner(compiler),
      ...(versions ? [`-Wl,--version-script=${versions}.map`] : []),
      ...paths,
    );
  const app = (compiler, { versions, paths, binding }) =>
    compile(
      compiler,
      "app",
      "app.c",
      greet(compiler, { versions }),
      "-Wl,--allow-shlib-undefined",
      `-Wl,-z,${binding}`,
      ...paths,
    );

  const plain = readFileSync(compile("musl-gcc", "plain", "-static", "plain.c"));
  const own = (path, name = path.slice(1)) => program(name, readFileSync(path));
  const folders =
    "etc opt usr usr/bin usr/lib usr/lib64 usr/lib/x86_64-linux-gnu usr/local usr/local/bin usr/local/lib";
  const base = [
    ...folders.split(" ").map((name) => directory(name)),
    directory("tmp", { mode: 0o1777 }),
    ...["bin", "lib", "lib64"].map((name) => symlink(name, `usr/${name}`)),
    ...accounts,
    ...["libc.so.6", "libtinfo.so.6"].map((name) => own(`/usr/lib/x86_64-linux-gnu/${name}`)),
    own("/usr/lib64/ld-linux-x86-64.so.2"),
    own("/usr/lib/ld-musl-x86_64.so.1"),
    own("/bin/busybox", "usr/bin/busybox"),
    ..."bash dash env cat chmod dirname nohup timeout".split(" ").map((name) => own(`/usr/bin/${name}`)),
    program("usr/local/bin/server", plain),
  ];

  return {
    base,
    plain,
    inner: (compiler) => readFileSync(inner(compiler)),
    greet: (...args) => readFileSync(greet(...args)),
    app: (...args) => readFileSync(app(...args)),
    /** The cache that the real ldconfig writes for these files. */
    cacheFor(entries, directories, format) {
      const root = folder({ "etc/ld.so.conf": directories.join("\n") });
      for (const { name, content } of entries.filter(({ type }) => type === "0")) {
        mkdirSync(dirname(join(root, name)), { recursive: true });
        writeFileSync(join(root, name), content);
      }
      execFileSync("/sbin/ldconfig", ["-X", "-c", format, "-r", root], { stdio: "ignore" });
      return readFileSync(join(root, "etc/ld.so.cache"));
    },
  };
}
