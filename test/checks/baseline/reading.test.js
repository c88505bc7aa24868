import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { elf } from "../../support/elf.js";
import { check, nameOf } from "../../support/gate.js";
import { blobPath, image } from "../../support/images.js";
import { startMemoryRegistry } from "../../support/memory-registry.js";
import { file, program } from "../../support/tar.js";

const base = [file("etc/motd", "base")];
const release = (text) => image({ layers: [base, [program("app", elf({ text }))]], Entrypoint: ["/app"] });
const [previous, current] = [release("one"), release("two")];

test("the baseline is read while the image is, and a layer that they share only once", async () => {
  const [shared, own] = previous.layers.map(({ descriptor }) => descriptor.digest);
  let release;
  const baselineHasCome = new Promise((resolve) => {
    release = resolve;
  });
  // The image's base layer arrives only after the baseline's own layer has been asked for.
  const registry = await startMemoryRegistry(async ({ method, url }) => {
    if (method === "GET" && url.pathname.endsWith(own)) release();
    if (method === "GET" && url.pathname.endsWith(shared)) await baselineHasCome;
  });
  onTestFinished(() => registry.stop());
  const [v1, v2] = ["v1", "v2"].map((tag) => `${registry.host}/app:${tag}`);
  await check(previous, { push: true, tags: v1 });
  await check(current, { push: true, tags: v2 });

  const report = await check(`docker://${v2}`, { baseline: `docker://${v1}` }, { stallMs: 3000 });
  expect(report).toMatchObject({ result: "passed", findings: [] });
  expect(registry.requests.filter(({ method, url }) => method === "GET" && url.pathname.endsWith(shared))).toHaveLength(
    1,
  );
});

test("if neither can be read, the error is about the image", async () => {
  const layout = nameOf(current);
  const { digest, size } = current.layers[0].descriptor;
  writeFileSync(join(layout, blobPath(digest)), Buffer.alloc(size, 1));
  for (const baseline of [nameOf(previous), join(layout, "absent")])
    expect((await check(layout, { baseline })).error).toMatch(/^cannot read .*layer 1/);
});
