import { BlockList, isIP } from "node:net";
import { GateError } from "../foundation/errors.ts";

const bare = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");
const portOf = (url: URL): string => url.port || (url.protocol === "https:" ? "443" : "80");

export function isLoopback({ hostname }: URL): boolean {
  return hostname === "localhost" || hostname === "[::1]" || (isIP(hostname) === 4 && hostname.startsWith("127."));
}

/** Whether plain HTTP and unverified TLS are allowed. An entry without a port covers every port. */
export function isInsecure(url: URL, allowed: string[]): boolean {
  return isLoopback(url) || allowed.includes(url.hostname) || allowed.includes(`${url.hostname}:${portOf(url)}`);
}

/** The proxy for a URL, by the rules that Docker and Podman follow. Node has none of its own. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || "";
  const variable = url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = read(variable);
  const exceptions = read("NO_PROXY")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (!proxy || isLoopback(url) || exceptions.some((entry) => covers(entry, url))) return undefined;
  const address = proxy.includes("://") ? proxy : `http://${proxy}`;
  // The value is not shown, because it may contain a password.
  if (!URL.canParse(address))
    throw new GateError(`${variable} is not a valid URL. In a password, write # as %23, / as %2F and ? as %3F`);
  return new URL(address);
}

function covers(entry: string, url: URL): boolean {
  const host = bare(url.hostname);
  if (entry === "*" || bare(entry) === host) return true;
  const [network = "", bits] = entry.split("/");
  if (bits !== undefined) {
    const family = isIP(network) === 6 ? "ipv6" : "ipv4";
    if (!isIP(network) || !(Number(bits) <= (family === "ipv6" ? 128 : 32))) return false;
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return isIP(host) === isIP(network) && range.check(host, family);
  }
  const [, name = "", port] = /^\*?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== portOf(url)) return false;
  return host === bare(name) || host.endsWith(name.startsWith(".") ? name : `.${name}`);
}
