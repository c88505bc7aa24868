// What a pod is called, and what its owner adds to its metadata.

import { isIP } from "node:net";
import { isTrue, textOf, textsOf } from "../fields.ts";
import type { Pod } from "./model.ts";
import type { PodTemplate } from "./templates.ts";

/** The name of the node that pods run on. */
export const NODE = "trial-node";

/** Controllers end a pod's name with a hash of its template, a time, or five random letters. */
const ENDINGS: Record<string, string> = {
  Pod: "",
  StatefulSet: "-0",
  Deployment: "-5c7b9d8f46-x7k2p",
  CronJob: "-29000000-x7k2p",
};

type Identity = Pick<
  Pod,
  "name" | "hostname" | "subdomain" | "hostAliases" | "namespace" | "serviceAccount" | "labels" | "annotations"
>;

export function identityOf({
  kind = "",
  ownerName,
  owner,
  namespace = "default",
  spec,
  metadata,
}: PodTemplate): Identity {
  const base = asName(ownerName) ?? "trial";
  const isIndexed = textOf(owner?.get("completionMode")) === "Indexed";
  const name = base + (isIndexed ? "-0-x7k2p" : (ENDINGS[kind] ?? "-x7k2p"));
  const [labels, annotations] = [textsOf(metadata[0]?.get("labels")), textsOf(metadata[0]?.get("annotations"))];
  if (kind === "StatefulSet")
    labels.set("statefulset.kubernetes.io/pod-name", name).set("apps.kubernetes.io/pod-index", "0");
  if (isIndexed) for (const each of [labels, annotations]) each.set("batch.kubernetes.io/job-completion-index", "0");
  const hostAliases = (spec.get("hostAliases")?.list ?? []).flatMap((alias) => {
    const address = textOf(alias.get("ip")) ?? "";
    const names = (alias.get("hostnames")?.list ?? []).flatMap((each) => asName(textOf(each)) ?? []);
    return isIP(address) === 4 ? names.map((each): [string, string] => [each, address]) : [];
  });
  const hostname = asName(textOf(spec.get("hostname"))) ?? (isIndexed ? `${base}-0` : undefined);
  return {
    name,
    hostname: isTrue(textOf(spec.get("hostNetwork"))) ? NODE : hostname,
    subdomain: asName(
      textOf(spec.get("subdomain") ?? (kind === "StatefulSet" ? owner?.get("serviceName") : undefined)),
    ),
    hostAliases,
    namespace: asName(namespace) ?? "default",
    serviceAccount: textOf(spec.get("serviceAccountName")) ?? "default",
    labels,
    annotations,
  };
}

/** Undefined for what is no DNS name, such as a template action. */
function asName(text: string | undefined): string | undefined {
  return text && /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i.test(text) ? text : undefined;
}
