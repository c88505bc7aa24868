// The parts of Kubernetes objects that are read here. Only what the API server has sent is given these types.

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ApiObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: OwnerReference[];
  };
}

export interface ApiContainer {
  name: string;
  image: string;
  ports?: { name?: string; containerPort: number }[];
  resources?: Partial<Record<"limits" | "requests", Record<string, string>>>;
}

export interface ApiPod extends ApiObject {
  spec: {
    containers: ApiContainer[];
    initContainers?: ApiContainer[];
    restartPolicy: "Always" | "OnFailure" | "Never";
    serviceAccountName: string;
    nodeName?: string;
    enableServiceLinks?: boolean;
    schedulingGates?: unknown[];
  };
}

export interface DaemonSet extends ApiObject {
  spec: { template: { spec: { nodeSelector?: Record<string, string> } } };
}

export interface Service extends ApiObject {
  spec: {
    clusterIP?: string;
    publishNotReadyAddresses?: boolean;
    selector?: Record<string, string>;
    ports?: { name?: string; port: number; targetPort: number | string; protocol: string }[];
  };
}

/** A ConfigMap or a Secret. */
export interface DataHolder extends ApiObject {
  data?: Record<string, string>;
  type?: string;
  binaryData?: Record<string, string>;
}

export interface ClientConfig {
  url?: string;
  service?: { namespace: string; name: string; port: number };
  caBundle?: string;
}

export interface WebhookConfiguration extends ApiObject {
  webhooks?: { name: string; clientConfig: ClientConfig; matchConditions?: { name: string }[] }[];
}

export interface ApiCrd extends ApiObject {
  spec: { group: string; conversion?: { webhook?: { clientConfig: ClientConfig } } };
}

/** Names one object, whether or not it exists. */
export interface ObjectName {
  apiVersion: string;
  kind: string;
  /** Empty for a kind that has none. */
  namespace: string;
  name: string;
}

/** The built-in kinds that lead to pods, by their resource names. */
export const WORKLOADS = {
  pods: "Pod",
  deployments: "Deployment",
  daemonsets: "DaemonSet",
  statefulsets: "StatefulSet",
  replicasets: "ReplicaSet",
  jobs: "Job",
  cronjobs: "CronJob",
};

export const isWorkload = ({ kind }: { kind: string }): boolean => Object.values(WORKLOADS).includes(kind);

/** Empty for the core group. */
export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(apiVersion.indexOf("/"), 0));

export function nameOf({ apiVersion, kind, metadata: { name, namespace = "" } }: ApiObject): ObjectName {
  return { apiVersion, kind, namespace, name };
}

/** The same in every version of the kind. */
export function keyOf({ apiVersion, kind, namespace, name }: ObjectName): string {
  return [groupOf(apiVersion), kind, namespace, name].join("/");
}

export const labelOf = ({ kind, name }: { kind: string; name: string }): string => `${kind} ${name}`.trim();

export function controllerOf({ metadata }: ApiObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

export function selects({ metadata, spec: { selector = {} } }: Service, pod: ApiObject): boolean {
  const wanted = Object.entries(selector);
  return (
    wanted.length > 0 &&
    metadata.namespace === pod.metadata.namespace &&
    wanted.every(([key, value]) => pod.metadata.labels?.[key] === value)
  );
}
