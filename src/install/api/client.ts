import { once, setMaxListeners } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { text } from "node:stream/consumers";
import { connect as secure } from "node:tls";
import { withDeadline } from "../../foundation/concurrency.ts";
import type { RunContext } from "../../foundation/context.ts";
import { GateError } from "../../foundation/errors.ts";
import { asObject, asString, type JsonObject, tryJson } from "../../foundation/json.ts";

export type Method = "GET" | "POST" | "PATCH" | "DELETE";

export interface ApiAnswer {
  code: number;
  ok: boolean;
  body: JsonObject;
  /** Why it was refused. */
  message: string;
}

/** How the API server is reached, and who asks. */
export interface ApiAccess {
  connect(): Promise<Duplex>;
  authority: string;
  token: string;
}

/** The API server of one throw-away control plane. It can reach no other. */
export class Api {
  private readonly agent = new Agent({ keepAlive: true });
  private readonly stopper = new AbortController();

  constructor(
    readonly context: RunContext,
    private readonly access: ApiAccess,
  ) {
    this.agent.createConnection = (_options, done) => {
      const open = (socket: Duplex): Duplex => secure({ socket, ca: access.authority, servername: "kubernetes" });
      access.connect().then(
        (socket) => done?.(null, open(socket)),
        (error: Error) => done?.(error, undefined as never),
      );
      return undefined;
    };
    setMaxListeners(0, this.signal);
    context.signal.addEventListener("abort", () => this.close());
  }

  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  /** A refusal is an answer too. PATCH sends a JSON merge patch. */
  async send(method: Method, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<ApiAnswer> {
    const exchange = async (): Promise<ApiAnswer> => {
      const response = await this.open(method, path, body, headers);
      const [code, said] = [response.statusCode ?? 0, await text(response)];
      const parsed = asObject(tryJson(said));
      return { code, ok: code < 300, body: parsed, message: code < 300 ? "" : (asString(parsed.message) ?? said) };
    };
    const { stallMs } = this.context.patience;
    return withDeadline(
      exchange(),
      stallMs,
      () => new GateError(`the API server sent nothing for ${stallMs / 1000} s`),
    );
  }

  /** For what the trial itself needs. A refusal then says nothing about the release. */
  async demand<T = JsonObject>(method: Method, path: string, body?: unknown, headers?: Record<string, string>) {
    const { ok, body: answer, message } = await this.send(method, path, body, headers);
    if (!ok) throw new GateError(`the trial's API server refused ${method} ${path}: ${message}`);
    return answer as T;
  }

  /** First each object that exists, and then each change. It ends when the server closes it. */
  async *watch<T>(collection: string): AsyncIterable<{ type: string; object: T }> {
    const response = await this.open("GET", `${collection}?watch=1&resourceVersion=0`);
    for await (const line of createInterface({ input: response }))
      if (response.statusCode === 200) yield JSON.parse(line);
  }

  close(): void {
    this.stopper.abort();
    this.agent.destroy();
  }

  private async open(method: Method, path: string, body?: unknown, more = {}): Promise<IncomingMessage> {
    this.signal.throwIfAborted();
    const content = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      // Without it, Node sends the body of a DELETE as if it were the next request.
      "content-length": Buffer.byteLength(content),
      authorization: `Bearer ${this.access.token}`,
      "content-type": method === "PATCH" ? "application/merge-patch+json" : "application/json",
      "user-agent": "imagegate",
      ...more,
    };
    const sent = request({ agent: this.agent, host: "kubernetes", method, path, headers }).on("error", () => {});
    sent.end(content);
    return (await once(sent, "response"))[0];
  }
}
