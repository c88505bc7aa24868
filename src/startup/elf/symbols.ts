import { DT, type Dynamic, type VersionNeed } from "./dynamic.ts";
import { type Fields, OversizedElf } from "./elf.ts";

export interface Reference {
  name: string;
  version: VersionNeed | undefined;
  /** Bound at the first call, unless something asks for binding at load. */
  isLazy: boolean;
  /** Data that a program copies from a library: its own definition does not count. */
  isCopy: boolean;
}

export interface Definition {
  version: string | undefined;
  /** An old version, kept for programs that ask for it by name. */
  isHidden: boolean;
}

const STB = { LOCAL: 0, WEAK: 2 };
const RELOCATIONS_AT_ONCE = 32_768;
const MOST_NAME_BYTES = 128 * 2 ** 20;

/** The symbols that a file imports and exports. */
export class Symbols {
  /** Weak ones are left out: they may stay unresolved. */
  readonly references: Reference[] = [];
  private readonly definitions = new Map<string, number[]>();
  private readonly versions: Fields | undefined;

  constructor(private readonly dynamic: Dynamic) {
    const { elf, tags } = dynamic;
    const address = tags.get(DT.SYMTAB);
    if (address === undefined) return;
    // Nothing states the table's length. Relocations tell how far the imports go, and the hash table the exports.
    const uses = relocatedSymbols(dynamic);
    const exported = hashedSymbols(dynamic);
    let total = exported;
    for (const index of uses.keys()) total = Math.max(total, index + 1);
    if (total === 0) return;

    const { is64 } = elf.architecture;
    const size = is64 ? 24 : 16;
    const table = elf.mapped(address, total * size);
    const versions = tags.get(DT.VERSYM);
    this.versions = versions === undefined ? undefined : elf.mapped(versions, total * 2);

    let nameBytes = 0;
    for (let index = 1; index < total; index++) {
      const at = index * size;
      const binding = table.u8(at + (is64 ? 4 : 12)) >> 4;
      if (binding === STB.LOCAL) continue;
      const isDefined = table.u16(at + (is64 ? 6 : 14)) !== 0;
      const name = dynamic.string(table.u32(at));
      nameBytes += name.length;
      if (nameBytes > MOST_NAME_BYTES) throw new OversizedElf("has too many symbols");
      if (isDefined && index < exported) this.define(name, index);
      const use = uses.get(index);
      if (use && binding !== STB.WEAK && (!isDefined || use.isCopy)) {
        this.references.push({ name, version: dynamic.versionsNeeded.get(this.versionAt(index) & 0x7fff), ...use });
      }
    }
  }

  /** Those of the names that it defines. It goes through whichever list is shorter. */
  definedAmong(names: ReadonlyMap<string, unknown>): string[] {
    const [shorter, longer] =
      names.size < this.definitions.size ? [names, this.definitions] : [this.definitions, names];
    return [...shorter.keys()].filter((name) => longer.has(name));
  }

  definitionsOf(name: string): Definition[] {
    return (this.definitions.get(name) ?? []).map((index) => {
      const version = this.versionAt(index);
      return { version: this.dynamic.versionsDefined.get(version & 0x7fff), isHidden: version > 0x7fff };
    });
  }

  private define(name: string, index: number): void {
    const indexes = this.definitions.get(name);
    if (!indexes) this.definitions.set(name, [index]);
    else if (indexes.length < 64) indexes.push(index);
  }

  private versionAt(index: number): number {
    return this.versions?.u16(index * 2) ?? 0;
  }
}

type Use = Pick<Reference, "isLazy" | "isCopy">;

function relocatedSymbols({ elf, tags }: Dynamic): Map<number, Use> {
  const { is64, isLittle, copyRelocation } = elf.architecture;
  const uses = new Map<number, Use>();
  const tag = (name: keyof typeof DT): number => tags.get(DT[name]) ?? 0;
  const isCall = (address: number): boolean => address >= tag("JMPREL") && address < tag("JMPREL") + tag("PLTRELSZ");

  const scan = (start: number, length: number, words: number, relative: number): void => {
    const size = words * elf.wordSize;
    // The leading relative ones, often nearly all, name no symbol.
    for (let done = relative * size; done < length; done += RELOCATIONS_AT_ONCE * size) {
      const table = elf.mapped(start + done, Math.min(length - done, RELOCATIONS_AT_ONCE * size));
      const [first, last] = [start + done, start + done + table.bytes.length - size];
      const mayBeCall = last >= tag("JMPREL") && first < tag("JMPREL") + tag("PLTRELSZ");
      for (let at = 0; at + size <= table.bytes.length; at += size) {
        const info = at + elf.wordSize;
        const index = is64 ? table.u32(info + (isLittle ? 4 : 0)) : table.u32(info) >>> 8;
        if (index === 0) continue;
        const type = is64 ? table.u32(info + (isLittle ? 0 : 4)) : table.u32(info) & 0xff;
        const use = uses.get(index) ?? { isLazy: true, isCopy: false };
        use.isLazy &&= mayBeCall && isCall(first + at);
        use.isCopy ||= type === copyRelocation;
        uses.set(index, use);
      }
    }
  };
  scan(tag("RELA"), tag("RELASZ"), 3, tag("RELACOUNT"));
  scan(tag("REL"), tag("RELSZ"), 2, tag("RELCOUNT"));
  scan(tag("JMPREL"), tag("PLTRELSZ"), tag("PLTREL") === DT.RELA ? 3 : 2, 0);
  return uses;
}

function hashedSymbols({ elf, tags }: Dynamic): number {
  const [gnu, classic] = [tags.get(DT.GNU_HASH), tags.get(DT.HASH)];
  if (gnu === undefined) {
    if (classic === undefined) return 0;
    return elf.architecture.name === "s390x" ? elf.mapped(classic, 16).word(8) : elf.mapped(classic, 8).u32(4);
  }
  const header = elf.mapped(gnu, 16);
  const [bucketCount, firstHashed] = [header.u32(0), header.u32(4)];
  const bucketsAt = gnu + 16 + header.u32(8) * elf.wordSize;
  const buckets = elf.mapped(bucketsAt, bucketCount * 4);
  let last = 0;
  for (let at = 0; at < bucketCount * 4; at += 4) last = Math.max(last, buckets.u32(at));
  if (last < firstHashed || last === 0) return 0;

  // The last bucket's chain ends at the last symbol, marked by its lowest bit.
  const chain = elf.mapped(bucketsAt + (bucketCount + last - firstHashed) * 4, 2 ** 16, true);
  let length = 1;
  while ((chain.u32((length - 1) * 4) & 1) === 0) length++;
  return last + length;
}
