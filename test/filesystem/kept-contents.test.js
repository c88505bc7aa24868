import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { NotKept, withContents } from "../../src/filesystem/kept-contents.ts";
import { readLayer } from "../../src/filesystem/layer-reader.ts";
import { readFile } from "../../src/filesystem/nodes.ts";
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
async function layerOf(contents, pieceSize = MiB) {
  const bytes = tar(Object.entries(contents).map(([name, content]) => file(name, content)));
  async function* pieces() {
    for (let at = 0; at < bytes.length; at += pieceSize) yield bytes.subarray(at, at + pieceSize);
  }
  const layer = { readings: 1 };
  const again = () => {
    layer.readings++;
    return pieces();
  };
  const { root } = await readLayer(newContext(), { stream: pieces(), again, onFile() {} });
  return Object.assign(layer, { read: (name, ...range) => readFile(root.children.get(name), ...range) });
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
  };
  const { read } = await layerOf(contents);
  const isAtHand = ([name, start, length]) => {
    try {
      return read(name, start, length).equals(contents[name].subarray(start, start + length)) || "wrong bytes";
    } catch (error) {
      return error instanceof NotKept ? false : error;
    }
  };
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
  ];
  expect([kept.map(isAtHand), dropped.map(isAtHand)]).toEqual([kept.map(() => true), dropped.map(() => false)]);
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
