import { count, someOf } from "../../foundation/wording.ts";
import { keyOf, labelOf, type ObjectName } from "../api/objects.ts";
import type { PodSeen } from "../observation.ts";
import { type Facts, isHandled, type Work } from "./facts.ts";

const MOST_SAMPLES = 8;

/** Every container has become ready, or has done its job. */
export function isUp({ containers }: Pick<PodSeen, "containers">): boolean {
  return containers.every(({ isTask, runs, readyAt }) => {
    const exit = runs.at(-1)?.exit;
    return isTask ? exit !== undefined && "code" in exit && exit.code === 0 : readyAt !== undefined;
  });
}

export function readyLines({ operators }: Facts): string[] {
  const byWorkload = new Map(operators.filter(isUp).map((pod) => [keyOf(pod.workload), pod]));
  return Array.from(byWorkload.values(), ({ workload, containers }) => {
    const seconds = containers.flatMap(({ readyAt, runs }) => (readyAt ? readyAt - (runs.at(-1)?.startedAt ?? 0) : []));
    const isTask = containers.every((each) => each.isTask);
    return `${labelOf(workload)} ${isTask ? "completed" : `ready in ${Math.max(1, Math.round(Math.max(...seconds)))} s`}`;
  });
}

/** What an install showed, in a few lines. */
export function summaryOf(facts: Facts): string[] {
  const { objects, samples, release, unserved } = facts.seen;
  const rest = facts.work.slice(MOST_SAMPLES);
  const installed = objects.filter(({ refusal }) => !refusal).length;
  return [
    [`installed ${count(installed, "object")}`, ...readyLines(facts)].join("; "),
    ...(unserved.length > 0 ? [`left out ${someOf(unserved.map(({ label }) => label))}`] : []),
    ...(release.templates.length > 0 ? [`templates were not applied: ${someOf(release.templates)}`] : []),
    ...(release.samples.length === 0 && samples.length === 0
      ? ["the operator was given no work, because there are no samples"]
      : []),
    ...facts.work.slice(0, MOST_SAMPLES).map((work) => workLine(facts, work)),
    ...(rest.length > 0
      ? [`of ${count(rest.length, "more sample")}, it handled ${rest.filter(isHandled).length}`]
      : []),
  ];
}

function workLine(facts: Facts, work: Work): string {
  const [{ seen }, { sample, created, isTouched }] = [facts, work];
  const starts = (object: Pick<ObjectName, "kind" | "name">): boolean =>
    seen.pods.some((pod) => labelOf(pod.workload) === labelOf(object) && isUp(pod));
  const objects = created
    .toSorted((a, b) => Number(starts(b)) - Number(starts(a)))
    .map((each) => labelOf(each) + (starts(each) ? " (which starts)" : ""));
  const hasNamesake = seen.samples.some(
    (each) => each !== sample && labelOf(each.manifest) === labelOf(sample.manifest),
  );
  const label = labelOf(sample.manifest) + (hasNamesake ? ` in ${sample.manifest.namespace}` : "");
  if (objects.length > 0) return `${label} led to ${someOf(objects)}`;
  if (facts.troubleWith(work)) return `${label} led to an error`;
  return isTouched ? `${label} was handled, and led to no new object` : `${label} led to nothing`;
}
