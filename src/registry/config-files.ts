import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { errorCode, failure, GateError } from "../foundation/errors.ts";
import { isObject, type JsonObject, tryJson } from "../foundation/json.ts";

export function dockerConfigFolder(): string {
  return process.env.DOCKER_CONFIG || join(homedir(), ".docker");
}

/** Where `docker login` and `podman login` write. A variable that names a file replaces that tool's defaults. */
export function loginFiles(): { docker: string[]; podman: string[] } {
  const { REGISTRY_AUTH_FILE, DOCKER_CONFIG, XDG_RUNTIME_DIR, XDG_CONFIG_HOME } = process.env;
  const docker = [join(dockerConfigFolder(), "config.json")];
  if (REGISTRY_AUTH_FILE) return { docker, podman: [REGISTRY_AUTH_FILE] };
  if (DOCKER_CONFIG) return { docker, podman: [] };
  const uid = process.getuid?.() ?? 0;
  const runtime = XDG_RUNTIME_DIR
    ? [join(XDG_RUNTIME_DIR, "containers/auth.json")]
    : [`/run/containers/${uid}/auth.json`, `/run/user/${uid}/containers/auth.json`];
  return { docker, podman: [...runtime, join(XDG_CONFIG_HOME || join(homedir(), ".config"), "containers/auth.json")] };
}

export function readConfigFile(path: string): JsonObject | undefined {
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    // Podman's folder under /run is accessible only to root.
    const isRootOnlyDefault = errorCode(error) === "EACCES" && path.startsWith("/run/");
    if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR" || isRootOnlyDefault) return undefined;
    throw failure(`cannot read ${path}`, error);
  }
  return parseConfigText(text, path);
}

/** The parser's own message is not shown: it quotes the text, which holds passwords. */
export function parseConfigText(text: string, where: string): JsonObject {
  const config = text.trim() ? tryJson(text) : {};
  if (!isObject(config)) throw new GateError(`${where} is not a valid JSON object`);
  return config;
}
