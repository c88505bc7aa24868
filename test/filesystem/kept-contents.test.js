import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { readData } from "../../src/filesystem/elf-parts.ts";
import { withContents } from "../../src/filesystem/kept-contents.ts";
import { readLayer } from "../../src/filesystem/layer-reader.ts";
import { readFile } from "../../src/filesystem/nodes.ts";
import { oncePerFile } from "../../src/filesystem/once-per-file.ts";
import { Unpacker } from "../../src/filesystem/unpacker.ts";
import { View } from "../../src/filesystem/view.ts";
import { RunContext } from "../../src/foundation/context.ts";
import { openFiles } from "../../src/image/sources/files.ts";
import { nameOf, silentLog } from "../support/gate.js";
import { blobPath, image } from "../support/images.js";
import { file, tar } from "../support/tar.js";

const MiB = 2 ** 20;
const starting = (head, size) => Buffer.concat([Buffer.from(head, "latin1"), randomBytes(size)], size);

function newContext() {
  const context = new RunContext(silentLog);
  onTestFinished(() => context.close());
  return context;
}

/** Reads a layer that arrives in pieces of one size, and counts how often it is asked for again. */
async function layerOf(contents, pieceSize = MiB, needs = { programStrings: false }) {
  const bytes = tar(Object.entries(contents).map(([name, content]) => file(name, content)));
  async function* pieces() {
    for (let at = 0; at < bytes.length; at += pieceSize) yield bytes.subarray(at, at + pieceSize);
  }
  const [layer, context] = [{ readings: 1 }, newContext()];
  const again = () => {
    layer.readings++;
    return pieces();
  };
  const { root } = await readLayer(context, { stream: pieces(), again, needs, onFile() {} });
  const fileAt = (name) => name.split("/").reduce((node, part) => node.children.get(part), root);
  const read = (name, ...range) => readFile(fileAt(name), ...range);
  const isAtHand = ([name, start, length]) => {
    const { storage, offset, size } = fileAt(name);
    const kept = storage.spool.read(offset + start, Math.min(length, size - start));
    return kept !== undefined && (kept.equals(contents[name].subarray(start, start + length)) || "wrong bytes");
  };
  return Object.assign(layer, { fileAt, read, isAtHand, context });
}

test("programs, scripts, texts, the loader's cache and both ends of a jar are at hand; of data, only the start", async () => {
  const contents = {
    program: starting("\x7fELF", 40 * MiB),
    installer: starting("#!/bin/sh\n\0", 5 * MiB),
    text: Buffer.alloc(4 * MiB, "words "),
    "ld.so.cache": starting("\0", 100_000),
    "app.jar": starting("PK\x03\x04\0", 40 * MiB),
    data: starting("\0", 5000),
    "data.csv": Buffer.alloc(5 * MiB, "1,2\n"),
    "usr/share/doc/news": Buffer.alloc(5000, "words "),
  };
  const { isAtHand } = await layerOf(contents);
  const kept = [
    ["program", 0, 40 * MiB],
    ["installer", 0, 4 * MiB],
    ["text", 0, 4 * MiB],
    ["ld.so.cache", 0, MiB],
    ["app.jar", 0, 16 * MiB],
    ["app.jar", 24 * MiB, 16 * MiB],
    ["data", 0, 4096],
    ["data.csv", 0, 4096],
  ];
  const dropped = [
    ["installer", 4 * MiB, 1],
    ["app.jar", 16 * MiB - 1, 2],
    ["app.jar", 24 * MiB - 1, 2],
    ["data", 4095, 2],
    ["data.csv", 4096, 1],
    ["usr/share/doc/news", 4096, 1],
  ];
  expect([kept.map(isAtHand), dropped.map(isAtHand)]).toEqual([kept.map(() => true), dropped.map(() => false)]);
});

test("of a folder with much text only the first files are kept, and those that a start may read", async () => {
  const text = Buffer.alloc(3 * MiB, "words ");
  const expected = {
    ...Object.fromEntries([1, 2, 3].map((at) => [`app/.venv/site-packages/p${at}/m.py`, true])),
    "app/.venv/site-packages/p4/m.py": false,
    "app/.venv/site-packages/p4/__init__.py": true,
    "app/.venv/site-packages/p4/run.sh": true,
    ...Object.fromEntries([1, 2, 3].map((at) => [`app/data/${at}.json`, true])),
    "app/data/4.json": false,
    "app/main.py": true,
  };
  const names = Object.keys(expected);
  const { isAtHand, read } = await layerOf(Object.fromEntries(names.map((name) => [name, text])));
  expect(Object.fromEntries(names.map((name) => [name, isAtHand([name, 0, 3 * MiB])]))).toEqual(expected);
  expect((await withContents(() => read("app/data/4.json", 0, 3 * MiB))).equals(text)).toBe(true);
});

describe("of an ELF file", () => {
  const [R, RX, RW, DYNAMIC] = [
    [1, 4],
    [1, 5],
    [1, 6],
    [2, 6],
  ];
  /** Segments of equal size, one after the other, and as much again that is in no segment. */
  function withSegments(size, segments) {
    const bytes = starting("\x7fELF\x02\x01", (segments.length + 1) * size);
    bytes.writeBigUInt64LE(64n, 32);
    bytes.writeUInt16LE(segments.length, 56);
    for (const [index, [type, flags]] of segments.entries()) {
      const at = 64 + 56 * index;
      bytes.writeUInt32LE(type, at);
      bytes.writeUInt32LE(flags, at + 4);
      bytes.writeBigUInt64LE(BigInt(index * size), at + 8);
      bytes.writeBigUInt64LE(BigInt(size), at + 32);
    }
    return bytes;
  }

  test.each([
    ["a program's code is left out", "app", 50_000, [R, RX, R, RW, DYNAMIC], false, "+-++++"],
    ["code that shares a segment with constants is kept", "app", 50_000, [RX, RW, R], false, "++++"],
    ["a library's tables are kept", "libz.so.1", 50_000, [R, RX, R, RW, DYNAMIC], false, "+--++-"],
    ["a library's tables are kept where they follow its code", "libz.so", 50_000, [RX, R, DYNAMIC], false, "-++-"],
    ["a loader counts as a program", "ld-linux-x86-64.so.2", 50_000, [R, RX, R, DYNAMIC], false, "+-+++"],
    ["a large static program's constants are left out", "app", 3 * MiB, [RX, R, RW], false, "--+-"],
    ["those constants are kept for a baseline", "app", 3 * MiB, [RX, R, RW], true, "-+++"],
  ])("%s", async (_, name, size, segments, programStrings, expected) => {
    const { isAtHand } = await layerOf({ [name]: withSegments(size, segments) }, 7777, { programStrings });
    const parts = [...expected].map((_, index) => isAtHand([name, index * size, size]));
    expect(parts).toEqual([...expected].map((mark) => mark === "+"));
    expect(isAtHand([name, 0, 4096])).toBe(true);
  });

  test("all but the code is searched for strings, with no second reading", async () => {
    const bytes = withSegments(50_000, [RX, R, RX, RW]);
    const { fileAt } = await layerOf({ app: bytes });
    const data = Buffer.concat([bytes.subarray(0, 4096), bytes.subarray(50_000, 100_000), bytes.subarray(150_000)]);
    expect(readData(fileAt("app"), MiB).equals(data)).toBe(true);
    expect(readData(fileAt("app"), 5000).equals(data.subarray(0, 5000))).toBe(true);
  });

  test("any range has the right bytes, whatever its headers say", async () => {
    const damage = fc.array(fc.tuple(fc.integer({ min: 4, max: 340 }), fc.nat(255)), { maxLength: 8 });
    await fc.assert(
      fc.asyncProperty(fc.constantFrom("app", "libz.so"), damage, fc.nat(60_000), async (name, changes, start) => {
        const bytes = withSegments(10_000, [R, RX, R, RW, DYNAMIC]);
        for (const [at, value] of changes) bytes[at] = value;
        const { read, fileAt } = await layerOf({ [name]: bytes }, 3000);
        expect((await withContents(() => read(name, start, 9000))).equals(bytes.subarray(start, start + 9000))).toBe(
          true,
        );
        expect((await withContents(() => readData(fileAt(name), MiB))).length).toBeLessThanOrEqual(bytes.length);
      }),
      { numRuns: 200 },
    );
  });
});

test("any range of any file has the right bytes, however the layer was cut into pieces", async () => {
  const files = fc.array(fc.tuple(fc.constantFrom("\x7fELF", "#!", "\0", "a".repeat(5000)), fc.nat(12_000)), {
    minLength: 1,
  });
  const reads = fc.array(fc.tuple(fc.nat(), fc.nat(13_000), fc.nat(13_000)), { minLength: 10, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(files, fc.integer({ min: 50, max: 9000 }), reads, async (specs, pieceSize, ranges) => {
      const contents = specs.map(([head, size]) => starting(head, size));
      const { read } = await layerOf(contents, pieceSize);
      for (const [pick, start, length] of ranges) {
        const index = pick % contents.length;
        const bytes = await withContents(() => read(String(index), start, length));
        expect(bytes.equals(contents[index].subarray(start, start + length))).toBe(true);
      }
    }),
    { numRuns: 60 },
  );
});

test("a check that goes through many data files costs few more readings", async () => {
  const contents = Array.from({ length: 200 }, (_, at) => starting("\0", 5000 + 500 * at));
  const layer = await layerOf(contents);
  const all = await withContents(() => contents.map((_, at) => layer.read(String(at), 0, MiB)));
  expect(Buffer.concat(all).equals(Buffer.concat(contents))).toBe(true);
  expect(layer.readings).toBeLessThan(8);
});

describe("no catch can hide a miss", () => {
  const data = starting("\0", 9000);
  const lastByte = (node) => {
    try {
      return readFile(node, 8999, 1)[0];
    } catch {
      return "damaged";
    }
  };

  test("in a step that returns, or that throws an error of its own", async () => {
    const { fileAt } = await layerOf({ a: data, b: data });
    expect(await withContents(() => lastByte(fileAt("a")))).toBe(data.at(-1));
    expect(await withContents(() => lastByte(fileAt("b")).toFixed())).toBe(String(data.at(-1)));
  });

  test("in a parser whose result is remembered", async () => {
    const [{ fileAt }, parse] = [await layerOf({ data }), oncePerFile(lastByte)];
    expect(await withContents(() => parse(fileAt("data")))).toBe(data.at(-1));
  });

  test("outside any step, where it stops the run", async () => {
    const { fileAt, context } = await layerOf({ data });
    lastByte(fileAt("data"));
    expect(context.signal.reason.message).toMatch(/was not kept/);
  });
});

test("a layer that has changed by its second reading is refused", async () => {
  const compress = (bytes) => gzipSync(bytes, { level: 0 });
  const [built, other] = [1, 2].map(() => image({ layers: [[file("data", starting("\0", 9000))]], compress }));
  const [context, layout] = [newContext(), nameOf(built)];
  const [tree] = (await new Unpacker(context).unpack(await openFiles(context, layout))).values();
  writeFileSync(join(layout, blobPath(built.layers[0].descriptor.digest)), other.layers[0].bytes);
  await expect(withContents(() => readFile(new View(tree).file("/data"), 0, 9000))).rejects.toThrow(
    "cannot read the layer of /data again: it has changed since it was first read",
  );
});
