import { describe, expect, test } from "vitest";
import { GLIBC_LOADER, glibc } from "../support/bases.js";
import { elf } from "../support/elf.js";
import { brief } from "../support/gate.js";
import { ERROR, follow, LOST, SILENT, table, WARNING } from "../support/starts.js";
import { file, program } from "../support/tar.js";

const LISTED = { Entrypoint: ["server"], inputs: { executables: "/entry" } };

describe("a check is not verified exactly if it has an undecided notice", () => {
  test.each([
    ["exec server", SILENT],
    ["exec gone", ERROR],
    ["if helper; then exec gone; fi\nexec server", WARNING],
    ['exec "$(helper)"', LOST],
    ["PATH=/opt/$ROLE:$PATH\nexec run", ["warning not-found run"], { entries: [program("opt/web/run", elf())] }],
    ['exec "$@"', SILENT, LISTED],
    ['[ "$1" = -v ] && set -- server "$@"\nexec tini -- "$@"', SILENT, LISTED],
    ['exec $(helper) "$@"', LOST, LISTED],
    ['set -- $(helper)\nexec "$@"', LOST],
    ['exec "$(helper)"', LOST, LISTED],
    ['exec "${PROGRAM:-server}" "$@"', SILENT, LISTED],
    ['exec "${PROGRAM:-gone}" "$@"', WARNING, LISTED],
    ['. "${LIB:-/lib.sh}"\ngreet', SILENT, { ...LISTED, entries: [file("lib.sh", "greet() { server; }")] }],
    ["exit 101", SILENT, LISTED],
    ['exec "${PROGRAM:-server}"', LOST, { pod: { envFrom: [{ secretRef: { name: "s" } }] } }],
  ])("%j", async (body, expected, settings) => {
    const report = await follow(body, settings);
    expect(brief(report)).toEqual(expected);
    expect(report.checks.filter(({ verified }) => !verified).length).toBe(expected === LOST ? 1 : 0);
  });
});

describe("a notice names the script and its line", () => {
  test.each([
    ['\neval "set -- \'$(helper)"', "the command at /entry:3 was not followed"],
    ["\neval 'exec \"$(helper)\"'", "the command at /entry:3 is only known at run time"],
    ['\nexec tini -- "$(helper)"', "what /usr/bin/tini runs at /entry:3 is only known at run time"],
    ['. "$(helper)"\ngreet', 'the command at /entry:3 was not followed: "greet" is not a program'],
  ])("%j", async (body, message) =>
    expect((await follow(body)).findings).toMatchObject([
      { rule: "undecided", path: "/entry", message: expect.stringContaining(message) },
    ]),
  );
});

describe("loops that may break in any round are not unrolled, so nested ones stay within the limit", () => {
  const retry = (body) => `while ${body}; helper && break; true; do :; done`;
  table([[`${retry(retry(retry("id")))}\nexec gone`, ERROR]]);
});

describe("a script that runs ldconfig may add libraries to the cache", () => {
  const entries = [
    ...glibc(),
    program("usr/bin/ldconfig", elf()),
    program("usr/bin/linked", elf({ interpreter: GLIBC_LOADER, needed: ["liba.so.1"] })),
  ];
  const library = (path) => ({ entries: [...entries, file(path, elf({ soname: "liba.so.1" }))] });
  const LACKS = ["error missing-library /usr/bin/linked liba.so.1"];
  table([
    ["exec linked", LACKS, library("opt/lib/liba.so.1")],
    ["ldconfig\nexec linked", SILENT, library("opt/lib/liba.so.1")],
    // It also makes the link from the library's soname, so no file needs to have that name yet.
    ["exec linked", LACKS, library("usr/lib/liba.so.1.2.3")],
    ["ldconfig\nexec linked", SILENT, library("usr/lib/liba.so.1.2.3")],
    ["set -e\nlinked\nldconfig\nexec server", LACKS, library("opt/lib/liba.so.1")],
  ]);
});
