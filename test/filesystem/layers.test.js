import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { truncateSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { elf } from "../support/elf.js";
import { brief, check, cli, findingsOf, nameOf } from "../support/gate.js";
import { blobPath, image, index, sha256 } from "../support/images.js";

import { withReal } from "../support/services.js";
import {
  capability,
  directory,
  file,
  hardlink,
  header,
  member,
  opaque,
  paxRecords,
  program,
  symlink,
  tar,
  whiteout,
} from "../support/tar.js";
import { skippableFrame, zstdFrame } from "../support/zstd.js";

const app = (name = "opt/app", more = {}) => program(name, elf(), more);
const starts = (layers, path = "/opt/app", config = {}) => findingsOf({ layers, Entrypoint: [path], ...config });
const ZSTD = ["notice unportable-layer layers zstd"];
const MISSING = ["error not-found /opt/app"];

describe("layers merge as under overlayfs", () => {
  test.each([
    ["a whiteout removes a file", [[app()], [whiteout("opt/app")]], MISSING],
    ["a whiteout removes a subtree", [[app()], [whiteout("opt")]], MISSING],
    ["device 0/0 is a whiteout", [[app()], [{ name: "opt/app", type: "3" }]], MISSING],
    ["a later layer brings it back", [[app()], [whiteout("opt/app")], [app()]], []],
    ["an opaque directory hides lower children", [[app()], [opaque("opt")]], MISSING],
    ["an opaque mark spares its own layer, wherever it stands", [[file("opt/old")], [app(), opaque("opt")]], []],
    ["a directory over a directory keeps the children", [[app()], [directory("opt", { mode: 0o750 })]], []],
    ["a directory after its own whiteout shows the lower children", [[app()], [whiteout("opt"), directory("opt")]], []],
    ["a file replaces a directory", [[app()], [file("opt")]], MISSING],
    [
      "an implicit parent hides a lower link",
      [[app("real/app"), symlink("opt", "real")], [file("opt/other")]],
      MISSING,
    ],
    ["a link of the same layer is followed", [[directory("real"), symlink("opt", "real"), app()]], []],
    ["a hard link outlives its target", [[app("real"), hardlink("opt/app", "real")], [whiteout("real")]], []],
    [
      "a hard link sets the shared mode",
      [[app(), hardlink("other", "opt/app", { mode: 0o644 })]],
      ["error not-executable /opt/app"],
    ],
    [
      "a hard link cannot reach a lower layer",
      [[app("real")], [hardlink("opt/app", "real")]],
      ["error broken-layer /opt/app", ...MISSING],
    ],
    [
      "containerd refuses implicit parents beneath a lower file",
      [[file("x")], [file("x/y/z"), app()]],
      ["error broken-layer /x/y"],
    ],
    [
      "containerd drops an implicit directory before the bottom layer's opaque marker",
      [[file("x/y/z"), opaque("x"), app()]],
      ["warning not-found /x/y"],
    ],
    ["of a repeated path the last wins", [[file("opt/app"), app()]], ["notice unportable-layer /opt/app"]],
    ["links cannot leave the root", [[app("real"), symlink("opt/app", "../../../../real")]], []],
    [
      ".. follows the link before it",
      [[app("a/app"), directory("a/b"), symlink("l", "a/b"), symlink("opt/app", "/l/../app")]],
      [],
    ],
    ["names may start with ./ or /", [[directory("."), directory("./opt"), app("/opt/app")]], []],
    ["an empty layer is normal", [[app()], Buffer.alloc(0), Buffer.alloc(1024)], []],
  ])("%s", async (_, layers, expected) => expect(await starts(layers)).toEqual(expected));

  test("an implicit parent keeps a closed mode under containerd, which only the first program gets past", async () => {
    const spec = {
      layers: [[directory("opt", { mode: 0o700 })], [app(), file("opt/data")]],
      Entrypoint: ["/opt/app"],
      User: "1000",
    };
    expect(await findingsOf(spec, { files: "/opt/data" })).toEqual([
      "error not-readable /opt/data",
      "warning not-executable /opt/app",
    ]);
  });

  test("a layer that platforms share is read once", async () => {
    const shared = [file("data", randomBytes(50_000))];
    const [amd64, arm64] = ["amd64", "arm64"].map((arch) => image({ platform: `linux/${arch}`, layers: [shared] }));
    const seen = [];
    await check(index(amd64, arm64), { files: "/data" }, { log: { progress: (text) => seen.push(text) } });
    expect(seen).toEqual([expect.stringMatching(/^Reading layers: 49(\.\d)? KiB of 49/)]);
  });
});

describe("tar is read as Go reads it", () => {
  const long = `opt/${"d".repeat(150)}/app`;
  test.each([
    ["a directory with a size", tar([directory("opt", { size: 700 }), app()])],
    ["a hard link with a size", tar([file("a"), hardlink("b", "a", { size: 700 }), app()])],
    [
      "a V7 header, with a slash for a directory",
      tar([{ name: "opt/", type: "\0", mode: 0o755, magic: "" }, app("opt/app", { magic: "" })]),
    ],
    ["no end marker", member(app())],
    ["an unpadded last file", member(app()).subarray(0, 512 + elf().length)],
    ["junk after the end marker", Buffer.concat([tar([app()]), Buffer.from("junk")])],
    ["entries after the end marker", Buffer.concat([tar([app()]), tar([file("opt/app")])])],
    [
      "a global header",
      tar([
        { name: "g", type: "g", content: paxRecords({ path: "elsewhere" }) },
        app("opt/app", { pax: { mtime: "1" } }),
      ]),
    ],
    ["a PAX size", tar([app("opt/app", { size: 0, pax: { size: String(elf().length) } })])],
    [
      "a GNU long name and link",
      tar([
        { name: "l", type: "L", content: `${long}\0` },
        app("cut"),
        { name: "k", type: "K", content: `/${long}\0` },
        symlink("opt/app", "cut"),
      ]),
    ],
  ])("%s", async (_, layer) => expect(await starts([layer])).toEqual([]));

  test("long and non-ASCII names", async () => {
    for (const name of [long, "opt/café 日本/app", `${long}é`])
      expect(await starts([[app(name)]], `/${name}`)).toEqual([]);
  });

  test("names that are not UTF-8 stay apart", async () => {
    const named = (byte, more) => ({ ...file("x"), pax: { path: Buffer.from([0x61, byte]) }, ...more });
    expect(await findingsOf({ layers: [[named(0xfe), named(0xff)]], Cmd: [] }, { absent: "/a*" })).toHaveLength(2);
  });

  test("a uid too large for the header", async () => {
    const layers = [[app("opt/app", { mode: 0o700, uid: 1000680000 })]];
    expect(await starts(layers, "/opt/app", { User: "1000680000" })).toEqual([]);
    expect(await starts(layers, "/opt/app", { User: "1000" })).toEqual(["error not-executable /opt/app"]);
  });

  test("a capability whose bytes are not UTF-8", async () => {
    expect(await starts([[app("opt/app", { pax: capability(23) })]])).toEqual([
      "warning missing-capability /opt/app SYS_NICE",
    ]);
  });

  test.each([
    ["sparse file", tar([file("s", "", { type: "S" })])],
    ["sparse file", tar([file("GNUSparseFile.0/s", "1", { pax: { "GNU.sparse.name": "s" } })])],
    ["unknown tar type", tar([file("v", "", { type: "V" })])],
    ["outside the root", tar([file("../x")])],
    ["not a valid whiteout", tar([file("opt/.wh.")])],
    ["not a directory", tar([file("opt"), app()])],
    ["middle of an entry", member(app()).subarray(0, 600)],
    ["bad tar header", Buffer.concat([member(app()), Buffer.alloc(512), header(file("x"))])],
    ["not a tar", Buffer.alloc(2000, "x")],
  ])("refuses: %s", async (reason, layer) => expect(await starts([layer])).toEqual([expect.stringContaining(reason)]));
});

describe("compression and digests", () => {
  const halves = (bytes) => [bytes.subarray(0, 700), bytes.subarray(700)];
  const COMPRESSIONS = {
    "gzip in several members": (bytes) =>
      Buffer.concat([...halves(bytes), Buffer.alloc(0)].map((part) => gzipSync(part))),
    "gzip with trailing zeros": (bytes) => Buffer.concat([gzipSync(bytes), Buffer.alloc(600)]),
    "zstd in one frame": zstdFrame,
    "zstd in many frames, between skippable ones": (bytes) =>
      Buffer.concat([
        skippableFrame(9),
        ...halves(bytes).map(zstdFrame),
        zstdFrame(Buffer.alloc(0)),
        skippableFrame(0),
      ]),
    "zstd that ends in a tiny frame": (bytes) =>
      Buffer.concat([bytes.subarray(0, -1), bytes.subarray(-1)].map(zstdFrame)),
  };
  const nodes = [...new Set([process.execPath, process.env.IMAGEGATE_TEST_NODE24 ?? process.execPath])];
  const onEachNode = (spec) =>
    Promise.all(
      nodes.map(async (node) => brief((await cli({ Entrypoint: ["/opt/app"], ...spec }, [], { node })).report)),
    );

  test.each(Object.entries(COMPRESSIONS))("%s", async (name, compress) => {
    const expected = name.startsWith("zstd") ? ZSTD : [];
    expect(await onEachNode({ layers: [[app()]], compress })).toEqual(nodes.map(() => expected));
  });

  test.each([
    ["gzip stream is corrupt", (bytes) => gzipSync(bytes).subarray(0, -12)],
    ["zstd stream is cut short", (bytes) => zstdFrame(bytes).subarray(0, -12)],
    ["zstd stream is corrupt", (bytes) => Buffer.concat([zstdFrame(bytes), Buffer.from("junk")])],
    ["diff ID", (bytes) => gzipSync(bytes.subarray(0, -1024))],
    ["compressed with xz", () => Buffer.from("\xfd7zXZ\0rest", "latin1")],
  ])("refuses: %s", async (reason, compress) => {
    expect(await onEachNode({ layers: [[app()]], compress })).toEqual(
      nodes.map(() => [expect.stringContaining(reason)]),
    );
  });

  withReal(["zstd"], "what the zstd program writes", () => {
    test.each(["-3", "-19", "--long=27"])("%s", async (flag) => {
      const noise = randomBytes(300_000);
      const layer = tar([file("a", noise), file("zeros", Buffer.alloc(5_000_000)), file("b", noise), app()]);
      const packed = execFileSync("zstd", [flag, "-c"], { input: layer });
      expect(await onEachNode({ layers: [layer], compress: () => packed })).toEqual(nodes.map(() => ZSTD));
    });
  });

  test.each([
    ["does not match its digest", (path, bytes) => writeFileSync(path, Buffer.from(bytes).fill(9, 4, 5))],
    ["cut short", (path) => truncateSync(path, 20)],
    ["blob is missing", unlinkSync],
  ])("a stored layer: %s", async (reason, damage) => {
    const built = image({ layers: [[app()]], Entrypoint: ["/opt/app"] });
    const [{ descriptor, bytes }] = built.layers;
    const layout = nameOf(built);
    damage(join(layout, blobPath(descriptor.digest)), bytes);
    expect(await findingsOf(layout)).toEqual([expect.stringMatching(new RegExp(`layer 1 .*${reason}`))]);
  });

  test("layers in another order than the config's", async () => {
    const layers = [tar([app()]), tar([whiteout("opt/app")])];
    expect(await starts(layers, "/opt/app", { diffIds: layers.map(sha256).reverse() })).toEqual([
      expect.stringContaining("diff ID"),
    ]);
  });
});
