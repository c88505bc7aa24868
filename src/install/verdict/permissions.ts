// Requests that RBAC denied.

import { labelOf } from "../api/objects.ts";
import type { Request } from "../control-plane/audit.ts";
import { type Facts, isWrite } from "./facts.ts";
import { logLine } from "./logs.ts";
import { GIVES_UP_AFTER, type InstallProblem } from "./problem.ts";
import { placeFor, rolesFor } from "./roles.ts";

/** RBAC's answer to an account that creates a role or a binding with rights that it lacks itself. */
export const ESCALATION = /attempting to grant RBAC permissions not currently held/;
const LEADING = ["get", "create", "update"];

export function permissionProblems(facts: Facts): InstallProblem[] {
  const { requests } = facts.seen;
  const sameRight = (a: Request, b: Request): boolean =>
    (["user", "verb", "group", "resource", "subresource", "namespace", "name"] as const).every(
      (key) => a[key] === b[key],
    );
  const denied = requests
    .filter((each) => each.isDenied || ESCALATION.test(each.message))
    // RBAC also denies what does not exist. Those requests are about a missing kind.
    .filter((each) => facts.kindOf(each))
    .filter(
      (each) => !requests.some((later) => later.code !== 403 && later.last > each.last && sameRight(later, each)),
    );
  const groups = new Map<string, Request[]>();
  for (const each of denied) {
    const key = [each.user, each.group, each.resource, each.subresource, each.isDenied].join();
    groups.set(key, [...(groups.get(key) ?? []), each]);
  }
  return Array.from(groups.values(), (group) => problemOf(facts, group));
}

function problemOf(facts: Facts, denied: Request[]): InstallProblem {
  const first = denied.find(({ namespace }) => !namespace) ?? (denied[0] as Request);
  const { user, group, resource, subresource, namespace } = first;
  const target = subresource ? `${resource}/${subresource}` : resource;
  const path = group ? `${target}.${group}`.replace(/(\/\w+)(.*)/, "$2$1") : target;
  const verbs = [...new Set(denied.map(({ verb }) => verb))];
  const account = user.split(":").slice(2).join("/");
  const failure = denied.map((each) => facts.failureAfter(each, [resource, "forbidden"])).find(Boolean);
  const isNeeded = failure !== undefined || denied.some((each) => cannotWorkWithout(facts, each));
  // A cache that cannot be filled may still end the program.
  const retried = denied.find(({ verb, count }) => verb === "list" && count > 1);
  const common = {
    rule: "missing-permission",
    severity: isNeeded ? "error" : "warning",
    path,
    subject: account,
    isCause: isNeeded,
    isFinal: isNeeded && denied.some(({ count, first: since, last }) => count > 1 && last - since > 2),
    waitUntil: !isNeeded && retried ? retried.first + GIVES_UP_AFTER : undefined,
  } as const;
  const place = placeFor(
    first,
    rolesFor(first, [...facts.objects, ...facts.seen.prerequisites], facts.seen.release.namespace),
  );
  const where = place && (place.role.csvKey ? `the bundle's ${place.role.csvKey}` : labelOf(place.role));
  const source = place ? { source: place.item.keySource } : facts.sourceOf(facts.podOf(first)?.workload);
  if (!first.isDenied) {
    return {
      ...common,
      ...source,
      message: `${facts.senderOf(first)} may not create ${facts.kindOf(first)} ${first.name}, because its service account ${account} lacks rights that this grants`,
      evidence: [{ label: "refusal", text: first.message }],
      hint: `add the rules that the refusal lists to ${where ?? "a role that is bound to it"}`,
    };
  }
  // With only the verb that was denied, the next request would be denied too.
  const wanted = new Set([
    ...verbs,
    ...(verbs.includes("list") ? ["watch"] : []),
    ...(resource === "leases" ? LEADING : []),
  ]);
  const rule = `{apiGroups: ["${group}"], resources: [${target}], verbs: [${[...wanted].join(", ")}]}`;
  const scope = namespace ? `in the namespace ${namespace}` : "in the whole cluster";
  const outcome = failure ? ", and it exits" : isNeeded ? "" : ", but it keeps running";
  return {
    ...common,
    ...source,
    message: `${facts.senderOf(first)} may not ${verbs.join(" or ")} ${path} ${scope}${outcome}`,
    evidence: [{ label: "account", text: account }, ...logLine(failure?.line)],
    hint: where
      ? `add this rule to ${where}: ${rule}`
      : `no ${namespace ? "binding for that namespace" : "ClusterRoleBinding"} gives this account a role of the workloads. Check the bindings' subjects, or bind a role with this rule: ${rule}`,
  };
}

function cannotWorkWithout(facts: Facts, request: Request): boolean {
  const { verb, resource, count } = request;
  if (resource === "events" || verb === "watch") return false;
  // Many operators try once to remove what an old release may have left.
  if (verb.startsWith("delete")) return count > 1;
  if (isWrite(request) || (resource === "leases" && count > 1)) return true;
  // A read counts only if the operator keeps trying, and nothing shows that it works in the meantime.
  if (count < 2) return false;
  const isOwnKind = facts.seen.samples.some(({ manifest }) => manifest.kind === facts.kindOf(request));
  const isOwnCrd = facts.manifestOf({ kind: "CustomResourceDefinition", name: `${resource}.${request.group}` });
  // A client that reads through a cache waits for ever for this list, so it gets no further than a finalizer or a status.
  const isBarren = facts.work.length > 0 && facts.work.every(({ created }) => created.length === 0);
  return (
    facts.isIdle ||
    (verb === "list" && isBarren) ||
    (verb === "list" && facts.work.length === 0 && (isOwnKind || isOwnCrd !== undefined))
  );
}
