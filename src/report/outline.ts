import type { Evidence, Finding, Severity } from "../domain/findings.ts";
import { count } from "../foundation/wording.ts";
import type { Check } from "../verdict/ledger.ts";
import { EXIT, type Report } from "./model.ts";
import { releaseHeadline } from "./release.ts";

// Shared by the human-readable formats.

export interface Shown extends Finding {
  /** Empty if the image has only one platform. */
  platforms: string[];
}

/** The same fault on several platforms is shown once. */
export function findingsToShow(report: Report): Shown[] {
  const shown = new Map<string, Shown>();
  for (const finding of report.findings) {
    const key = JSON.stringify({ ...finding, platform: null });
    const entry = shown.get(key) ?? { ...finding, platforms: [] };
    if (finding.platform && report.platforms.length > 1) entry.platforms.push(finding.platform);
    shown.set(key, entry);
  }
  return [...shown.values()];
}

/** The lines below a finding's message. */
export function detailsOf(finding: Finding & { platforms?: string[] }): Evidence[] {
  const { platforms = [], neededBy, chain = [], evidence = [], hint, ignoreReason } = finding;
  return [
    ...(platforms.length > 0 ? [{ label: "on", text: platforms.join(", ") }] : []),
    ...neededBy.map((text) => ({ label: "needed by", text })),
    ...(chain.length > 0 ? [{ label: "through", text: chain.join(" > ") }] : []),
    ...evidence,
    ...(ignoreReason ? [{ label: "accepted", text: ignoreReason }] : hint ? [{ label: "fix", text: hint }] : []),
  ];
}

export function omittedNote({ omitted }: Report): string | undefined {
  const parts = Object.entries(omitted).flatMap(([severity, amount]) => (amount > 0 ? [count(amount, severity)] : []));
  return parts.length > 0 ? `Left out of this long list: ${parts.join(", ")}.` : undefined;
}

/** The verdict in one line. */
export function headline(report: Report): { word: string; text: string } {
  const shown = findingsToShow(report);
  const amounts = (["error", "warning", "notice"] as Severity[]).flatMap((severity) => {
    const amount =
      shown.filter((each) => each.severity === severity && !each.ignored).length + report.omitted[severity];
    return amount > 0 ? [count(amount, severity)] : [];
  });
  const ignored = shown.filter((finding) => finding.ignored).length;
  if (ignored > 0) amounts.push(`${ignored} ignored`);
  const isAllPushed = report.tags.length > 0 && report.tags.every((tag) => report.digests[tag]);
  if (report.exitCode === EXIT.pushFailed && isAllPushed)
    return { word: "Pushed, but the run then failed", text: report.error ?? "" };
  if (report.images) return releaseHeadline(report, report.images, amounts);
  if (report.exitCode === EXIT.couldNotCheck) return { word: "Could not check", text: report.error ?? "" };
  if (report.exitCode === EXIT.pushFailed) return { word: "Passed, but the push failed", text: report.error ?? "" };
  const checks = count(report.checks.filter(({ status }) => status !== "skipped").length, "check");
  const unverified = report.checks.filter((check) => isUnverified(report, check)).length;
  if (unverified > 0) amounts.unshift(`${unverified} not verified`);
  const text = `${report.image} (${report.platforms.join(", ")}): ${[checks, ...amounts].join(", ")}`;
  if (report.result !== "passed") return { word: "Blocked", text: `${text}. Nothing was pushed.` };
  const lacksPush = report.tags.length > 0 && report.pushed.length + report.unconfirmed.length === 0;
  return { word: "Passed", text: lacksPush ? `${text}. Nothing was pushed, because push is not set.` : text };
}

/** It was asked for and found no error, but could not be made, or followed to its end. */
export function isUnverified(report: Report, check: Check): boolean {
  const doesNotApply = check.status === "skipped" && check.findings.length === 0;
  return !doesNotApply && !check.verified && !hasFinding(report, check, "error");
}

export function hasFinding({ findings }: Report, check: Check, severity: Severity): boolean {
  return check.findings.some((index) => findings[index]?.severity === severity && !findings[index].ignored);
}

export const UNCONFIRMED = "the registry did not confirm the write, so check what the tag points to";

/** A finding as plain lines, not yet escaped. */
export function linesOf(finding: Finding & { platforms?: string[] }): string[] {
  return [finding.message, ...detailsOf(finding).map(({ label, text }) => `${label}: ${text}`)];
}
