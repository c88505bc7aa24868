import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { sha256 } from "./images.js";

/**
 * A tiny registry on loopback, for the demo and for faults that a real one will not produce on request.
 * `intercept(request, reply)` sees each request first, and returns true if it has dealt with it.
 */
export async function startMemoryRegistry(intercept = () => false) {
  const blobs = new Map();
  const manifests = new Map();
  const requests = [];

  function serve({ method, url, headers, body }, reply) {
    const [, name, kind, rest] = /^\/v2\/(.+)\/(blobs|manifests)\/(.*)$/.exec(url.pathname) ?? [];
    const key = `${name}/${rest}`;
    if (!kind) return reply(url.pathname === "/v2/" ? 200 : 404);
    if (method === "POST") return reply(202, "", { location: `${randomUUID()}?state=a%2Bb` });
    if (method === "PUT" && kind === "blobs") {
      if (sha256(body) !== url.searchParams.get("digest")) return reply(400, errors("DIGEST_INVALID"));
      blobs.set(`${name}/${sha256(body)}`, body);
      return reply(201);
    }
    if (method === "PUT") {
      for (const each of [key, `${name}/${sha256(body)}`]) manifests.set(each, { body, type: headers["content-type"] });
      return reply(201, "", { "docker-content-digest": sha256(body) });
    }
    const found = kind === "blobs" ? { body: blobs.get(key), type: "application/octet-stream" } : manifests.get(key);
    return found?.body
      ? reply(200, found.body, { "content-type": found.type })
      : reply(404, errors(`${kind.slice(0, -1).toUpperCase()}_UNKNOWN`));
  }

  const server = createServer(async (incoming, response) => {
    const chunks = await incoming.toArray().catch(() => undefined);
    if (!chunks) return;
    const { method, headers, socket } = incoming;
    const request = {
      method,
      headers,
      socket,
      response,
      url: new URL(incoming.url, `http://${headers.host}`),
      body: Buffer.concat(chunks),
    };
    const reply = (status, body = "", more = {}) => Boolean(response.writeHead(status, more).end(body));
    requests.push(request);
    if (!(await intercept(request, reply))) serve(request, reply);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));

  return {
    host: `127.0.0.1:${server.address().port}`,
    blobs,
    manifests,
    requests,
    tags: (name) =>
      [...manifests.keys()]
        .filter((key) => key.startsWith(`${name}/`) && !key.includes(":"))
        .map((key) => key.slice(name.length + 1)),
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export const errors = (code, message = code.toLowerCase().replace("_", " "), detail = undefined) =>
  JSON.stringify({ errors: [{ code, message, detail }] });
