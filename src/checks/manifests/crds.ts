import { type Fault, undecided } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import type { ChartCrds, Crd } from "../../kubernetes/crds.ts";

/** Helm installs a chart's crds/ folder once, and never upgrades it. */
export function checkCrds(crds: ChartCrds | undefined): CheckResult[] {
  return crds ? [{ name: "CRDs since the baseline", need: { by: "baseline-workloads" }, faults: faultsOf(crds) }] : [];
}

function faultsOf(crds: ChartCrds): Fault[] {
  if ("missingChart" in crds) {
    const message = `the baseline chart ${crds.missingChart} does not exist yet`;
    return [undecided(crds.missingChart, message, "check the path, unless this is the first release")];
  }
  const before = new Map(crds.previous.map(({ name, spec }) => [name, spec]));
  return crds.current
    .filter(({ name, spec }) => before.get(name) !== spec)
    .map((crd) => notUpgraded(crd, before.has(crd.name)));
}

function notUpgraded({ name, source, file = source.file }: Crd, existed: boolean): Fault {
  return {
    rule: "crd-not-upgraded",
    severity: "warning",
    path: name,
    source,
    message: `the CRD ${name} ${existed ? "has changed" : "is new"}, but helm upgrade does not apply the crds/ folder`,
    hint: `the release notes must tell users to apply it before upgrading: kubectl apply --server-side -f ${file}`,
  };
}
