import { close, openSync, writev } from "node:fs";
import { tmpdir } from "node:os";
import { promisify } from "node:util";
import type { ByteStream, FileRange } from "./bytes.ts";
import type { RunContext } from "./context.ts";
import { GateError, reasonOf } from "./errors.ts";

const writevAsync = promisify(writev);

/** The problem is on this machine, not in the image. */
export class DiskError extends GateError {
  constructor(cause: unknown) {
    super(`cannot write to the temporary folder ${tmpdir()}: ${reasonOf(cause)}. Free some space, or set TMPDIR.`, {
      cause,
    });
  }
}

/** An append-only file that lives as long as the run. */
export class TemporaryFile {
  readonly fd: number;
  private size = 0;

  constructor(private readonly context: RunContext) {
    const path = context.temporaryPath("spool");
    try {
      this.fd = openSync(path, "wx+", 0o600);
    } catch (error) {
      throw new DiskError(error);
    }
    context.defer(() => promisify(close)(this.fd));
  }

  async append(pieces: Buffer[]): Promise<void> {
    this.context.signal.throwIfAborted();
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const position = this.size;
    this.size += length;
    try {
      let { bytesWritten: done } = await writevAsync(this.fd, pieces, position);
      // A full disk first causes a short write. The next write gives the error.
      while (done < length) {
        done += (await writevAsync(this.fd, [Buffer.concat(pieces).subarray(done)], position + done)).bytesWritten;
      }
    } catch (error) {
      throw new DiskError(error);
    }
  }

  static async holding(context: RunContext, source: ByteStream): Promise<FileRange> {
    const file = new TemporaryFile(context);
    for await (const chunk of source) await file.append([chunk]);
    return { fd: file.fd, offset: 0, size: file.size };
  }
}
