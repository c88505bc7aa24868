import { once } from "node:events";
import http from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { folder } from "./scratch.js";

/**
 * Stands before a real engine and makes it slow: the first request that `isSlow` picks is taken in whole, held, and
 * then carried out, whether or not its sender still waits. Like an engine, it refuses a removal that is under way.
 */
export async function startSlowEngine(engineUrl, isSlow, delayMs = 1500) {
  const socketPath = engineUrl.replace("unix://", "");
  const [reached, finished] = [deferred(), deferred()];
  let isArmed = true;
  let held;
  const server = http.createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    if (held === `DELETE ${path}` && method === "DELETE")
      return response.writeHead(409).end('{"message":"removal is already in progress"}');
    const isHeld = isArmed && isSlow(`${method} ${path}`);
    if (isHeld) {
      isArmed = false;
      held = `${method} ${path}`;
      reached.resolve();
      if (delayMs === Number.POSITIVE_INFINITY) return;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
    const onward = http.request({ socketPath, method, path, headers, agent: false }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("data", (chunk) => response.write(chunk));
      answer.on("error", () => {});
      answer.on("close", () => {
        response.end();
        if (isHeld) finished.resolve();
      });
    });
    onward.on("error", () => response.destroy()).end(body);
  });
  // The relay's standard input takes over the connection.
  server.on("upgrade", ({ method, url, headers }, socket, head) => {
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const onward = connect(socketPath);
    onward.write(`${method} ${url} HTTP/1.1\r\n${lines.join("")}\r\n${head}`);
    pipeline(socket, onward, socket, () => {});
  });
  const path = join(folder(), "slow.sock");
  await once(server.listen(path), "listening");
  const stop = () => server.close().closeAllConnections();
  return { url: `unix://${path}`, reached: reached.promise, finished: finished.promise, stop };
}

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => Object.assign(result, { resolve }));
  return result;
}
