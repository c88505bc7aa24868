// Many releases include a few objects for cert-manager or Prometheus. CRDs with no schema let those be installed.

import type { JsonObject } from "../../foundation/json.ts";
import { groupOf, type ObjectName } from "../api/objects.ts";

export const CERTIFICATE = { apiVersion: "cert-manager.io/v1", kind: "Certificate" };

const KINDS = new Map([
  [CERTIFICATE.apiVersion, ["Certificate", "Issuer", "ClusterIssuer"]],
  ["monitoring.coreos.com/v1", ["ServiceMonitor", "PodMonitor", "PrometheusRule"]],
  ["operators.coreos.com/v2", ["OperatorCondition"]],
]);

type Kind = Pick<ObjectName, "apiVersion" | "kind">;

/** Whether the trial does all that a release needs from this kind's project. */
export function isPlayed({ apiVersion, kind }: Kind): boolean {
  return KINDS.get(apiVersion)?.includes(kind) ?? false;
}

/** Groups that are never an operator's own. */
export function isWellKnown(group: string): boolean {
  return /(^|\.)(k8s\.io|openshift\.io)$/.test(group) || [...KINDS.keys()].map(groupOf).includes(group);
}

/** The kinds that are installed together with this one. */
export function familyOf({ apiVersion, kind }: Kind): Kind[] {
  const kinds = isPlayed({ apiVersion, kind }) ? (KINDS.get(apiVersion) ?? []) : [kind];
  return kinds.map((each) => ({ apiVersion, kind: each }));
}

/** A guess, by the rules of English that most projects follow. */
export function pluralOf(kind: string): string {
  return kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$|(s|x|ch|sh)?$/, (end) => (end === "y" ? "ies" : end ? `${end}es` : "s"));
}

export function standInFor({ apiVersion, kind }: Kind): JsonObject {
  const [group, version] = apiVersion.split("/");
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${pluralOf(kind)}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved" } },
    spec: {
      group,
      scope: kind.startsWith("Cluster") ? "Cluster" : "Namespaced",
      names: { kind, plural: pluralOf(kind) },
      versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}
