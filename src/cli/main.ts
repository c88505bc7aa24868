#!/usr/bin/env node
import { reasonOf } from "../foundation/errors.ts";
import { Lifetime } from "../foundation/lifetime.ts";
import { print } from "../foundation/pipe.ts";
import { VERSION } from "../foundation/version.ts";
import { parseOptions } from "../options/options.ts";
import { parseReportTargets } from "../options/report-targets.ts";
import { printable } from "../report/escape.ts";
import { EXIT, type Report } from "../report/model.ts";
import { renderText } from "../report/text.ts";
import { run } from "../run.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { helpText } from "./help.ts";
import { TerminalLog, usesColour } from "./terminal.ts";

const lifetime = new Lifetime(EXIT.couldNotCheck);
const log = new TerminalLog();

function checkOrPush({ command, raw, problem, strays }: Arguments): Promise<number> {
  const reports = parseReportTargets(raw, strays);
  // Text for standard output is printed below, where it can have colour.
  const toStdout = reports.targets.find(({ path }) => path === "-");
  const targets = reports.targets.filter((target) => target !== toStdout || target.format !== "text");
  const present = (report: Report): void => {
    log.clear();
    const isStdout = toStdout ? toStdout.format === "text" : report.result !== "error";
    if (isStdout) print(renderText(report, usesColour(process.stdout)));
    else process.stderr.write(renderText(report, usesColour(process.stderr)));
  };
  const isRelease = command === "push";
  return run(lifetime, {
    raw,
    isRelease,
    ...reports,
    targets,
    problem: problem ?? reports.problem,
    log,
    outputs: [present],
  });
}

async function init({ raw }: Arguments): Promise<string> {
  const { starterRules } = await import("../init/rules.ts");
  return lifetime.within(log, async (context) => {
    const rules = await context.untilStopped(starterRules(parseOptions(raw), context));
    await context.checkpoint();
    return rules;
  });
}

async function main(args: Arguments): Promise<number> {
  if (args.command === "check" || args.command === "push") return checkOrPush(args);
  try {
    const text = await { init, help: helpText, version: () => `${VERSION}\n` }[args.command](args);
    log.clear();
    print(text);
    return EXIT.passed;
  } catch (error) {
    log.clear();
    process.stderr.write(`imagegate: ${printable(reasonOf(error))}\n`);
    return EXIT.couldNotCheck;
  }
}

await lifetime.end(await main(parseArguments(process.argv.slice(2))));
