import { describe, expect, test } from "vitest";
import { check, findingsOf } from "../support/gate.js";
import { saved } from "../support/scratch.js";
import { directory, file, opaque, symlink, whiteout } from "../support/tar.js";

const secret = file("src/.env", "TOKEN=1");
const forbidden = (...paths) => paths.map((path) => `error forbidden-file ${path}`);

describe("a file whose layer is pushed is not absent", () => {
  test.each([
    ["deleted", [whiteout("src/.env")]],
    ["deleted with its folder", [whiteout("src")]],
    ["hidden", [directory("src"), opaque("src")]],
    ["lost when a file replaces its folder", [file("src", "x")]],
    ["lost when a link replaces its folder", [symlink("src", "/app")]],
  ])("when it is %s", async (_, later) => {
    for (const absent of ["/src/.env", "/**/.env", "/s*/.e??", "/{src,app}/.env"])
      expect(await findingsOf({ layers: [[secret], later] }, { absent })).toEqual(forbidden("/src/.env"));
  });

  test("the finding names both layers", async () => {
    const layers = [
      { entries: [secret], step: "COPY . /src" },
      { entries: [whiteout("src")], step: "RUN rm -r /src" },
    ];
    expect((await check({ layers }, { absent: "/src" })).findings).toMatchObject([
      {
        path: "/src",
        evidence: [{ text: "/src/.env was added in layer 1 (COPY . /src), and deleted in layer 2 (RUN rm -r /src)" }],
      },
    ]);
  });

  test.each([
    [
      "through a link that is gone too",
      [
        [secret, symlink("app", "src")],
        [whiteout("app"), whiteout("src")],
      ],
      "/app/.env",
    ],
    ["in a folder that was emptied first", [[secret], [whiteout("src/.env")], [whiteout("src")]], "/src"],
    ["once, if it came back", [[secret], [whiteout("src")], [secret]], "/src/.env"],
  ])("%s", async (_, layers, absent) => expect(await findingsOf({ layers }, { absent })).toEqual(forbidden(absent)));

  test("also where two items were typed as one", async () =>
    expect((await check({ layers: [[secret], [whiteout("src")]] }, { absent: "/src/.env, id_rsa" })).error).toMatch(
      /looks like several paths/,
    ));
});

test("what was removed and holds no bytes is absent", async () => {
  const layers = [[directory("src"), file("src/.env"), symlink("src/key", "/run/key")], [whiteout("src")]];
  expect(await findingsOf({ layers }, { absent: ["/src", "/src/*"] })).toEqual([]);
});

describe.each([
  ["with a history", ["ADD rootfs.tar /", "RUN change", "RUN clean up"]],
  ["without one", []],
])("a base image %s", (_, steps) => {
  const base = [file("etc/os-release", "ID=debian"), file("etc/ssl/key", "sample")];
  const findings = (own) => {
    const layers = [base, own, [whiteout("etc/ssl")]].map((entries, at) => ({ entries, step: steps[at] }));
    return findingsOf({ layers }, { absent: "/etc/ssl" });
  };

  test.each([
    ["may lose its own file", [file("app", "x")], []],
    ["may lose it after a chmod", [file("etc/ssl/key", "sample", { mode: 0o600 })], []],
    ["does not excuse a file put in its place", [file("etc/ssl/key", "secret")], forbidden("/etc/ssl")],
    ["does not excuse a file put in its folder", [file("etc/ssl/ours", "secret")], forbidden("/etc/ssl")],
  ])("%s", async (_, own, expected) => expect(await findings(own)).toEqual(expected));
});

test("a structure test asks only what a container sees", async () => {
  const tests = {
    schemaVersion: "2.0.0",
    fileExistenceTests: [{ name: "gone", path: "/src/.env", shouldExist: false }],
  };
  const inputs = { "structure-tests": saved("tests.json", JSON.stringify(tests)) };
  expect(await findingsOf({ layers: [[secret], [whiteout("src")]] }, inputs)).toEqual([]);
});
