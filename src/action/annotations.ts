import * as core from "@actions/core";
import { count, shorten } from "../foundation/wording.ts";
import { printable } from "../report/escape.ts";
import type { Report } from "../report/model.ts";
import { findingsToShow, headline, linesOf } from "../report/outline.ts";

/** The runner keeps this many of each kind for a step, and silently drops the rest. */
const MOST_OF_A_KIND = 10;
const MOST_CHARACTERS = 4000;
const ANNOTATE = { error: core.error, warning: core.warning, notice: core.notice };

export function annotate(report: Report): void {
  const findings = findingsToShow(report).filter((finding) => !finding.ignored);
  const needsVerdict = report.result === "error" || (report.result === "failed" && findings[0]?.severity !== "error");
  if (needsVerdict) {
    const { word, text } = headline(report);
    core.error(shorten(printable(text), MOST_CHARACTERS), { title: `imagegate: ${word.toLowerCase()}` });
  }

  for (const severity of ["error", "warning", "notice"] as const) {
    const ofKind = findings.filter((finding) => finding.severity === severity);
    const total = ofKind.length + report.omitted[severity];
    const room = MOST_OF_A_KIND - (severity === "error" && needsVerdict ? 1 : 0);
    const shown = ofKind.slice(0, total > room ? room - 1 : room);
    for (const finding of shown) {
      const place = finding.source && { file: printable(finding.source.file), startLine: finding.source.line };
      ANNOTATE[severity](shorten(linesOf(finding).map(printable).join("\n"), MOST_CHARACTERS), {
        title: `imagegate: ${finding.rule}`,
        ...place,
      });
    }
    if (total > shown.length) {
      ANNOTATE[severity](`${count(total - shown.length, `more ${severity}`)} not shown here. See the job summary.`, {
        title: "imagegate",
      });
    }
  }
}
