import type { Evidence } from "../domain/findings.ts";
import { count, shorten } from "../foundation/wording.ts";
import type { Check } from "../verdict/ledger.ts";
import { codeBlock, markdown } from "./escape.ts";
import { levelLines, type Standing, standingOf } from "./levels.ts";
import type { ReleasedImage, Report } from "./model.ts";
import {
  detailsOf,
  findingsToShow,
  hasFinding,
  headline,
  isUnverified,
  omittedNote,
  type Shown,
  UNCONFIRMED,
} from "./outline.ts";
import { platformsOf, stateOf, verdictOf } from "./release.ts";
import { routeLines, routesOf } from "./routes.ts";

/** GitHub drops a step summary of over 1 MiB completely, so each long part has a share of that. */
const BYTES_FOR = { findings: 550_000, table: 150_000, images: 80_000, list: 30_000 };

const MARKS = { passed: "✅", failed: "❌", error: "❌", skipped: "⏭️", warning: "⚠️", notice: "ℹ️", untried: "➖" };
const RESERVATIONS: Partial<Record<Standing, string>> = { warning: ", with warnings", notice: ", not fully verified" };

export function renderMarkdown(report: Report): string {
  const { word, text } = headline(report);
  const standing = standingOf(report);
  const title = word.toLowerCase() + (report.result === "passed" ? (RESERVATIONS[standing] ?? "") : "");
  const parts = [`## ${MARKS[standing]} imagegate: ${title}`, markdown(text.slice(0, 5000))];
  if (!report.images && report.checks.length > 0) parts.push(renderLevels(report));
  if (report.images?.length) parts.push(renderImages(report, report.images));
  else if (report.pushed.length > 0)
    parts.push(`### Pushed${report.digest ? ` \`${report.digest}\`` : ""}`, list(report.pushed, "tags"));
  if (report.unconfirmed.length > 0)
    parts.push(
      `### ${MARKS.warning} May have been pushed`,
      `For each of these, ${UNCONFIRMED}.`,
      list(report.unconfirmed, "tags"),
    );
  if (report.findings.length > 0) {
    parts.push("### Findings", within(BYTES_FOR.findings, findingsToShow(report).map(renderFinding), "findings"));
  }
  parts.push(omittedNote(report) ?? "");
  if (report.checks.length > 0) parts.push("### Checks", renderChecks(report));
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

function renderLevels(report: Report): string {
  const lines = levelLines(report).flatMap(({ level, title, standing, text, details }) => [
    `- ${MARKS[standing]} **${title}:** ${markdown(shorten(text, 1000))}`,
    ...(level === "read" ? routeLines(report) : details).map((line) => `  - ${markdown(line)}`),
  ]);
  return within(BYTES_FOR.list, lines, "lines");
}

function renderImages(report: Report, images: ReleasedImage[]): string {
  const rows = images.map((image) => {
    const states = image.tags.map((tag) => markdown(stateOf(report, tag)));
    const cells = [
      [image.image, image.report].filter(Boolean).map(markdown).join("<br>"),
      markdown(platformsOf(image)),
      image.levels.join(", "),
      `${MARKS[image.result === "passed" && image.note ? "warning" : image.result]} ${markdown(verdictOf(image))}`,
      image.tags.map(markdown).join("<br>"),
      states.slice(0, new Set(states).size === 1 ? 1 : undefined).join("<br>"),
    ];
    return `| ${cells.join(" | ")} |`;
  });
  const head = "| Image | Platforms | Levels | Verdict | Tags | Digest |\n|---|---|---|---|---|---|";
  return `${head}\n${within(BYTES_FOR.images, rows, "images")}`;
}

function renderFinding(finding: Shown): string {
  const level = finding.ignored ? "ignored" : `${MARKS[finding.severity]} ${finding.severity}`;
  const details = detailsOf(finding).flatMap(({ label, text, isCode }, index, all) => {
    if (!isCode) return `  - ${label}: ${markdown(text)}`;
    const isOfBlock = (other: Evidence | undefined): boolean => other?.label === label && other.isCode === true;
    if (isOfBlock(all[index - 1])) return [];
    const lines = all.filter(isOfBlock).map((each) => each.text);
    return `  - ${label}:\n${codeBlock(lines, "    ")}`;
  });
  return [`- ${level} \`${finding.rule}\`: ${markdown(finding.message)}`, ...details].join("\n");
}

/** Checks that need attention come first. Those that passed are collapsed. */
function renderChecks(report: Report): string {
  const failedFirst = report.checks.toSorted((a, b) => Number(b.status === "failed") - Number(a.status === "failed"));
  const isClean = (check: Check): boolean =>
    check.status === "passed" && check.verified && !hasFinding(report, check, "warning");
  const [open, clean] = [failedFirst.filter((check) => !isClean(check)), failedFirst.filter(isClean)];
  const title = `<summary>${MARKS.passed} ${count(clean.length, "check")} passed</summary>`;
  return [
    ...(open.length > 0 ? [renderTable(report, open)] : []),
    ...(clean.length > 0 ? [`<details>${title}\n\n${renderTable(report, clean)}\n\n</details>`] : []),
  ].join("\n\n");
}

/** Checks with the same name and result share a row. */
function renderTable(report: Report, checks: Check[]): string {
  const rows = new Map<string, { name: string; result: string; platforms: Set<string> }>();
  for (const check of checks) {
    const [name, result] = [markdown(check.name), resultOf(report, check)];
    const row = rows.get(`${name}|${result}`) ?? { name, result, platforms: new Set() };
    row.platforms.add(markdown(check.platform ?? "all"));
    rows.set(`${name}|${result}`, row);
  }
  const lines = Array.from(
    rows.values(),
    ({ name, platforms, result }) => `| ${name} | ${[...platforms].join(", ")} | ${result} |`,
  );
  return `| Check | Platform | Result |\n|---|---|---|\n${within(BYTES_FOR.table, lines, "checks")}`;
}

function resultOf(report: Report, check: Check): string {
  const detail = check.note ?? routesOf(check).join("; ");
  const end = detail && `: ${markdown(detail)}`;
  if (check.status !== "passed") return `${MARKS[check.status]} ${check.status}${end}`;
  const unverified = isUnverified(report, check) ? ", not verified" : "";
  if (hasFinding(report, check, "warning")) return `${MARKS.warning} passed with warnings${unverified}${end}`;
  return `${unverified ? MARKS.notice : MARKS.passed} passed${unverified}${end}`;
}

function list(items: string[], noun: string): string {
  return within(
    BYTES_FOR.list,
    items.map((item) => `- ${markdown(item)}`),
    noun,
  );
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
