import type { TarEntry } from "../archive/tar-entries.ts";

// Chooses which file contents are kept while a layer streams by. The choice affects only time and disk, never a
// verdict: for anything else that a check asks for, the layer is read again.

const MiB = 2 ** 20;
/** Enough to tell what kind of file it is. This much of every file is kept. */
const HEAD = 4096;
const LARGEST_TEXT = 4 * MiB;
const LARGEST_PROGRAM = 1024 * MiB;
/** A jar's manifest and own classes mostly come first, and its directory last. An ELF file's tables do likewise. */
const BOTH_ENDS = { first: 16 * MiB, last: 16 * MiB };

/** How many bytes are kept at each end of a file. */
interface Ends {
  first: number;
  last: number;
}

function endsToKeep({ name, size }: TarEntry, head: Buffer): Ends {
  const magic = head.toString("latin1", 0, 4);
  if (magic === "\x7fELF") return size <= LARGEST_PROGRAM ? { first: size, last: 0 } : BOTH_ENDS;
  if (/\.(jar|war)$|(^|\/)ld\.so\.cache$/.test(name)) return BOTH_ENDS;
  const isRead = magic.startsWith("#!") || (size <= LARGEST_TEXT && !head.includes(0));
  return { first: isRead ? LARGEST_TEXT : HEAD, last: 0 };
}

/** Is offered the content of one file after another, in pieces of any size, and passes on what is to be kept. */
export class Selection {
  private entry: TarEntry | undefined;
  private head: Buffer[] = [];
  private ends: Ends | undefined;

  constructor(private readonly keep: (bytes: Buffer, position: number) => void) {}

  begin(entry: TarEntry): void {
    this.entry = entry;
    this.head = [];
    this.ends = undefined;
  }

  offer(bytes: Buffer, position: number): void {
    const entry = this.entry as TarEntry;
    const start = position - entry.offset;
    if (!this.ends && start + bytes.length > HEAD)
      this.ends = endsToKeep(entry, start === 0 ? bytes.subarray(0, HEAD) : Buffer.concat([...this.head, bytes], HEAD));
    if (!this.ends) this.head.push(bytes);

    const { first = HEAD, last = 0 } = this.ends ?? {};
    const tailAt = Math.max(entry.size - last, first, start);
    if (start < first) this.keep(start + bytes.length > first ? bytes.subarray(0, first - start) : bytes, position);
    if (tailAt < start + bytes.length) this.keep(bytes.subarray(tailAt - start), entry.offset + tailAt);
  }
}
