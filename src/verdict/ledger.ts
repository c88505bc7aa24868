import type { Fault, Finding, Severity, StartSummary } from "../domain/findings.ts";
import type { CheckResult, Level, Need } from "../domain/results.ts";
import { showUnknown } from "../domain/unknown.ts";
import { globMatcher } from "../foundation/glob.ts";
import { shorten } from "../foundation/wording.ts";
import type { FailOn, IgnoreEntry } from "../options/options.ts";
import { addNeed, mergeReasons, RANK, type Reported } from "./merge.ts";

export interface Check {
  /** Null for what concerns the whole image. */
  platform: string | null;
  name: string;
  /** Not set in the report of a release, for the checks that it repeats. */
  level?: Level;
  status: "passed" | "failed" | "skipped";
  /** Why it was skipped. */
  note?: string;
  /** False where it was skipped, or where something that it depends on could not be decided. */
  verified: boolean;
  /** The programs that its start ends in. */
  reached: string[];
  /** For each of them, the programs that lead to it, and then itself. */
  routes: string[][];
  /** What a trial install saw, in a few lines. */
  saw?: string[];
  /** Indexes into the report's findings. */
  findings: number[];
}

export interface Tally {
  checks: Check[];
  findings: Finding[];
  /** How many findings of each severity were left out of a very long list. */
  omitted: Record<Severity, number>;
}

const MOST_FINDINGS = 1000;

/** A check as it is collected. */
interface Entry extends Pick<Check, "platform" | "name"> {
  level: Level;
  need: Need | undefined;
  note: string | undefined;
  id: string | undefined;
  found: Set<Reported>;
  starts: StartSummary[];
  saw: string[];
}

/** Collects the outcome of every check, and gives the verdict. One fault is one finding, even if several checks find it. */
export class Ledger {
  private readonly reasons = new Map<string, Reported>();
  private readonly checks = new Map<string, Entry>();
  private readonly ignores: { entry: IgnoreEntry; matches: (text: string) => boolean; used: boolean }[];

  constructor(
    private readonly failOn: FailOn,
    ignore: IgnoreEntry[],
  ) {
    this.ignores = ignore.map((entry) => ({
      entry,
      matches: entry.glob ? globMatcher(entry.glob) : () => true,
      used: false,
    }));
  }

  /** A check that is recorded again, as for each branch of a template, stays one check. */
  record(results: readonly CheckResult[], stepsLevel: Level = "read"): void {
    for (const result of results) {
      const { platform = null, name, level = stepsLevel, need, skipped: note, id } = result;
      const { faults = [], start, settles = [], saw = [] } = result;
      const key = JSON.stringify([platform, name, need?.by, need?.source, note]);
      const fresh = { platform, name, level, need, note, id };
      const entry: Entry = this.checks.get(key) ?? { ...fresh, found: new Set(), starts: [], saw: [] };
      this.checks.set(key, entry);
      for (const fault of faults) entry.found.add(this.add(platform, need, fault));
      if (start) entry.starts.push(start);
      entry.saw.push(...saw);
      for (const settled of settles) this.settle(platform, settled);
    }
  }

  get isBlocked(): boolean {
    return this.blockers.length > 0;
  }

  /** Whether it stays blocked even if every undecided check is settled. */
  get isBlockedForCertain(): boolean {
    return this.blockers.some(({ rule }) => rule !== "undecided");
  }

  /** Call once every check has run. Entries given as inputs are often shared between images, so they are not reported. */
  noteUnusedIgnores(): void {
    for (const { entry, used } of this.ignores) {
      if (used || !entry.source) continue;
      const text = `${entry.rule} ${entry.glob ?? ""}`.trim();
      const message = `the ignore entry "${text}" matches no finding`;
      const fault: Fault = { rule: "unused-ignore", severity: "notice", path: text, message, hint: "remove it" };
      this.add(null, { by: "ignore", source: entry.source }, fault);
    }
  }

  tally(): Tally {
    const rank = (finding: Finding): number => RANK[finding.severity] + (finding.ignored ? 3 : 0);
    const merged = mergeReasons([...this.reasons.values()]);
    const all = [...new Set(merged.values())].sort((a, b) => rank(a) - rank(b));
    const findings = all.slice(0, MOST_FINDINGS);
    const omitted = { error: 0, warning: 0, notice: 0 };
    for (const { severity, ignored } of all.slice(MOST_FINDINGS)) omitted[ignored ? "notice" : severity]++;
    const indexes = new Map(findings.map((finding, index) => [finding, index]));
    const checks = Array.from(
      this.checks.values(),
      ({ platform, name, level, note, found: reasons, starts, saw }): Check => {
        const found = [...new Set([...reasons].flatMap((reason) => merged.get(reason) ?? []))];
        const shown = starts.flatMap((start) => start.routes).map((route) => route.map(showUnknown));
        const routes = [...new Map(shown.map((route) => [route.join("\0"), route])).values()];
        const status = note ? "skipped" : found.some((finding) => this.fails(finding)) ? "failed" : "passed";
        return {
          platform,
          name,
          level,
          status,
          ...(note && { note }),
          verified: !note && starts.every((start) => start.verified) && !found.some(({ rule }) => rule === "undecided"),
          reached: [...new Set(routes.flatMap((route) => route.slice(-1)))],
          routes,
          ...(saw.length > 0 && { saw }),
          findings: found.flatMap((each) => indexes.get(each) ?? []),
        };
      },
    );
    return { checks, findings, omitted };
  }

  /** A real start has shown what these checks could not decide. A notice that another check also has stays there. */
  private settle(platform: string | null, id: string): void {
    const all = [...this.checks.values()];
    for (const entry of all.filter((each) => each.id === id && each.platform === platform)) {
      entry.starts = entry.starts.map((start) => ({ ...start, verified: true }));
      for (const [key, reason] of this.reasons) {
        if (reason.finding.rule !== "undecided" || !entry.found.delete(reason)) continue;
        reason.finding.neededBy = reason.finding.neededBy.filter((who) => who !== (entry.need && nameOf(entry.need)));
        if (!all.some(({ found }) => found.has(reason))) this.reasons.delete(key);
      }
    }
  }

  private get blockers(): Finding[] {
    if (this.failOn === "never") return [];
    return Array.from(this.reasons.values(), ({ finding }) => finding).filter((finding) => this.fails(finding));
  }

  private fails({ severity, ignored }: Finding): boolean {
    return !ignored && RANK[severity] <= RANK[this.failOn === "never" ? "error" : this.failOn];
  }

  private add(platform: string | null, need: Need | undefined, { distinct, file, ...fault }: Fault): Reported {
    const key = JSON.stringify([platform, fault.rule, fault.path, fault.subject, distinct || undefined]);
    const source = fault.source ?? need?.source;
    const fresh = tidy({ ...fault, platform, neededBy: [], ...(source && { source }) });
    const reason =
      this.reasons.get(key) ??
      this.markIfIgnored({ finding: fresh, file: file ?? fresh.path, distinct: distinct || undefined });
    this.reasons.set(key, reason);
    const { finding } = reason;
    // Keep the highest severity.
    if (RANK[fresh.severity] < RANK[finding.severity]) {
      Object.assign(finding, { chain: undefined, evidence: undefined }, fresh, { neededBy: finding.neededBy });
    }
    if (source) finding.source ??= source;

    if (need) addNeed(finding.neededBy, nameOf(need));
    return reason;
  }

  private markIfIgnored(reason: Reported): Reported {
    const { finding, file } = reason;
    const { rule, path, subject = file } = finding;
    for (const ignore of this.ignores) {
      if (ignore.entry.rule !== rule || !(ignore.matches(path) || ignore.matches(subject))) continue;
      ignore.used = true;
      finding.ignored = true;
      if (ignore.entry.reason) finding.ignoreReason = ignore.entry.reason;
    }
    return reason;
  }
}

function nameOf({ by, source }: Need): string {
  return showUnknown(source ? `${by} (${source.file}:${source.line})` : by);
}

/** Limits the length of text that may come from an image, and puts the fields in the order that reports have them. */
function tidy({ rule, severity, platform, path, subject, message, hint, evidence, chain, ...rest }: Finding): Finding {
  const text = (value: string): string => shorten(showUnknown(value), 4500);
  return {
    rule,
    severity,
    platform,
    path: text(path),
    ...(subject !== undefined && { subject: text(subject) }),
    message: text(message),
    hint: text(hint),
    ...rest,
    ...(evidence?.length && { evidence: evidence.map((each) => ({ ...each, text: text(each.text) })) }),
    ...(chain?.length && { chain: chain.map(text) }),
  };
}
