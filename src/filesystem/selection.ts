import type { TarEntry } from "../archive/tar-entries.ts";
import { dataParts, ELF_HEAD, isDynamic, type Range, segmentsOf, startParts } from "./elf-parts.ts";

// Chooses which file contents are kept while a layer streams by. The choice affects only time and disk, never a
// verdict: for anything else that a check asks for, the layer is read again.

const MiB = 2 ** 20;
/** Enough to tell what kind of file it is. This much of every file is kept. */
const HEAD = ELF_HEAD;
const LARGEST_TEXT = 4 * MiB;
/** Up to this size, choosing parts would cost more than it saves. */
const SMALL_PROGRAM = 32 * 1024;
const LARGEST_PROGRAM = 1024 * MiB;
/** Known programs are recognised by their strings. Those that are linked statically, such as BusyBox, are smaller than this. */
const LARGEST_STATIC_TOOL = 8 * MiB;
/** A jar's manifest and own classes mostly come first, and its directory last. The same holds for an ELF file's tables. */
const EACH_END = 16 * MiB;

const LIBRARY = /\.so(\.\d+)*$|\.node$/;
/** A loader is named like a library, but the paths that it searches are among its strings. musl's is its libc. */
const LOADER = /(^|\/)(ld(64)?[-.][^/]*|libc\.so|libc\.musl[^/]*)$/;
/** The bulk of a distribution's text. */
const SELDOM_READ = /^(\.\/)?usr\/(include|share\/(doc|man|info|perl5?)|lib(64|\/[^/]+)?\/perl5?)\//;

/** Text beyond this much in one folder is bulk data. A folder of dependencies counts as a whole. */
const MOST_TEXT_IN_A_FOLDER = 8 * MiB;
const DEPENDENCIES = /^.*?(node_modules|(site|dist)-packages|vendor|gems)\//s;
/** A start may read these, even among bulk data. */
const NEVER_BULK = /\.((ba)?sh|pth)$|\/(__init__\.py|package\.json|RECORD)$/;

export interface Needs {
  /** A comparison with a baseline searches the image's programs for the paths that are gone. */
  programStrings: boolean;
}

function elfParts({ name, size }: TarEntry, head: Buffer, needs: Needs): Range[] {
  const segments = segmentsOf(head);
  const isLibrary = LIBRARY.test(name) && !LOADER.test(name);
  const isSearched = !isLibrary && (needs.programStrings || size < LARGEST_STATIC_TOOL || isDynamic(segments));
  return isSearched ? dataParts(segments, size) : startParts(segments, size);
}

/** In order of their start. They may overlap, or reach past the file's end. */
function partsToKeep(entry: TarEntry, head: Buffer, needs: Needs, isBulk: (text: TarEntry) => boolean): Range[] {
  const { name, size } = entry;
  const magic = head.toString("latin1", 0, 4);
  const isElf = magic === "\x7fELF";
  if (isElf && size <= SMALL_PROGRAM) return [{ from: 0, to: size }];
  if (isElf && size <= LARGEST_PROGRAM) return elfParts(entry, head, needs);
  if (isElf || /\.(jar|war)$|(^|\/)ld\.so\.cache$/.test(name)) {
    return [
      { from: 0, to: EACH_END },
      { from: size - EACH_END, to: size },
    ];
  }
  const isText = size <= LARGEST_TEXT && !head.includes(0);
  const isRead = magic.startsWith("#!") || (isText && !isBulk(entry));
  return [{ from: 0, to: isRead ? LARGEST_TEXT : HEAD }];
}

/** Is asked about each text of a layer in turn. */
function bulkDetector(): (text: TarEntry) => boolean {
  const amounts = new Map<string, number>();
  return ({ name, size }) => {
    if (SELDOM_READ.test(name)) return true;
    if (NEVER_BULK.test(name)) return false;
    const folder = DEPENDENCIES.exec(name)?.[0] ?? name.slice(0, name.lastIndexOf("/") + 1);
    const before = amounts.get(folder) ?? 0;
    amounts.set(folder, before + size);
    return before >= MOST_TEXT_IN_A_FOLDER;
  };
}

/** Is offered the content of one file after another, in pieces of any size, and passes on what is to be kept. */
export class Selection {
  private entry: TarEntry | undefined;
  private head: Buffer[] = [];
  private parts: Range[] | undefined;
  private readonly isBulk = bulkDetector();

  constructor(
    private readonly needs: Needs,
    private readonly keep: (bytes: Buffer, position: number) => void,
  ) {}

  begin(entry: TarEntry): void {
    this.entry = entry;
    this.head = [];
    this.parts = undefined;
  }

  offer(bytes: Buffer, position: number): void {
    const entry = this.entry as TarEntry;
    const start = position - entry.offset;
    const end = start + bytes.length;
    if (end <= HEAD) {
      this.head.push(bytes);
      this.keep(bytes, position);
      return;
    }
    this.parts ??= partsToKeep(entry, this.headWith(bytes), this.needs, this.isBulk);
    let done = start;
    for (const part of this.parts) {
      const [from, to] = [Math.max(part.from, done), Math.min(part.to, end)];
      if (from >= to) continue;
      this.keep(bytes.subarray(from - start, to - start), entry.offset + from);
      done = to;
    }
  }

  private headWith(bytes: Buffer): Buffer {
    return this.head.length === 0 ? bytes.subarray(0, HEAD) : Buffer.concat([...this.head, bytes], HEAD);
  }
}
