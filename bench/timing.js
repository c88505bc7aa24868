// Times commands, and prints the rows that compare them.
import { execFileSync, spawnSync } from "node:child_process";

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 15);
if (!Number.isInteger(ROUNDS) || ROUNDS < 1) throw new Error("BENCH_ROUNDS must be a whole number, 1 or more");
/** For the slow rows. */
export const FEW_ROUNDS = Math.ceil(ROUNDS / 3);

export const run = (command, ...args) => execFileSync(command, args, { encoding: "utf8" }).trim();
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

/**
 * Medians of rounds in which the commands take turns, after a round to warm up.
 * A command may be a function, which prepares a run and returns its arguments. Its own time does not count.
 */
export function seconds(commands, { rounds = ROUNDS, warmUp = true, env } = {}) {
  // Otherwise the first commands share the disk with what setting them up has written.
  run("sync");
  const times = commands.map(() => []);
  for (let round = warmUp ? 0 : 1; round <= rounds; round++) {
    for (const [index, each] of commands.entries()) {
      const [command, ...args] = typeof each === "function" ? each() : each;
      const started = performance.now();
      const { status, stderr } = spawnSync(command, args, {
        env: { ...process.env, ...env },
        stdio: ["ignore", "ignore", "pipe"],
      });
      if (status !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${status}: ${stderr}`);
      if (round > 0) times[index].push((performance.now() - started) / 1000);
    }
  }
  return times.map(median);
}

export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function heading(...titles) {
  console.log();
  row(...titles);
  row(...titles.map(() => "---"));
}

/** The first time is imagegate's. It is compared with the sum of the others. */
export function ratio(name, against, [ours, ...theirs]) {
  const other = sum(theirs);
  row(name, `${ours.toFixed(2)} s`, against, `${other.toFixed(2)} s`, `${(ours / other).toFixed(2)}×`);
}
