// imagegate relies on more than the documented interface of these packages. They are pinned, so that an upgrade is a
// decision, and each test says what to look at if it fails.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { inspect } from "node:util";
import Modem from "docker-modem";
import { Decompress } from "fzstd";
import { parse } from "unbash";
import { expect, onTestFinished, test, vi } from "vitest";
import { Lexer, Parser } from "yaml";
import { connect } from "../src/engine/connection.ts";
import { RunContext } from "../src/foundation/context.ts";
import { silentLog } from "./support/gate.js";
import { ROOT } from "./support/processes.js";
import { folder } from "./support/scratch.js";

const read = (...path) => readFileSync(join(ROOT, ...path), "utf8");

test.each(["docker-modem", "dockerode", "fzstd", "unbash", "yaml"])("%s is pinned", (name) =>
  expect(JSON.parse(read("package.json")).devDependencies[name]).toBe(
    JSON.parse(read("node_modules", name, "package.json")).version,
  ),
);

test("engine/connection.ts: a modem works without its constructor, and all requests pass through buildRequest", async () => {
  const socket = join(folder(), "engine.sock");
  const server = http.createServer(({ url }, response) => response.end(JSON.stringify({ url })));
  await once(server.listen(socket), "listening");
  const context = new RunContext(silentLog);
  const buildRequest = vi.spyOn(Modem.prototype, "buildRequest");
  onTestFinished(() => Promise.all([context.close(), server.close(), buildRequest.mockRestore()]));

  const { client } = await connect(context, { url: `unix://${socket}` });
  expect(await client.version()).toEqual({ url: "/version" });
  expect(buildRequest.mock.calls.map(([options]) => inspect(options))).toEqual(["a request"]);
});

test("engine/connection.ts: the constructor that is left out sets nothing new", () =>
  expect(
    Object.keys(new Modem({ socketPath: "/unused" }))
      .sort()
      .join(" "),
  ).toBe(
    "agent ca cert checkServerIdentity connectionTimeout headers host key password pathPrefix port protocol socketPath sshOptions timeout username version",
  ));

test("engine/connection.ts: dockerode has the same docker-modem", () => {
  const own = createRequire(import.meta.url);
  expect(createRequire(own.resolve("dockerode")).resolve("docker-modem")).toBe(own.resolve("docker-modem"));
});

test("documents/yaml.ts: the parser shows its depth and place while it reads", () => {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex("[[[[[")) Array.from(parser.next(lexeme));
  expect([parser.stack.length, parser.offset]).toEqual([6, 5]);
});

test("startup/shell/script.ts: two errors of unbash are known by their wording", () => {
  const errorsOf = (text) => parse(text).errors.map(({ message }) => message);
  expect(errorsOf("f() echo")).toEqual([expect.stringContaining("as function body")]);
  expect(errorsOf(`${"( ".repeat(5000)}true${" )".repeat(5000)}`)[0]).toMatch(/nesting|depth/i);
});

test("archive/decompress.ts: fzstd reads a frame once it has 18 bytes", () => {
  // One raw block that holds "a", and then a skippable frame.
  const bytes = Buffer.from(`28b52ffd200109000061502a4d1818000000${"00".repeat(24)}`, "hex");
  const outputOf = (length) => {
    const pieces = [];
    new Decompress((piece) => pieces.push(Buffer.from(piece))).push(bytes.subarray(0, length));
    return Buffer.concat(pieces).toString();
  };
  expect([outputOf(17), outputOf(18)]).toEqual(["", "a"]);
});
