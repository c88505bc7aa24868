import { spawn } from "node:child_process";
import http from "node:http";
import https from "node:https";
import { Duplex, PassThrough } from "node:stream";
import type Docker from "dockerode";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import type { Endpoint } from "./endpoint.ts";

/** A dockerode client for exactly this endpoint. No API version is set, so that old and new engines both accept it. */
export async function createClient(context: RunContext, endpoint: Endpoint): Promise<Docker> {
  const settings = settingsFor(context, endpoint);
  // docker-modem lets these override its arguments, and with DEBUG prints the registry login.
  const hidden = ["DOCKER_HOST", "DOCKER_CERT_PATH", "DEBUG"].filter((name) => name in process.env);
  const saved = Object.fromEntries(hidden.map((name) => [name, process.env[name]]));
  const { default: Client } = await withoutVariables(saved, () => import("dockerode"));
  return withoutVariables(saved, () => new Client(settings));
}

async function withoutVariables<T>(saved: NodeJS.ProcessEnv, task: () => T | Promise<T>): Promise<T> {
  for (const name of Object.keys(saved)) delete process.env[name];
  try {
    return await task();
  } finally {
    Object.assign(process.env, saved);
  }
}

function settingsFor(context: RunContext, { url, tls }: Endpoint): Docker.DockerOptions & { agent?: http.Agent } {
  const [, scheme, rest = ""] = /^(\w+):\/\/(.*)$/s.exec(url) ?? [];
  if (scheme === "unix" || scheme === "npipe") return { socketPath: rest || "/var/run/docker.sock" };
  if (!URL.canParse(url) || !/^(tcp|https?|ssh)$/.test(scheme ?? "")) {
    throw new GateError(`"${url}" is not an engine's address: use unix://, tcp:// or ssh://`);
  }
  const address = new URL(url);
  if (scheme === "ssh") return { protocol: "http", host: "localhost", port: 80, agent: sshAgent(context, address) };
  const port = Number(address.port) || (tls ? 2376 : 2375);
  if (!tls && scheme !== "https") return { protocol: "http", host: address.hostname, port };
  return { protocol: "https", host: address.hostname, port, agent: new https.Agent(tls) };
}

/** Like the docker command, goes through the user's own ssh, with its keys and known hosts. */
function sshAgent(context: RunContext, { username, hostname, port }: URL): http.Agent {
  const args = [...(username ? ["-l", username] : []), ...(port ? ["-p", port] : []), "--", hostname];
  const createConnection = (): Duplex => {
    const child = spawn("ssh", [...args, "docker", "system", "dial-stdio"]);
    // The connection outlives ssh's pipes until ssh has ended, so that its own words become the error.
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
