import { readRange } from "../foundation/bytes.ts";
import type { RunContext } from "../foundation/context.ts";
import { TemporaryFile } from "../foundation/temporary-file.ts";

/** Some ranges of a tar, stored end to end in a temporary file. They are added in the tar's order. */
export class Spool {
  /** For each range: where it starts in the tar, and where in the file. Plain numbers take the least memory. */
  private readonly positions: number[] = [];
  private readonly offsets: number[] = [];
  private end = -1;
  private size = 0;
  private file: TemporaryFile | undefined;
  private readonly unwritten: Buffer[] = [];
  private writing: Promise<void> | undefined;

  constructor(private readonly context: RunContext) {}

  add(bytes: Buffer, position: number): void {
    if (position !== this.end) {
      this.positions.push(position);
      this.offsets.push(this.size);
    }
    this.end = position + bytes.length;
    this.size += bytes.length;
    this.unwritten.push(bytes);
  }

  /** Starts to write what was added. One write runs in the background while the caller continues. */
  async flush(): Promise<void> {
    await this.writing;
    if (this.unwritten.length === 0) return;
    this.file ??= new TemporaryFile(this.context);
    this.writing = this.file.append(this.unwritten.splice(0));
    // The next flush reports it.
    this.writing.catch(() => {});
  }

  async finish(): Promise<void> {
    await this.flush();
    await this.writing;
  }

  holds(position: number, length: number): boolean {
    return this.offsetOf(position, length) !== undefined;
  }

  /** These bytes of the tar, if all of them are here. */
  read(position: number, length: number): Buffer | undefined {
    const offset = this.offsetOf(position, length);
    if (offset === undefined || !this.file) return undefined;
    return readRange({ fd: this.file.fd, offset, size: length }, 0, length);
  }

  private offsetOf(position: number, length: number): number | undefined {
    const index = lastAtOrBelow(this.positions, position);
    if (index < 0) return undefined;
    const offset = (this.offsets[index] as number) + position - (this.positions[index] as number);
    return offset + length <= (this.offsets[index + 1] ?? this.size) ? offset : undefined;
  }
}

function lastAtOrBelow(sorted: number[], value: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((sorted[middle] as number) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
