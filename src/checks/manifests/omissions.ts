import { undecided } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { count, someOf } from "../../foundation/wording.ts";
import type { Workloads } from "../../kubernetes/workloads.ts";

/** The parts of the workloads that were not read, or that are not this image's. */
export function checkOmissions({ omissions, others }: Workloads): CheckResult[] {
  const unread = omissions.map(({ what: name, path, why, remedy, source }): CheckResult => {
    const need = { by: "workloads", ...(source && { source }) };
    return remedy === undefined ? { name, skipped: why } : { name, need, faults: [undecided(path, why, remedy)] };
  });
  if (others.length === 0) return unread;
  const name = `${count(new Set(others.map(({ label }) => label)).size, "container")} of other images`;
  return [...unread, { name, skipped: someOf([...new Set(others.map(({ image }) => image))], 10) }];
}
