import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/processes.js";

const ORDER =
  `foundation domain oci archive options registry engine image filesystem startup requirements checks verdict smoke publish
  report init.ts run-checks.ts gate.ts run.ts cli action`.split(/\s+/);

test("no step imports a later one", () => {
  const rankOf = (path) => ORDER.indexOf(path.split(sep)[0]);
  const files = readdirSync(join(ROOT, "src"), { recursive: true }).filter((name) => name.endsWith(".ts"));
  const backwards = files.flatMap((name) => {
    const imports = Array.from(
      readFileSync(join(ROOT, "src", name), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g),
      ([, path]) => join(dirname(name), path),
    );
    return imports.filter((path) => rankOf(path) > rankOf(name)).map((path) => `${name} imports ${path}`);
  });
  expect([files.filter((name) => rankOf(name) < 0), backwards]).toEqual([[], []]);
});
