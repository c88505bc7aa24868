import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { type Elf, elfOf, guarded, PF, PT } from "./elf.ts";

const X86_ISA_NEEDED = 0xc0008002;
const GO_MAGIC = Buffer.from("\xff Go buildinf:", "latin1");
const WINDOW = 2 ** 18;
const MOST_SCANNED = 32 * 2 ** 20;

function orNothing<T>(file: FileNode, parse: (elf: Elf) => T): T | undefined {
  const elf = elfOf(file);
  const result = elf instanceof Error ? elf : guarded(() => parse(elf));
  return result instanceof Error ? undefined : (result as T);
}

/** The build settings that Go records near the start of a program's data; undefined if it is not a Go program. */
export const goSettingsOf = oncePerFile((file) =>
  orNothing(file, (elf): Map<string, string> | undefined => {
    let scanned = 0;
    for (const { type, flags, offset, fileSize } of elf.segments) {
      if (type !== PT.LOAD || !(flags & PF.W)) continue;
      for (let at = 0; at < fileSize && scanned < MOST_SCANNED; at += WINDOW, scanned += WINDOW) {
        const found = elf.at(offset + at, Math.min(WINDOW + GO_MAGIC.length, fileSize - at)).bytes.indexOf(GO_MAGIC);
        if (found < 0) continue;
        const text = elf.at(offset + at + found, Math.min(WINDOW, fileSize - at - found)).bytes.toString("latin1");
        return new Map(Array.from(text.matchAll(/\nbuild\t(\w+)=(.*)/g), ([, key = "", value = ""]) => [key, value]));
      }
    }
    return undefined;
  }),
);

/** The x86-64 level that the GNU property note requires, from 1 to 4. */
const notedLevelOf = oncePerFile((file) =>
  orNothing(file, (elf): number | undefined => {
    const align = (size: number, to: number): number => Math.ceil(size / to) * to;
    for (const { type, offset, fileSize } of elf.segments) {
      if ((type !== PT.GNU_PROPERTY && type !== PT.NOTE) || fileSize > 4096) continue;
      const notes = elf.at(offset, fileSize);
      for (let at = 0; at + 12 <= fileSize; at += 12 + align(notes.u32(at), 4) + align(notes.u32(at + 4), 4)) {
        if (notes.u32(at + 8) !== 5 || notes.bytes.toString("latin1", at + 12, at + 16) !== "GNU\0") continue;
        const end = at + 16 + notes.u32(at + 4);
        for (let property = at + 16; property + 12 <= end; property += 8 + align(notes.u32(property + 4), 8)) {
          if (notes.u32(property) === X86_ISA_NEEDED) return 32 - Math.clz32(notes.u32(property + 8) & 0xf);
        }
      }
    }
    return undefined;
  }),
);

export interface CpuLevel {
  level: number;
  /** "x86-64-v3" */
  name: string;
  /** How the build asked for it. */
  setting: string;
}

export function cpuLevelOf({ architecture, file }: Elf, mayBeGo: boolean): CpuLevel | undefined {
  const go = (key: string): number => Number(/\d/.exec((mayBeGo && goSettingsOf(file)?.get(key)) || "")?.[0] ?? 0);
  if (architecture.name === "arm" && go("GOARM"))
    return { level: go("GOARM"), name: `ARMv${go("GOARM")}`, setting: "GOARM" };
  if (architecture.name !== "amd64") return undefined;
  const level = Math.max(1, go("GOAMD64"), notedLevelOf(file) ?? 1);
  return { level, name: `x86-64-v${level}`, setting: go("GOAMD64") === level ? "GOAMD64" : "-march" };
}
