import { checkExpectedPlatforms } from "../checks/platforms.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { someOf } from "../foundation/wording.ts";
import { parseTag, type Reference, tagName, tryReference } from "../oci/reference.ts";
import { FAIL_ON, type FailOn } from "../options/options.ts";
import type { ReleaseOptions } from "../options/release-options.ts";
import { finalReport } from "../report/journal.ts";
import { EXIT, type ReleaseReport, releaseErrorReport } from "../report/model.ts";
import { preparePush } from "../run-push.ts";
import { Ledger, type Tally } from "../verdict/ledger.ts";
import { type CheckReport, readCheckReport } from "./check-report.ts";
import { reopenAll } from "./members.ts";
import { findReportFiles } from "./report-files.ts";
import { deliveryOf, groupByTag } from "./targets.ts";

export { isPlaceOfCheckReport } from "./report-files.ts";

interface ReleaseProgress {
  report: ReleaseReport;
  checked: CheckReport[];
  ledger?: Ledger;
}

/**
 * Pushes the images that earlier checks passed: all of them, or none. Whatever happens, the outcome is a report.
 * `outputs` are the files that this run writes.
 */
export async function release(
  options: ReleaseOptions,
  context: RunContext,
  outputs: string[] = [],
): Promise<ReleaseReport> {
  const progress: ReleaseProgress = { report: releaseErrorReport(null), checked: [] };
  const report = await finalReport(context, progress.report, verifyAndPush(options, context, outputs, progress));
  const isOneImage = new Set(Object.values(report.digests)).size === 1 && report.pushed.length === report.tags.length;
  const tally = withReports(progress.ledger?.tally() ?? report, progress.checked);
  return { ...report, ...tally, digest: isOneImage ? report.digest : null };
}

async function verifyAndPush(
  options: ReleaseOptions,
  context: RunContext,
  outputs: string[],
  progress: ReleaseProgress,
): Promise<void> {
  const { report, checked } = progress;
  const block = (): void => void Object.assign(report, { result: "failed", exitCode: EXIT.blocked });
  const files = findReportFiles(options.reports, outputs);
  enforce("reports", files.length, "the release");
  for (const file of files) checked.push(await readCheckReport(context, file));
  describeRelease(report, checked);
  refuseUnusable(checked);
  if (checked.some(({ pass }) => !pass)) return block();

  const members = await reopenAll(context, options, checked);
  refuseUnusable(checked);
  const targets = groupByTag(members);

  context.log.phase("Checking the release");
  const ledger = new Ledger(options.failOn ?? strictest(checked), options.ignore);
  progress.ledger = ledger;
  const deliveries = targets.map((target) => deliveryOf(target, targets));
  ledger.record(checkExpectedPlatforms(deliveries, options.platforms));
  const request = {
    deliveries,
    expected: options.platforms,
    baselines: baselinesInRegistries(checked),
    named: checked.flatMap(({ pass }) => pass?.named ?? []),
    warned: new Set(checked.flatMap(({ pass }) => pass?.warned ?? [])),
    options,
  };
  const push = await preparePush(context, request, ledger, report);
  if (!push) return block();
  if (options.push) await push();
  Object.assign(report, { result: "passed", exitCode: EXIT.passed });
}

function baselinesInRegistries(checked: CheckReport[]): Reference[] {
  const names = new Set(checked.flatMap(({ pass }) => /^docker:\/\/(.*)/.exec(pass?.baseline ?? "")?.[1] ?? []));
  return [...names].flatMap((name) => tryReference(name) ?? []);
}

/** If reports write one tag in different ways, the first spelling is used everywhere. */
function describeRelease(report: ReleaseReport, checked: CheckReport[]): void {
  const spellings = new Map<string, string>();
  const spell = (text: string): string => {
    const name = tagName(parseTag(text));
    if (!spellings.has(name)) spellings.set(name, text);
    return spellings.get(name) ?? text;
  };
  for (const { entry, pass } of checked) {
    entry.tags = [...new Set(entry.tags.map(spell))];
    if (pass) pass.tags = entry.tags.map(parseTag);
  }
  report.images = checked.map(({ entry }) => entry);
  report.image = [...new Set(report.images.flatMap(({ image }) => image || []))].join(", ");
  report.platforms = [...new Set(report.images.flatMap(({ platforms }) => platforms))];
  report.tags = [...spellings.values()];
}

function refuseUnusable(checked: CheckReport[]): void {
  const [first, ...others] = checked.map(({ entry }) => entry).filter(({ result }) => result === "error");
  if (!first) return;
  const more = others.length > 0 ? `. Also not usable: ${someOf(others.map(({ report }) => report))}` : "";
  throw new GateError(`${first.report}: ${first.note}${more}`);
}

/** What would have blocked a one-step push blocks this one too. An error always does. */
function strictest(checked: CheckReport[]): FailOn {
  const used = (level: FailOn): boolean => checked.some(({ pass }) => pass?.failOn === level);
  return FAIL_ON.findLast((level) => level !== "never" && used(level)) ?? "error";
}

/** Each report is a check of the release, so that JUnit and SARIF too show what blocked it, and what is in doubt. */
function withReports(own: Tally, checked: CheckReport[]): Tally {
  const [checks, findings, omitted] = [[...own.checks], [...own.findings], { ...own.omitted }];
  for (const { entry, findings: reasons, omitted: more, unverified = [] } of checked) {
    checks.push({
      platform: null,
      name: `report ${entry.report}`,
      status: entry.result === "passed" ? "passed" : "failed",
      verified: true,
      reached: [],
      routes: [],
      findings: reasons.map((finding) => findings.push(finding) - 1),
    });
    for (const check of unverified) checks.push(check);
    for (const severity of ["error", "warning", "notice"] as const) omitted[severity] += more?.[severity] ?? 0;
  }
  return { checks, findings, omitted };
}
