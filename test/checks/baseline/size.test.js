import { expect, test } from "vitest";
import { compare, release, removed } from "../../support/builds.js";
import { file } from "../../support/tar.js";

test("40,000 files that move or go are one finding", async () => {
  const many = (name) => Array.from({ length: 20_000 }, (_, n) => file(name(n)));
  const hashed = (hash) => many((n) => `ui/d${n % 200}/f${n}.${hash}.js`);
  const before = release([...hashed("3f9a1c7e"), ...many((n) => `srv/data/d${n % 5000}/f${n}`)]);
  expect(await compare(before, release(hashed("b04d22aa")))).toEqual(removed("warning", "/srv/data"));
}, 120_000);
