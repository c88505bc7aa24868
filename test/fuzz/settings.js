import fc from "fast-check";

const SCALE = Number(process.env.FUZZ_SCALE ?? 1);

export const TIMEOUT = 120_000 * SCALE;

/** Seeded, so that a failure repeats. FUZZ_SCALE multiplies the runs, and FUZZ_SEED picks others. */
export const holds = (runs, ...property) =>
  fc.assert(fc.asyncProperty(...property), { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: runs * SCALE });

const EXTREMES = [0, 1, 0x7f, 0x80, 0xff];

/** The given bytes with a few overwritten, removed or repeated. */
export function mutationsOf(original) {
  const bytes = Buffer.from(original);
  const edit = fc.record({
    at: fc.noBias(fc.nat(bytes.length - 1)),
    length: fc.constantFrom(1, 1, 1, 2, 4, 8, 64),
    value: fc.oneof(fc.constantFrom(...EXTREMES), fc.nat(255)),
    kind: fc.constantFrom("fill", "fill", "fill", "fill", "remove", "repeat", "cut"),
  });
  const apply = (current, { at, length, value, kind }) => {
    const [before, middle, after] = [
      current.subarray(0, at),
      current.subarray(at, at + length),
      current.subarray(at + length),
    ];
    const parts = {
      fill: [Buffer.alloc(middle.length, value), after],
      remove: [after],
      repeat: [middle, middle, after],
      cut: [],
    };
    return Buffer.concat([before, ...parts[kind]]);
  };
  return fc.array(edit, { minLength: 1, maxLength: 4 }).map((edits) => edits.reduce(apply, bytes));
}
