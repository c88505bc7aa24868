import { type Fault, undecided } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { someOf } from "../../foundation/wording.ts";
import { addedFields } from "../../kubernetes/crd-changes.ts";
import type { ChartCrds, Crd } from "../../kubernetes/crds.ts";

/** Helm installs a chart's crds/ folder once, and never upgrades it. */
export function checkCrds(crds: ChartCrds | undefined): CheckResult[] {
  return crds ? [{ name: "CRDs since the baseline", need: { by: crds.input }, faults: faultsOf(crds) }] : [];
}

function faultsOf(crds: ChartCrds): Fault[] {
  if ("missing" in crds) {
    const message = `there are no baseline workloads to compare with: ${crds.why}`;
    return [undecided(crds.missing, message, "check the name, unless this is the first release")];
  }
  const before = new Map(crds.previous.map(({ name, spec }) => [name, spec]));
  return crds.current
    .filter(({ name, spec }) => before.get(name) !== spec)
    .map((crd) => notUpgraded(crd, before.get(crd.name)));
}

function notUpgraded({ name, spec, source, file = source.file }: Crd, before: string | undefined): Fault {
  const dropped = before ? addedFields(JSON.parse(before), JSON.parse(spec)) : [];
  return {
    rule: "crd-not-upgraded",
    severity: "warning",
    path: name,
    source,
    message: `the CRD ${name} ${before ? "has changed" : "is new"}, but helm upgrade does not apply the crds/ folder`,
    evidence:
      dropped.length > 0 ? [{ label: "dropped", text: `the old CRD silently drops ${someOf(dropped, 10)}` }] : [],
    hint: `tell users to apply it before they upgrade, and then set upgrade-crds: kubectl apply --server-side -f ${file}`,
  };
}
