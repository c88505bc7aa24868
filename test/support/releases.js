import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RunContext } from "../../src/foundation/context.ts";
import { parseReleaseOptions } from "../../src/options/release-options.ts";
import { release } from "../../src/release/release.ts";
import { check, silentLog, startCli } from "./gate.js";
import { layoutFiles } from "./images.js";
import { folder, saved } from "./scratch.js";
import { tar } from "./tar.js";

export const archiveOf = (root) => saved("image.tar", tar(layoutFiles(root)));

/** Checks an image without a push, and gives the path of its JSON report. */
export async function reportOf(target, tags, inputs = {}) {
  return saved("report.json", JSON.stringify(await check(target, { tags, ...inputs }), null, 2));
}

/** A copy of a report, with some fields replaced. */
export function edited(path, fields) {
  return saved("edited.json", JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...fields }));
}

/** Pushes reports, from the sources. `inputs` go by the Action's names. */
export async function push(reports, inputs = {}) {
  const raw = Object.entries({ "push-reports": reports, ...inputs }).map(([name, v]) => [name, [v].flat().map(String)]);
  const context = new RunContext(silentLog, { retryMs: 1 });
  try {
    return await release(parseReleaseOptions(Object.fromEntries(raw)), context);
  } finally {
    await context.close();
  }
}

/** Runs `imagegate push` from the bundle, and adds its JSON report. */
export async function pushCli(args, options) {
  const path = join(folder(), "release.json");
  writeFileSync(path, "null");
  const result = await startCli(["push", ...args, "--report", `json=${path}`], options).done;
  return { ...result, report: JSON.parse(readFileSync(path, "utf8")) };
}
