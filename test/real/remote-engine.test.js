import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { createServer } from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { cli } from "../support/gate.js";
import { dockerArchive } from "../support/images.js";
import { goodImage } from "../support/samples.js";
import { folder } from "../support/scratch.js";
import { docker, ENGINES, listen, withReal } from "../support/services.js";
import { makeCertificate } from "../support/token-server.js";

withReal(["DOCKER_CLASSIC", "openssl"], "an engine on another machine", () => {
  const checkThrough = (env) => cli("docker-daemon:remote:v1", [], { env });
  beforeAll(() => docker(ENGINES.classic, ["load"], { input: dockerArchive(goodImage(), ["remote:v1"]) }));

  test("over TLS, with a client certificate, and only if the engine's own is trusted", async () => {
    const [ours, stranger] = await Promise.all([makeCertificate(), makeCertificate()]);
    const [cert, key] = [readFileSync(ours.certificate), readFileSync(ours.key)];
    const front = createServer({ cert, key, ca: cert, requestCert: true }, (client) => {
      client.on("error", () => {});
      client.pipe(connect(ENGINES.classic.replace("unix://", "")).on("error", () => {})).pipe(client);
    });
    const DOCKER_HOST = `tcp://${await listen(front)}`;
    const trusting = (ca) =>
      checkThrough({
        DOCKER_HOST,
        DOCKER_TLS_VERIFY: "1",
        DOCKER_CERT_PATH: folder({ "ca.pem": ca, "cert.pem": cert, "key.pem": key }),
      });
    const [trusted, untrusted] = [await trusting(cert), await trusting(readFileSync(stranger.certificate))];
    front.close();
    expect([trusted.code, trusted.report.error]).toEqual([0, null]);
    expect([untrusted.code, untrusted.report.error]).toEqual([2, expect.stringMatching(/certificate/)]);
  });

  const throughSsh = (script) => {
    const bin = folder({ ssh: `#!/bin/sh\n${script}\n` });
    return checkThrough({ DOCKER_HOST: "ssh://me@127.0.0.1:2222", PATH: `${bin}:${process.env.PATH}` });
  };

  test("over ssh, here a stand-in that runs the remote command itself", async () => {
    const { code, report } = await throughSsh(
      `[ "$1 $2 $3 $4 $5 $6" = "-l me -p 2222 -- 127.0.0.1" ] || exit 1\nshift 6\nDOCKER_HOST=${ENGINES.classic} exec "$@"`,
    );
    expect([code, report.error]).toEqual([0, null]);
  });

  test("tells why ssh failed", async () => {
    const { code, report } = await throughSsh('echo "me@127.0.0.1: Permission denied (publickey)." >&2; exit 255');
    expect([code, report.error]).toEqual([2, expect.stringContaining("Permission denied (publickey)")]);
  });
});
