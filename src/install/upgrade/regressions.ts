// The last release shows what working means. What is only a doubt without it is an error if that release does better.

import { isDeepStrictEqual } from "node:util";
import { someOf } from "../../foundation/wording.ts";
import { isPlayed } from "../add-ons/stand-ins.ts";
import { groupOf, labelOf } from "../api/objects.ts";
import { type Facts, isHandled, type Work } from "../verdict/facts.ts";
import type { InstallVerdict } from "../verdict/judge.ts";
import { complaintsOf, logLine, outsideIn } from "../verdict/logs.ts";
import { settingOf } from "../verdict/pods.ts";
import type { InstallProblem } from "../verdict/problem.ts";
import { isUp } from "../verdict/summary.ts";

/** The problems of a fresh install, judged again beside a baseline that worked. */
export function withRegressions({ facts, problems }: InstallVerdict, baseline: InstallVerdict): InstallProblem[] {
  const judged = [...problems.map((problem) => asRegression(problem, baseline)), ...newAddOns(facts, baseline.facts)];
  if (judged.some(({ severity, isCause }) => severity === "error" || isCause)) return judged;
  const lost = baseline.facts.work.flatMap((before) => lostWork(facts, before, baseline.facts) ?? []);
  return [...judged.filter(({ path }) => !lost.some((each) => each.path === path)), ...lost];
}

export function asRegression(problem: InstallProblem, { facts, problems }: InstallVerdict): InstallProblem {
  const { need, start, why, hint } = problem;
  const started = facts.seen.pods.filter(isUp).flatMap((pod) => pod.containers.map((each) => settingOf(pod, each)));
  if (start && started.includes(start)) {
    const message = `${why}, but the last release starts in the same setting`;
    return {
      ...problem,
      rule: "trial-install-failed",
      severity: "error",
      message,
      hint: "correct the cause that its output gives",
    };
  }
  if (!need || problems.some((each) => each.need?.key === need.key || each.path === problem.path)) return problem;
  return { ...problem, ...newNeed(need.rule, why ?? "", hint) };
}

function newNeed(rule: InstallProblem["rule"], says: string, fix: string): Omit<InstallProblem, "path"> {
  const hint = `make it optional. If users are told to provide it before they upgrade, ${fix}`;
  return { rule, severity: "error", message: `${says}. The last release does not need it`, hint };
}

/** The trial stands in for these projects, but a user's cluster that lacks them refuses the release. */
function newAddOns({ seen }: Facts, before: Facts): InstallProblem[] {
  const known = before.seen.unknownKinds.map(({ apiVersion }) => groupOf(apiVersion));
  const added = seen.unknownKinds.filter((each) => isPlayed(each) && !known.includes(groupOf(each.apiVersion)));
  return Array.from(new Map(added.map((each) => [each.apiVersion, each])), ([path, object]) => ({
    ...newNeed("missing-crd", `${labelOf(object)} needs the CRDs of ${groupOf(path)}`, "add them to prerequisites"),
    path,
    source: object.item.source,
  }));
}

function lostWork(facts: Facts, before: Work, baseline: Facts): InstallProblem | undefined {
  const old = before.sample.manifest;
  const ofKind = facts.work.filter(({ sample }) => sample.manifest.kind === old.kind);
  const now =
    ofKind.find(({ sample }) => sample.manifest.name === old.name) ?? (ofKind.some(isHandled) ? undefined : ofKind[0]);
  if (!now || !isHandled(before) || baseline.troubleWith(before)) return undefined;
  const { manifest } = now.sample;
  const common = { path: labelOf(manifest), source: manifest.item.source };
  const did = before.created.length > 0 ? `created ${someOf(before.created.map(labelOf))}` : "handled it";
  if (!isHandled(now)) {
    const log = facts.operators.flatMap(({ containers }) =>
      containers.flatMap(({ runs }) => complaintsOf(runs.at(-1))),
    );
    return {
      rule: "trial-install-failed",
      severity: "error",
      ...common,
      message: `the operator does nothing with the sample ${labelOf(manifest)}, but the last release ${did}`,
      evidence: logLine(log.at(-1)),
      hint: "check that its controller is still started, and still watches this kind and namespace",
    };
  }
  if (!isDeepStrictEqual(manifest.body.spec, old.body.spec) || manifest.name !== old.name) return undefined;
  const trouble = facts.troubleWith(now);
  if (trouble && !outsideIn([trouble.text])) {
    const message = `the operator fails at the sample ${labelOf(manifest)}, but the last release ${did}`;
    return {
      rule: "trial-install-failed",
      severity: "error",
      ...common,
      message,
      evidence: [trouble],
      hint: "correct the cause that it reports",
    };
  }
  // A name may hold a hash or a version, so only a kind that there is less of counts.
  const amountOf = ({ created }: Work, kind: string): number => created.filter((each) => each.kind === kind).length;
  const gone = before.created.filter(
    (each) =>
      amountOf(now, each.kind) < amountOf(before, each.kind) && !now.created.map(labelOf).includes(labelOf(each)),
  );
  if (gone.length === 0) return undefined;
  const message = `for ${labelOf(manifest)}, the last release created ${someOf(gone.map(labelOf))}, and this one does not`;
  return { rule: "changed-since-baseline", severity: "warning", ...common, message, hint: "" };
}
