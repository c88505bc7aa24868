import { createInterface } from "node:readline";
import { type Duplex, Readable } from "node:stream";
import type Docker from "dockerode";
import { type ByteStream, CHUNK_SIZE } from "../foundation/bytes.ts";
import { withDeadline } from "../foundation/concurrency.ts";
import type { RunContext } from "../foundation/context.ts";
import { errorCode, GateError, reasonOf } from "../foundation/errors.ts";
import { asObject, asString, type JsonObject, tryJson } from "../foundation/json.ts";
import { readAhead } from "../foundation/read-ahead.ts";
import type { Login } from "../registry/credentials.ts";
import { type Connection, connect } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";

export class EngineDownError extends GateError {}

export interface EngineImage {
  id: string;
  repoTags: string[];
  repoDigests: string[];
}

/** Docker's API, or Podman's copy of it. Every call has a time limit, and every failure a plain message. */
export class DockerEngine {
  private constructor(
    readonly context: RunContext,
    readonly url: string,
    private readonly connection: Connection,
  ) {}

  get client(): Docker {
    return this.connection.client;
  }

  static async connect(context: RunContext, endpoint: Endpoint): Promise<DockerEngine> {
    return new DockerEngine(context, endpoint.url, await connect(context, endpoint));
  }

  async inspect(name: string): Promise<EngineImage | undefined> {
    try {
      const { Id, RepoTags, RepoDigests } = await this.answer(this.client.getImage(name).inspect());
      if (typeof Id !== "string") throw new GateError(`${this.url} does not answer like a Docker engine`);
      return { id: Id, repoTags: RepoTags ?? [], repoDigests: RepoDigests ?? [] };
    } catch (error) {
      if (error instanceof Error && asObject(error.cause).statusCode === 404) return undefined;
      throw error;
    }
  }

  /** A failure after the first byte is appended to the tar as JSON, so the end is watched for one. */
  async *save(id: string): ByteStream {
    let last: Buffer[] = [];
    for await (const chunk of this.stream(this.client.getImage(id).get())) {
      last = [...last.slice(-1), chunk];
      yield chunk;
    }
    const tail = Buffer.concat(last).subarray(-4096).toString();
    const problem = problemIn(asObject(tryJson(tail.slice(tail.lastIndexOf('{"error')))));
    if (problem) throw new GateError(problem);
  }

  async tag(id: string, repo: string, tag: string): Promise<void> {
    await this.answer(this.client.getImage(id).tag({ repo, tag }));
  }

  /** The engine's messages while it pushes one tag. */
  push(repository: string, tag: string, host: string, login: Login | undefined): AsyncIterable<JsonObject> {
    const authconfig = authConfigOf(host, login);
    return this.messages(this.client.getImage(repository).push({ tag, authconfig }));
  }

  pull(reference: string, host: string, login: Login | undefined): AsyncIterable<JsonObject> {
    return this.messages(this.client.pull(reference, { authconfig: authConfigOf(host, login) }));
  }

  load(archive: ByteStream): AsyncIterable<JsonObject> {
    return this.messages(this.client.loadImage(Readable.from(archive), { quiet: true }));
  }

  /** A container's standard input, and its output in the engine's frames. It is closed when the run ends. */
  async attach(container: string): Promise<Duplex> {
    const stream = await this.answer(
      this.connection.upgrade(`/containers/${container}/attach?stream=1&stdin=1&stdout=1&stderr=1`),
    );
    const withdraw = this.context.defer(() => stream.destroy());
    return stream
      .on("error", () => {})
      .once("end", () => stream.destroy())
      .once("close", withdraw);
  }

  /** Waits for one call, for as long as an engine may stall. */
  async answer<T>(call: Promise<T>, limitMs = this.context.patience.stallMs): Promise<T> {
    try {
      return await withDeadline(call, limitMs, () => this.stalled(limitMs));
    } catch (error) {
      throw this.explain(error);
    }
  }

  private async *stream(call: Promise<NodeJS.ReadableStream>): ByteStream {
    const response = (await this.answer(call)) as Readable;
    const withdraw = this.context.defer(() => response.destroy());
    const { stallMs } = this.context.patience;
    let isWaiting = true;
    const timer = setTimeout(() => isWaiting && response.destroy(this.stalled(stallMs)), stallMs).unref();
    try {
      for await (const chunk of readAhead(response, 4 * CHUNK_SIZE)) {
        isWaiting = false;
        yield chunk;
        isWaiting = true;
        timer.refresh();
      }
    } catch (error) {
      throw this.explain(error);
    } finally {
      clearTimeout(timer);
      withdraw();
    }
  }

  private stalled(limitMs: number): GateError {
    return new GateError(`the engine at ${this.url} stalled: nothing came for ${limitMs / 1000} s`);
  }

  /** A failure arrives as a line inside a 200 response, which dockerode's followProgress reports as success. */
  private async *messages(call: Promise<NodeJS.ReadableStream>): AsyncIterable<JsonObject> {
    const parse = (line: string): JsonObject => {
      const message = asObject(
        tryJson(line) ?? { error: `the engine's answer is not valid JSON: ${line.slice(0, 200)}` },
      );
      const problem = problemIn(message);
      if (problem) throw new GateError(problem);
      return message;
    };
    const input = Readable.from(this.stream(call));
    try {
      for await (const line of createInterface({ input, crlfDelay: Infinity })) if (line.trim()) yield parse(line);
    } finally {
      input.on("error", () => {}).destroy();
    }
  }

  private explain(error: unknown): GateError {
    if (error instanceof GateError) return error;
    const code = errorCode(error);
    if (code === "ENOENT" || code === "ECONNREFUSED") {
      return new EngineDownError(`no Docker engine answers at ${this.url}. Start it, or set DOCKER_HOST`);
    }
    const reason = reasonOf(error).replace(/^\(HTTP code \d+\) .*? - /, "");
    return new GateError(code ? `the engine at ${this.url}: ${reason}` : reason, { cause: error });
  }
}

/** Docker 20.10 refuses a push without this header, even to an open registry. */
export function authConfigOf(host: string, login: Login | undefined): Docker.AuthConfig {
  const secret = login?.identityToken ? { identitytoken: login.identityToken } : login;
  return { serveraddress: host, ...secret } as Docker.AuthConfig;
}

function problemIn(message: JsonObject): string | undefined {
  if (!message.errorDetail && !message.error) return undefined;
  return asString(asObject(message.errorDetail).message) || asString(message.error) || "the engine reported an error";
}
