import type { Evidence } from "../../domain/findings.ts";
import { hasError } from "../../domain/findings.ts";
import { count, someOf } from "../../foundation/wording.ts";
import { groupOf, labelOf } from "../api/objects.ts";
import { at, CRD, type ObjectManifest } from "../release/manifest.ts";
import type { InstallVerdict } from "../verdict/judge.ts";
import { crashIn, logLine, outsideIn } from "../verdict/logs.ts";
import { type InstallProblem, notVerified } from "../verdict/problem.ts";
import { readyLines } from "../verdict/summary.ts";
import type { StaleCrd, UpgradeSeen } from "./model.ts";
import { asRegression } from "./regressions.ts";

const FAILED = { rule: "upgrade-failed", severity: "error" } as const;

/** What only the upgrade shows. `fresh` has the problems of a fresh install. */
export function upgradeProblems(seen: UpgradeSeen, fresh: InstallVerdict): InstallProblem[] {
  const { baseline, upgraded, refusedByOlm, invalid } = seen;
  const isKnown = (problem: InstallProblem): boolean =>
    [...fresh.problems, ...baseline.problems].some(
      (each) => each.path === problem.path && (each.severity === "error" || problem.severity !== "error"),
    );
  // An old object that is up to date needs no work, and the fresh install shows what a new sample leads to.
  const own = (upgraded?.problems ?? []).filter(({ isIdle }) => !isIdle).map((each) => asRegression(each, baseline));
  const problems = [
    ...refusedByOlm.map(({ crd, changes }) => olmRefusal(crd, changes)),
    ...own.filter((each) => !isKnown(each)).map(afterUpgrade),
    ...invalid.map(({ sample, refusal }) => noLongerValid(fresh, sample, refusal.message)),
    ...deletedCrds(seen),
  ];
  if (!hasError([...problems, ...own])) problems.push(...caughtFailure(seen, fresh));
  const isDoubted = fresh.problems.some(({ severity }) => severity === "notice");
  const state: Evidence = {
    label: "fresh",
    text: `a fresh install ${hasError(fresh.problems) ? "fails too" : isDoubted ? "is not verified" : "works"}`,
  };
  return problems.map((each) =>
    each.severity === "error" ? blameCrds({ ...each, evidence: [state, ...(each.evidence ?? [])] }, seen) : each,
  );
}

export function upgradeSummary({ baseline, upgraded }: UpgradeSeen): string[] {
  const stored = baseline.facts.seen.samples.filter(({ refusal }) => !refusal).length;
  const first = `installed the last release with ${count(stored, "sample")}`;
  return [
    [first, ...(upgraded ? readyLines(upgraded.facts).map((line) => `after the upgrade, ${line}`) : [])].join("; "),
  ];
}

function afterUpgrade(problem: InstallProblem): InstallProblem {
  const { severity, message, why } = problem;
  if (severity === "notice") return { ...problem, message: `the trial upgrade is not verified: ${why}` };
  const isImmutable = problem.evidence?.some(({ text }) => /immutable|updates to statefulset spec/.test(text));
  const isStored = problem.evidence?.some(({ text }) => text.includes("status.storedVersions"));
  const hint =
    (isStored && "keep the old version in the CRD, until a later release has migrated the stored resources") ||
    (isImmutable && "keep the field as the last release has it, or give the object a new name") ||
    problem.hint;
  return { ...problem, ...(severity === "error" && FAILED), message: `in an upgrade, ${message}`, hint };
}

/** Every user loses all resources of that kind, whether or not the operator notices. */
function deletedCrds({ staleCrds }: UpgradeSeen): InstallProblem[] {
  return staleCrds
    .filter(({ state }) => state === "deleted")
    .map(({ crd }) => ({
      ...FAILED,
      path: crd.name,
      message: `${crd.name} is gone`,
      hint: "",
      group: `${at(crd.body, "spec", "group")}`,
    }));
}

function olmRefusal({ name, item }: ObjectManifest, changes: string[]): InstallProblem {
  return {
    ...FAILED,
    path: name,
    source: item.source,
    message: `OLM v1 refuses to upgrade the CRD ${name}: ${someOf(changes)}`,
    hint: "keep the old schema valid, and make such changes in a new version of the kind",
  };
}

function noLongerValid({ facts }: InstallVerdict, sample: ObjectManifest, refusal: string): InstallProblem {
  const group = groupOf(sample.apiVersion);
  const crd = facts.objects.find(
    ({ kind, body }) =>
      kind === CRD && at(body, "spec", "group") === group && at(body, "spec", "names", "kind") === sample.kind,
  );
  return {
    ...FAILED,
    path: labelOf(sample),
    distinct: "stored",
    group,
    ...(crd && { source: crd.item.source }),
    message: `${labelOf(sample)} was valid in the last release, and is refused after the upgrade`,
    evidence: [{ label: "refusal", text: refusal || `${sample.apiVersion} is no longer served` }],
    hint: "keep accepting what users have stored: make a new field optional or give it a default, and keep old fields and versions",
  };
}

/**
 * controller-runtime and kopf catch a crash or an error in a handler, so the pod stays ready. Only the log shows it.
 * It counts if neither the last release nor a fresh install logs the like.
 */
function caughtFailure({ baseline, upgraded }: UpgradeSeen, fresh: InstallVerdict): InstallProblem[] {
  const objects = [baseline, fresh].flatMap(({ facts }) => facts.work.map(({ sample }) => sample.manifest));
  const failureOf = ({ facts }: InstallVerdict): string | undefined => {
    const runs = facts.operators.flatMap(({ containers }) => containers.map((each) => each.runs.at(-1)));
    return [...runs.map(crashIn), ...objects.map((each) => facts.complaintAbout(each))].find(Boolean);
  };
  const [line, workload] = [upgraded && failureOf(upgraded), upgraded?.facts.operators[0]?.workload];
  if (!line || !workload || outsideIn([line]) || failureOf(fresh) || failureOf(baseline)) return [];
  const path = labelOf(workload);
  const message = `in an upgrade, ${path} keeps running, but fails on the last release's objects`;
  const hint = "handle objects that lack what this release adds";
  return [{ ...FAILED, path, message, evidence: logLine(line), hint, ...fresh.facts.sourceOf(workload) }];
}

/** Helm leaves crds/ alone. A failure that involves such a CRD is due to that. One that names no kind may be. */
function blameCrds(problem: InstallProblem, { staleCrds, upgraded }: UpgradeSeen): InstallProblem {
  const { group, path, evidence = [] } = problem;
  const inGroup = staleCrds.filter(({ crd }) => group === undefined || at(crd.body, "spec", "group") === group);
  const text = [problem.message, ...evidence.map((each) => each.text)].join(" ");
  const named = inGroup.filter(({ crd }) =>
    ["kind", "plural"].some((key) => text.includes(`${at(crd.body, "spec", "names", key)}`)),
  );
  const stale = named.length > 0 ? named : inGroup;
  const [first] = stale;
  if (!first) return problem;
  const details = [...evidence, ...stale.slice(0, 5).map((each) => ({ label: "CRD", text: describe(each) }))];
  const fixes =
    first.state === "deleted"
      ? "keep the CRD in templates/. To move it, first make a release that gives it the annotation helm.sh/resource-policy: keep"
      : "upgrade the CRD in a pre-upgrade hook, or tell users to apply crds/ before they upgrade and set upgrade-crds";
  // A stack trace names many kinds. That shows nothing of a CRD that is there.
  if (group === undefined && (named.length === 0 || first.state === "old"))
    return { ...problem, evidence: details, hint: `${problem.hint}. If the CRD is the cause, ${fixes}` };
  const hook = upgraded?.facts.seen.unserved.find(({ type }) => type === "hook");
  if (hook && first.state !== "deleted") {
    const why = `${hook.label} was left out, and may be what upgrades ${first.crd.name}`;
    return {
      ...notVerified(path, why, "if it does, set upgrade-crds"),
      message: `the trial upgrade is not verified: ${why}`,
      evidence: details,
    };
  }
  const message = `helm upgrade ${first.state === "deleted" ? "deletes" : "does not apply"} the CRD ${someOf(stale.map(({ crd }) => crd.name))}`;
  return {
    ...problem,
    path: first.crd.name,
    distinct: "",
    source: first.crd.item.source,
    message,
    evidence: [{ label: "result", text: problem.message }, ...details],
    hint: fixes,
  };
}

function describe({ crd: { name }, state, dropped }: StaleCrd): string {
  if (state === "deleted")
    return `${name} has moved from templates/ to crds/, so helm deletes it and all its resources`;
  if (state === "missing") return `${name} is new in crds/, so it is not installed`;
  return `${name} stays as it was${dropped.length > 0 ? `, and drops ${someOf(dropped)}` : ""}`;
}
