// A port name that no container declares. An API server accepts it, and only the kubelet or a client finds out.

import type { Item } from "../../documents/item.ts";
import type { Fault } from "../../domain/findings.ts";
import type { CheckResult } from "../../domain/results.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { didYouMean, someOf } from "../../foundation/wording.ts";
import { isOpen, textOf, textsOf } from "../../kubernetes/fields.ts";
import type { Installation, KubernetesObject } from "../../kubernetes/installation.ts";
import { type ContainerSpec, containersOf, isFinal, type PodTemplate } from "../../kubernetes/pod/templates.ts";

/** Where a container uses a port, and what follows if the kubelet cannot resolve it. */
const USERS: { keys: string[]; effect: string; isHarmless?: true }[] = [
  { keys: ["startupProbe"], effect: "the container never counts as started" },
  { keys: ["readinessProbe"], effect: "the pod never becomes ready" },
  { keys: ["livenessProbe"], effect: "the probe can never succeed" },
  { keys: ["lifecycle", "postStart"], effect: "the hook fails, and the container is killed" },
  { keys: ["lifecycle", "preStop"], effect: "the hook fails", isHarmless: true },
];

/** A service mesh adds these to every pod of a namespace. */
const OF_A_MESH = /^(http-envoy-prom|linkerd-.*)$/;

export function checkPorts(installation: Installation, pods: PodTemplate[]): CheckResult[] {
  const services = installation.ofKind("Service").filter(({ item }) => item.get("apiVersion")?.text === "v1");
  const calls = callsOfApiServer(installation);
  const labelled = pods.map((pod) => ({ pod, labels: textsOf(pod.metadata[0]?.get("labels")) }));
  const selectedBy = ({ item, namespace, reading }: KubernetesObject): PodTemplate[] => {
    const selector = [...textsOf(item.get("spec", "selector"))];
    if (selector.length === 0 || !selector.flat().every(isKnown)) return [];
    const selected = labelled
      .filter(({ pod }) => !namespace || !pod.namespace || pod.namespace === namespace)
      .filter(({ labels }) => selector.every(([key, value]) => labels.get(key) === value))
      .map(({ pod }) => pod);
    // Two overlays may each have the pod.
    const beside = selected.filter((pod) => pod.reading === reading);
    return beside.length > 0 ? beside : selected;
  };
  return [
    ...pods.filter(isFinal).flatMap(containersOf).flatMap(checkContainer),
    ...services.flatMap((service) => checkService(service, selectedBy(service), calls)),
  ];
}

function checkContainer(container: ContainerSpec): CheckResult[] {
  const declared = namesOf([container]);
  return USERS.flatMap(({ keys, effect, isHarmless }) => {
    const port = container.item.get(...keys, "httpGet", "port") ?? container.item.get(...keys, "tcpSocket", "port");
    const name = nameIn(port);
    if (!port || !name || !declared || declared.includes(name)) return [];
    const message = `the ${keys.at(-1)} uses the port "${name}", which its container does not declare, so ${effect}`;
    return result(container.label, port, name, declared, { severity: isHarmless ? "warning" : "error", message });
  });
}

/** "NAME:PORT" for each Service that the API server calls: for a webhook, a conversion or an aggregated API. */
function callsOfApiServer({ objects }: Installation): Set<string> {
  const services = objects.flatMap(({ kind, item }) => {
    if (kind === "APIService") return item.get("spec", "service") ?? [];
    if (kind === "CustomResourceDefinition")
      return item.get("spec", "conversion", "webhook", "clientConfig", "service") ?? [];
    const hooks = kind.endsWith("WebhookConfiguration") ? (item.get("webhooks")?.list ?? []) : [];
    return hooks.flatMap((hook) => hook.get("clientConfig", "service") ?? []);
  });
  return new Set(services.map((each) => `${each.get("name")?.text}:${each.get("port")?.text ?? 443}`));
}

/** Releases that work often have a dead port for metrics, so only one that is known to be called is an error. */
function checkService({ item, label }: KubernetesObject, pods: PodTemplate[], calls: Set<string>): CheckResult[] {
  if (pods.length === 0 || !pods.every(isFinal) || item.get("spec", "type")?.text === "ExternalName") return [];
  const containers = pods.flatMap(containersOf).filter(({ role }) => role !== "init");
  const mayGetSidecar = pods.some(({ metadata: [own] }) =>
    ["labels", "annotations"].some((key) =>
      [...textsOf(own?.get(key)).keys()].some((name) => /inject|^dapr\.io\//.test(name)),
    ),
  );
  return (item.get("spec", "ports")?.list ?? []).flatMap((entry) => {
    const [port, protocol] = [entry.get("targetPort"), protocolOf(entry)];
    const [name, declared] = [nameIn(port), namesOf(containers, protocol)];
    if (!port || !name || !declared || declared.includes(name) || OF_A_MESH.test(name)) return [];
    if (pods.some(({ spec }) => isOpen(spec) || isOpen(spec.get("containers")))) return [];
    const owners = someOf([...new Set(pods.map((pod) => pod.label))]);
    const isCalled = calls.has(`${item.get("metadata", "name")?.text}:${entry.get("port")?.text}`);
    const effect = isCalled ? "the API server's calls to it fail" : "nothing answers there";
    const message = `${label} sends to the ${protocol} port "${name}", which no container of ${owners} declares, so ${effect}`;
    return result(label, port, name, declared, { severity: isCalled && !mayGetSidecar ? "error" : "warning", message });
  });
}

function result(
  by: string,
  port: Item,
  name: string,
  declared: string[],
  fault: Pick<Fault, "severity" | "message">,
): CheckResult {
  const hint = `declare a port of that name, or use its number.${didYouMean(name, declared)}`.replace(/\.$/, "");
  const evidence = [{ label: "declared", text: someOf(declared, 10) || "no named port" }];
  return {
    name: `${by}: port ${name}`,
    need: { by, source: port.source },
    faults: [{ rule: "invalid-manifest", path: by, subject: name, hint, evidence, ...fault }],
  };
}

/** Undefined for a number, and for what a template or a script fills in. */
function nameIn(port: Item | undefined): string | undefined {
  const text = textOf(port) ?? "";
  return /^[a-z\d-]*[a-z][a-z\d-]*$/.test(text) && !/^0[xob]/.test(text) ? text : undefined;
}

const protocolOf = (port: Item): string => textOf(port.get("protocol")) || "TCP";

/** Undefined where a template may add some. */
function namesOf(containers: ContainerSpec[], protocol?: string): string[] | undefined {
  const ports = containers.flatMap(({ item }) => item.get("ports")?.list ?? []);
  const names = ports
    .filter((port) => !protocol || protocolOf(port) === protocol || !isKnown(protocol + protocolOf(port)))
    .flatMap((port) => (isOpen(port) ? UNKNOWN : (textOf(port.get("name")) ?? [])));
  const isComplete = names.every(isKnown) && !containers.some(({ item }) => isOpen(item) || isOpen(item.get("ports")));
  return isComplete ? [...new Set(names)] : undefined;
}
