#!/usr/bin/env node
import { GateError, reasonOf } from "../foundation/errors.ts";
import { VERSION } from "../foundation/version.ts";
import { parseOptions } from "../options/options.ts";
import { parseReportTargets } from "../options/report-targets.ts";
import { printable } from "../report/escape.ts";
import { EXIT } from "../report/model.ts";
import { renderText } from "../report/text.ts";
import { exit, run, withContext } from "../run.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { helpText } from "./help.ts";
import { TerminalLog, usesColour } from "./terminal.ts";

const log = new TerminalLog();

async function check({ raw, problem }: Arguments): Promise<number> {
  const reports = parseReportTargets(raw);
  // Text for standard output is printed below, where it can have colour.
  const toStdout = reports.targets.find(({ path }) => path === "-");
  const targets = reports.targets.filter((target) => target !== toStdout || target.format !== "text");
  const report = await run({ raw, targets, problem: problem ?? reports.problem, log });
  log.clear();
  const isStdout = toStdout ? toStdout.format === "text" : report.result !== "error";
  const stream = isStdout ? process.stdout : process.stderr;
  stream.write(renderText(report, usesColour(stream)));
  return report.exitCode;
}

async function init({ raw, problem }: Arguments): Promise<number> {
  try {
    if (problem) throw problem;
    const unused = Object.keys(raw).find((name) => name !== "image" && name !== "insecure-registries");
    if (unused) throw new GateError("init takes an image, and no flag but --insecure-registry");
    const { starterRules } = await import("../init.ts");
    const rules = await withContext(log, (context) => starterRules(parseOptions(raw), context));
    log.clear();
    process.stdout.write(rules);
    return EXIT.passed;
  } catch (error) {
    log.clear();
    process.stderr.write(`imagegate: ${printable(reasonOf(error))}\n`);
    return EXIT.couldNotCheck;
  }
}

function print(text: string): number {
  process.stdout.write(text);
  return EXIT.passed;
}

// A reader that has gone away, such as `head`, must not change the verdict.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const commands = { check, init, help: () => print(helpText()), version: () => print(`${VERSION}\n`) };
const args = parseArguments(process.argv.slice(2));
await exit(await commands[args.command](args));
