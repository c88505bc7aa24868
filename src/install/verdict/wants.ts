// Evidence that the release or its operator wants a kind that the cluster does not serve.

import { isPlayed, isWellKnown, pluralOf } from "../add-ons/stand-ins.ts";
import { groupOf, labelOf } from "../api/objects.ts";
import type { Request } from "../control-plane/audit.ts";
import type { Applied } from "../observation.ts";
import { at, CRD, type ObjectManifest } from "../release/manifest.ts";
import { type Facts, isRepeated, isWrite } from "./facts.ts";
import { complaintsOf } from "./logs.ts";
import { type RoleRule, rulesOf } from "./roles.ts";

/** Go's client says this, and sends no request for the kind itself. */
const NO_MATCH = /no matches for kind \W*(\w+)\W* in version \W*([\w.-]+\/\w+)/;

/** Whose kinds a group has. */
export type GroupOwner = "release" | "kubernetes" | "other";

export interface WantedKind {
  apiVersion: string;
  owner: GroupOwner;
  /** Resource names, as far as they are known. */
  resources: string[];
  by: string;
  /** `needed`: something has failed for lack of it. `polled`: the operator keeps asking. `probed`: it asked, and went on. */
  strength: "needed" | "polled" | "probed";
  /** When the operator first asked. */
  since?: number;
  /** It is an object of the release, which the rest can do without. */
  isLeftOut?: boolean;
  line?: string | undefined;
  manifest?: ObjectManifest | undefined;
}

export function wantsOf(facts: Facts): WantedKind[] {
  const { requests, objects, samples, unknownKinds, builtIn } = facts.seen;
  const own = ownGroupsOf(facts);
  const ownerOf = (group: string): GroupOwner =>
    builtIn.includes(group) || !group.includes(".") ? "kubernetes" : own.has(group) ? "release" : "other";
  const unsent = (list: Applied[]): ObjectManifest[] =>
    list.flatMap(({ manifest, refusal }) => (refusal?.code === 0 ? manifest : []));
  const leftOut = [...unsent(objects), ...unknownKinds.filter((each) => !isPlayed(each))];
  const ofObjects = [...unsent(samples), ...leftOut].flatMap((manifest): WantedKind[] => {
    const { apiVersion, kind } = manifest;
    const owner = ownerOf(groupOf(apiVersion));
    const want = { apiVersion, owner, resources: [pluralOf(kind)], by: labelOf(manifest), manifest };
    // An object of a kind that Kubernetes has removed counts as refused.
    return owner === "kubernetes" ? [] : [{ ...want, strength: "needed", isLeftOut: leftOut.includes(manifest) }];
  });
  const ofExits = facts.failures.flatMap(({ line, pod: { workload } }): WantedKind[] => {
    const [, kind = "", apiVersion = ""] = NO_MATCH.exec(line) ?? [];
    if (!kind || isServed(facts, apiVersion, pluralOf(kind))) return [];
    const want = {
      apiVersion,
      owner: ownerOf(groupOf(apiVersion)),
      resources: [pluralOf(kind)],
      by: labelOf(workload),
    };
    return [{ ...want, strength: "needed", line, manifest: facts.manifestOf(workload) }];
  });
  const ofRequests = requests.flatMap(
    (each) => (each.group && each.version && wantOf(facts, each, ownerOf(each.group))) || [],
  );
  return [...ofRequests, ...ofExits, ...ofObjects];
}

/**
 * The groups that the release has CRDs for, and those of samples under the same domain.
 * If it has no CRD at all, those whose status it may write, as their controller does.
 */
function ownGroupsOf({ objects, seen }: Facts): Set<string> {
  const groupsOf = (manifests: ObjectManifest[]): string[] =>
    manifests.flatMap(({ kind, body }) => (kind === CRD ? `${at(body, "spec", "group")}` : []));
  const [defined, supplied] = [groupsOf(objects), groupsOf(seen.prerequisites)];
  const domainOf = (group: string): string => group.split(".").slice(-2).join(".");
  const sampled = seen.samples.map(({ manifest }) => groupOf(manifest.apiVersion));
  const controls = ({ groups, resources }: RoleRule): string[] =>
    groups.filter((group) =>
      resources.some((each) => each.endsWith("/status") || (each === "*" && sampled.includes(group))),
    );
  const implied =
    defined.length > 0
      ? sampled.filter((group) => defined.map(domainOf).includes(domainOf(group)))
      : objects.flatMap(rulesOf).flatMap(controls);
  return new Set([...defined, ...implied.filter((group) => !isWellKnown(group) && !supplied.includes(group))]);
}

function wantOf(facts: Facts, request: Request, owner: GroupOwner): WantedKind | undefined {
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
  const candidates = resource ? [resource] : [...logged, ...(owner === "kubernetes" ? [] : declaredIn(facts, group))];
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
  if (!isEvident && !(gaveUp && owner === "release")) return undefined;

  const isStuck = isPolled && isEvident && (facts.isIdle || (owner === "release" && named.length > 0));
  // One attempt to create another project's kind may only be a way to see whether it is there.
  const isWritten = isWrite(request) && !request.verb.startsWith("delete") && (owner === "release" || count > 1);
  const isNeeded = failure !== undefined || gaveUp || isStuck || isWritten;
  return {
    apiVersion,
    owner,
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
