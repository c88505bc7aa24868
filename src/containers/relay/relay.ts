import { Duplex, Writable } from "node:stream";
import { getSystemErrorName } from "node:util";
import { GateError } from "../../foundation/errors.ts";

/** In the same order as in relay.c. */
const OPERATIONS = [
  "connect",
  "listen",
  "accept",
  "open",
  "read",
  "send",
  "shutDown",
  "close",
  "waitToRead",
  "waitToSend",
  "freeMebibytes",
  "list",
] as const;

const MOST_BYTES = 65536;
const REPLY_HEADER = 12;
/** Linux's numbers, whatever system this process runs on. */
const [EAGAIN, AF_INET, AF_INET6] = [11, 2, 10];

interface Reply {
  result: number;
  data: Buffer;
}

export interface Address {
  /** An IPv4 address, or ::1. */
  host: string;
  port: number;
}

/** Sockets and files inside a container that has no network, through relay.c on that container's standard streams. */
export class Relay {
  private readonly pending = new Map<number, { resolve(reply: Reply): void; reject(error: Error): void }>();
  private lastTag = 0;
  private received = Buffer.alloc(0);
  private failure: Error | undefined;

  /** Takes the program's standard output. */
  readonly replies = new Writable({
    write: (chunk: Buffer, _encoding, done) => {
      this.receive(chunk);
      done();
    },
  });

  /** `requests` is its standard input. */
  constructor(private readonly requests: Writable) {
    requests.on("error", () => {}).once("close", () => this.stop());
  }

  /** It rejects if nothing listens there. */
  async connect(address: Address): Promise<Duplex> {
    const { result: fd } = await this.ask("connect", 0, socketAddress(address));
    const socket = this.socketOn(fd);
    try {
      await this.whenReady("waitToSend", "send", fd);
    } catch (error) {
      socket.destroy();
      throw error;
    }
    return socket;
  }

  /** Listens until the returned function is called, or the container ends. */
  async listen(address: Address, serve: (socket: Duplex) => void): Promise<() => Promise<void>> {
    const { result: fd } = await this.ask("listen", 0, socketAddress(address));
    const closed = new AbortController();
    const acceptAll = async (): Promise<never> => {
      for (;;) serve(this.socketOn((await this.whenReady("waitToRead", "accept", fd, closed.signal)).result));
    };
    acceptAll().catch(() => {});
    return () => {
      closed.abort();
      return this.close(fd);
    };
  }

  async readFile(path: string): Promise<string> {
    return (await this.readAll("read", path)).toString();
  }

  async listFolder(path: string): Promise<string[]> {
    const records = await this.readAll("list", path);
    const names: string[] = [];
    // A struct linux_dirent64 has its length at byte 16, and its name from byte 19.
    for (let at = 0; at < records.length; at += records.readUInt16LE(at + 16))
      names.push(records.toString("utf8", at + 19, records.indexOf(0, at + 19)));
    return names;
  }

  /** Of the file system that holds this path. */
  async freeMebibytes(path: string): Promise<number> {
    return (await this.ask("freeMebibytes", 0, Buffer.from(`${path}\0`))).result;
  }

  /** Ends every socket and every call that is under way. */
  stop(): void {
    this.failure ??= new GateError("the connection to a pod's sandbox has ended");
    for (const { reject } of this.pending.values()) reject(this.failure);
    this.pending.clear();
  }

  private async readAll(operation: "read" | "list", path: string): Promise<Buffer> {
    const { result: fd } = await this.ask("open", 0, Buffer.from(`${path}\0`));
    const chunks: Buffer[] = [];
    try {
      while (chunks.at(-1)?.length !== 0) chunks.push((await this.ask(operation, fd)).data);
    } finally {
      await this.close(fd);
    }
    return Buffer.concat(chunks);
  }

  private socketOn(fd: number): Duplex {
    const closed = new AbortController();
    const send = async (bytes: Buffer): Promise<void> => {
      for (let at = 0; at < bytes.length; )
        at += (await this.whenReady("waitToSend", "send", fd, closed.signal, bytes.subarray(at, at + MOST_BYTES)))
          .result;
    };
    const socket: Duplex = new Duplex({
      read: () =>
        void this.whenReady("waitToRead", "read", fd, closed.signal).then(
          ({ data }) => socket.push(data.length > 0 ? data : null),
          (error: Error) => socket.destroy(error),
        ),
      write: (bytes: Buffer, _encoding, done) => void send(bytes).then(() => done(), done),
      // The other side may have closed first.
      final: (done) => void this.call("shutDown", fd).then(() => done(), done),
      destroy: (error, done) => {
        closed.abort();
        void this.close(fd).then(() => done(error));
      },
    });
    // An error also closes the socket, which is all that most users of it need to know.
    return socket.on("error", () => {});
  }

  /** Repeats a call that would block. Once `closed`, the descriptor's number may belong to another socket. */
  private async whenReady(
    wait: "waitToRead" | "waitToSend",
    operation: "read" | "accept" | "send",
    fd: number,
    closed?: AbortSignal,
    data?: Buffer,
  ): Promise<Reply> {
    for (;;) {
      closed?.throwIfAborted();
      const reply = await this.call(operation, fd, data);
      if (reply.result !== -EAGAIN) return checked(reply, operation);
      closed?.throwIfAborted();
      await this.call(wait, fd);
    }
  }

  private async close(fd: number): Promise<void> {
    await this.call("close", fd).catch(() => {});
  }

  private async ask(operation: (typeof OPERATIONS)[number], fd: number, data?: Buffer): Promise<Reply> {
    return checked(await this.call(operation, fd, data), operation);
  }

  private call(operation: (typeof OPERATIONS)[number], fd: number, data: Buffer = Buffer.alloc(0)): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    const tag = ++this.lastTag;
    const header = Buffer.alloc(16);
    for (const [index, field] of [tag, OPERATIONS.indexOf(operation), fd, data.length].entries())
      header.writeUInt32LE(field, 4 * index);
    this.requests.write(Buffer.concat([header, data]));
    return new Promise((resolve, reject) => void this.pending.set(tag, { resolve, reject }));
  }

  private receive(chunk: Buffer): void {
    let rest = Buffer.concat([this.received, chunk]);
    while (rest.length >= REPLY_HEADER && rest.length >= REPLY_HEADER + rest.readUInt32LE(8)) {
      const [tag, end] = [rest.readUInt32LE(0), REPLY_HEADER + rest.readUInt32LE(8)];
      this.pending.get(tag)?.resolve({ result: rest.readInt32LE(4), data: rest.subarray(REPLY_HEADER, end) });
      this.pending.delete(tag);
      rest = rest.subarray(end);
    }
    this.received = rest;
  }
}

function checked(reply: Reply, operation: string): Reply {
  if (reply.result >= 0) return reply;
  const code = getSystemErrorName(reply.result);
  throw Object.assign(new Error(`${operation} failed with ${code}`), { code });
}

/** A struct sockaddr_in or sockaddr_in6 of a little-endian machine. */
function socketAddress({ host, port }: Address): Buffer {
  const isV6 = host === "::1";
  const bytes = Buffer.alloc(isV6 ? 28 : 16);
  bytes.writeUInt16LE(isV6 ? AF_INET6 : AF_INET);
  bytes.writeUInt16BE(port, 2);
  if (isV6) bytes[23] = 1;
  else bytes.set(host.split(".").map(Number), 4);
  return bytes;
}
