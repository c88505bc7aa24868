// Where in the manifests a service account gets its rights.

import type { Item } from "../../documents/item.ts";
import { asArray, asObject } from "../../foundation/json.ts";
import type { Request } from "../control-plane/audit.ts";
import { at, type ObjectManifest } from "../release/manifest.ts";

export interface RoleRule {
  groups: string[];
  resources: string[];
  item: Item;
}

export function rulesOf({ kind, item }: ObjectManifest): RoleRule[] {
  const texts = (list: Item | undefined): string[] => list?.list?.map(({ text }) => text ?? "") ?? [];
  const rules = kind === "Role" || kind === "ClusterRole" ? item.get("rules")?.list : undefined;
  return (rules ?? []).map((rule) => ({
    groups: texts(rule.get("apiGroups")),
    resources: texts(rule.get("resources")),
    item: rule,
  }));
}

/** The roles that are bound to the sender of a request, and that apply where it asked. */
export function rolesFor({ user, namespace }: Request, objects: ObjectManifest[], fallback: string): ObjectManifest[] {
  const [, , home, account] = user.split(":");
  const isOurs = (subject: unknown): boolean =>
    at(subject, "kind") === "ServiceAccount" &&
    at(subject, "name") === account &&
    (at(subject, "namespace") ?? home) === home;
  const applies = (binding: ObjectManifest): boolean =>
    binding.kind === "ClusterRoleBinding" ||
    (binding.kind === "RoleBinding" && (binding.namespace || fallback) === namespace);
  return objects
    .filter((each) => applies(each) && asArray(each.body.subjects).some(isOurs))
    .map(({ body }) => asObject(body.roleRef))
    .flatMap(({ kind, name }) => objects.filter((each) => each.kind === kind && each.name === name));
}

/** The role that a new rule fits best, and the line to add it at: beside a rule for the same resource, or the same group. */
export function placeFor(
  { group, resource, namespace }: Request,
  bound: ObjectManifest[],
): { role: ObjectManifest; item: Item } | undefined {
  // A bundle's `permissions` reach the whole cluster only in some install modes.
  const certain = bound.filter(({ csvKey }) => namespace || csvKey !== "permissions");
  const roles = certain.length > 0 ? certain : bound;
  const all = roles.flatMap((role) => rulesOf(role).map((rule) => ({ role, ...rule })));
  const inGroup = all.filter(({ groups }) => groups.includes(group));
  const [largest] = roles.toSorted((a, b) => rulesOf(b).length - rulesOf(a).length);
  const near = inGroup.find(({ resources }) => resources.includes(resource)) ?? inGroup[0];
  return near ?? (largest && { role: largest, item: largest.item.get("rules") ?? largest.item });
}
