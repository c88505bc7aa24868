import type { Relay } from "./relay/relay.ts";

export interface RunningProcess {
  pid: number;
  parent: number;
  name: string;
  /** It is on a CPU, or waits for one or for the disk. */
  isActive: boolean;
  /** The CPU time of itself and of its children that have ended, in hundredths of a second. */
  ticks: number;
  /** It grows whenever one of its children ends. */
  endedWork: number;
  /** For `sleep`: its argument. */
  sleepSeconds?: number;
}

/** `relay` runs among the container's processes, and is left out. */
export async function processesOf(relay: Relay): Promise<RunningProcess[]> {
  const own = Number.parseInt(await relay.readFile("/proc/self/stat"), 10);
  const pids = (await relay.listFolder("/proc")).map(Number).filter((pid) => pid > 0 && pid !== own);
  // One may end before it is read.
  return (await Promise.all(pids.map((pid) => read(relay, pid).catch(() => [])))).flat();
}

async function read(relay: Relay, pid: number): Promise<RunningProcess[]> {
  const [, name = "", rest = ""] = /\((.*)\) (.*)/s.exec(await relay.readFile(`/proc/${pid}/stat`)) ?? [];
  // The fields are numbered as in proc(5).
  const fields = ["", "", "", ...rest.split(" ")];
  const sum = (...numbers: number[]): number => numbers.reduce((total, each) => total + Number(fields[each]), 0);
  if (fields[3] === "Z") return [];
  const argv = name === "sleep" ? (await relay.readFile(`/proc/${pid}/cmdline`)).split("\0") : [];
  const seconds = argv.find((word) => /^[\d.]+s?$/.test(word));
  const isActive = fields[3] === "R" || fields[3] === "D";
  const found = { pid, parent: sum(4), name, isActive, ticks: sum(14, 15, 16, 17), endedWork: sum(11) };
  return [seconds ? { ...found, sleepSeconds: Number.parseFloat(seconds) } : found];
}
