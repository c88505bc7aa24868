// Objects that the API server refused: the release's, the samples, the operator's, and pods.

import { groupOf, labelOf } from "../api/objects.ts";
import { isInvalid } from "../apply/applier.ts";
import type { Request } from "../control-plane/audit.ts";
import type { Applied } from "../observation.ts";
import { lineOf } from "../release/manifest.ts";
import { type Facts, isWrite } from "./facts.ts";
import { ESCALATION } from "./permissions.ts";
import { type InstallProblem, notVerified, SLOW } from "./problem.ts";

export const UNREACHABLE = /failed calling webhook|conversion webhook for .* failed/;
/** A refusal that depends on what else the cluster has. */
const LACKS_OBJECT = /\bnot found\b|does ?n[o']t exist|\bno \w+ (with name|named|found|exists)/i;

export function refusalProblems(facts: Facts): InstallProblem[] {
  const { objects, samples } = facts.seen;
  return [
    ...objects.flatMap((each) => appliedProblem(facts, each, "") ?? []),
    ...samples.flatMap((each) => appliedProblem(facts, each, "the sample ") ?? []),
    ...writeProblems(facts),
    ...podProblems(facts),
  ];
}

export function helmProblems(facts: Facts): InstallProblem[] {
  return facts.seen.helmFailures.map(({ chart, message }) => {
    const says = `helm fails on the chart ${chart}`;
    const common = { evidence: [{ label: "helm", text: message }], isCause: true, isFinal: true };
    if (UNREACHABLE.test(message)) return { ...judged(facts, chart, says, message, ""), ...common };
    return {
      rule: "invalid-manifest",
      severity: "error",
      path: chart,
      message: says,
      hint: "correct the chart",
      ...common,
    };
  });
}

/** An error, unless the refusal may be due to what the trial lacks. */
function judged({ seen }: Facts, path: string, says: string, refusal: string, hint: string): InstallProblem {
  const evidence = [{ label: "refusal", text: refusal }];
  const unserved = seen.unserved.find(({ type, service }) => type === "hook" || refusal.includes(`//${service}.svc`));
  const gap = (why: string, fix: string): InstallProblem => ({
    ...notVerified(path, `${says}, ${why}`, fix),
    evidence,
    isCause: true,
  });
  if (UNREACHABLE.test(refusal) && unserved)
    return gap(`and the trial does not run ${unserved.label}`, "add what that would create to prerequisites");
  if (/loopback/.test(refusal)) return gap("because the trial's pods have loopback addresses", "");
  // In "is invalid", the API server speaks of the object alone.
  const isOfSchema = / is invalid: /.test(refusal) && !/webhook/.test(refusal);
  if (LACKS_OBJECT.test(refusal) && !isOfSchema && !UNREACHABLE.test(refusal) && !/service ?account/i.test(refusal))
    return gap("because it needs another object", "add that object to prerequisites");
  const fix = UNREACHABLE.test(refusal)
    ? "check the webhook's Service, port, path and certificate, and that the program serves it"
    : hint;
  return {
    rule: "invalid-manifest",
    severity: "error",
    path,
    message: says,
    evidence,
    hint: fix,
    isCause: !UNREACHABLE.test(refusal),
    isSymptom: UNREACHABLE.test(refusal),
  };
}

function appliedProblem(facts: Facts, { manifest, refusal }: Applied, prefix: string): InstallProblem | undefined {
  if (!refusal) return undefined;
  const { builtIn, served, release, changedAt } = facts.seen;
  const { apiVersion, kind } = manifest;
  const [path, group] = [labelOf(manifest), groupOf(apiVersion)];
  const place = { source: lineOf(manifest, refusal.message), group };
  if (refusal.code === 0) {
    // Any other group is a matter of CRDs.
    if (!builtIn.includes(group) && group.includes(".")) return undefined;
    const others = served.filter((each) => each.kind === kind).map((each) => each.apiVersion);
    return {
      rule: "invalid-manifest",
      severity: "error",
      path,
      message: apiVersion ? `this version of Kubernetes has no ${kind} in ${apiVersion}` : `${path} has no apiVersion`,
      hint:
        others.length > 0 ? `use ${others.join(" or ")}` : "remove it, or name your users' version in control-plane",
      ...place,
      isCause: true,
      isFinal: true,
    };
  }
  const says = `the API server refuses ${prefix}${path}`;
  const hint = /admission webhook/.test(refusal.message)
    ? "correct the manifest, or the webhook if the manifest is valid"
    : "correct the manifest";
  const problem = { ...judged(facts, path, says, refusal.message, hint), ...place };
  if (isInvalid(refusal)) return { ...problem, isFinal: problem.severity === "error" };
  if (UNREACHABLE.test(refusal.message)) return { ...problem, waitUntil: changedAt + SLOW };
  // An example may be there to be edited.
  if (prefix && release.areSamplesBorrowed && problem.severity === "error")
    return { ...problem, ...notVerified(path, says, "give samples that the operator accepts") };
  return problem;
}

function writeProblems(facts: Facts): InstallProblem[] {
  const writes = facts.seen.requests.filter(
    (each) => isWrite(each) && each.resource !== "events" && facts.kindOf(each),
  );
  const isRefused = ({ code, isDenied, message, verb }: Request): boolean =>
    !isDenied &&
    !ESCALATION.test(message) &&
    !/being terminated/.test(message) &&
    ([400, 403, 422].includes(code) || UNREACHABLE.test(message) || (code === 404 && verb === "create"));
  const sameObject = (a: Request, b: Request): boolean =>
    (["group", "resource", "subresource", "namespace"] as const).every((key) => a[key] === b[key]) &&
    (a.name === b.name || !b.name);
  return writes
    .filter(
      (each) =>
        isRefused(each) &&
        !writes.some((later) => later.code < 300 && later.last > each.last && sameObject(later, each)),
    )
    .map((request): InstallProblem => {
      const { verb, name, subresource, message, count, first, group } = request;
      const path = labelOf({ kind: facts.kindOf(request) ?? "", name });
      const what = subresource ? `the ${subresource} of ${path}` : path;
      const says = `the API server refuses ${what}, which ${facts.senderOf(request)} ${verb === "create" ? "creates" : "writes"}`;
      const problem = {
        ...judged(facts, path, says, message, "correct the code or the template that builds it"),
        ...facts.sourceOf(facts.podOf(request)?.workload),
        group,
        waitUntil: UNREACHABLE.test(message) ? first + SLOW : undefined,
      };
      // A change may have been built from an old copy, and no longer be needed.
      const isDoubtful = verb !== "create" && count < 2 && problem.severity === "error";
      return isDoubtful ? { ...problem, severity: "warning", isCause: false } : problem;
    });
}

function podProblems(facts: Facts): InstallProblem[] {
  return facts.seen.refusedPods.map(({ workload, message, first }) => {
    const path = labelOf(workload);
    const refusal = message.replace(/^pods "[^"]*" is forbidden: /, "");
    const hint = "correct the pod. If users create what it names, add that to prerequisites";
    return {
      ...judged(facts, path, `the API server refuses the pods of ${path}`, refusal, hint),
      ...facts.sourceOf(workload),
      waitUntil: UNREACHABLE.test(message) ? first + SLOW : undefined,
    };
  });
}
