import { GateError } from "../foundation/errors.ts";
import { isDigest } from "./digest.ts";

export interface Repository {
  /** With its port, if any. Docker Hub is always `docker.io`. */
  host: string;
  path: string;
}

export interface Reference extends Repository {
  tag?: string;
  digest?: string;
}

export interface Tag extends Repository {
  tag: string;
  /** As the user wrote it; outputs repeat this spelling. */
  text: string;
}

export const DOCKER_HUB = "docker.io";

const HOST = /^(?:[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(?::\d{1,5})?$/i;
const COMPONENT = /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;

export function canonicalHost(host: string): string {
  const lower = host.toLowerCase();
  return ["index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"].includes(lower) ? DOCKER_HUB : lower;
}

export function parseReference(text: string): Reference {
  const reject = (why: string): never => {
    throw new GateError(`"${text}" is not a valid image reference: ${why}`);
  };
  if (text.includes("://")) reject("leave out the scheme");
  const [named = "", digest, ...extra] = text.split("@");
  if (extra.length > 0 || (digest !== undefined && !isDigest(digest))) reject("the digest is malformed");

  const colon = named.lastIndexOf(":");
  const tag = colon > named.lastIndexOf("/") ? named.slice(colon + 1) : undefined;
  if (tag !== undefined && !TAG.test(tag)) {
    reject('a tag is 1 to 128 letters, digits, "_", "." and "-", and does not start with "." or "-"');
  }
  const name = tag === undefined ? named : named.slice(0, colon);
  if (name.length > 255) reject("the name is longer than 255 characters");

  const parts = name.split("/");
  const first = parts[0] ?? "";
  const hasHost = parts.length > 1 && (/[.:]/.test(first) || first === "localhost");
  if (hasHost && !(HOST.test(first) && URL.canParse(`https://${first}`))) reject(`"${first}" is not a host name`);
  const host = hasHost ? canonicalHost(first) : DOCKER_HUB;
  const components = hasHost ? parts.slice(1) : parts;
  for (const component of components) {
    if (COMPONENT.test(component)) continue;
    if (COMPONENT.test(component.toLowerCase())) reject("repository names must be lower case");
    reject(component ? `"${component}" cannot be part of a repository name` : "a part of the name is empty");
  }
  if (host === DOCKER_HUB && components.length === 1) components.unshift("library");
  return { host, path: components.join("/"), ...(tag ? { tag } : {}), ...(digest ? { digest } : {}) };
}

export function tryReference(text: string): Reference | undefined {
  try {
    return parseReference(text);
  } catch {
    return undefined;
  }
}

/** A destination. The tag must be written in full: a bare `v1` would otherwise mean Docker Hub's `library/v1:latest`. */
export function parseTag(text: string): Tag {
  const { host, path, tag, digest } = parseReference(text);
  if (digest) throw new GateError(`"${text}" contains a digest, but a destination must be a tag`);
  if (!tag) throw new GateError(`"${text}" is not a full destination such as quay.io/team/app:v1`);
  return { host, path, tag, text };
}

export function repositoryName({ host, path }: Repository): string {
  return `${host}/${path}`;
}

export function tagName(tag: Tag): string {
  return `${repositoryName(tag)}:${tag.tag}`;
}
