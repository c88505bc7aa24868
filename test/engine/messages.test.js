import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DockerEngine } from "../../src/engine/docker.ts";
import { RunContext } from "../../src/foundation/context.ts";
import { silentLog } from "../support/gate.js";
import { folder } from "../support/scratch.js";

/** The messages of a push, from an engine that sends one line and then does `next`. */
async function messagesOf(next) {
  const server = createServer((_, response) => response.write('{"status":"one"}\r\n', () => next(response)));
  const path = join(folder(), "engine.sock");
  await once(server.listen(path), "listening");
  const context = new RunContext(silentLog, { stallMs: 2000 });
  try {
    const engine = await DockerEngine.connect(context, { url: `unix://${path}`, isDefault: false });
    const all = [];
    for await (const { status } of engine.push("app", "v1", "localhost", undefined)) all.push(status);
    return all;
  } finally {
    await context.close();
    server.close().closeAllConnections();
  }
}

test("a last line needs no line break", async () => {
  expect(await messagesOf((response) => response.end('{"status":"two"}'))).toEqual(["one", "two"]);
});

test.each([
  ["stalls", () => {}, /stalled/],
  ["drops the connection", (response) => response.destroy(), /dropped/],
  ["reports an error", (response) => response.write('{"errorDetail":{"message":"denied"}}\n'), /denied/],
  ["sends something else", (response) => response.end("<html>"), /not valid JSON/],
])("an engine that %s is a failure", (_, next, message) => expect(messagesOf(next)).rejects.toThrow(message));
