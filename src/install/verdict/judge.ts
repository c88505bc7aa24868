import { faultKey } from "../../domain/findings.ts";
import type { RolloutRecord } from "../observation.ts";
import { Facts } from "./facts.ts";
import { kindProblems } from "./kinds.ts";
import { permissionProblems } from "./permissions.ts";
import { exitProblems, gapProblems, probeProblems, restartProblems } from "./pods.ts";
import { type InstallProblem, notVerified, SLOW } from "./problem.ts";
import { helmProblems, refusalProblems } from "./refusals.ts";
import { sampleProblems } from "./samples.ts";

export interface InstallVerdict {
  facts: Facts;
  problems: InstallProblem[];
}

/**
 * One fault is one finding, so each step is asked only if no earlier one has found a cause:
 * what the cluster refused or lacks, then exits, then probes, and then the work on the samples.
 */
export function judge(seen: RolloutRecord): InstallVerdict {
  const facts = new Facts(seen);
  const problems = [
    ...refusalProblems(facts),
    ...permissionProblems(facts),
    ...kindProblems(facts),
    ...gapProblems(facts),
  ];
  const isExplained = (): boolean => problems.some(({ isCause }) => isCause);
  const explained = isExplained();
  for (const { failure, ...problem } of exitProblems(facts)) if (failure.reason || !explained) problems.push(problem);
  if (!isExplained()) problems.push(...helmProblems(facts));
  if (!isExplained()) problems.push(...probeProblems(facts), ...restartProblems(facts));
  if (!isExplained() && !problems.some(({ severity }) => severity === "error")) problems.push(...sampleProblems(facts));
  if (
    !isExplained() &&
    !seen.isApplying &&
    !facts.operators.some(({ containers }) => containers.some(({ runs }) => runs.length > 0))
  ) {
    const hint = "name the manifests that users install in workloads, rendered, and with at least one replica";
    problems.push({
      ...notVerified("trial install", "no pod of this image was started", hint),
      isCause: true,
      waitUntil: seen.startedAt + SLOW,
    });
  }
  // The replicas of a workload fail alike.
  const distinct = new Map(problems.toReversed().map((each) => [faultKey(each), each]));
  return { facts, problems: [...distinct.values()].reverse().filter(({ isSymptom }) => !isSymptom || !isExplained()) };
}
