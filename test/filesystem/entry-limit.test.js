import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { check, nameOf } from "../support/gate.js";
import { blobPath, image } from "../support/images.js";
import { file } from "../support/tar.js";

test("too many entries are refused before every layer has been read", async () => {
  // Each name implies 1,000 folders, and one layer in 25 places has 2,500,000.
  const crowded = Array.from({ length: 100 }, (_, at) => file(`${at}/${"a/".repeat(1000)}f`));
  const waiting = [1, 2, 3, 4].map((at) => crowded.slice(at));
  const built = image({ layers: [...Array(25).fill(crowded), ...waiting, [file("last")]] });
  const layout = nameOf(built);
  const { digest, size } = built.layers.at(-1).descriptor;
  writeFileSync(join(layout, blobPath(digest)), Buffer.alloc(size, 1));
  expect((await check(layout, { files: "/last" })).error).toContain("over the limit on entries");
});
