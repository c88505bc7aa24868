// The verdicts of both scenarios, as checks.

import { checkCrds } from "../checks/manifests/crds.ts";
import { isFormatError } from "../containers/container.ts";
import type { Fault } from "../domain/findings.ts";
import { type CheckResult, notDone } from "../domain/results.ts";
import type { ChartCrds } from "../kubernetes/crds.ts";
import type { Plan } from "../requirements/plan.ts";
import type { Inputs } from "./inputs.ts";
import { upgradeProblems, upgradeSummary } from "./upgrade/judge-upgrade.ts";
import type { UpgradeSeen } from "./upgrade/model.ts";
import { withRegressions } from "./upgrade/regressions.ts";
import { hasWorked } from "./upgrade/run-upgrade.ts";
import type { InstallVerdict } from "./verdict/judge.ts";
import type { InstallProblem } from "./verdict/problem.ts";
import { summaryOf } from "./verdict/summary.ts";

const INSTALL = { name: "trial install" };
const UPGRADE = { name: "trial upgrade", level: "upgrade" as const };

export interface BothVerdicts {
  verdict: InstallVerdict;
  upgrade: UpgradeSeen | undefined;
  platform: string;
  hostArchitecture: string;
  settles: string[];
}

export interface Results {
  results: CheckResult[];
  /** How created pods failed in the cluster. Reading names the cause better, if it finds one. */
  createdStarts: CheckResult[];
}

export function resultsOf({ options, workloads }: Plan, inputs: Inputs, tried: BothVerdicts): Results {
  const { verdict, upgrade, platform, hostArchitecture, settles } = tried;
  const runs = verdict.facts.seen.pods.flatMap(({ containers }) => containers.flatMap((each) => each.runs));
  if (platform.split("/")[1] !== hostArchitecture && runs.some((run) => isFormatError({ ...run, seconds: 0 }))) {
    const why = `this ${hostArchitecture} host cannot run ${platform}`;
    const result = notDone({ ...INSTALL, platform }, why, "install an emulator, or use a runner of that platform");
    return { results: [result, ...checkCrds(workloads?.crds)], createdStarts: [] };
  }
  const problems =
    upgrade && hasWorked(upgrade.baseline) ? withRegressions(verdict, upgrade.baseline) : verdict.problems;
  const faults = problems.filter(({ isOfCreated }) => !isOfCreated).map(faultOf);
  const ofUpgrade = upgradeResults(inputs, options.baseline !== undefined, tried, { ...verdict, problems });
  const results = [{ ...INSTALL, faults, saw: summaryOf(verdict.facts), settles }, ...ofUpgrade];
  return {
    results: [...results.map((each) => ({ ...each, platform })), ...crdResults(workloads?.crds, upgrade, ofUpgrade)],
    createdStarts: [{ ...INSTALL, platform, faults: problems.filter(({ isOfCreated }) => isOfCreated).map(faultOf) }],
  };
}

/** The warnings about crds/, without the CRDs that something was seen to upgrade, or that an error already names. */
function crdResults(
  crds: ChartCrds | undefined,
  upgrade: UpgradeSeen | undefined,
  ofUpgrade: CheckResult[],
): CheckResult[] {
  const named = ofUpgrade.flatMap(({ faults = [] }) => faults).map(({ path }) => path);
  const isOpen = ({ path }: Fault): boolean =>
    !upgrade?.upgraded || (upgrade.staleCrds.some(({ crd }) => crd.name === path) && !named.includes(path));
  return checkCrds(crds).map(({ faults = [], ...check }) => ({ ...check, faults: faults.filter(isOpen) }));
}

function upgradeResults(
  { previous, noUpgrade }: Inputs,
  hasBaseline: boolean,
  { upgrade, platform }: BothVerdicts,
  fresh: InstallVerdict,
): CheckResult[] {
  const untried = (why: string): CheckResult[] => [{ ...INSTALL, saw: [`no upgrade was tried, because ${why}`] }];
  if (noUpgrade) return [notDone(UPGRADE, noUpgrade.why, noUpgrade.hint)];
  if (!previous) return hasBaseline ? untried("there is no baseline-ref or baseline-workloads") : [];
  if (!upgrade)
    return [
      notDone(UPGRADE, `there is no baseline for ${platform}`, "check its name, unless this is the first release"),
    ];
  if (hasWorked(upgrade.baseline))
    return [{ ...UPGRADE, faults: upgradeProblems(upgrade, fresh).map(faultOf), saw: upgradeSummary(upgrade) }];
  const { problems } = upgrade.baseline;
  const error = problems.find(({ severity }) => severity === "error");
  // The release that mends it must pass, whatever `fail-on` is.
  if (error) return untried(`the last release itself fails here: ${error.message}`);
  const gap = problems.find(({ isCause }) => isCause);
  return [notDone(UPGRADE, `in the last release, ${gap?.why}`, gap?.hint ?? "")];
}

function faultOf({
  rule,
  severity,
  path,
  subject,
  message,
  hint,
  evidence = [],
  source,
  distinct,
}: InstallProblem): Fault {
  const place = source ? [{ label: "at", text: `${source.file}:${source.line}` }] : [];
  return { rule, severity, path, subject, message, hint, evidence: [...place, ...evidence], source, distinct };
}
