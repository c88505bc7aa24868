import { describe, expect, test } from "vitest";
import { GLIBC_LOADER, glibc, MUSL_LOADER, musl } from "../support/bases.js";
import { ARCHITECTURE_NAMES, elf } from "../support/elf.js";
import { brief, check } from "../support/gate.js";
import { ldCache } from "../support/ld-cache.js";
import { capability, file, program, symlink } from "../support/tar.js";

const library = (path, spec = {}, more = {}) => file(path, elf({ soname: path.split("/").at(-1), ...spec }), more);
const LACKS_A = ["error missing-library /opt/bin/app liba.so"];

function runner(base, interpreter) {
  return ({ app = {}, attributes, entries = [], inputs, ...config }) => {
    const main = program("opt/bin/app", elf({ interpreter, needed: ["liba.so"], ...app }), attributes);
    return check({ layers: [base, [main, ...entries]], Entrypoint: ["/opt/bin/app"], ...config }, inputs);
  };
}

describe("glibc's loader", () => {
  const run = runner(glibc(), GLIBC_LOADER);
  const own = library("opt/lib/liba.so");
  const pair = [library("opt/lib/liba.so", { needed: ["libb.so"] }), library("opt/lib/libb.so")];
  const onPath = { entries: [own], Env: ["LD_LIBRARY_PATH=/x;/opt/lib"] };

  test.each([
    ["a default directory", { entries: [library("usr/lib/liba.so")] }, []],
    ["another distribution's default", { entries: [library("usr/lib64/liba.so")] }, LACKS_A],
    ["ld.so.conf alone", { entries: [own, file("etc/ld.so.conf", "/opt/lib")] }, LACKS_A],
    ["the cache", { entries: [own, file("etc/ld.so.cache", ldCache({ "liba.so": "/opt/lib/liba.so" }))] }, []],
    ["a stale cache", { entries: [file("etc/ld.so.cache", ldCache({ "liba.so": "/opt/lib/liba.so" }))] }, LACKS_A],
    ["LD_LIBRARY_PATH", onPath, []],
    ["LD_LIBRARY_PATH under setuid", { ...onPath, User: "7", attributes: { mode: 0o4755 } }, LACKS_A],
    ["LD_LIBRARY_PATH under setuid, for root", { ...onPath, attributes: { mode: 0o4755 } }, []],
    ["LD_LIBRARY_PATH under a file capability", { ...onPath, User: "7", attributes: { pax: capability(10) } }, LACKS_A],
    ["RPATH is inherited", { app: { rpath: "$ORIGIN/../lib" }, entries: pair }, []],
    [
      "RUNPATH is not",
      { app: { runpath: "/opt/lib" }, entries: pair },
      ["error missing-library /opt/lib/liba.so libb.so"],
    ],
    [
      "what is loaded is not searched for again",
      { app: { runpath: "/opt/lib", needed: ["liba.so", "libb.so"] }, entries: pair },
      [],
    ],
    [
      "$ORIGIN is the real folder",
      { app: { runpath: "${ORIGIN}/../lib" }, entries: [own, symlink("app", "opt/bin/app")], Entrypoint: ["/app"] },
      [],
    ],
    [
      "another architecture is skipped",
      { entries: [library("lib/liba.so", { arch: "arm64" }), library("usr/lib/liba.so")] },
      [],
    ],
    ["a text file is not", { entries: [file("lib/liba.so", "INPUT(x)"), library("usr/lib/liba.so")] }, LACKS_A],
    ["an unreadable one", { entries: [library("usr/lib/liba.so", {}, { mode: 0o600 })], User: "7" }, LACKS_A],
    ["LD_PRELOAD supplies it", { entries: [own], Env: ["LD_PRELOAD=/opt/lib/liba.so"] }, []],
    [
      "a missing preload",
      { app: { needed: [] }, Env: ["LD_PRELOAD=libj.so"] },
      ["warning missing-library libj.so libj.so"],
    ],
    ["provided, with any symbol", { app: { imports: [{ name: "f" }] }, inputs: { provided: "liba.*" } }, []],
    ["the GPU driver", { app: { needed: ["libcuda.so.1"] }, Env: ["NVIDIA_VISIBLE_DEVICES=all"] }, []],
    ["no GPU driver", { app: { needed: ["libcuda.so.1"] } }, ["error missing-library /opt/bin/app libcuda.so.1"]],
    [
      "a library for a newer CPU",
      { entries: [library("usr/lib/liba.so", { level: 3 })] },
      ["warning cpu-level /usr/lib/liba.so x86-64-v3"],
    ],
    ["no loader", { app: { interpreter: MUSL_LOADER } }, [`error missing-interpreter /opt/bin/app ${MUSL_LOADER}`]],
    ["a loader without x", { entries: [{ ...glibc()[0], mode: 0o644 }] }, [`error not-executable ${GLIBC_LOADER}`]],
    ["an unknown loader", { entries: [program(GLIBC_LOADER.slice(1), elf())] }, [`notice undecided ${GLIBC_LOADER}`]],
  ])("%s", async (_, spec, expected) => expect(brief(await run(spec))).toEqual(expected));

  test("the default directories are those of the image's own loader", async () => {
    const redHat = runner(glibc({ directories: "/lib64/\0/usr/lib64/\0" }), GLIBC_LOADER);
    expect(brief(await redHat({ entries: [library("usr/lib64/liba.so")] }))).toEqual([]);
    expect(brief(await redHat({ entries: [library("usr/lib/liba.so")] }))).toEqual(LACKS_A);
  });

  test("the fix is named", async () => {
    const { findings } = await run({
      entries: [library("usr/local/lib/liba.so"), file("etc/ld.so.conf.d/libc.conf", "/usr/local/lib\n")],
    });
    expect(findings[0].hint).toBe("run ldconfig: the library is in /usr/local/lib");
  });

  describe.each(ARCHITECTURE_NAMES)("symbols on %s", (arch) => {
    const bind = (imports, more) =>
      runner(
        glibc({ arch }),
        GLIBC_LOADER,
      )({ platform: `linux/${arch}`, app: { arch, needed: ["libc.so.6"], imports, ...more } });
    const from = "libc.so.6";

    test("present, weak, lazy and eager", async () => {
      expect(
        brief(
          await bind([
            { name: "puts", version: "GLIBC_2.2.5", from },
            { name: "f", weak: true },
          ]),
        ),
      ).toEqual([]);
      const lazy = [
        { name: "f", lazy: true },
        { name: "g", lazy: true },
      ];
      expect(brief(await bind(lazy))).toEqual(["warning missing-symbol /opt/bin/app f"]);
      expect(brief(await bind(lazy, { bindNow: true }))).toEqual(["error missing-symbol /opt/bin/app f"]);
      expect(brief(await bind([{ name: "puts", version: "GLIBC_2.28", from }]))).toEqual([
        "error missing-symbol /opt/bin/app puts",
      ]);
    });

    test("a missing version, with the highest there is", async () => {
      const { findings } = await bind([{ name: "puts", version: "GLIBC_2.34", from, lazy: true }]);
      expect(findings).toMatchObject([
        { severity: "error", subject: "GLIBC_2.34", message: expect.stringMatching(/up to GLIBC_2\.28$/) },
      ]);
    });
  });
});

describe("musl's loader", () => {
  const run = runner(musl, MUSL_LOADER);
  const pathFile = file("etc/ld-musl-x86_64.path", "/x\n/opt/lib\n");
  const asGlibc = (name) => ({
    app: {
      interpreter: GLIBC_LOADER,
      needed: ["libc.so.6", "libm.so.6"],
      imports: [{ name, version: "GLIBC_2.99", from: "libc.so.6", lazy: true }],
    },
    entries: [symlink(GLIBC_LOADER.slice(1), MUSL_LOADER)],
  });
  test.each([
    ["/usr/local/lib by default", { entries: [library("usr/local/lib/liba.so")] }, []],
    ["the path file", { entries: [pathFile, library("opt/lib/liba.so")] }, []],
    ["the path file replaces the defaults", { entries: [pathFile, library("usr/lib/liba.so")] }, LACKS_A],
    [
      "no cache",
      { entries: [library("opt/liba.so"), file("etc/ld.so.cache", ldCache({ "liba.so": "/opt/liba.so" }))] },
      LACKS_A,
    ],
    [
      "RUNPATH is inherited",
      {
        app: { runpath: "$ORIGIN" },
        entries: [library("opt/bin/liba.so", { needed: ["libb.so"] }), library("opt/bin/libb.so")],
      },
      [],
    ],
    ["standing in for glibc, it ignores versions", asGlibc("puts"), []],
    ["and binds everything at load", asGlibc("__printf_chk"), ["error missing-symbol /opt/bin/app __printf_chk"]],
  ])("%s", async (_, spec, expected) => expect(brief(await run(spec))).toEqual(expected));
});
