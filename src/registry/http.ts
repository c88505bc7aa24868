import http from "node:http";
import https from "node:https";
import { pipeline } from "node:stream/promises";
import { type ByteStream, CHUNK_SIZE } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { errorCode, GateError, reasonOf } from "../foundation/errors.ts";
import { readAhead } from "../foundation/read-ahead.ts";
import { isInsecure, proxyFor } from "./hosts.ts";

export interface HttpRequest {
  method: "GET" | "HEAD" | "POST" | "PUT";
  url: URL;
  headers?: Record<string, string>;
  /** A stream is opened again for each attempt. */
  body?: Buffer | { size: number; open(): ByteStream };
  /** Sent to this origin alone, wherever redirects lead. */
  authorization?: { origin: string; value: string } | undefined;
}

export interface HttpResponse {
  status: number;
  headers: http.IncomingHttpHeaders;
  /** The address that finally answered. */
  url: URL;
  body: ByteStream;
  discard(): void;
}

const PLAIN_HTTP_ADVICE = "On a network that you trust with your login, list it in insecure-registries";

/** The connection failed. Unlike a refusal, that may be worth another try. */
export class NetworkError extends GateError {
  readonly code: string;

  constructor(url: URL, cause: unknown) {
    const code = errorCode(cause) ?? "";
    const advice = /CERT|SIGNATURE/.test(code)
      ? ". If the registry has a private CA, trust it with NODE_EXTRA_CA_CERTS"
      : "";
    const reason = isNotTls(code) ? `it does not support HTTPS. ${PLAIN_HTTP_ADVICE}` : "";
    super(`${url.host}: ${reason || reasonOf(cause) || code}${advice}`, { cause });
    this.code = code;
  }

  get isTemporary(): boolean {
    return !isNotTls(this.code) && !/CERT|SIGNATURE|ENOTFOUND|PROXY_REFUSED/.test(this.code);
  }
}

const isNotTls = (code: string): boolean => code === "EPROTO" || code.startsWith("ERR_SSL_");

const MOST_REDIRECTS = 10;

/** HTTP on node:http. fetch would keep an upload in memory, decode blobs, and ignore proxies. */
export class HttpClient {
  private readonly agents = new Map<string, http.Agent>();

  constructor(
    private readonly context: RunContext,
    readonly insecure: string[],
  ) {
    context.defer(() => {
      for (const agent of this.agents.values()) agent.destroy();
    });
  }

  async send(first: HttpRequest): Promise<HttpResponse> {
    let request = first;
    for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
      const response = await this.exchange(request);
      const { location } = response.headers;
      if (![301, 302, 303, 307, 308].includes(response.status) || !location) return response;
      response.discard();
      const url = locationOf(response);
      // A form holds a refresh token, so like a header it must not follow a redirect.
      if (request.method === "POST" && request.body && url.origin !== request.url.origin) {
        throw new GateError(`${request.url.host} redirects a login to ${url.host}, where it will not be sent`);
      }
      request = { ...request, url };
    }
    throw new GateError(`${first.url.host} redirects more than ${MOST_REDIRECTS} times`);
  }

  private async exchange({ method, url, headers, body, authorization }: HttpRequest): Promise<HttpResponse> {
    const insecure = isInsecure(url, this.insecure);
    if (url.protocol !== "https:" && !(url.protocol === "http:" && insecure)) {
      throw new GateError(`${url.protocol}//${url.host} is not HTTPS. ${PLAIN_HTTP_ADVICE}`);
    }
    const { signal, patience } = this.context;
    signal.throwIfAborted();
    const length = Buffer.isBuffer(body) ? body.length : (body?.size ?? 0);
    const request = (url.protocol === "https:" ? https : http).request(url, {
      method,
      signal,
      agent: await this.agentFor(url),
      rejectUnauthorized: !insecure,
      highWaterMark: CHUNK_SIZE,
      headers: {
        "user-agent": "imagegate",
        ...headers,
        ...(method === "POST" || method === "PUT" ? { "content-length": length } : {}),
        ...(authorization?.origin === url.origin ? { authorization: authorization.value } : {}),
      },
    } as https.RequestOptions);

    return new Promise((resolve, reject) => {
      let stall: Error | undefined;
      // One timer covers the proxy, the connection, the upload and the download; any progress restarts it.
      const timer = setTimeout(() => {
        stall = Object.assign(new Error(`stalled: no data for ${patience.stallMs / 1000} s`), { code: "STALLED" });
        reject(new NetworkError(url, stall));
        request.destroy(stall);
      }, patience.stallMs).unref();
      async function* watched(stream: ByteStream, onError: (error: unknown) => unknown): ByteStream {
        try {
          for await (const chunk of stream) {
            timer.refresh();
            yield chunk;
          }
        } catch (error) {
          throw onError(error);
        }
      }

      request.on("close", () => clearTimeout(timer));
      request.on("error", (error) => reject(new NetworkError(url, error)));
      // The agent passes a proxy's refusal on as if it were the registry's answer.
      request.on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
        if (statusCode === 200) return;
        const advice = "Check the proxy's rules and login, or list the registry in NO_PROXY";
        const refusal = new Error(`the proxy ${proxyFor(url)?.host} answered ${statusCode}. ${advice}`);
        reject(new NetworkError(url, Object.assign(refusal, { code: statusCode < 500 ? "PROXY_REFUSED" : "PROXY" })));
        request.destroy();
      });
      request.on("response", (response) => {
        timer.refresh();
        resolve({
          status: response.statusCode ?? 0,
          headers: response.headers,
          url,
          body: watched(readAhead(response, 4 * CHUNK_SIZE), (error) => new NetworkError(url, stall ?? error)),
          discard: () => response.on("error", () => {}).resume(),
        });
      });
      if (!body || Buffer.isBuffer(body)) request.end(body);
      else {
        // An error in the source is not a network error, and must not be retried.
        const upload = watched(body.open(), (error) => {
          reject(error);
          return error;
        });
        pipeline(upload, request).catch((error: unknown) => reject(new NetworkError(url, error)));
      }
    });
  }

  private async agentFor(url: URL): Promise<http.Agent> {
    const proxy = proxyFor(url);
    const key = `${url.protocol}${proxy ?? ""}`;
    const Proxied = proxy && (await import("https-proxy-agent")).HttpsProxyAgent;
    // A connection that still waits for the proxy is not yet destroyed by the agent.
    const viaProxy = { keepAlive: true, signal: this.context.signal };
    const Direct = url.protocol === "https:" ? https.Agent : http.Agent;
    const agent = this.agents.get(key) ?? (Proxied ? new Proxied(proxy, viaProxy) : new Direct({ keepAlive: true }));
    this.agents.set(key, agent);
    return agent;
  }
}

/** Location may be relative, or on another host. */
export function locationOf({ headers, url }: HttpResponse): URL {
  if (!headers.location || !URL.canParse(headers.location, url.href)) {
    throw new GateError(`${url.host} answered without a usable Location`);
  }
  return new URL(headers.location, url);
}
