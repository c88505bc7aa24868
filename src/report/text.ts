import type { Severity } from "../domain/findings.ts";
import { printable, printableCode } from "./escape.ts";
import type { ReleasedImage, Report } from "./model.ts";
import { detailsOf, findingsToShow, headline, isUnverified, omittedNote, type Shown, UNCONFIRMED } from "./outline.ts";
import { platformsOf, stateOf, verdictOf } from "./release.ts";
import { routeLines, seenLines } from "./routes.ts";

const STYLES = { error: "1;31", warning: "1;33", notice: "1;36", good: "1;32", faint: "2" };
const RULE_COLUMN = 74;
const MOST_SHOWN = 100;

type Paint = (style: Severity | "good" | "faint", text: string) => string;

export function renderText(report: Report, colour = false): string {
  const paint: Paint = (style, text) => (colour ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text);
  const findings = findingsToShow(report);
  const blocks = findings.slice(0, MOST_SHOWN).map((finding) => renderFinding(finding, paint));
  if (findings.length > MOST_SHOWN)
    blocks.push(`${findings.length - MOST_SHOWN} more findings are in the JSON report.`);

  if (report.images?.length) blocks.push(...report.images.map((image) => renderImage(report, image, paint)));

  const skipped = report.checks.filter(({ status, findings }) => status === "skipped" && findings.length === 0);
  // In a check's own report, its findings and routes show these.
  const unverified = report.images ? report.checks.filter((check) => isUnverified(report, check)) : [];
  const { word, text } = headline(report);
  const closing = [
    omittedNote(report),
    ...[...routeLines(report), ...seenLines(report)].map(printable),
    ...skipped
      .slice(0, MOST_SHOWN)
      .map(({ name, platform, note }) =>
        paint("faint", printable(`Not checked: ${name}${platform ? ` on ${platform}` : ""}: ${note}`)),
      ),
    ...unverified
      .slice(0, MOST_SHOWN)
      .map(({ name, platform }) =>
        paint("faint", printable(`Not verified: ${name}${platform ? ` on ${platform}` : ""}`)),
      ),
    `${paint(report.result === "passed" ? "good" : "error", `${word}:`)} ${printable(text)}`,
    ...report.pushed.map((tag) => {
      const digest = report.digests[tag];
      return `${paint("good", "Pushed:")} ${printable(digest ? `${tag}@${digest}` : tag)}`;
    }),
    ...report.unconfirmed.map(
      (tag) => `${paint("warning", "May have been pushed:")} ${printable(tag)} (${UNCONFIRMED})`,
    ),
  ];
  return `${[...blocks, closing.filter(Boolean).join("\n")].join("\n\n")}\n`;
}

function renderImage(report: Report, image: ReleasedImage, paint: Paint): string {
  const row = (label: string, text: string): string => `  ${paint("faint", label.padEnd(10))} ${text}`;
  const tags = image.tags.map((tag) => (report.pushed.includes(tag) ? tag : `${tag} (${stateOf(report, tag)})`));
  return [
    printable(image.image ? `${image.image} (${image.report})` : image.report),
    row("verdict", paint(image.result === "passed" ? "good" : "error", printable(verdictOf(image)))),
    ...(image.platforms.length > 0 ? [row("platforms", printable(platformsOf(image)))] : []),
    ...(image.levels.length > 0 ? [row("levels", image.levels.join(", "))] : []),
    ...tags.map((tag, index) => row(index === 0 ? "tags" : "", printable(tag))),
  ].join("\n");
}

function renderFinding(finding: Shown, paint: Paint): string {
  const level = finding.ignored ? "ignored" : finding.severity;
  const indent = " ".repeat(level.length + 2);
  const message = printable(finding.message).padEnd(RULE_COLUMN - indent.length - 1);
  const lines = detailsOf(finding).map(({ label, text, isCode }, index, all) => {
    const shownLabel = label === all[index - 1]?.label ? "" : label;
    return `${indent}${paint("faint", shownLabel.padEnd(10))} ${isCode ? printableCode(text) : printable(text)}`;
  });
  const title = `${paint(finding.ignored ? "faint" : finding.severity, level)}  ${message} ${paint("faint", `[${finding.rule}]`)}`;
  return [title, ...lines].join("\n");
}
