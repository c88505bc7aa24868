import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { mapLimited } from "../../src/foundation/concurrency.ts";
import { brokenReleases } from "../support/broken-releases.js";
import { check, nameOf } from "../support/gate.js";
import { ROOT } from "../support/processes.js";
import { saved } from "../support/scratch.js";
import { ENGINES, withReal } from "../support/services.js";
import { plain } from "../support/trials.js";
import { deployment, IMAGE, manifest } from "../support/workloads.js";

withReal(["DOCKER_CLASSIC", "busybox", "kube-scheduler"], "the share of broken releases that is stopped", () => {
  test("is what the manual says, and no fixed release is stopped", { timeout: 400_000 }, async () => {
    vi.stubEnv("DOCKER_HOST", ENGINES.classic);
    const config = saved("rules.yaml", "version: 1\ntrial-start-wait: 3\n");
    const rows = await mapLimited(Object.entries(brokenReleases()), 4, async ([fault, make]) => {
      const [broken, fixed] = [true, false].map((isBroken) => {
        const { layers, config: settings, container, pod } = make(isBroken);
        // The label keeps equal images of different cases apart in the engine.
        const image = nameOf(plain(layers, { ...settings, Labels: { fault } }));
        return { image, workloads: manifest(deployment(container, pod)) };
      });
      const stops = async ({ image, workloads }, isTried) => {
        const inputs = { config, workloads, "workload-images": IMAGE, baseline: fixed.image, "trial-start": isTried };
        const { error, exitCode } = await check(image, inputs);
        expect(error, fault).toBe(null);
        return exitCode === 1;
      };
      const byReading = await stops(broken, false);
      return { fault, byReading, withTrial: byReading || (await stops(broken, true)), fixed: await stops(fixed, true) };
    });
    console.table(rows);
    const share = (key) => `${rows.filter((row) => row[key]).length} of ${rows.length}`;
    expect(share("fixed")).toBe(`0 of ${rows.length}`);
    expect(readFileSync(join(ROOT, "docs/measurements.md"), "utf8").replace(/ +/g, " ")).toContain(
      `read | ${share("fixed")} | ${share("byReading")} |\n| | The same, with \`trial-start\` | ${share("fixed")} | ${share("withTrial")} |`,
    );
  });
});
