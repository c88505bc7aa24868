import { Readable } from "node:stream";
import Docker from "dockerode";
import { beforeAll, expect, test } from "vitest";
import { mapLimited } from "../../src/foundation/concurrency.ts";
import { brief, check } from "../support/gate.js";
import { dockerArchive, image } from "../support/images.js";
import { BOTH_ENGINES, ENGINES, withReal } from "../support/services.js";
import { tar } from "../support/tar.js";
import { formatted, layered, linked } from "./images.js";
import { makeParts } from "./parts.js";
import { randomFrom } from "./random.js";
import { scripted } from "./scripts.js";

const RUNS = Number(process.env.DIFFERENTIAL_RUNS ?? 15);
const SEED = process.env.DIFFERENTIAL_SEED ?? "1";
// The share of broken scripts that pass, measured with 200 runs. Most of them run a variable that is unset, and get
// a notice. Lower it when the model improves.
const MISSED_SHARE = 0.185;

/** A short run varies around the true share, so it may be two standard deviations above it. */
const mostMissed = (broken) => broken * MISSED_SHARE + 2 * Math.sqrt(broken * MISSED_SHARE * (1 - MISSED_SHARE));

async function runOn(host, built, name) {
  const engine = new Docker({ socketPath: host.replace("unix://", "") });
  const loading = await engine.loadImage(Readable.from([dockerArchive(built, [name])]));
  let container;
  try {
    const loaded = (await loading.toArray()).join("");
    if (loaded.includes('"error"')) return { starts: false, said: loaded };
    container = await engine.createContainer({ Image: name, HostConfig: { NetworkMode: "none" } });
    await container.start();
    const { StatusCode } = await container.wait();
    return { starts: StatusCode === 0, said: `exit ${StatusCode}: ${await container.logs({ stderr: true })}` };
  } catch (error) {
    if (!error.statusCode) throw error;
    return { starts: false, said: error.message };
  } finally {
    await container?.remove({ force: true });
    await engine
      .getImage(name)
      .remove()
      .catch(() => {});
  }
}

function describeImage({ layers, ...config }) {
  const show = ({ name, mode, uid = 0, gid = 0, target, content, pax }) =>
    `  ${name} ${mode.toString(8)} ${uid}:${gid} ${pax ? "setcap " : ""}${target ?? (typeof content === "string" ? JSON.stringify(content) : "")}`;
  return `${JSON.stringify(config)}\n${layers.map((layer) => layer.map(show).join("\n")).join("\n  --\n")}`;
}

withReal([...BOTH_ENGINES, "gcc", "musl-gcc", "busybox"], "generated images on both real engines", () => {
  let parts;
  let base;
  beforeAll(() => {
    // With this set, dockerode would not take the socket that it is given.
    delete process.env.DOCKER_HOST;
    parts = makeParts();
    base = { entries: tar(parts.base), compress: (bytes) => bytes };
  });

  async function compare(generate) {
    const seeds = Array.from({ length: RUNS }, (_, run) => `${SEED}-${generate.name}-${run}`);
    const results = await mapLimited(seeds, 3, async (seed) => {
      const spec = generate(randomFrom(seed), parts);
      const built = image({ ...spec, layers: [base, ...spec.layers] });
      const runs = await Promise.all(Object.values(ENGINES).map((host) => runOn(host, built, `differential:${seed}`)));
      const report = await check(built);
      const story = [`seed ${seed}`, describeImage(spec), ...runs.map(({ said }) => said), ...brief(report)].join("\n");
      return {
        starts: runs.every(({ starts }) => starts),
        passes: report.exitCode === 0,
        isSilent: report.findings.length === 0,
        warns: report.findings.some(({ severity }) => severity === "warning"),
        story,
      };
    });
    const broken = results.filter(({ starts }) => !starts);
    const missed = broken.filter(({ passes }) => passes);
    process.stderr.write(
      `${generate.name}: ${RUNS} images, ${broken.length} broken, ${missed.length} of those passed (${missed.filter(({ warns }) => warns).length} with a warning, ${missed.filter(({ isSilent }) => isSilent).length} with no finding)\n`,
    );
    // A generator that makes only good images, or only bad ones, would prove nothing.
    expect(broken.length).toBeGreaterThan(0);
    expect(broken.length).toBeLessThan(RUNS);
    return { broken, missed, falseAlarms: results.filter(({ starts, passes }) => starts && !passes) };
  }
  const stories = (results) => results.map(({ story }) => story).join("\n\n");
  const timeout = 120_000 + RUNS * 5000;

  test.each([layered, linked, formatted].map((generate) => [generate.name, generate]))(
    "%s: blocked exactly when either engine fails to run it",
    async (_, generate) => {
      const { missed, falseAlarms } = await compare(generate);
      expect(stories([...falseAlarms, ...missed])).toBe("");
    },
    timeout,
  );

  test(
    "scripted: no error on a script that really starts, and few broken ones pass",
    async () => {
      const { broken, missed, falseAlarms } = await compare(scripted);
      if (process.env.DIFFERENTIAL_SHOW_MISSED) process.stderr.write(`${stories(missed)}\n`);
      expect(stories(falseAlarms)).toBe("");
      expect(missed.length, "set DIFFERENTIAL_SHOW_MISSED=1 to see them").toBeLessThanOrEqual(
        mostMissed(broken.length),
      );
    },
    timeout,
  );
});
