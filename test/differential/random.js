import { createHash } from "node:crypto";

/** Choices that follow from a seed, so that any one image can be made again. */
export function randomFrom(seed) {
  let draws = 0;
  const fraction = () => createHash("sha256").update(`${seed}:${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  return {
    below,
    chance: (probability) => fraction() < probability,
    pick: (...choices) => choices[below(choices.length)],
    some: (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make),
  };
}
