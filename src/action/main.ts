import { randomUUID } from "node:crypto";
import { appendFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import * as core from "@actions/core";
import { reasonOf } from "../foundation/errors.ts";
import { Lifetime } from "../foundation/lifetime.ts";
import { print } from "../foundation/pipe.ts";
import { parseReportTargets, type ReportTarget } from "../options/report-targets.ts";
import { printable } from "../report/escape.ts";
import { renderMarkdown } from "../report/markdown.ts";
import { EXIT, type Report } from "../report/model.ts";
import { renderText } from "../report/text.ts";
import { run } from "../run.ts";
import { annotate } from "./annotations.ts";
import { misspeltInputs, readInputs, skippedReport } from "./inputs.ts";
import { WorkflowLog } from "./log.ts";

/** `report-path` names a file: the user's own, or one that the runner removes after the job. */
function jsonTarget(targets: ReportTarget[]): ReportTarget {
  const path = join(process.env.RUNNER_TEMP || tmpdir(), `imagegate-report-${randomUUID()}.json`);
  return targets.find((target) => target.format === "json" && target.path !== "-") ?? { format: "json", path };
}

function setOutputs(report: Report, written: ReportTarget[]): void {
  core.setOutput("result", report.result);
  core.setOutput("digest", report.digest ?? "");
  core.setOutput("digests", JSON.stringify(report.digests));
  core.setOutput("checked-digest", report.checkedDigest ?? "");
  core.setOutput("registry-paths", JSON.stringify(report.pushed));
  // A push refuses to write over a check's report, and that one may say "passed".
  core.setOutput("report-path", written.includes(json) ? resolve(json.path) : "");
  core.setOutput("created-workloads", createdPath(report, written));
}

/** The user's own file, or one that the runner removes after the job. */
function createdPath({ createdWorkloads }: Report, written: ReportTarget[]): string {
  if (createdWorkloads === undefined) return "";
  const own = written.find(({ format, path }) => format === "created-workloads" && path !== "-");
  const path = own?.path ?? join(process.env.RUNNER_TEMP || tmpdir(), `imagegate-created-${randomUUID()}.yaml`);
  if (!own) writeFileSync(path, createdWorkloads);
  return resolve(path);
}

function writeSummary(report: Report): void {
  const path = process.env.GITHUB_STEP_SUMMARY;
  try {
    if (path) appendFileSync(path, renderMarkdown(report));
  } catch (error) {
    core.info(`The job summary could not be written: ${printable(reasonOf(error))}`);
  }
}

const lifetime = new Lifetime(EXIT.couldNotCheck);
const raw = readInputs();
const typos = misspeltInputs();
const { targets, guesses, problem: inReports } = parseReportTargets(raw, typos.strays);
const json = jsonTarget(targets);
const others = targets.filter((target) => target !== json && !(target.format === "text" && target.path === "-"));
const log = new WorkflowLog();

function printText(report: Report): void {
  log.endGroup();
  print(renderText(report, Boolean(process.env.GITHUB_ACTIONS) && !process.env.NO_COLOR));
}

const outputs = [printText, setOutputs, annotate, writeSummary];
const isRelease = Boolean(raw["push-reports"]?.length);
const problem = typos.problem ?? inReports ?? skippedReport();
const invocation = { raw, isRelease, targets: [json, ...others], guesses, problem, log, outputs };
await lifetime.end(await run(lifetime, invocation));
