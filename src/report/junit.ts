import type { Finding } from "../domain/findings.ts";
import type { Check } from "../verdict/ledger.ts";
import { xml } from "./escape.ts";
import type { Report } from "./model.ts";
import { detailsOf } from "./outline.ts";

/** A suite for each platform, and a case for each check. */
export function renderJunit(report: Report): string {
  const platforms = [...new Set(report.checks.map((check) => check.platform))];
  const suites = platforms.map((platform) => {
    const checks = report.checks.filter((check) => check.platform === platform);
    return element(
      "testsuite",
      { name: platform ?? "image", ...totals(checks, 0) },
      checks.map((check) => renderCase(report, check)),
    );
  });
  // Without a case of its own, a run that could not check would look like a pass.
  if (report.error !== null) {
    const run = element("testcase", { name: "run", classname: "imagegate" }, [
      element("error", { message: report.error }),
    ]);
    suites.push(element("testsuite", { name: "imagegate", ...totals([], 1) }, [run]));
  }
  const all = { name: `imagegate ${report.image}`, ...totals(report.checks, report.error === null ? 0 : 1) };
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", all, suites)}\n`;
}

function totals(checks: Check[], errors: number): Record<string, number> {
  const having = (status: Check["status"]): number => checks.filter((check) => check.status === status).length;
  return { tests: checks.length + errors, failures: having("failed"), errors, skipped: having("skipped") };
}

function renderCase(report: Report, check: Check): string {
  const findings = check.findings.map((index) => report.findings[index] as Finding);
  const lines = findings.flatMap((finding) => [
    xml(`${finding.ignored ? "ignored" : finding.severity}: ${finding.message} [${finding.rule}]`),
    ...detailsOf(finding).map(({ label, text }) => xml(`  ${label}: ${text}`)),
  ]);
  const worst = report.findings[Math.min(...check.findings)];
  const body: string[] = [];
  if (check.status === "skipped") body.push(element("skipped", { message: check.note ?? "" }));
  else if (check.status === "failed")
    body.push(element("failure", { message: worst?.message ?? "failed", type: worst?.rule ?? "" }, lines));
  else if (lines.length > 0) body.push(element("system-out", {}, lines));
  return element("testcase", { name: check.name, classname: check.platform ?? "image" }, body);
}

function element(tag: string, attributes: Record<string, string | number>, children: string[] = []): string {
  const pairs = Object.entries(attributes).map(([name, value]) => ` ${name}="${xml(String(value))}"`);
  const open = `<${tag}${pairs.join("")}`;
  return children.length > 0 ? `${open}>\n${children.join("\n")}\n</${tag}>` : `${open}/>`;
}
