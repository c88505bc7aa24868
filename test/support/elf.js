// Small ELF files for any architecture, so that most tests need no compiler. They have program headers only.

const ARCHITECTURES = {
  amd64: [62, 8, true],
  386: [3, 4, true],
  arm64: [183, 8, true],
  arm: [40, 4, true],
  ppc64le: [21, 8, true],
  s390x: [22, 8, false],
  riscv64: [243, 8, true],
};

export const ARCHITECTURE_NAMES = Object.keys(ARCHITECTURES);

const TABLES_AT = 0x200;

/**
 * `imports` are `{ name, lazy, weak, version, from }`; `exports` are `name` or `name@version`.
 * `text` is added as it is: it stands for the strings that a real loader or shell holds.
 */
export function elf(spec = {}) {
  const { arch = "amd64", type = 3, interpreter, needed = [], imports = [], exports = [], text = "", level } = spec;
  const [machine, word, isLittle] = ARCHITECTURES[arch];
  const pack = (...fields) =>
    Buffer.concat(
      fields.map(([size, value]) => {
        const bytes = Buffer.alloc(8);
        bytes.writeBigUInt64LE(BigInt(value));
        return isLittle ? bytes.subarray(0, size) : bytes.subarray(0, size).reverse();
      }),
    );
  const u32 = (...values) => pack(...values.map((value) => [4, value]));
  const words = (...values) => pack(...values.map((value) => [word, value]));

  let body = Buffer.alloc(0);
  const place = (...parts) => {
    const at = TABLES_AT + body.length;
    body = Buffer.concat([body, ...parts]);
    body = Buffer.concat([body, Buffer.alloc((8 - (body.length % 8)) % 8)]);
    return [at, parts.reduce((sum, part) => sum + part.length, 0)];
  };
  let strings = "\0";
  const string = (value) => {
    strings += `${value}\0`;
    return strings.length - value.length - 1;
  };

  const defined = [...new Set(exports.flatMap((name) => name.split("@")[1] ?? []))];
  const versioned = imports.filter((each) => each.version);
  const symbol = (name, binding, section) => {
    const [offset, info] = [
      [4, string(name)],
      [1, binding << 4],
    ];
    return word === 8
      ? pack(offset, info, [1, 0], [2, section], [8, 0], [8, 0])
      : pack(offset, [4, 0], [4, 0], info, [1, 0], [2, section]);
  };
  const symbols = [
    symbol("", 0, 0),
    ...imports.map((each) => symbol(each.name, each.weak ? 2 : 1, 0)),
    ...exports.map((name) => symbol(name.split("@")[0], 1, 1)),
  ];
  const versions = [
    0,
    ...imports.map((each) => (each.version ? 100 + versioned.indexOf(each) : 1)),
    ...exports.map((name) => 2 + defined.indexOf(name.split("@")[1])),
  ];
  const relocations = (isLazy) =>
    imports.flatMap((each, index) =>
      Boolean(each.lazy) === isLazy ? [words(0, (index + 1) * 2 ** (word === 8 ? 32 : 8) + 1, 0)] : [],
    );
  const next = (list, index, size) => (index < list.length - 1 ? size : 0);
  const [eager, lazy] = [place(...relocations(false)), place(...relocations(true))];

  const tags = [
    ...needed.map((name) => [1, string(name)]),
    ...Object.entries({ soname: 14, rpath: 15, runpath: 29 }).flatMap(([key, tag]) =>
      spec[key] ? [[tag, string(spec[key])]] : [],
    ),
    [6, place(...symbols)[0]],
    [4, place(arch === "s390x" ? words(1, symbols.length) : u32(1, symbols.length))[0]],
    [0x6ffffff0, place(pack(...versions.map((index) => [2, index])))[0]],
    ...[
      [7, eager[0]],
      [8, eager[1]],
      [23, lazy[0]],
      [2, lazy[1]],
      [20, 7],
      [30, spec.bindNow ? 8 : 0],
    ],
  ];
  const definitions = defined.map((name, index) =>
    Buffer.concat([
      pack([2, 1], [2, 0], [2, 2 + index], [2, 1]),
      u32(0, 20, next(defined, index, 28), string(name), 0),
    ]),
  );
  const needs = versioned.map(({ from, version }, index) =>
    Buffer.concat([
      pack([2, 1], [2, 1]),
      u32(string(from), 16, next(versioned, index, 32), 0),
      pack([2, 0], [2, 100 + index]),
      u32(string(version), 0),
    ]),
  );
  if (definitions.length > 0) tags.push([0x6ffffffc, place(...definitions)[0]]);
  if (needs.length > 0) tags.push([0x6ffffffe, place(...needs)[0]]);
  tags.push([5, place(Buffer.from(strings))[0]], [10, strings.length], [0, 0]);

  const segments = [
    [2, place(words(...tags.flat()))],
    ...(interpreter ? [[3, place(Buffer.from(`${interpreter}\0`))]] : []),
    ...(level ? [[4, place(u32(4, 16, 5), Buffer.from("GNU\0"), u32(0xc0008002, 4, 2 ** level - 1, 0))]] : []),
  ];
  place(Buffer.from(`\0${text}\0`, "latin1"));
  segments.unshift([1, [0, TABLES_AT + body.length]]);
  const programHeaders = segments.map(([kind, [at, size]]) =>
    word === 8
      ? Buffer.concat([u32(kind, 7), words(at, at, at, size, size, 8)])
      : u32(kind, at, at, at, size, size, 7, 8),
  );

  const identity = Buffer.from([0x7f, 0x45, 0x4c, 0x46, word / 4, isLittle ? 1 : 2, 1, ...Array(9).fill(0)]);
  const headerSize = word === 8 ? 64 : 52;
  const sizes = [headerSize, programHeaders[0].length, segments.length, 0, 0, 0].map((value) => [2, value]);
  const head = [
    identity,
    pack([2, type], [2, machine], [4, 1]),
    words(spec.soname ? 0 : TABLES_AT, headerSize, 0),
    u32(0),
    pack(...sizes),
  ];
  return Buffer.concat([Buffer.concat([...head, ...programHeaders], TABLES_AT), body]);
}

export const goBuildInfo = (settings) => `\xff Go buildinf:\x08\x02path\tapp\nbuild\t${settings}\n`;
