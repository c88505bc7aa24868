import { createServer, request } from "node:http";
import { listen } from "./services.js";

/**
 * A proxy on loopback. After `cutAt(n)`, the nth request is cut, `when` is "before" or "after" the target has acted on it.
 * Later requests do not arrive, unless the proxy `recovers`.
 */
export async function startCuttingProxy(target, { when = "after", recovers = false } = {}) {
  let [seen, nth] = [0, Number.POSITIVE_INFINITY];
  const server = createServer((incoming, response) => {
    const at = ++seen;
    if ((at === nth && when === "before") || (at > nth && !recovers)) return incoming.socket.destroy();
    const { url: path, method, headers } = incoming;
    const outgoing = request(`http://${target}`, { path, method, headers }, (answer) =>
      at === nth
        ? answer.resume() && incoming.socket.destroy()
        : answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.on("error", () => outgoing.destroy()).pipe(outgoing.on("error", () => response.destroy()));
  });
  return {
    host: await listen(server),
    cutAt(number) {
      [seen, nth] = [0, number];
    },
    wasCut: () => seen >= nth,
    stop: () => server.close().closeAllConnections(),
  };
}
