import { markdown } from "./escape.ts";
import type { Report } from "./model.ts";
import { detailsOf, findingsToShow, headline, omittedNote, type Shown } from "./outline.ts";

/** GitHub drops a step summary of over 1 MiB whole, so each long part has a share of that. */
const BYTES_FOR = { findings: 600_000, checks: 300_000, tags: 50_000 };

const MARKS = { passed: "✅", failed: "❌", error: "❌", skipped: "⏭️", warning: "⚠️", notice: "ℹ️" };

export function renderMarkdown(report: Report): string {
  const { word, text } = headline(report);
  const parts = [`## ${MARKS[report.result]} imagegate: ${word.toLowerCase()}`, markdown(text.slice(0, 5000))];
  if (report.pushed.length > 0) {
    const tags = within(
      BYTES_FOR.tags,
      report.pushed.map((tag) => `- ${markdown(tag)}`),
      "tags",
    );
    parts.push(`### Pushed${report.digest ? ` \`${report.digest}\`` : ""}`, tags);
  }
  if (report.findings.length > 0) {
    parts.push("### Findings", within(BYTES_FOR.findings, findingsToShow(report).map(renderFinding), "findings"));
  }
  parts.push(omittedNote(report) ?? "");
  if (report.checks.length > 0) parts.push("### Checks", renderChecks(report));
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

function renderFinding(finding: Shown): string {
  const level = finding.ignored ? "ignored" : `${MARKS[finding.severity]} ${finding.severity}`;
  const details = detailsOf(finding).map(({ label, text }) => `  - ${label}: ${markdown(text)}`);
  return [`- ${level} \`${finding.rule}\`: ${markdown(finding.message)}`, ...details].join("\n");
}

function renderChecks({ checks, findings }: Report): string {
  const failedFirst = checks.toSorted((a, b) => Number(b.status === "failed") - Number(a.status === "failed"));
  const rows = failedFirst.map(({ platform, name, status, note, findings: found }) => {
    const warns =
      status === "passed" && found.some((index) => findings[index]?.severity === "warning" && !findings[index].ignored);
    const result = warns ? `${MARKS.warning} passed with warnings` : `${MARKS[status]} ${status}`;
    return `| ${markdown(name)} | ${markdown(platform ?? "all")} | ${result}${note ? `: ${markdown(note)}` : ""} |`;
  });
  return `| Check | Platform | Result |\n|---|---|---|\n${within(BYTES_FOR.checks, rows, "checks")}`;
}

function within(budget: number, items: string[], noun: string): string {
  let left = budget;
  const fitting = items.filter((item) => {
    left -= Buffer.byteLength(item) + 1;
    return left >= 0;
  });
  const dropped = items.length - fitting.length;
  return fitting.join("\n") + (dropped > 0 ? `\n\n${dropped} more ${noun} were left out; see the JSON report.` : "");
}
