import { spawn } from "node:child_process";
import http from "node:http";
import https from "node:https";
import { Duplex, PassThrough } from "node:stream";
import { inspect } from "node:util";
import type Docker from "dockerode";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import type { Endpoint } from "./endpoint.ts";

type Settings = { protocol: "http" | "https"; agent: http.Agent } & (
  | { socketPath: string }
  | { host: string; port: number }
);

export interface Connection {
  client: Docker;
  /** A POST after which both sides use the socket as they like. dockerode would send its options into that stream. */
  upgrade(path: string): Promise<Duplex>;
}

/** A dockerode client for exactly this endpoint. No API version is set, so that old and new engines both accept it. */
export async function connect(context: RunContext, endpoint: Endpoint): Promise<Connection> {
  const settings = settingsFor(context, endpoint);
  // Not tied to the signal: smoke tests clean up after it has fired. Clean-ups run newest first, so this one is last.
  context.defer(() => settings.agent.destroy());
  const [{ default: Client }, { default: Modem }] = await Promise.all([import("dockerode"), import("docker-modem")]);
  const base = Modem.prototype as unknown as { buildRequest(options: object, ...rest: unknown[]): void };
  // Modem's constructor is left out: it reads DOCKER_HOST and DOCKER_CERT_PATH, whichever endpoint was chosen.
  const modem: unknown = Object.assign(Object.create(base), settings, {
    headers: {},
    // With DEBUG set, these options are printed, and they hold the registry login.
    buildRequest(options: object, ...rest: unknown[]): void {
      base.buildRequest.call(this, { ...options, [inspect.custom]: () => "a request" }, ...rest);
    },
  });
  return { client: new Client({ modem } as Docker.DockerOptions), upgrade: (path) => upgrade(settings, path) };
}

function upgrade({ protocol, ...address }: Settings, path: string): Promise<Duplex> {
  const headers = { connection: "Upgrade", upgrade: "tcp", "content-length": 0 };
  return new Promise((resolve, reject) => {
    (protocol === "https" ? https : http)
      .request({ ...address, path, method: "POST", headers })
      .once("upgrade", (_, socket, head) => {
        socket.unshift(head);
        resolve(socket);
      })
      .once("response", (response) =>
        reject(new GateError(`the engine answered ${response.resume().statusCode} to ${path}`)),
      )
      .once("error", reject)
      .end();
  });
}

function settingsFor(context: RunContext, { url, tls }: Endpoint): Settings {
  const [, scheme, rest = ""] = /^(\w+):\/\/(.*)$/s.exec(url) ?? [];
  if (scheme === "unix" || scheme === "npipe") {
    return { protocol: "http", socketPath: rest || "/var/run/docker.sock", agent: new http.Agent() };
  }
  if (!URL.canParse(url) || !/^(tcp|https?|ssh)$/.test(scheme ?? "")) {
    throw new GateError(`"${url}" is not an engine's address: use unix://, tcp:// or ssh://`);
  }
  const address = new URL(url);
  if (scheme === "ssh") return { protocol: "http", host: "localhost", port: 80, agent: sshAgent(context, address) };
  const port = Number(address.port) || (tls ? 2376 : 2375);
  if (!tls && scheme !== "https") return { protocol: "http", host: address.hostname, port, agent: new http.Agent() };
  return { protocol: "https", host: address.hostname, port, agent: new https.Agent(tls) };
}

/** Like the docker command, goes through the user's own ssh, with its keys and known hosts. */
function sshAgent(context: RunContext, { username, hostname, port }: URL): http.Agent {
  const args = [...(username ? ["-l", username] : []), ...(port ? ["-p", port] : []), "--", hostname];
  const createConnection = (): Duplex => {
    const child = spawn("ssh", [...args, "docker", "system", "dial-stdio"]);
    // The connection outlives ssh's pipes until ssh has ended, so that ssh's message becomes the error.
    const [readable, writable] = [child.stdout.pipe(new PassThrough(), { end: false }), new PassThrough()];
    writable.pipe(child.stdin.on("error", () => {}));
    const socket = Duplex.from({ readable, writable });
    const withdraw = context.defer(() => child.kill());
    let said = "";
    child.stderr.on("data", (chunk) => {
      said = `${said}${chunk}`.slice(-500);
    });
    child.on("error", (error) => socket.destroy(new GateError(`cannot run ssh: ${reasonOf(error)}`)));
    child.on("close", (code) => {
      withdraw();
      if (code) socket.destroy(new GateError(said.trim() || `ssh ended with ${code}`));
      else readable.end();
    });
    return socket.on("close", () => child.kill());
  };
  return Object.assign(new http.Agent(), { createConnection });
}
