// What the cluster adds to a container, beyond what its manifest says.

import { isKnown } from "../../domain/unknown.ts";
import { isFalse, isOpen, textOf } from "../fields.ts";
import { type Origin, SERVICE_ACCOUNT, type Value, type Volume } from "./model.ts";
import { type ContainerSpec, isFinal, type PodTemplate } from "./templates.ts";
import { literal, supplied } from "./values.ts";

export const FROM_THE_RUNTIME = ["HOME", "HOSTNAME", "TERM", "NSS_SDB_USE_CACHE"];
const API_SERVER = ["KUBERNETES_SERVICE_*", "KUBERNETES_PORT*"];
const SERVICE_LINKS = ["*_SERVICE_HOST", "*_SERVICE_PORT_*", "*_PORT", "*_PORT_[0-9]*"];
const FROM_OLM = ["OPERATOR_CONDITION_NAME", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];
/** Each folder, and what its certificate and key are called. */
const OLM_CERTIFICATES = {
  "/tmp/k8s-webhook-server/serving-certs": "tls",
  "/apiserver.local.config/certificates": "apiserver",
};
/** EKS adds these for a role that is set up outside the manifests. */
const FROM_EKS = [
  "AWS_{ROLE_ARN,WEB_IDENTITY_TOKEN_FILE,REGION,DEFAULT_REGION,STS_REGIONAL_ENDPOINTS}",
  "AWS_CONTAINER_*",
];

/** Admission webhooks, by the label or annotation that asks for them. The first row that matches counts. */
const WEBHOOKS: { key: RegExp; variables?: string[]; path?: string }[] = [
  { key: /(istio|linkerd)\.io\// },
  { key: /^vault\.hashicorp\.com\//, variables: ["VAULT_*"], path: "/vault/secrets" },
  { key: /^azure\.workload\.identity\//, variables: ["AZURE_*"], path: "/var/run/secrets/azure/tokens" },
  { key: /^dapr\.io\//, variables: ["DAPR_*", "APP_*"] },
  { key: /^admission\.datadoghq\.com\/|^vault\.security\.banzaicloud\.io\/|inject/, variables: ["*"] },
];

function webhooksOf({ metadata: [own] }: PodTemplate): typeof WEBHOOKS {
  return ["labels", "annotations"]
    .flatMap((key) => [...(own?.get(key)?.map ?? [])])
    .filter(([, { text }]) => !isFalse(text) && text !== "disabled")
    .flatMap(([name]) => WEBHOOKS.find(({ key }) => key.test(name)) ?? []);
}

/** Globs for the names of the variables that the container may be given. */
export function injectedVariables({ pod, item }: ContainerSpec): string[] {
  // A device plugin, such as example.com/gpu, sets variables of its own choice.
  const hasDevice = [...(item.get("resources", "limits")?.map?.keys() ?? [])].some((name) => name.includes("/"));
  if (!isFinal(pod) || isOpen(item) || hasDevice) return ["*"];
  return [
    ...FROM_THE_RUNTIME,
    ...API_SERVER,
    ...FROM_EKS,
    ...(isFalse(textOf(pod.spec.get("enableServiceLinks"))) ? [] : SERVICE_LINKS),
    ...(pod.kind?.endsWith("Job") ? ["JOB_COMPLETION_INDEX"] : []),
    ...(pod.isInstalledByOlm ? FROM_OLM : []),
    ...webhooksOf(pod).flatMap(({ variables = [] }) => variables),
  ];
}

/** The Job controller gives each pod of an indexed Job its number. */
export function controllersVariables({ owner }: PodTemplate): [string, Value][] {
  const path = "metadata.labels['batch.kubernetes.io/job-completion-index']";
  return textOf(owner?.get("completionMode")) === "Indexed"
    ? [["JOB_COMPLETION_INDEX", supplied({ from: "field", path })]]
    : [];
}

export function injectedVolumes(pod: PodTemplate): Volume[] {
  const hasToken = !isFalse(textOf(pod.spec.get("automountServiceAccountToken")));
  const ofOlm = (name: string): [string, Origin][] =>
    ["crt", "key"].map((ending) => [`${name}.${ending}`, { from: "secret", name: "olm", key: `tls.${ending}` }]);
  const certificates = Object.entries(pod.isInstalledByOlm ? OLM_CERTIFICATES : {});
  const vaultPaths = [...(pod.metadata[0]?.get("annotations")?.map ?? [])]
    .filter(([key]) => key.startsWith("vault.hashicorp.com/secret-volume-path"))
    .flatMap(([, value]) => textOf(value) ?? [])
    .filter((path) => isKnown(path) && path.startsWith("/"));
  const fromWebhooks = new Set([...webhooksOf(pod).flatMap(({ path }) => path ?? []), ...vaultPaths]);
  return [
    ...(hasToken ? [serviceAccountVolume()] : []),
    ...certificates.map(([path, name]) => standard(path, "the certificates that OLM mounts", ofOlm(name))),
    ...Array.from(fromWebhooks, (path) => added(path, "a volume that a webhook adds")),
  ];
}

export function serviceAccountVolume(): Volume {
  return standard(SERVICE_ACCOUNT, "the service account's volume", [
    ["token", { from: "token" }],
    ["ca.crt", { from: "configMap", name: "kube-root-ca.crt", key: "ca.crt" }],
    ["namespace", { from: "field", path: "metadata.namespace" }],
  ]);
}

function standard(at: string, label: string, files: [path: string, origin: Origin][]): Volume {
  const listed = files.map(([path, origin]) => ({ path, ...supplied(origin), mode: 0o644, gid: 0 }));
  return { ...added(at, label), listed, isStandard: true, isReadOnly: true };
}

function added(path: string, label: string): Volume {
  return {
    name: "",
    type: "projected",
    path,
    label,
    subPath: literal(""),
    content: "unknown",
    listed: [],
    unlisted: [],
  };
}
