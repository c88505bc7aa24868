import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/processes.js";

const ORDER =
  `foundation domain oci archive documents options registry engine image filesystem startup kubernetes requirements checks
  containers smoke trial install verdict publish report init read-images.ts run-checks.ts run-push.ts gate.ts release
  run.ts cli action`.split(/\s+/);

const read = (name) => readFileSync(join(ROOT, "src", name), "utf8");
const files = readdirSync(join(ROOT, "src"), { recursive: true }).filter((name) => name.endsWith(".ts"));
const imports = files.flatMap((name) =>
  Array.from(read(name).matchAll(/(?:from |import\()"(\.[^"]+)"/g), ([, path]) => [name, join(dirname(name), path)]),
);

test("no step imports a later one", () => {
  const rankOf = (path) => ORDER.indexOf(path.split(sep)[0]);
  const backwards = imports.filter(([from, to]) => rankOf(to) > rankOf(from)).map((pair) => pair.join(" imports "));
  expect([files.filter((name) => rankOf(name) < 0), backwards]).toEqual([[], []]);
});

test.each([
  ["startup", /^(kubernetes|requirements)\//],
  ["kubernetes", /^startup\//],
  ["containers", /^(requirements|checks)\//],
  ["smoke", /^kubernetes\//],
  ["trial", /^smoke\//],
])("%s/ knows nothing of %s", (folder, others) => {
  expect(imports.filter(([from, to]) => from.startsWith(`${folder}/`) && others.test(to))).toEqual([]);
});

test("what only loads or runs makes no finding", () => {
  const loaders = files.filter((name) => /^(documents|kubernetes|containers)\//.test(name));
  expect(loaders.filter((name) => /\b(Fault|CheckResult|undecided)\b/.test(read(name)))).toEqual([]);
});

test("no subfolders import each other in a cycle", () => {
  // A file that lies beside subfolders stands for itself: one may be their entry point, and another their shared model.
  const hasSubfolders = (folder) => files.some((name) => dirname(dirname(name)) === folder);
  const unitOf = (path) => (hasSubfolders(dirname(path)) ? path : dirname(path));
  const edges = imports.map((pair) => pair.map(unitOf)).filter(([from, to]) => from !== to);
  const cycles = new Set();
  const done = new Set();
  const visit = (unit, above) => {
    if (above.includes(unit)) cycles.add([...above.slice(above.indexOf(unit)), unit].join(" > "));
    if (above.includes(unit) || done.has(unit)) return;
    for (const [from, to] of edges) if (from === unit) visit(to, [...above, unit]);
    done.add(unit);
  };
  for (const [from] of edges) visit(from, []);
  expect([...cycles]).toEqual([]);
});

test("no module keeps state in a variable, or in process.env", () => {
  const keepsState =
    /^(export )?(let|var) |\bprocess\.env(\.\w+|\[.*\]) *=[^=]|delete process\.env|assign\(process\.env/m;
  expect(files.filter((name) => keepsState.test(read(name)))).toEqual([]);
});
