import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Unpacker } from "../../src/filesystem/unpacker.ts";
import { streamOf } from "../../src/foundation/bytes.ts";
import { RunContext } from "../../src/foundation/context.ts";
import { check, nameOf, silentLog } from "../support/gate.js";
import { blobPath, image } from "../support/images.js";
import { file, tar, whiteout } from "../support/tar.js";

// Each name implies 1,000 folders, so a layer of these has 100,000 entries.
const crowded = Array.from({ length: 100 }, (_, at) => file(`${at}/${"a/".repeat(1000)}f`));

test("too many entries are refused before every layer has been read", async () => {
  const waiting = [1, 2, 3, 4].map((at) => crowded.slice(at));
  const built = image({ layers: [...Array(25).fill(crowded), ...waiting, [file("last")]] });
  const layout = nameOf(built);
  const { digest, size } = built.layers.at(-1).descriptor;
  writeFileSync(join(layout, blobPath(digest)), Buffer.alloc(size, 1));
  expect((await check(layout, { files: "/last" })).error).toContain("over the limit on entries");
});

test("layers that an engine streams are refused as soon as they have too many entries together", async () => {
  const context = new RunContext(silentLog);
  onTestFinished(() => context.close());
  const { sink } = new Unpacker(context);
  // Each layer hides its folders again, so that they count but take no memory.
  const layer = tar(crowded.flatMap((entry, at) => [entry, whiteout(String(at))]));
  const send = () => sink(streamOf(layer), () => streamOf(layer));
  for (let sent = 0; sent < 19; sent++) await send();
  await expect(send()).rejects.toThrow("over the limit on entries");
});
