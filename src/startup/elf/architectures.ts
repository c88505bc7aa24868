export interface Architecture {
  /** As OCI platforms name it. */
  name: string;
  machine: number;
  is64: boolean;
  isLittle: boolean;
  /** The type of a copy relocation. Symbols are checked only where this is known. */
  copyRelocation?: number;
  /** How ld.so.cache marks this architecture's libraries. */
  cacheFlags?: number[];
}

const ARCHITECTURES: Architecture[] = [
  { name: "amd64", machine: 62, is64: true, isLittle: true, copyRelocation: 5, cacheFlags: [0x303] },
  { name: "386", machine: 3, is64: false, isLittle: true, copyRelocation: 5, cacheFlags: [1, 3] },
  { name: "arm64", machine: 183, is64: true, isLittle: true, copyRelocation: 1024, cacheFlags: [0xa03] },
  { name: "arm", machine: 40, is64: false, isLittle: true, copyRelocation: 20, cacheFlags: [3, 0x903, 0xb03] },
  { name: "ppc64le", machine: 21, is64: true, isLittle: true, copyRelocation: 19, cacheFlags: [0x503] },
  { name: "ppc64", machine: 21, is64: true, isLittle: false, copyRelocation: 19, cacheFlags: [0x503] },
  { name: "s390x", machine: 22, is64: true, isLittle: false, copyRelocation: 9, cacheFlags: [0x403] },
  { name: "riscv64", machine: 243, is64: true, isLittle: true, copyRelocation: 4 },
  { name: "loong64", machine: 258, is64: true, isLittle: true, copyRelocation: 4 },
  { name: "mips64le", machine: 8, is64: true, isLittle: true },
  { name: "mips64", machine: 8, is64: true, isLittle: false },
  { name: "mipsle", machine: 8, is64: false, isLittle: true },
  { name: "mips", machine: 8, is64: false, isLittle: false },
];

export function architectureOf(machine: number, is64: boolean, isLittle: boolean): Architecture {
  const known = ARCHITECTURES.find(
    (each) => each.machine === machine && each.is64 === is64 && each.isLittle === isLittle,
  );
  return known ?? { name: `ELF machine ${machine} (${is64 ? 64 : 32}-bit)`, machine, is64, isLittle };
}

export function isKnownArchitecture(name: string): boolean {
  return ARCHITECTURES.some((each) => each.name === name);
}
