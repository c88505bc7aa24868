import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { RunContext } from "../../src/foundation/context.ts";
import { gate } from "../../src/gate.ts";
import { parseOptions } from "../../src/options/options.ts";
import { readImages } from "../../src/read-images.ts";
import { makePlan } from "../../src/requirements/plan.ts";
import { image, writeLayout } from "./images.js";
import { launch, ROOT } from "./processes.js";
import { folder } from "./scratch.js";

export const silentLog = { phase() {}, info() {}, progress() {}, secret() {} };

/** A name stays as it is; an image, or the description of one, is written out as a layout. */
export function nameOf(target) {
  return typeof target === "string" ? target : writeLayout(folder(), target.descriptor ? target : image(target));
}

async function withOptions(target, inputs, { log, ...patience }, use) {
  const raw = Object.fromEntries(
    Object.entries({ image: nameOf(target), ...inputs }).map(([name, value]) => [name, [value].flat().map(String)]),
  );
  const context = new RunContext({ ...silentLog, ...log }, { retryMs: 1, ...patience });
  try {
    return await use(parseOptions(raw), context);
  } finally {
    await context.close();
  }
}

/** Runs the gate from its sources. `inputs` go by the Action's names. */
export const check = (target, inputs = {}, settings = {}) => withOptions(target, inputs, settings, gate);

/** The gate's own first steps: what it would check and start on the first platform. `use` may still read files. */
export const planned = (target, inputs = {}, use = (platform) => platform) =>
  withOptions(target, inputs, {}, async (options, context) =>
    use((await readImages(context, await makePlan(context, options))).platforms[0]),
  );

/** A report in few words: one "severity rule path [subject]" for each finding, or why it could not check. */
export function brief({ error, findings }) {
  return error
    ? [error]
    : findings.map(({ severity, rule, path, subject }) => [severity, rule, path, subject].filter(Boolean).join(" "));
}

export const findingsOf = async (...args) => brief(await check(...args));

export function startCli(args, { env, node = process.execPath, ...options } = {}) {
  return launch(node, [join(ROOT, "dist/cli.js"), ...args], { ...options, env: { ...process.env, ...env } });
}

/** Runs `imagegate check` from the bundle, and adds its JSON report. */
export async function cli(target, flags = [], options = {}) {
  const path = join(folder(), "report.json");
  const result = await startCli(["check", nameOf(target), ...flags, "--report", `json=${path}`], options).done;
  return { ...result, report: existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined };
}

/** Runs the Action's bundle as the runner does, on Node 24 where there is one. */
export async function action(inputs, env = {}) {
  const files = folder({ output: "", summary: "" });
  const variables = Object.entries(inputs).map(([name, value]) => [`INPUT_${name.toUpperCase()}`, String(value)]);
  const runner = {
    GITHUB_OUTPUT: join(files, "output"),
    GITHUB_STEP_SUMMARY: join(files, "summary"),
    RUNNER_TEMP: files,
  };
  const node = process.env.IMAGEGATE_TEST_NODE24 ?? process.execPath;
  const result = await launch(node, [join(ROOT, "dist/index.js")], {
    env: { ...process.env, ...Object.fromEntries(variables), ...runner, ...env },
  }).done;
  const blocks = readFileSync(runner.GITHUB_OUTPUT, "utf8").matchAll(/^([\w-]+)<<(\S+)\n(.*?)\n\2$/gms);
  const outputs = Object.fromEntries(Array.from(blocks, ([, name, , value]) => [name, value]));
  return { ...result, outputs, summary: readFileSync(runner.GITHUB_STEP_SUMMARY, "utf8") };
}
