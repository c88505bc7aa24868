import { createPrivateKey, randomUUID, sign, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { basic } from "./logins.js";
import { sh } from "./processes.js";
import { folder } from "./scratch.js";
import { listen } from "./services.js";

/** Self-signed, for loopback and for the made-up name that a test proxy resolves to it. */
export async function makeCertificate() {
  const [certificate, key] = ["certificate.pem", "key.pem"].map((name) => join(folder(), name));
  const names = "subjectAltName=IP:127.0.0.1,DNS:registry.test";
  await sh("openssl", [
    "req",
    "-x509",
    "-newkey",
    "rsa:2048",
    "-nodes",
    "-subj",
    "/CN=test",
    "-addext",
    names,
    "-keyout",
    key,
    "-out",
    certificate,
  ]);
  return { certificate, key };
}

/** Issues the tokens of a real registry. `team+writer` and the refresh token may push; `team+reader` may only pull. */
export async function startTokenServer() {
  const { certificate, key } = await makeCertificate();
  const x5c = [new X509Certificate(readFileSync(certificate)).raw.toString("base64")];
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");

  const server = createServer(async (request, response) => {
    const body = (await request.toArray()).join("");
    const query =
      request.method === "POST" ? new URLSearchParams(body) : new URL(request.url, "http://server").searchParams;
    const isUser = (name) => request.headers.authorization === `Basic ${basic(name, "secret")}`;
    const mayPush = isUser("team+writer") || query.get("refresh_token") === "refresh-me";
    if (!mayPush && !isUser("team+reader")) return response.writeHead(401).end('{"details":"bad login"}');

    const access = query
      .getAll("scope")
      .flatMap((scopes) => scopes.split(" "))
      .map((scope) => {
        const [type, name, actions] = scope.split(":");
        return { type, name, actions: actions.split(",").filter((action) => mayPush || action === "pull") };
      });
    const now = Math.floor(Date.now() / 1000);
    const claims = {
      iss: "issuer",
      aud: "service",
      sub: "user",
      nbf: now - 10,
      iat: now,
      exp: now + 300,
      jti: randomUUID(),
      access,
    };
    const signed = `${encode({ typ: "JWT", alg: "RS256", x5c })}.${encode(claims)}`;
    const token = `${signed}.${sign("sha256", Buffer.from(signed), createPrivateKey(readFileSync(key))).toString("base64url")}`;
    response.end(JSON.stringify(request.method === "POST" ? { access_token: token } : { token }));
  });
  const realm = `http://${await listen(server)}/token`;
  return {
    settings: { token: { realm, service: "service", issuer: "issuer", rootcertbundle: certificate } },
    stop: () => server.close(),
  };
}
