// Pods that cannot start, that exit, or that do not become ready.

import { count, someOf } from "../../foundation/wording.ts";
import { labelOf } from "../api/objects.ts";
import type { ContainerSeen, PodSeen } from "../observation.ts";
import { type Facts, type FailedStart, hasFailed } from "./facts.ts";
import { complaintsOf, endingOf, logLine, outsideIn } from "./logs.ts";
import { type InstallProblem, notVerified, SLOW } from "./problem.ts";

/** After a run of this length, one exit is enough: the program had time to find all that it waited for. */
const LONG_RUN = 60;
const MOST_EXITS = 5;

const pathOf = (pod: PodSeen, { name }: ContainerSeen): string => `${labelOf(pod.workload)}, container ${name}`;

/** Equal for a container that is given the same in two releases. */
export const settingOf = (pod: PodSeen, container: ContainerSeen): string =>
  [pathOf(pod, container), ...container.withheld].join();

/** Pods that wait for a Secret or a ConfigMap, or that the trial cannot run. */
export function gapProblems(facts: Facts): InstallProblem[] {
  const waiting = facts.seen.pods.flatMap(({ workload, waitsFor, isDeleted, isCreated }): InstallProblem[] => {
    if (!waitsFor || isDeleted) return [];
    const object = { kind: waitsFor.from === "secret" ? "Secret" : "ConfigMap", name: waitsFor.name };
    const what = `${waitsFor.key ? `the key ${waitsFor.key} of ` : "the "}${labelOf(object)}`;
    const why = `${labelOf(workload)} cannot start without ${what}, which nothing creates`;
    const need = isCreated ? undefined : ({ key: what, rule: "trial-install-failed" } as const);
    return [
      {
        ...notVerified(labelOf(object), why, "add it to prerequisites"),
        ...facts.sourceOf(workload),
        isCause: !isCreated,
        need,
      },
    ];
  });
  const stopped = facts.seen.pods.flatMap(({ workload, obstacle, isCreated }) =>
    obstacle
      ? { ...notVerified(labelOf(workload), `${labelOf(workload)} cannot run: ${obstacle}`, ""), isCause: !isCreated }
      : [],
  );
  return [...waiting, ...stopped];
}

/** What the trial lacks that may be why a container fails, and what to do about it. */
function excuseFor(
  { seen }: Facts,
  { withheld }: ContainerSeen,
  outside: string | undefined,
): { why: string; hint: string } | undefined {
  if (outside) return { why: outside, hint: "if a setting can turn that off, check workloads that have it" };
  const [unserved] = seen.unserved;
  if (unserved)
    return { why: `the trial lacks ${unserved.label}`, hint: "add what that would create to prerequisites" };
  const hint = "read its output. This blocks only if the last release (baseline and baseline-ref) starts here";
  return withheld[0] ? { why: `the trial lacks ${someOf(withheld, 3)}`, hint } : undefined;
}

const doubtful = (path: string, says: string, excuse: ReturnType<typeof excuseFor>): InstallProblem =>
  notVerified(path, excuse ? `${says}, and ${excuse.why}` : says, excuse?.hint ?? "add what it needs to prerequisites");

export function exitProblems(facts: Facts): (InstallProblem & { failure: FailedStart })[] {
  return facts.failures.map((failure) => ({ ...exitProblem(facts, failure), failure }));
}

function exitProblem(facts: Facts, failure: FailedStart): InstallProblem {
  const { pod, container, run, reason, outside, evidence } = failure;
  const { changedAt, now, pods, unserved } = facts.seen;
  const path = pathOf(pod, container);
  // A Job makes a new pod for each attempt.
  const attempts = container.isTask
    ? pods.flatMap((each) => each.containers.filter((other) => pathOf(each, other) === path))
    : [container];
  const exits = attempts.flatMap(({ runs }) => runs.filter((each) => hasFailed(container, each)));
  const { startedAt, endedAt = now, exit } = run;
  const isLoop =
    exits.length >= MOST_EXITS ||
    endedAt - startedAt > LONG_RUN ||
    (exits.length > 1 && (reason !== undefined || container.isTask)) ||
    (exits.length > 2 && exits.filter((each) => each.startedAt > changedAt).length > 1);
  const says = `${path} ${exit && "code" in exit ? `exits with ${exit.code}` : "cannot be started"}`;
  const common = {
    evidence,
    ...facts.sourceOf(pod.workload),
    isCause: !pod.isCreated,
    isOfCreated: pod.isCreated,
    waitUntil: isLoop ? undefined : container.runs.at(-1) === run ? endedAt + SLOW : now + 1,
  };
  const excuse = reason ? undefined : excuseFor(facts, container, outside);
  const start = outside || unserved.length > 0 ? undefined : settingOf(pod, container);
  // What the operator creates often needs its peers, or services that the sample names.
  if (excuse || (pod.isCreated && !reason)) return { ...doubtful(path, says, excuse), ...common, start };
  return {
    rule: "trial-install-failed",
    severity: "error",
    path,
    message: reason ? `${says}: ${reason.says}` : says,
    hint: reason?.hint ?? "correct the cause that its output gives",
    ...common,
    isFinal: isLoop,
  };
}

export function probeProblems(facts: Facts): InstallProblem[] {
  const running = facts.seen.pods
    .filter(({ isDeleted }) => !isDeleted)
    .flatMap((pod) => pod.containers.map((container) => ({ pod, container, run: container.runs.at(-1) })));
  return running.flatMap(({ pod, container, run }): InstallProblem[] => {
    if (!run || run.exit || facts.failures.some((each) => each.container === container)) return [];
    const path = pathOf(pod, container);
    const probe = container.probes.find(({ failure }) => failure !== undefined);
    const isStuck = container.isTask && !pod.isCreated;
    if (!probe && !isStuck) return [];
    const line = complaintsOf(run).at(-1);
    const common = {
      evidence: [...(probe ? [{ label: "probe", text: probe.failure ?? "" }] : []), ...logLine(line)],
      ...facts.sourceOf(pod.workload),
      isCause: !pod.isCreated,
      isOfCreated: pod.isCreated,
      waitUntil: run.startedAt + Math.max(SLOW, probe ? probe.allowed + SLOW / 2 : 2 * SLOW),
    };
    if (!probe) return [{ ...notVerified(path, `${path} does not finish`, ""), ...common }];
    const isReadiness = probe.name === "readinessProbe";
    const says = isReadiness
      ? `${path} never becomes ready`
      : `${path} fails its ${probe.name}, so it would be restarted`;
    const outside = outsideIn(line ? [line] : []);
    const excuse = excuseFor(facts, container, outside);
    const start = outside || facts.seen.unserved.length > 0 ? undefined : settingOf(pod, container);
    if (excuse || pod.isCreated) return [{ ...doubtful(path, says, excuse), ...common, start }];
    const hint = "check the probe's port and path, and what the program is waiting for";
    return [
      {
        rule: isReadiness ? "trial-install-failed" : "probe-failed",
        severity: "error",
        path,
        message: says,
        hint,
        ...common,
      },
    ];
  });
}

/** A container that exited, and then kept running. Some do so on purpose, to load a new certificate. */
export function restartProblems({ operators, failures }: Facts): InstallProblem[] {
  return operators.flatMap((pod) =>
    pod.containers.flatMap((container): InstallProblem[] => {
      const crashes = container.runs.filter(({ exit }) => exit && !("code" in exit && exit.code === 0));
      const [last, path] = [crashes.at(-1), pathOf(pod, container)];
      if (!last || failures.some((each) => each.container === container)) return [];
      const message = `${path} failed ${count(crashes.length, "time")} before it worked`;
      return [
        {
          rule: "trial-install-failed",
          severity: "warning",
          path,
          message,
          hint: "",
          evidence: endingOf(container, last).evidence,
        },
      ];
    }),
  );
}
