// Times the bundle against other tools, on images that it builds, with the Node that runs this script.
// CONTRIBUTING.md says how to start what it needs.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { launch, ROOT, until } from "../test/support/processes.js";
import { copier, operatorLayers, writeManyEntries, writeOneFile, writeWorkloads } from "./images.js";

const NODE = process.execPath;
const MINBASE = process.env.IMAGEGATE_TEST_MINBASE;
const ENGINES = {
  classic: process.env.IMAGEGATE_TEST_DOCKER_CLASSIC,
  containerd: process.env.IMAGEGATE_TEST_DOCKER_CONTAINERD,
};
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 15);
const FEW_ROUNDS = Math.max(3, Math.round(ROUNDS / 3));
const REGISTRY = "127.0.0.1:15073";
if (!MINBASE) throw new Error("start the services first: see CONTRIBUTING.md");

const work = mkdtempSync(join(tmpdir(), "imagegate-bench-"));
const env = { ...process.env, DOCKER_CONFIG: work };
const run = (command, ...args) => execFileSync(command, args, { env, encoding: "utf8" }).trim();
const CLI = join(ROOT, "dist/cli.js");
const PROGRAMS = ["/usr/local/bin/notify.sh", "/usr/local/bin/exporter", "bash"].flatMap((path) => [
  "--executable",
  path,
]);
const gate = (image, ...flags) => [NODE, CLI, "check", image, ...PROGRAMS, ...flags];

/** Medians of rounds in which the commands take turns, after one round to warm up. A function makes its command anew. */
function seconds(commands, { rounds = ROUNDS, ...more } = {}) {
  // Otherwise the first commands share the disk with what setting them up has written.
  run("sync");
  const times = commands.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, each] of commands.entries()) {
      const [command, ...args] = typeof each === "function" ? each() : each;
      const started = performance.now();
      const { status, stderr } = spawnSync(command, args, {
        env: { ...env, ...more },
        stdio: ["ignore", "ignore", "pipe"],
      });
      if (status !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${status}: ${stderr}`);
      if (round > 0) times[index].push((performance.now() - started) / 1000);
    }
  }
  return times.map((list) => list.sort((a, b) => a - b)[Math.floor(list.length / 2)]);
}

function ratio(name, against, [ours, ...theirs]) {
  const other = theirs.reduce((sum, each) => sum + each);
  console.log(
    `| ${name} | ${ours.toFixed(2)} s | ${against} | ${other.toFixed(2)} s | ${(ours / other).toFixed(2)}× |`,
  );
}

async function footprint(name, image, ...flags) {
  const TMPDIR = mkdtempSync(join(work, "tmp-"));
  const args = [`--import=${join(ROOT, "bench/peak-memory.js")}`, CLI, "check", image, ...flags];
  let disk = 0;
  const sample = () => {
    const sizes = readdirSync(TMPDIR, { recursive: true }).map((file) => statSync(join(TMPDIR, file)).size);
    disk = Math.max(
      disk,
      sizes.reduce((sum, size) => sum + size, 0),
    );
  };
  // The folder may go away in the middle of a sample.
  const timer = setInterval(
    () =>
      Promise.resolve()
        .then(sample)
        .catch(() => {}),
    5,
  );
  const { code, stderr } = await launch(NODE, args, { env: { ...env, TMPDIR } }).done;
  clearInterval(timer);
  if (code !== 0) throw new Error(stderr);
  console.log(`| ${name} | ${/peak MiB: (\d+)/.exec(stderr)[1]} MiB | ${Math.round(disk / 1e6)} MB |`);
}

const storage = join(work, "registry");
const settings = { version: 0.1, storage: { filesystem: { rootdirectory: storage } }, http: { addr: REGISTRY } };
writeFileSync(join(work, "registry.yml"), JSON.stringify(settings));
writeFileSync(join(work, "config.json"), "{}");
const registry = spawn("docker-registry", ["serve", join(work, "registry.yml")], { stdio: "ignore" });

try {
  const layers = operatorLayers(
    MINBASE,
    ["helm", "crane"].map((name) => run("which", name)),
  );
  const write = copier(layers);
  const marks = (name, total) => Array.from({ length: total }, (_, index) => `${name}-${index}`);
  const operator = write(join(work, "operator"), [["", "", ""]]);
  const previous = write(join(work, "previous"), [["", "old", "old"]]);
  const tenfold = write(join(work, "tenfold"), [marks("copy", 30)]);
  const platforms = write(
    join(work, "platforms"),
    ["a", "b", "c", "d"].map((name) => marks(name, 3)),
  );
  const floorOf = (layout) => [NODE, join(ROOT, "bench/floor.js"), layout];
  const floor = floorOf(operator);
  const packed = readdirSync(join(operator, "blobs/sha256")).reduce(
    (sum, name) => sum + statSync(join(operator, "blobs/sha256", name)).size,
    0,
  );
  const unpacked = layers.reduce((sum, layer) => sum + layer.length, 0);
  console.log(`Node ${run(NODE, "--version")}, ${cpus().length} × ${cpus()[0].model}`);
  console.log(`Image: ${Math.round(unpacked / 1e6)} MB, ${Math.round(packed / 1e6)} MB compressed\n`);
  await until(() => fetch(`http://${REGISTRY}/v2/`).catch(() => false), "the registry");
  const remote = `${REGISTRY}/operator:v1`;
  run("skopeo", "copy", "--quiet", "--dest-tls-verify=false", `oci:${operator}`, `docker://${remote}`);

  console.log("| Source | imagegate | Compared with | Its time | Ratio |\n|---|---|---|---|---|");
  ratio("OCI layout", "the floor", seconds([gate(operator), floor]));
  ratio("Registry", "`crane export`", seconds([gate(`docker://${remote}`), ["crane", "export", remote, "-"]]));
  for (const [store, DOCKER_HOST] of Object.entries(ENGINES)) {
    run("docker", "-H", DOCKER_HOST, "pull", "--quiet", remote);
    ratio(
      `Docker, ${store} store`,
      "`docker save`",
      seconds([gate(`docker-daemon:${remote}`), ["docker", "save", remote]], { DOCKER_HOST }),
    );
    run("docker", "-H", DOCKER_HOST, "rmi", remote);
  }

  ratio(
    "Four platforms, no shared layer",
    "the floor",
    seconds([gate(platforms), floorOf(platforms)], { rounds: FEW_ROUNDS }),
  );
  const workloads = ["--workload", writeWorkloads(join(work, "workloads.yaml")), "--workload-image", "operator"];
  ratio(
    "With a baseline and workloads",
    "the image alone",
    seconds([gate(operator, "--baseline", previous, ...workloads), gate(operator)]),
  );

  // Each push finds the registry empty, so that nothing can be skipped or mounted.
  const fresh = (command) => () => rmSync(storage, { recursive: true, force: true }) ?? command;
  const skopeo = ["skopeo", "copy", "--dest-tls-verify=false", `oci:${operator}`, `docker://${remote}`];
  ratio(
    "Push of a layout",
    "`skopeo copy` and the floor",
    seconds([fresh(gate(operator, "--push", "--tag", remote)), fresh(skopeo), floor]),
  );

  const paths = run("tar", "-tf", MINBASE, "./usr/bin")
    .split("\n")
    .slice(1, 198)
    .flatMap((path) => ["--file", path.slice(1)]);
  ratio("200 required paths", "3 paths", seconds([gate(operator, ...paths), gate(operator)]));
  ratio("Ten times the image", "the image", seconds([gate(tenfold), gate(operator)], { rounds: FEW_ROUNDS }));

  const tiny = [NODE, CLI, "check", writeOneFile(join(work, "tiny"), 0)];
  const [started, bare] = seconds([tiny, [NODE, "--eval", ""]], { rounds: ROUNDS * 3 });
  console.log(`\nA whole check of a tiny image takes ${Math.round((started - bare) * 1000)} ms more than bare Node.\n`);

  console.log("| Image | Peak memory | Temporary disk |\n|---|---|---|");
  await footprint("The operator image", operator, ...PROGRAMS);
  await footprint("Ten times the image", tenfold, ...PROGRAMS);
  await footprint("Four platforms", platforms, ...PROGRAMS);
  // A missing program costs the most memory, since every name is then indexed to find near misses.
  const missing = ["--executable", "missing", "--fail-on", "never"];
  await footprint("300,000 entries", writeManyEntries(join(work, "many"), 300_000), ...missing);
  await footprint("A data file of 1 GiB", writeOneFile(join(work, "data"), 2 ** 30));
} finally {
  registry.kill();
  rmSync(work, { recursive: true, force: true });
}
