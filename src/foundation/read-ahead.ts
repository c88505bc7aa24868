import { finished, type Readable } from "node:stream";
import type { ByteStream } from "./bytes.ts";

/**
 * Reads up to `most` bytes of a stream while its consumer is busy, so that the two overlap. A stream's own iterator
 * buffers little, and copies all of it into one buffer at every step.
 */
export async function* readAhead(stream: Readable, most: number): ByteStream {
  const queue: Buffer[] = [];
  let waiting = 0;
  let ending: { error: unknown } | undefined;
  let wake = (): void => {};
  stream.on("data", (chunk: Buffer) => {
    queue.push(chunk);
    waiting += chunk.length;
    if (waiting >= most) stream.pause();
    wake();
  });
  finished(stream, { writable: false }, (error) => {
    ending = { error };
    wake();
  });

  try {
    while (queue.length > 0 || !ending) {
      if (queue.length === 0) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
        continue;
      }
      const chunk = queue.shift() as Buffer;
      waiting -= chunk.length;
      if (waiting < most) stream.resume();
      yield chunk;
    }
    if (ending.error) throw ending.error;
  } finally {
    if (!ending) stream.destroy();
  }
}
