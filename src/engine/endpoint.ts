import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { GateError } from "../foundation/errors.ts";
import { asObject, asString } from "../foundation/json.ts";
import { dockerConfigFolder, readConfigFile } from "../registry/config-files.ts";

export interface Endpoint {
  url: string;
  /** The user did not ask for this engine, so it is not an error if it is missing. */
  isDefault: boolean;
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer; rejectUnauthorized: boolean };
}

/** Chooses as the docker command does. dockerode does not support contexts. */
export function dockerEndpoint(): Endpoint {
  const { DOCKER_HOST, DOCKER_CONTEXT, DOCKER_TLS, DOCKER_TLS_VERIFY, DOCKER_CERT_PATH, XDG_RUNTIME_DIR } = process.env;
  const folder = dockerConfigFolder();
  if (DOCKER_HOST) {
    const url = DOCKER_HOST.includes("://") ? DOCKER_HOST : `tcp://${DOCKER_HOST}`;
    if (!DOCKER_TLS && !DOCKER_TLS_VERIFY) return { url, isDefault: false };
    return { url, isDefault: false, tls: readTls(DOCKER_CERT_PATH || folder, Boolean(DOCKER_TLS_VERIFY)) };
  }
  const name = DOCKER_CONTEXT || asString(readConfigFile(join(folder, "config.json"))?.currentContext);
  if (name && name !== "default") return contextEndpoint(folder, name);

  const rootless = XDG_RUNTIME_DIR ? [join(XDG_RUNTIME_DIR, "docker.sock")] : [];
  const sockets = ["/var/run/docker.sock", ...rootless, join(homedir(), ".docker/run/docker.sock")];
  const url = process.platform === "win32" ? "npipe:////./pipe/docker_engine" : undefined;
  return { url: url ?? `unix://${sockets.find((path) => existsSync(path)) ?? sockets[0]}`, isDefault: true };
}

/** Podman's Docker-compatible socket, which exists only while its service is enabled. */
export function podmanEndpoint(): Endpoint | undefined {
  const { CONTAINER_HOST, XDG_RUNTIME_DIR } = process.env;
  if (CONTAINER_HOST) return { url: CONTAINER_HOST, isDefault: false };
  const socket = [XDG_RUNTIME_DIR, "/run"]
    .map((base) => base && join(base, "podman/podman.sock"))
    .find((path) => path && existsSync(path));
  return socket ? { url: `unix://${socket}`, isDefault: true } : undefined;
}

function contextEndpoint(folder: string, name: string): Endpoint {
  const id = createHash("sha256").update(name).digest("hex");
  const meta = readConfigFile(join(folder, "contexts/meta", id, "meta.json"));
  const { Host, SkipTLSVerify } = asObject(asObject(meta?.Endpoints).docker);
  if (typeof Host !== "string") throw new GateError(`the Docker context "${name}" does not exist`);
  const certificates = join(folder, "contexts/tls", id, "docker");
  if (!existsSync(certificates) && !SkipTLSVerify) return { url: Host, isDefault: false };
  return { url: Host, isDefault: false, tls: readTls(certificates, !SkipTLSVerify) };
}

function readTls(folder: string, rejectUnauthorized: boolean): NonNullable<Endpoint["tls"]> {
  const present = ["ca", "cert", "key"].filter((name) => existsSync(join(folder, `${name}.pem`)));
  const files = Object.fromEntries(present.map((name) => [name, readFileSync(join(folder, `${name}.pem`))]));
  return { ...files, rejectUnauthorized };
}
