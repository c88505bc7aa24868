// Kinds that the release or its operator needs, and that the cluster does not serve.

import { someOf } from "../../foundation/wording.ts";
import { isPlayed, isWellKnown, pluralOf } from "../add-ons/stand-ins.ts";
import { groupOf, labelOf } from "../api/objects.ts";
import type { Request } from "../control-plane/audit.ts";
import { at, CRD, type Manifest } from "../release/manifest.ts";
import { type Facts, isRepeated, isWrite } from "./facts.ts";
import { complaintsOf, logLine } from "./logs.ts";
import { GIVES_UP_AFTER, notVerified, type Problem } from "./problem.ts";
import { rulesOf } from "./roles.ts";

/** Go's client says this, and sends no request for the kind itself. */
const NO_MATCH = /no matches for kind \W*(\w+)\W* in version \W*([\w.-]+\/\w+)/;

/** Some evidence that a version of a group lacks something. */
interface Want {
  apiVersion: string;
  /** Resource names, as far as they are known. */
  resources: string[];
  by: string;
  /** `needed`: something has failed for lack of it. `polled`: the operator keeps asking. `probed`: it asked, and went on. */
  strength: "needed" | "polled" | "probed";
  since?: number;
  line?: string | undefined;
  manifest?: Manifest | undefined;
}

/** `mayBeNew` makes the trial wait to see whether the operator gives up on another project's kind. */
export function kindProblems(facts: Facts, mayBeNew: boolean): Problem[] {
  const own = ownGroupsOf(facts);
  const rank = ({ strength }: Want): number => ["needed", "polled", "probed"].indexOf(strength);
  const wants = [...wantedByOperator(facts, own), ...wantedByObjects(facts)].sort((a, b) => rank(a) - rank(b));
  return [...new Set(wants.map(({ apiVersion }) => apiVersion))].flatMap((apiVersion) => {
    const same = wants.filter((each) => each.apiVersion === apiVersion);
    const want = same[0] as Want;
    const resources = same.filter(({ strength }) => strength === want.strength).flatMap((each) => each.resources);
    const merged = { ...want, resources: [...new Set(resources)] };
    return (own.has(groupOf(apiVersion)) ? ownProblem(merged) : foreignProblem(facts, merged, mayBeNew)) ?? [];
  });
}

/** The groups that the release has CRDs for. If it has none at all, those that it acts as the controller of. */
function ownGroupsOf({ objects, seen }: Facts): Set<string> {
  const groupsOf = (manifests: Manifest[]): string[] =>
    manifests.flatMap(({ kind, body }) => (kind === CRD ? `${at(body, "spec", "group")}` : []));
  const defined = groupsOf(objects);
  const controlled = [
    ...seen.samples.map(({ manifest }) => groupOf(manifest.apiVersion)),
    ...objects
      .flatMap(rulesOf)
      .flatMap(({ groups, resources }) => (resources.some((each) => each.endsWith("/status")) ? groups : [])),
  ];
  const supplied = [...seen.builtIn, ...groupsOf(seen.prerequisites)];
  const domainOf = (group: string): string => group.split(".").slice(-2).join(".");
  const isRelated = (group: string): boolean => defined.length === 0 || defined.map(domainOf).includes(domainOf(group));
  const isSampled = (group: string): boolean =>
    seen.samples.some(({ manifest }) => groupOf(manifest.apiVersion) === group);
  const implied = controlled.filter(
    (group) =>
      !isWellKnown(group) &&
      !supplied.includes(group) &&
      isRelated(group) &&
      (defined.length === 0 || isSampled(group)),
  );
  return new Set([...defined, ...implied]);
}

function wantedByObjects({ seen }: Facts): Want[] {
  const unsent = [...seen.objects, ...seen.samples].flatMap(({ manifest, refusal }) =>
    refusal?.code === 0 ? manifest : [],
  );
  return [...unsent, ...seen.unknownKinds.filter((each) => !isPlayed(each))]
    .filter(({ apiVersion }) => !seen.builtIn.includes(groupOf(apiVersion)) && groupOf(apiVersion).includes("."))
    .map((manifest) => ({
      apiVersion: manifest.apiVersion,
      resources: [pluralOf(manifest.kind)],
      by: labelOf(manifest),
      strength: "needed",
      manifest,
    }));
}

function wantedByOperator(facts: Facts, own: Set<string>): Want[] {
  const { requests, builtIn } = facts.seen;
  const asked = requests.filter(({ group, version }) => version && !builtIn.includes(group) && group.includes("."));
  const fromRequests = asked.flatMap((request) => wantOf(facts, request, own.has(request.group)) ?? []);
  const fromExits = facts.failures.flatMap(({ line, pod }): Want[] => {
    const [, kind = "", apiVersion = ""] = NO_MATCH.exec(line) ?? [];
    if (!kind || builtIn.includes(groupOf(apiVersion)) || isServed(facts, apiVersion, pluralOf(kind))) return [];
    const manifest = facts.manifestOf(pod.workload);
    return [{ apiVersion, resources: [pluralOf(kind)], by: labelOf(pod.workload), strength: "needed", line, manifest }];
  });
  return [...fromRequests, ...fromExits];
}

function wantOf(facts: Facts, request: Request, isOwn: boolean): Want | undefined {
  const { group, version, resource, count, first } = request;
  const apiVersion = `${group}/${version}`;
  if (resource && isServed(facts, apiVersion, resource)) return undefined;
  const pod = facts.podOf(request);
  const isPolled = isRepeated(request);
  if (!resource && !isPolled && facts.failures.length === 0) return undefined;

  const complaints = (pod?.containers ?? []).flatMap(({ runs }) => runs.slice(-2).flatMap(complaintsOf));
  const logged = complaints.flatMap((line) => {
    const [, kind = "", named] = NO_MATCH.exec(line) ?? [];
    return named === apiVersion ? pluralOf(kind) : [];
  });
  const candidates = resource ? [resource] : [...logged, ...declaredIn(facts, group)];
  const lacking = [...new Set(candidates)].filter((each) => !isServed(facts, apiVersion, each));
  const lineFor = (name: string): string | undefined =>
    complaints.findLast((line) => line.includes(name) || pluralOf(NO_MATCH.exec(line)?.[1] ?? "") === name);
  const named = lacking.filter(lineFor);
  const resources = named.length > 0 ? named : lacking;
  const isAbsent = !facts.seen.served.some((each) => each.apiVersion === apiVersion);
  // Every client asks what a group serves. That shows a need only if something is known to be lacking.
  const isEvident = resource !== "" || isAbsent || named.length > 0 || (isPolled && lacking.length > 0);
  const failure = facts.failureAfter(request, [...named, ...(isAbsent ? [group] : [])]);
  const gaveUp = isPolled && facts.failures.some((each) => each.requests.includes(request) && !each.reason);
  if (!isEvident && !(gaveUp && isOwn)) return undefined;

  const isStuck = isPolled && isEvident && (facts.isIdle || (isOwn && named.length > 0));
  const isNeeded =
    failure !== undefined || gaveUp || isStuck || (isWrite(request) && request.verb !== "delete" && count > 1);
  return {
    apiVersion,
    resources,
    by: facts.senderOf(request),
    strength: isNeeded ? "needed" : isPolled ? "polled" : "probed",
    since: first,
    line: named.map(lineFor)[0],
    manifest: pod && facts.manifestOf(pod.workload),
  };
}

/** The resources of a group that the release's own CRDs and roles name. */
function declaredIn({ objects }: Facts, group: string): string[] {
  const defined = objects.filter(({ kind, body }) => kind === CRD && at(body, "spec", "group") === group);
  const granted = objects.flatMap(rulesOf).filter(({ groups }) => groups.includes(group));
  return [
    ...defined.map(({ body }) => `${at(body, "spec", "names", "plural")}`),
    ...granted.flatMap(({ resources }) => resources.filter((each) => /^\w+$/.test(each))),
  ];
}

function isServed({ seen }: Facts, apiVersion: string, resource: string): boolean {
  return seen.served.some(
    (each) => each.apiVersion === apiVersion && [each.resource, pluralOf(each.kind)].includes(resource),
  );
}

function describe({ apiVersion, resources, line, manifest }: Want) {
  return {
    what: resources.length > 0 ? `${someOf(resources)} of ${apiVersion}` : `a kind of ${apiVersion}`,
    details: { group: groupOf(apiVersion), evidence: logLine(line), ...(manifest && { source: manifest.item.source }) },
  };
}

function ownProblem(want: Want): Problem {
  const { apiVersion, by, strength, since } = want;
  const { what, details } = describe(want);
  const isNeeded = strength === "needed";
  return {
    rule: "missing-crd",
    severity: isNeeded ? "error" : "warning",
    path: apiVersion,
    message: `${by} ${isNeeded ? "needs" : "asks for"} ${what}, which the release does not install`,
    hint: "add the CRD, with this version, to the workloads. If users install it separately, add it to prerequisites",
    ...details,
    isCause: isNeeded,
    // The operator may still install the kind of a sample by itself.
    isFinal: isNeeded && since !== undefined,
    waitUntil: strength === "polled" && since !== undefined ? since + GIVES_UP_AFTER : undefined,
  };
}

function foreignProblem({ seen }: Facts, want: Want, mayBeNew: boolean): Problem | undefined {
  const { apiVersion, by, strength, since, manifest } = want;
  if (strength === "probed") return undefined;
  const { what, details } = describe(want);
  const isNeeded = strength === "needed";
  const why = `${by} ${isNeeded ? "needs" : "keeps asking for"} ${what}, which the trial's cluster does not have`;
  const isLeftOut =
    since === undefined &&
    [...seen.unknownKinds, ...seen.objects.map((each) => each.manifest)].some((each) => each === manifest);
  return {
    ...notVerified(apiVersion, why, `add the CRDs of ${groupOf(apiVersion)} to prerequisites`),
    ...details,
    isCause: isNeeded && !isLeftOut,
    need: isNeeded ? { key: `kinds of ${groupOf(apiVersion)}`, rule: "missing-crd" } : undefined,
    waitUntil: !isNeeded && mayBeNew && since !== undefined ? since + GIVES_UP_AFTER : undefined,
  };
}
