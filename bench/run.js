// Times the bundle against other tools, on images that it builds, with the Node that runs this script.
// `npm run bench -- NAME...` runs only those rows. CONTRIBUTING.md says how to start what it needs.
import { cpus } from "node:os";
import { memory } from "./rows/memory.js";
import { pushing } from "./rows/pushing.js";
import { reading } from "./rows/reading.js";
import { trials } from "./rows/trials.js";
import { FEW_ROUNDS, heading, ROUNDS } from "./timing.js";
import { startRegistry } from "./workspace.js";

const TABLES = [
  { titles: ["What", "imagegate", "Compared with", "Its time", "Ratio"], rows: { ...reading, ...pushing, ...trials } },
  { titles: ["What", "Peak memory", "Temporary disk"], rows: memory },
];

const names = TABLES.flatMap(({ rows }) => Object.keys(rows));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : names;
const unknown = chosen.find((name) => !names.includes(name));
if (unknown) {
  console.error(`There is no row "${unknown}". The rows are: ${names.join(", ")}`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
console.log(`Rounds: ${ROUNDS}, and ${FEW_ROUNDS} for the slow rows`);
await startRegistry();
for (const { titles, rows } of TABLES) {
  const wanted = Object.keys(rows).filter((name) => chosen.includes(name));
  if (wanted.length > 0) heading(...titles);
  for (const name of wanted) await rows[name]();
}
