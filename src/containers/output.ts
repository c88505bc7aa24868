import { Writable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import type { Evidence } from "../domain/findings.ts";
import { shorten } from "../foundation/wording.ts";

const LINES_SHOWN = 10;

/** One stream of a container: its start and its end, whatever comes between them. */
export class Output extends Writable {
  private readonly head: Buffer[] = [];
  private tail: Buffer = Buffer.alloc(0);
  size = 0;
  /** As `performance.now()` gives it. */
  lastWrite = 0;

  /** How many bytes of each are kept. */
  constructor(private readonly kept: { head: number; tail: number }) {
    super();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (this.size < this.kept.head) this.head.push(chunk);
    else this.tail = Buffer.concat([this.tail, chunk]).subarray(-this.kept.tail);
    this.size += chunk.length;
    this.lastWrite = performance.now();
    done();
  }

  get isCut(): boolean {
    return this.tail.length > 0;
  }

  get text(): string {
    return Buffer.concat([...this.head, this.tail]).toString();
  }
}

export function lastLines(label: string, text: string): Evidence[] {
  const lines = stripVTControlCharacters(text.slice(-20_000)).trimEnd().split(/\r?\n/).filter(Boolean);
  return lines.slice(-LINES_SHOWN).map((line) => ({ label, text: shorten(line, 300), isCode: true }));
}
