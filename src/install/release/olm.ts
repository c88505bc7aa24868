// What the Operator Lifecycle Manager makes of a ClusterServiceVersion.

import type { Item } from "../../documents/item.ts";
import { asArray, asObject, asString, type JsonObject, parseJson } from "../../foundation/json.ts";
import { INJECT_CA_BUNDLE, SERVING_CERT } from "../add-ons/annotations.ts";
import { annotationsOf, at, CRD, manifestOf, type ObjectManifest, RBAC } from "./manifest.ts";

export const CSV = "ClusterServiceVersion";

/** The volumes that OLM adds to a deployment with webhooks, and how each names the certificate's files. */
const CERTIFICATES = [
  { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates", file: "apiserver" },
  { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs", file: "tls" },
];

/** OLM adds it for an operator that watches all namespaces. */
const READ_NAMESPACES = { apiGroups: [""], resources: ["namespaces"], verbs: ["get", "list", "watch"] };

export function namespaceFor(csv: ObjectManifest): string {
  return annotationsOf(csv)["operatorframework.io/suggested-namespace"] || "operators";
}

export function examplesOf(csv: ObjectManifest): ObjectManifest[] {
  const item = csv.item.get("metadata", "annotations", "alm-examples");
  if (!item?.text?.trim()) return [];
  const examples = parseJson(item.text, `${item.source.file}:${item.source.line}: alm-examples`);
  return asArray(examples).map((example) => manifestOf(asObject(example), item));
}

/** `others` are the bundle's other objects. All go into `namespace`. */
export function installedByOlm(csv: ObjectManifest, others: ObjectManifest[], namespace: string): ObjectManifest[] {
  const bundle = new OlmInstall(csv, namespace);
  const made = [...bundle.permissions(), ...bundle.operatorCondition(), ...bundle.deployments(), ...bundle.webhooks()];
  const isIn = (list: ObjectManifest[], { kind, name }: ObjectManifest): boolean =>
    list.some((each) => each.kind === kind && each.name === name);
  // The bundle's own account may have more in it. Anything else of the same name is replaced.
  const kept = others.filter((each) => each.kind === "ServiceAccount" || !isIn(made, each));
  return [
    ...kept.map((each) => ({ ...bundle.withConversion(each), namespace })),
    ...made.filter((each, index) => !isIn([...kept, ...made.slice(0, index)], each)),
  ];
}

interface CsvEntry {
  json: JsonObject;
  item: Item;
}

class OlmInstall {
  private readonly watchesAll: boolean;
  private readonly hooks: CsvEntry[];

  constructor(
    private readonly csv: ObjectManifest,
    private readonly namespace: string,
  ) {
    const modes = this.entries("installModes");
    this.watchesAll = modes.some(({ json }) => json.type === "AllNamespaces" && json.supported);
    this.hooks = this.entries("webhookdefinitions");
  }

  permissions(): ObjectManifest[] {
    return ["permissions", "clusterPermissions"].flatMap((key) =>
      this.entries("install", "spec", key).flatMap(({ json, item }, index) => {
        const account = asString(json.serviceAccountName) || "default";
        // OLM grants `permissions` in every namespace that the operator watches.
        const kind = key === "permissions" && !this.watchesAll ? "Role" : "ClusterRole";
        const rules = [...asArray(json.rules), ...(key === "permissions" && this.watchesAll ? [READ_NAMESPACES] : [])];
        return [
          ...(account === "default" ? [] : [this.object("v1", "ServiceAccount", account, {}, item)]),
          ...this.grant(kind, `${this.csv.name}-${key}-${index}`, [account], rules, item).map((each) => ({
            ...each,
            csvKey: key,
          })),
        ];
      }),
    );
  }

  /** The object in which an operator tells OLM whether it may be upgraded. */
  operatorCondition(): ObjectManifest[] {
    const { name, item } = this.csv;
    const accounts = this.entries("install", "spec", "deployments").map(
      ({ json }) => asString(at(json, "spec", "template", "spec", "serviceAccountName")) ?? "default",
    );
    const rule = { apiGroups: ["operators.coreos.com"], resources: ["operatorconditions"], resourceNames: [name] };
    return [
      this.object("operators.coreos.com/v2", "OperatorCondition", name, { spec: {} }, item),
      ...this.grant("Role", name, accounts, [{ ...rule, verbs: ["get", "update", "patch"] }], item),
    ];
  }

  deployments(): ObjectManifest[] {
    const { csv, namespace } = this;
    const { "alm-examples": _, ...inherited } = annotationsOf(csv);
    return this.entries("install", "spec", "deployments").flatMap(({ json, item }) => {
      const [name, spec] = [asString(json.name) ?? "", asObject(structuredClone(json.spec))];
      const template = asObject(spec.template);
      const pod = asObject(template.spec);
      const containers = asArray(pod.containers).map(asObject);
      template.metadata = {
        ...asObject(template.metadata),
        annotations: {
          ...inherited,
          ...asObject(at(template, "metadata", "annotations")),
          "olm.operatorNamespace": namespace,
          "olm.targetNamespaces": this.watchesAll ? "" : namespace,
        },
      };
      for (const container of containers)
        container.env = [...asArray(container.env), { name: "OPERATOR_CONDITION_NAME", value: csv.name }];
      const labels = { ...asObject(json.label), "olm.owner": csv.name, "olm.owner.namespace": namespace };
      const deployment = this.object("apps/v1", "Deployment", name, { metadata: { labels }, spec }, item);
      const served = [...this.hooks, ...this.entries("apiservicedefinitions", "owned")].filter(
        (each) => each.json.deploymentName === name,
      );
      if (served.length === 0) return deployment;

      const secretName = `${serviceOf(name)}-cert`;
      mountCertificates(pod, containers, secretName);
      const ports = new Map(served.map(({ json: each }) => [portOf(each), each.targetPort ?? portOf(each)]));
      const service = {
        metadata: { annotations: { [SERVING_CERT]: secretName } },
        spec: {
          selector: at(spec, "selector", "matchLabels"),
          ports: Array.from(ports, ([port, targetPort]) => ({ name: `${port}`, port, targetPort })),
        },
      };
      return [deployment, this.object("v1", "Service", serviceOf(name), service, item)];
    });
  }

  webhooks(): ObjectManifest[] {
    return this.hooks.flatMap(({ json, item }) => {
      const [, type] = /^(Validating|Mutating)AdmissionWebhook$/.exec(asString(json.type) ?? "") ?? [];
      if (!type) return [];
      const name = (asString(json.generateName) ?? "").replace(/-$/, "");
      const copied = ["rules", "failurePolicy", "matchPolicy", "objectSelector", "sideEffects", "timeoutSeconds"]
        .concat("admissionReviewVersions", type === "Mutating" ? "reinvocationPolicy" : [])
        .map((key) => [key, json[key]]);
      const body = {
        metadata: { annotations: { [INJECT_CA_BUNDLE]: "true" } },
        webhooks: [{ name, ...Object.fromEntries(copied), clientConfig: this.clientConfig(json) }],
      };
      return this.object("admissionregistration.k8s.io/v1", `${type}WebhookConfiguration`, name, body, item);
    });
  }

  withConversion(manifest: ObjectManifest): ObjectManifest {
    const { kind, name, body, item } = manifest;
    const hook = this.hooks.find(({ json }) => kind === CRD && asArray(json.conversionCRDs).includes(name))?.json;
    if (!hook) return manifest;
    const webhook = { clientConfig: this.clientConfig(hook), conversionReviewVersions: hook.admissionReviewVersions };
    const annotations = { ...annotationsOf(manifest), [INJECT_CA_BUNDLE]: "true" };
    const spec = { ...asObject(body.spec), conversion: { strategy: "Webhook", webhook } };
    return manifestOf({ ...body, metadata: { ...asObject(body.metadata), annotations }, spec }, item);
  }

  private clientConfig(hook: JsonObject): JsonObject {
    const name = serviceOf(asString(hook.deploymentName) ?? "");
    return { service: { namespace: this.namespace, name, path: hook.webhookPath, port: portOf(hook) } };
  }

  private grant(kind: string, name: string, accounts: string[], rules: unknown, item: Item): ObjectManifest[] {
    const subjects = accounts.map((account) => ({ kind: "ServiceAccount", name: account, namespace: this.namespace }));
    const binding = { roleRef: { apiGroup: RBAC, kind, name: name.toLowerCase() }, subjects };
    return [
      this.object(`${RBAC}/v1`, kind, name.toLowerCase(), { rules }, item),
      this.object(`${RBAC}/v1`, `${kind}Binding`, name.toLowerCase(), binding, item),
    ];
  }

  private object(apiVersion: string, kind: string, name: string, rest: JsonObject, item: Item): ObjectManifest {
    const metadata = { ...asObject(rest.metadata), name, namespace: this.namespace };
    return manifestOf({ apiVersion, kind, ...rest, metadata }, item);
  }

  private entries(...keys: string[]): CsvEntry[] {
    const items = this.csv.item.get("spec", ...keys)?.list ?? [];
    const all = asArray(at(this.csv.body, "spec", ...keys));
    return items.map((item, index) => ({ json: asObject(all[index]), item }));
  }
}

const serviceOf = (deployment: string): string => `${deployment.replaceAll(".", "-")}-service`;

const portOf = ({ containerPort }: JsonObject): unknown => containerPort || 443;

function mountCertificates(pod: JsonObject, containers: JsonObject[], secretName: string): void {
  const others = (list: unknown): unknown[] =>
    asArray(list).filter(
      (each) =>
        !CERTIFICATES.some(({ name, mountPath }) => at(each, "name") === name || at(each, "mountPath") === mountPath),
    );
  const itemsOf = (file: string): JsonObject[] =>
    ["crt", "key"].map((end) => ({ key: `tls.${end}`, path: `${file}.${end}` }));
  pod.volumes = [
    ...others(pod.volumes),
    ...CERTIFICATES.map(({ name, file }) => ({ name, secret: { secretName, items: itemsOf(file) } })),
  ];
  for (const container of containers)
    container.volumeMounts = [
      ...others(container.volumeMounts),
      ...CERTIFICATES.map(({ name, mountPath }) => ({ name, mountPath })),
    ];
}
