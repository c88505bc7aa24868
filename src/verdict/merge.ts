import { posix } from "node:path";
import type { Evidence, Finding, Severity } from "../domain/findings.ts";

// One file at fault is one finding, even if several rules find it or name it by different paths.

export const RANK: Record<Severity, number> = { error: 0, warning: 1, notice: 2 };

const MOST_NEEDS = 20;
const MOST_REASONS = 10;

/** A fault as one rule reports it. `ignore` selects these, so accepting one reason leaves the others in force. */
export interface Reported {
  finding: Finding;
  /** The real path. */
  file: string;
  distinct: string | undefined;
}

/** The finding that each reason belongs to. */
export function mergeReasons(reasons: Reported[]): Map<Reported, Finding> {
  const removals = new Removals(reasons);
  const groups = new Map<string, Reported[]>();
  for (const reason of reasons) {
    const key = keyOf(removals.causeOf(reason) ?? reason);
    const group = groups.get(key) ?? [];
    group.push(reason);
    groups.set(key, group);
  }
  return new Map(
    [...groups.values()].flatMap((group) => {
      const finding = combine(group.map((reason) => reason.finding));
      return group.map((reason) => [reason, finding] as const);
    }),
  );
}

export function addNeed(neededBy: string[], who: string): void {
  if (!neededBy.includes(who) && neededBy.length <= MOST_NEEDS)
    neededBy.push(neededBy.length < MOST_NEEDS ? who : "and others");
}

function keyOf({ finding, file, distinct }: Reported): string {
  const { platform, ignored, rule, path, subject } = finding;
  return JSON.stringify([platform, ignored, rule, subject === undefined ? file : path, subject, distinct]);
}

/** The baseline's findings. They report as a removal what other rules may report as a failure. */
class Removals {
  private readonly byPath = new Map<string, Reported>();
  /** Null where two lost files have the name. */
  private readonly byName = new Map<string, Reported | null>();

  constructor(reasons: Reported[]) {
    for (const reason of reasons.filter(({ finding, distinct }) => isRemoval(finding) && !distinct)) {
      const { finding, file } = reason;
      for (const path of [finding.path, ...(finding.subject ? [] : [file])]) {
        const key = within(finding, path, finding.subject);
        if (!this.byPath.has(key)) this.byPath.set(key, reason);
      }
      const name = within(finding, posix.basename(finding.path));
      if (!finding.subject) this.byName.set(name, this.byName.has(name) ? null : reason);
    }
  }

  causeOf({ finding, file, distinct }: Reported): Reported | undefined {
    const { rule, severity, path, subject } = finding;
    const at = (where: string, lacking?: string): Reported | undefined =>
      this.byPath.get(within(finding, where, lacking));
    if (isRemoval(finding)) return distinct ? undefined : at(file);
    if (rule !== "not-found") return severity === "error" ? (at(file) ?? at(path, subject)) : undefined;
    if (!file.includes("/")) return this.byName.get(within(finding, file)) ?? undefined;
    // The whole folder may be gone.
    for (let each = file; each.length > 1; each = posix.dirname(each)) if (at(each)) return at(each);
    return undefined;
  }
}

function isRemoval({ rule }: Finding): boolean {
  return rule === "removed-since-baseline";
}

function within({ platform, ignored }: Finding, path: string, subject?: string): string {
  return JSON.stringify([platform, ignored, path, subject]);
}

/** The highest severity comes first, and a failure comes before a removal. The others are listed under it. */
function combine(findings: Finding[]): Finding {
  const [first, ...others] = findings.toSorted(
    (a, b) => RANK[a.severity] - RANK[b.severity] || Number(isRemoval(a)) - Number(isRemoval(b)),
  ) as [Finding, ...Finding[]];
  if (others.length === 0) return first;

  const neededBy = [...first.neededBy];
  for (const who of others.flatMap((other) => other.neededBy)) addNeed(neededBy, who);
  const evidenceOf = (other: Finding): Evidence[] => [
    { label: "also", text: `${other.message} [${other.rule}]` },
    ...(other.chain ? [{ label: "through", text: other.chain.join(" > ") }] : []),
    // A workload that needs the file also names it.
    ...(other.evidence ?? []).filter(
      ({ label, text }) => label === "named by" && !neededBy.some((who) => who.startsWith(text)),
    ),
  ];
  const more = others.length - MOST_REASONS;
  const evidence = [
    ...(first.evidence ?? []),
    ...others.slice(0, MOST_REASONS).flatMap(evidenceOf),
    ...(more > 0 ? [{ label: "also", text: `and ${more} more` }] : []),
  ];
  const source = first.source ?? others.find((each) => each.source)?.source;
  return { ...first, neededBy, evidence, ...(source && { source }) };
}
