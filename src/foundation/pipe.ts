import { constants, createReadStream, openSync, type Stats, statSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal, type Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { ByteStream } from "./bytes.ts";
import type { RunContext } from "./context.ts";
import { errorCode, failure } from "./errors.ts";

// A path that the user names may be a pipe whose other end never reads or writes. Node's file functions would then block a
// thread that nothing can stop, so pipes are served by the event loop, like sockets.

const STANDARD_INPUT = ["/dev/stdin", "/dev/fd/0"];
const LOOK_FOR_READER_MS = 50;

/** Whether it can be read only once, from start to end. */
export function isStream(stats: Stats): boolean {
  return stats.isFIFO() || stats.isSocket();
}

/** The bytes of a file or a pipe. Reading stops when the run does. */
export function readPath(context: RunContext, path: string): ByteStream {
  return addAbortSignal(context.signal, openForReading(path));
}

function openForReading(path: string): Readable {
  const stats = statSync(path);
  if (STANDARD_INPUT.includes(path) && !stats.isFile()) return process.stdin;
  if (!stats.isFIFO()) return createReadStream(path);
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Writes a file or a pipe. It waits for a pipe's reader until `signal` fires. */
export async function writePath(path: string, text: string, signal: AbortSignal): Promise<void> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFIFO()) return writeFileSync(path, text);
  const socket = new Socket({ fd: await openOnceRead(path, signal), readable: false });
  try {
    await new Promise<void>((resolve, reject) => {
      finished(addAbortSignal(signal, socket)).catch(reject);
      socket.write(text, (error) => (error ? reject(error) : resolve()));
    });
  } finally {
    socket.destroy();
  }
}

async function openOnceRead(path: string, signal: AbortSignal): Promise<number> {
  for (; ; await sleep(LOOK_FOR_READER_MS)) {
    try {
      return openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);
    } catch (error) {
      if (errorCode(error) !== "ENXIO") throw error;
      signal.throwIfAborted();
    }
  }
}

/** Writes to standard output. A full disk is an error; a reader that has gone away is not. */
export function print(text: string): void {
  const stream: NodeJS.WritableStream = process.stdout;
  try {
    // For a file, Node's own stream treats a short write as complete.
    if (stream instanceof Socket) stream.write(text);
    else writeFileSync(process.stdout.fd, text);
  } catch (error) {
    throw failure("cannot write to standard output", error);
  }
}
