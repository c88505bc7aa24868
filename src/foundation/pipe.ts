import { constants, createReadStream, openSync, type Stats, statSync } from "node:fs";
import { Socket } from "node:net";
import { addAbortSignal, type Readable } from "node:stream";
import type { ByteStream } from "./bytes.ts";
import type { RunContext } from "./context.ts";

// A path that the user names may be a pipe whose other end never moves. Node's file functions would then block a
// thread that nothing can stop, so pipes are served by the event loop, like sockets.

const STANDARD_INPUT = ["/dev/stdin", "/dev/fd/0"];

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
