// The audit log says what the operator asked of the API server, and what it was told, in the same words for every framework.

import { type ApiObject, type ApiPod, isWorkload, WORKLOADS } from "../api/objects.ts";

export const CONTROLLER_MANAGER = "controller-manager";
export const HELM = "helm";

const ACCOUNTS = ["system:serviceaccounts"];
const PODS = [{ group: "", resources: ["pods"] }];
const ALL_WORKLOADS = ["", "apps", "batch"].map((group) => ({ group, resources: Object.keys(WORKLOADS) }));

/** Bodies are logged only where they say who owns an object, or what a pod runs. */
export const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  omitManagedFields: true,
  rules: [
    { level: "Request", users: [CONTROLLER_MANAGER], verbs: ["create"], resources: PODS },
    { level: "Metadata", users: [HELM], verbs: ["create", "update", "patch"] },
    { level: "RequestResponse", userGroups: ACCOUNTS, verbs: ["create"] },
    { level: "RequestResponse", userGroups: ACCOUNTS, verbs: ["update", "patch"], resources: ALL_WORKLOADS },
    { level: "Metadata", userGroups: ACCOUNTS },
    { level: "None" },
  ],
};

export interface AuditEvent {
  stage: string;
  verb: string;
  requestURI: string;
  user: { username: string; extra?: Record<string, string[]> };
  objectRef?: Partial<Record<"apiGroup" | "apiVersion" | "resource" | "subresource" | "namespace" | "name", string>>;
  responseStatus?: { code: number; message?: string };
  annotations?: Record<string, string>;
  requestObject?: ApiObject;
  responseObject?: ApiObject & Partial<Record<"involvedObject" | "regarding", { uid?: string }>>;
}

/** All requests of one start of a container that asked the same and got the same code. */
export interface Request {
  user: string;
  /** The UID of the pod whose token it used. */
  pod: string | undefined;
  /** The ID of that token. Each start of a container has its own. */
  token: string | undefined;
  verb: string;
  group: string;
  version: string;
  /** Empty for a request that names none, such as discovery of the group. */
  resource: string;
  subresource: string;
  namespace: string;
  name: string;
  code: number;
  message: string;
  /** It was refused by RBAC, and not by validation or admission. */
  isDenied: boolean;
  isDryRun: boolean;
  /** Set for a new object: the UIDs of its owners, or of what an event is about. */
  concerns: string[] | undefined;
  count: number;
  /** In seconds, on the clock of `now`. */
  first: number;
  last: number;
}

/** An operator in a loop can make up names without end. Failures are counted apart, so that none is crowded out. */
const MOST_REQUESTS = 5000;
const MOST_WORKLOADS = 500;

export const now = (): number => performance.now() / 1000;

export class AuditLog {
  /** The workloads that service accounts have created, each as it was last written. */
  readonly created = new Map<string, ApiObject>();
  /** For each owner whose last pod was refused: that pod, and why. */
  readonly refusedPods = new Map<string, { pod: ApiPod; message: string; first: number; last: number }>();
  /** When a pod last asked something, or got an answer, for the first time. */
  changedAt = 0;
  private readonly room = { usual: MOST_REQUESTS, failed: MOST_REQUESTS };
  private readonly news = new Set<string>();
  private readonly byKey = new Map<string, Request>();

  get requests(): Request[] {
    return [...this.byKey.values()];
  }

  add(event: AuditEvent, at = now()): void {
    // A watch is logged when it starts, and again when it ends.
    if ((event.verb === "watch") !== (event.stage === "ResponseStarted")) return;
    const request = requestOf(event, at);
    if (request.user === CONTROLLER_MANAGER) this.addPod(event, request);
    else this.addRequest(event, request);
  }

  private addRequest(event: AuditEvent, request: Request): void {
    const at = request.last;
    const { user, token, verb, group, version, resource, subresource, namespace, name, code, isDryRun } = request;
    const asked = JSON.stringify([user, verb, group, version, resource, subresource, namespace, name, code, isDryRun]);
    const key = `${token} ${asked}`;
    const known = this.byKey.get(key);
    if (known) Object.assign(known, { count: known.count + 1, last: at, message: request.message });
    else if (this.room[code < 300 || code === 404 ? "usual" : "failed"]-- > 0) {
      this.byKey.set(key, request);
      const news = `${request.pod} ${asked}`;
      if (!this.news.has(news) && resource !== "events") this.changedAt = at;
      this.news.add(news);
    }

    const object = event.responseObject;
    if (!object || !isWorkload(object) || subresource || isDryRun || !/^(|apps|batch)$/.test(group)) return;
    const isNew = code === 201 && this.created.size < MOST_WORKLOADS;
    if (isNew || this.created.has(object.metadata.uid)) this.created.set(object.metadata.uid, object);
  }

  private addPod({ requestObject }: AuditEvent, { code, message, namespace, first, last }: Request): void {
    const owner = requestObject?.metadata.ownerReferences?.[0]?.uid;
    if (!owner) return;
    const pod = { ...requestObject, metadata: { ...requestObject.metadata, namespace } } as ApiPod;
    if (code < 300 || code === 409) this.refusedPods.delete(owner);
    else this.refusedPods.set(owner, { pod, message, last, first: this.refusedPods.get(owner)?.first ?? first });
  }
}

function requestOf(event: AuditEvent, at: number): Request {
  const { verb, user, objectRef: ref = {}, responseStatus, responseObject: object, requestURI } = event;
  const [, group = "", version = ""] = /^\/apis\/([^/?]+)(?:\/([^/?]+))?/.exec(requestURI) ?? [];
  const code = responseStatus?.code ?? 0;
  const about = object?.involvedObject ?? object?.regarding;
  const owners = [about ?? [], object?.metadata?.ownerReferences ?? []].flat();
  return {
    user: user.username,
    pod: user.extra?.["authentication.kubernetes.io/pod-uid"]?.[0],
    token: user.extra?.["authentication.kubernetes.io/credential-id"]?.[0],
    verb,
    group,
    version: ref.apiVersion ?? version,
    resource: ref.resource ?? "",
    subresource: ref.subresource ?? "",
    namespace: ref.namespace ?? "",
    name: ref.name ?? (code === 201 ? object?.metadata?.name : undefined) ?? "",
    code,
    message: responseStatus?.message ?? "",
    isDenied: code === 403 && event.annotations?.["authorization.k8s.io/decision"] === "forbid",
    isDryRun: /[?&]dryRun=/.test(requestURI),
    concerns: code === 201 ? owners.flatMap(({ uid }) => uid ?? []) : undefined,
    count: 1,
    first: at,
    last: at,
  };
}
