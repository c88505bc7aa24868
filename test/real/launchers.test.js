import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { mapLimited } from "../../src/foundation/concurrency.ts";
import { brief } from "../support/gate.js";
import { largeBase } from "../support/large-base.js";
import { LAUNCHERS } from "../support/launchers.js";
import { launch } from "../support/processes.js";
import { docker, ENGINES, withReal } from "../support/services.js";
import { file, whiteout } from "../support/tar.js";

const ROOT_TAR = process.env.IMAGEGATE_TEST_PROGRAMS;
const LEAST_BLOCKED = 0.7;
const GOOD_START_SECONDS = 90;

/** Each way to break a launcher, as one more layer. They are the same for all, whether imagegate finds them or not. */
async function breakagesOf({ server, library, parts }) {
  const options = { encoding: "buffer", maxBuffer: Infinity };
  const { stdout: content } = await promisify(execFile)("tar", ["-xOf", ROOT_TAR, `./${server}`], options);
  return [
    { what: `server ${server} deleted`, isDeletedServer: true, layer: [whiteout(server)] },
    { what: `server ${server} without its x bit`, layer: [file(server, content)] },
    ...[library, ...parts].map((path) => ({ what: `${path} deleted`, layer: [whiteout(path)] })),
  ];
}

const specOf = ({ command, env = [], files = [] }, ...layers) => ({
  layers: [files, ...layers].filter((entries) => entries.length > 0),
  Entrypoint: command,
  Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", ...env],
});

/** How many seconds the server takes to listen. Undefined if the container ends first, or the time is up. */
async function secondsToListen(name, port, patience) {
  const run = ["run", "--detach", "--network=none", "--hostname=localhost", name];
  const began = Date.now();
  const { stdout } = await launch("docker", ["-H", ENGINES.classic, ...run]).done;
  const container = stdout.trim();
  const probe = `until (: </dev/tcp/127.0.0.1/${port}) 2>&-; do ((SECONDS <= ${patience})) || exit 1; sleep 0.1; done`;
  const { code } = await launch("docker", ["-H", ENGINES.classic, "exec", container, "bash", "-c", probe]).done;
  const seconds = (Date.now() - began) / 1000;
  await docker(ENGINES.classic, ["rm", "--force", container]);
  return code === 0 ? seconds : undefined;
}

withReal(["PROGRAMS", "DOCKER_CLASSIC"], "launchers that Debian packages", () => {
  const good = [];
  const broken = [];
  let base;

  async function runOnEngine([title, launcher]) {
    const start = async (spec, patience) => secondsToListen(await base.load(spec), launcher.port, patience);
    const spec = specOf(launcher);
    const seconds = await start(spec, GOOD_START_SECONDS);
    const original = { title, spec, listens: seconds !== undefined };
    good.push(original);
    if (!original.listens) return;
    for (const { what, layer, isDeletedServer } of await breakagesOf(launcher)) {
      const changed = specOf(launcher, layer);
      // A supervisor runs on without its server, so it gets twice as long as the good image took.
      const listens = (await start(changed, Math.ceil(2 * seconds))) !== undefined;
      broken.push({ title: `${title}: ${what}`, spec: changed, listens, isDeletedServer, original });
    }
  }

  beforeAll(async () => {
    base = await largeBase(ROOT_TAR, ENGINES.classic, `launchers-${process.pid}`);
    await mapLimited(Object.entries(LAUNCHERS), 4, runOnEngine);
    for (const each of [...good, ...broken]) each.report = await base.check(each.spec);
  }, 600_000);
  afterAll(() => base?.close());

  const titles = (images) => images.map(({ title }) => title).sort();
  const isSilent = ({ report, original }) => brief(report).every((line) => brief(original.report).includes(line));

  test("on an engine, every good image serves and no broken one does", () => {
    expect(titles(good.filter(({ listens }) => listens))).toEqual(Object.keys(LAUNCHERS).sort());
    expect(titles(broken.filter(({ listens }) => listens))).toEqual([]);
  });

  test("no good image draws an error or a warning", () => {
    const lines = good.flatMap(({ title, report }) => brief(report).map((line) => `${line} (${title})`));
    expect(lines.filter((line) => !line.startsWith("notice"))).toEqual([]);
  });

  test("at least 70% of the broken images are blocked", () => {
    const passed = broken.filter(({ report }) => !report.isBlocked);
    const blocked = broken.length - passed.length;
    const lines = [
      `launchers: ${good.length} good images, ${good.filter(({ report }) => report.isBlocked).length} blocked; ` +
        `${broken.length} broken, ${blocked} blocked (${Math.round((100 * blocked) / broken.length)}%)`,
      ...passed.map(({ title, report }) => `  passed: ${title} (${brief(report).join("; ") || "no finding"})`).sort(),
    ];
    process.stderr.write(`${lines.join("\n")}\n`);
    expect(blocked / broken.length).toBeGreaterThanOrEqual(LEAST_BLOCKED);
  });

  test("a deleted server never passes in silence", () => {
    const deleted = broken.filter(({ isDeletedServer }) => isDeletedServer);
    const isVerified = ({ report }) => report.checks.every(({ verified }) => verified);
    expect(deleted).toHaveLength(good.length);
    expect(titles(deleted.filter((each) => isSilent(each) && isVerified(each)))).toEqual([]);
  });
});
