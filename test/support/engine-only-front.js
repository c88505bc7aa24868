import { createServer, request } from "node:http";
import { onTestFinished } from "vitest";
import { listen } from "./services.js";

/** A second address of a registry, which drops every request of imagegate and passes on those of an engine. */
export async function startEngineOnlyFront(registryHost) {
  const server = createServer((incoming, response) => {
    const { url, method, headers, socket } = incoming;
    if (headers["user-agent"] === "imagegate") return socket.destroy();
    const onward = request(`http://${registryHost}${url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.on("error", () => onward.destroy()).pipe(onward.on("error", () => socket.destroy()));
  });
  onTestFinished(() => server.close().closeAllConnections());
  return listen(server);
}
