import { decodeName } from "../../foundation/names.ts";
import { type Elf, MalformedElf, PT } from "./elf.ts";

export const DT = {
  NEEDED: 1,
  PLTRELSZ: 2,
  HASH: 4,
  STRTAB: 5,
  SYMTAB: 6,
  RELA: 7,
  RELASZ: 8,
  STRSZ: 10,
  SONAME: 14,
  RPATH: 15,
  REL: 17,
  RELSZ: 18,
  PLTREL: 20,
  JMPREL: 23,
  BIND_NOW: 24,
  RUNPATH: 29,
  FLAGS: 30,
  GNU_HASH: 0x6ffffef5,
  VERSYM: 0x6ffffff0,
  RELACOUNT: 0x6ffffff9,
  RELCOUNT: 0x6ffffffa,
  FLAGS_1: 0x6ffffffb,
  VERDEF: 0x6ffffffc,
  VERNEED: 0x6ffffffe,
};

const MOST_ENTRIES = 4096;
const LONGEST_STRING = 65_536;

export interface VersionNeed {
  library: string;
  version: string;
  isWeak: boolean;
}

/** The dynamic section: what a file needs, and where it looks for it. */
export class Dynamic {
  readonly needed: string[];
  readonly soname: string | undefined;
  readonly rpath: string | undefined;
  readonly runpath: string | undefined;
  readonly bindsNow: boolean;
  readonly skipsDefaultDirectories: boolean;
  readonly isExecutable: boolean;
  /** Both by the index that symbols refer to them with. */
  readonly versionsNeeded = new Map<number, VersionNeed>();
  readonly versionsDefined = new Map<number, string>();
  readonly tags = new Map<number, number>();
  /** One character a byte. */
  private readonly strings: string;

  constructor(readonly elf: Elf) {
    const needed: number[] = [];
    const segment = elf.segments.find(({ type }) => type === PT.DYNAMIC);
    const step = 2 * elf.wordSize;
    const table = segment && elf.mapped(segment.address, MOST_ENTRIES * step, true);
    for (let at = 0; table && at + step <= table.bytes.length && table.word(at) !== 0; at += step) {
      if (table.word(at) === DT.NEEDED) needed.push(table.word(at + elf.wordSize));
      else this.tags.set(table.word(at), table.word(at + elf.wordSize));
    }

    const strings = this.tags.get(DT.STRTAB);
    this.strings =
      strings === undefined ? "" : elf.mapped(strings, this.tags.get(DT.STRSZ) ?? 0, true).bytes.toString("latin1");
    const text = (offset: number | undefined): string | undefined =>
      offset === undefined ? undefined : decodeName(this.string(offset));
    this.needed = needed.map((offset) => text(offset) as string);
    this.soname = text(this.tags.get(DT.SONAME));
    this.runpath = text(this.tags.get(DT.RUNPATH));
    this.rpath = this.runpath === undefined ? text(this.tags.get(DT.RPATH)) : undefined;

    const [flags = 0, moreFlags = 0] = [this.tags.get(DT.FLAGS), this.tags.get(DT.FLAGS_1)];
    this.bindsNow = this.tags.has(DT.BIND_NOW) || (flags & 0x8) !== 0 || (moreFlags & 0x1) !== 0;
    this.skipsDefaultDirectories = (moreFlags & 0x800) !== 0;
    this.isExecutable = (moreFlags & 0x8000000) !== 0;
    this.readVersionsNeeded();
    this.readVersionsDefined();
  }

  string(offset: number): string {
    if (offset >= this.strings.length) throw new MalformedElf("is damaged: a name is outside its string table");
    const rest = this.strings.slice(offset, offset + LONGEST_STRING);
    const end = rest.indexOf("\0");
    return end < 0 ? rest : rest.slice(0, end);
  }

  private readVersionsNeeded(): void {
    const start = this.tags.get(DT.VERNEED);
    if (start === undefined) return;
    const table = this.elf.mapped(start, 2 ** 16, true);
    let seen = 0;
    for (const file of linked(0, (at) => table.u32(at + 12))) {
      const library = decodeName(this.string(table.u32(file + 4)));
      for (const at of linked(file + table.u32(file + 8), (each) => table.u32(each + 12))) {
        if (++seen > MOST_ENTRIES) throw new MalformedElf("is damaged: its list of versions does not end");
        const need = { library, version: this.string(table.u32(at + 8)), isWeak: (table.u16(at + 4) & 2) !== 0 };
        this.versionsNeeded.set(table.u16(at + 6) & 0x7fff, need);
      }
    }
  }

  private readVersionsDefined(): void {
    const start = this.tags.get(DT.VERDEF);
    if (start === undefined) return;
    const table = this.elf.mapped(start, 2 ** 16, true);
    for (const at of linked(0, (each) => table.u32(each + 16))) {
      const isFileName = (table.u16(at + 2) & 1) !== 0;
      if (!isFileName)
        this.versionsDefined.set(table.u16(at + 4) & 0x7fff, this.string(table.u32(at + table.u32(at + 12))));
    }
  }
}

/** A list in which each record holds the distance to the next. It only goes forward, so it ends with the table. */
function* linked(first: number, distance: (at: number) => number): Iterable<number> {
  for (let at = first; ; at += distance(at)) {
    yield at;
    if (distance(at) === 0) return;
  }
}
