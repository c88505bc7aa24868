// Peak memory and temporary disk.
import { mkdtempSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launch, ROOT, sh } from "../../test/support/processes.js";
import { writeManyEntries, writeOneFile } from "../images.js";
import { withLights } from "../lights.js";
import { row, sum } from "../timing.js";
import { check, fourPlatforms, gate, operator, scratch, tenfold } from "../workspace.js";

const CONTROL_PLANE = ["etcd", "kube-apiserver", "kube-controller-manager"];

/** Runs imagegate, and calls `sample` with its folder and process ID until it ends. Gives its peak memory in MiB. */
async function watch([node, ...args], everyMs, sample) {
  const TMPDIR = mkdtempSync(scratch("tmp-"));
  const preload = `--import=${join(ROOT, "bench/peak-memory.js")}`;
  const { child, done } = launch(node, [preload, ...args], { env: { ...process.env, TMPDIR } });
  // A file or a container may go away in the middle of a sample.
  while (!(await Promise.race([done, sleep(everyMs)]))) await sample(TMPDIR, child.pid).catch(() => {});
  const { code, stdout, stderr } = await done;
  if (code !== 0) throw new Error(stdout + stderr);
  return Number(/peak MiB: (\d+)/.exec(stderr)[1]);
}

async function footprint(name, command) {
  let disk = 0;
  const memory = await watch(command, 5, async (folder) => {
    const sizes = readdirSync(folder, { recursive: true }).map((file) => statSync(join(folder, file)).size);
    disk = Math.max(disk, sum(sizes));
  });
  row(name, `${memory} MiB`, `${Math.round(disk / 1e6)} MB`);
}

/** The sum of each process's own peak, which is at least the peak of all together. The operator is left out. */
async function installFootprint({ install }) {
  const peaks = new Map();
  const own = await watch(install, 1000, async (_folder, pid) => {
    // A run's containers have its process ID in their names.
    const ids = (await sh("docker", ["ps", "--quiet", `--filter=name=^imagegate-[^-]+-${pid}-`])).split("\n");
    for (const { Path, State } of JSON.parse(await sh("docker", ["inspect", ...ids]))) {
      const program = basename(Path);
      if (![...CONTROL_PLANE, "relay"].includes(program)) continue;
      const kibibytes = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${State.Pid}/status`, "utf8"))[1];
      peaks.set(State.Pid, { program, mebibytes: kibibytes / 1024 });
    }
  });
  const seen = [...peaks.values()];
  const unseen = CONTROL_PLANE.filter((name) => !seen.some(({ program }) => program === name));
  if (unseen.length > 0) throw new Error(`the memory of ${unseen.join(", ")} could not be read`);
  const plane = Math.round(sum(seen.map(({ mebibytes }) => mebibytes)));
  row("A trial install", `${own + plane} MiB, of which the control plane has ${plane}`, "not measured");
}

export const memory = {
  async memory() {
    await footprint("The operator image", gate(operator()));
    await footprint("Ten times the image", gate(tenfold()));
    await footprint("Four platforms", gate(fourPlatforms()));
    // A missing program costs the most memory, since every name is then indexed to find near misses.
    const missing = ["--executable", "missing", "--fail-on", "never"];
    await footprint("300,000 entries", check(writeManyEntries(scratch("many"), 300_000), ...missing));
    await footprint("A data file of 1 GiB", check(writeOneFile(scratch("data"), 2 ** 30)));
  },

  "install-memory": () => withLights(installFootprint),
};
