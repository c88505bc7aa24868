import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { asObject, asString, asStringMap, type JsonObject, tryJson } from "../foundation/json.ts";
import { findProgram, runProgram } from "../foundation/programs.ts";
import { canonicalHost, DOCKER_HUB, type Repository, repositoryName } from "../oci/reference.ts";
import { loginFiles, parseConfigText, readConfigFile } from "./config-files.ts";

export interface Login {
  username: string;
  password: string;
  /** An OAuth refresh token, used in place of the password. */
  identityToken?: string;
}

/** Whose login files come first. */
export type LoginOrder = "docker" | "podman";

/** What engines and credential helpers call a registry. */
export function serverAddressOf({ host }: Repository): string {
  return host === DOCKER_HUB ? "https://index.docker.io/v1/" : host;
}

/** The login that `docker login` or `podman login` left for a repository. */
export async function findLogin(
  context: RunContext,
  repository: Repository,
  prefer: LoginOrder = "podman",
): Promise<Login | undefined> {
  for (const config of configs(prefer)) {
    const login = await loginFrom(context, config, repository);
    if (!login) continue;
    for (const secret of [login.password, login.identityToken, login.password && basicToken(login)]) {
      if (secret) context.log.secret(secret);
    }
    return login;
  }
  return undefined;
}

export function basicToken({ username, password }: Login): string {
  return Buffer.from(`${username}:${password}`).toString("base64");
}

function* configs(prefer: LoginOrder): Iterable<JsonObject> {
  if (process.env.DOCKER_AUTH_CONFIG) yield parseConfigText(process.env.DOCKER_AUTH_CONFIG, "DOCKER_AUTH_CONFIG");
  const { docker, podman } = loginFiles();
  for (const path of prefer === "docker" ? [...docker, ...podman] : [...podman, ...docker]) {
    yield readConfigFile(path) ?? {};
  }
}

async function loginFrom(context: RunContext, config: JsonObject, repository: Repository): Promise<Login | undefined> {
  const helpers = Object.entries(asStringMap(config.credHelpers));
  const helper = helpers.find(([key]) => scopeOf(key) === repository.host)?.[1] ?? asString(config.credsStore);
  // With a store set, Docker does not fall back on `auths`.
  if (helper) return askHelper(context, helper, serverAddressOf(repository));

  const name = `${repositoryName(repository)}/`;
  return Object.entries(asObject(config.auths))
    .filter(([key]) => name.startsWith(`${scopeOf(key)}/`))
    .sort(([one], [other]) => scopeOf(other).length - scopeOf(one).length || one.length - other.length)
    .map(([, entry]) => parseEntry(asStringMap(entry)))
    .find(Boolean);
}

/** Docker's keys may be URLs, which count by host. Podman's may add a namespace or a repository. */
function scopeOf(key: string): string {
  const [host = "", ...path] = key
    .replace(/^https?:\/\//, "")
    .split("/")
    .filter(Boolean);
  const isUrl = key.includes("://") || /\/v[12]\/$/.test(key);
  return [canonicalHost(host), ...(isUrl ? [] : path)].join("/");
}

function parseEntry(entry: Record<string, string>): Login | undefined {
  const [name = "", ...rest] = Buffer.from(entry.auth ?? "", "base64")
    .toString()
    .split(":");
  const username = name || (entry.username ?? "");
  const password = rest.join(":") || (entry.password ?? "");
  if (entry.identitytoken) return { username, password, identityToken: entry.identitytoken };
  return username ? { username, password } : undefined;
}

async function askHelper(context: RunContext, helper: string, server: string): Promise<Login | undefined> {
  const name = `docker-credential-${helper}`;
  const path = /^[\w.-]+$/.test(helper) ? findProgram(name) : undefined;
  if (!path) throw new GateError(`the credential helper ${name} is not on PATH`);
  const { ok, stdout, errorText } = await runProgram(context, path, ["get"], { input: server });
  if (!ok && /credentials not found/i.test(stdout + errorText)) return undefined;
  // Helpers print errors on stdout. Output that looks like a login is never shown.
  if (!ok)
    throw new GateError(`${name} failed: ${(!stdout.includes("{") && stdout.trim().slice(0, 300)) || errorText}`);
  const answer = tryJson(stdout);
  if (answer === undefined) throw new GateError(`${name} did not answer in JSON`);
  const { Username: username = "", Secret: secret = "" } = asStringMap(answer);
  if (!secret) return undefined;
  return username === "<token>" ? { username, password: "", identityToken: secret } : { username, password: secret };
}
