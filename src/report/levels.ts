// What a run has proved, and what it has not: one line for each level of checking.

import type { Severity } from "../domain/findings.ts";
import type { Level } from "../domain/results.ts";
import { count, someOf } from "../foundation/wording.ts";
import type { Check } from "../verdict/ledger.ts";
import type { Report } from "./model.ts";
import { hasFinding, isUnverified } from "./outline.ts";

/** The worst that was found. `untried` is for a level that did not run. */
export type Standing = Severity | "passed" | "untried";

export interface LevelLine {
  level: Level;
  title: string;
  standing: Standing;
  text: string;
  /** What its checks saw. */
  details: string[];
}

/** `unasked` is shown for a level that has no check. One without it is then left out. */
const LINES: { level: Level; title: string; noun: string; unasked?: string }[] = [
  { level: "read", title: "Read", noun: "check" },
  { level: "start", title: "Start", noun: "container", unasked: "not tried; see trial-start" },
  { level: "install", title: "Install", noun: "check", unasked: "not tried; see trial-install" },
  { level: "upgrade", title: "Upgrade", noun: "check", unasked: "not tried; see baseline and baseline-ref" },
  { level: "smoke", title: "Smoke tests", noun: "test" },
  { level: "push", title: "Before the push", noun: "check" },
];

export function levelLines(report: Report): LevelLine[] {
  const isInstalled = report.checks.some(({ level }) => level === "install");
  return LINES.flatMap(({ level, title, noun, unasked }): LevelLine[] => {
    const checks = report.checks.filter((check) => check.level === level);
    const made = checks.filter(({ status, findings }) => status !== "skipped" || findings.length > 0);
    const untried = (text: string): LevelLine[] => [{ level, title, standing: "untried", text, details: [] }];
    if (made.length > 0)
      return [
        {
          level,
          title,
          ...outcomeOf(report, made, noun),
          details: made.flatMap(({ status, saw = [] }) => (status === "passed" ? saw : [])),
        },
      ];
    if (checks[0]) return untried(`not tried: ${checks[0].note}`);
    // An install starts the containers too, and only an install can be upgraded.
    const isImplied = level === "start" ? isInstalled : level === "upgrade" && !isInstalled;
    // With a baseline, the install's own lines say why.
    if (level === "upgrade" && isInstalled && report.baseline) return untried("not tried");
    return unasked && !isImplied ? untried(unasked) : [];
  });
}

/** Of the whole run. A finding that was accepted is still no clean pass. */
export function standingOf(report: Report): Standing {
  const has = (severity: Severity): boolean =>
    report.omitted[severity] > 0 || report.findings.some((each) => each.severity === severity && !each.ignored);
  if (report.result !== "passed") return "error";
  if (has("error") || has("warning")) return "warning";
  const isOpen = report.checks.some((check) => isUnverified(report, check));
  return isOpen || report.findings.some(({ ignored }) => ignored) ? "notice" : "passed";
}

function outcomeOf(report: Report, checks: Check[], noun: string): Pick<LevelLine, "standing" | "text"> {
  const failed = checks.filter((check) => check.status === "failed" || hasFinding(report, check, "error"));
  const others = checks.filter((check) => !failed.includes(check));
  const warned = others.filter((check) => hasFinding(report, check, "warning"));
  const open = others.filter((check) => !warned.includes(check) && isUnverified(report, check));
  const named = (what: string, some: Check[]): string[] =>
    some.length > 0 ? [`${what}: ${someOf([...new Set(some.map(({ name }) => name))], 3)}`] : [];
  const proved = checks.length - failed.length - warned.length - open.length;
  const platforms = [...new Set(checks.flatMap(({ platform }) => platform ?? []))];
  const amount = proved === checks.length ? count(proved, noun) : `${proved} of ${count(checks.length, noun)}`;
  const text = [
    ...(proved > 0 ? [`${amount} verified${platforms.length > 0 ? ` on ${platforms.join(", ")}` : ""}`] : []),
    ...named("Failed", failed),
    ...named("With a warning", warned),
    ...named("Not verified", open),
  ].join(". ");
  return {
    standing: failed.length > 0 ? "error" : warned.length > 0 ? "warning" : open.length > 0 ? "notice" : "passed",
    text,
  };
}
