import { secretMasker } from "../../kubernetes/secrets.ts";
import type { Api } from "./client.ts";
import { Discovery } from "./discovery.ts";
import { installationOf } from "./installation.ts";
import { Mirror } from "./mirror.ts";
import {
  type ApiCrd,
  type ApiObject,
  type ApiPod,
  controllerOf,
  type DataHolder,
  isWorkload,
  nameOf,
  type ObjectName,
  type Service,
  type WebhookConfiguration,
} from "./objects.ts";

const ADMISSION = "/apis/admissionregistration.k8s.io/v1";

/** What the cluster holds now. The parts that imagegate plays look at this, and act on what they find. */
export class ClusterState {
  readonly discovery: Discovery;
  readonly pods: Mirror<ApiPod>;
  readonly services: Mirror<Service>;
  readonly secret: Mirror<DataHolder>;
  readonly configMap: Mirror<DataHolder>;
  readonly definitions: Mirror<ApiCrd>;
  readonly webhooks: Mirror<WebhookConfiguration>[];
  readonly jobs: Mirror<ApiObject>;
  private readonly replicaSets: Mirror<ApiObject>;
  private readonly listeners: (() => void)[] = [];
  private masker: { version: string; mask(text: string): string } | undefined;
  private problem: { error: unknown } | undefined;

  constructor(readonly api: Api) {
    this.discovery = new Discovery(api);
    this.pods = this.mirror("/api/v1/pods");
    this.services = this.mirror("/api/v1/services");
    this.secret = this.mirror("/api/v1/secrets");
    this.configMap = this.mirror("/api/v1/configmaps");
    this.definitions = this.mirror("/apis/apiextensions.k8s.io/v1/customresourcedefinitions");
    this.webhooks = ["validating", "mutating"].map((type) => this.mirror(`${ADMISSION}/${type}webhookconfigurations`));
    this.jobs = this.mirror("/apis/batch/v1/jobs");
    this.replicaSets = this.mirror("/apis/apps/v1/replicasets");
  }

  mirror<T extends ApiObject>(collection: string): Mirror<T> {
    return new Mirror(this.api, collection, () => {
      for (const listener of this.listeners) listener();
    });
  }

  /** Calls `reconcile` after every change, one call at a time. The returned function asks for a call too. */
  onChange(reconcile: () => Promise<unknown>): () => void {
    let [last, isQueued] = [Promise.resolve<unknown>(undefined), false];
    const listener = (): void => {
      if (isQueued || this.api.signal.aborted) return;
      isQueued = true;
      last = last.then(() => {
        isQueued = false;
        return this.inBackground(reconcile());
      });
    };
    this.listeners.push(listener);
    return listener;
  }

  /** Nobody waits for this work, so its failure is kept for `assertSound`. */
  inBackground(work: Promise<unknown>): Promise<unknown> {
    return work.catch((error: unknown) => {
      this.problem ??= { error };
    });
  }

  /** Hides the values of the cluster's Secrets. One that is part of an object's name, such as "postgres", is no secret. */
  readonly mask = (text: string): string => {
    const secrets = this.secret.all.filter(({ type }) => type !== "helm.sh/release.v1");
    const names = [...this.definitions.all, ...this.pods.all]
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
      .join();
    const version = names + secrets.map(({ metadata }) => metadata.resourceVersion).join();
    if (this.masker?.version !== version) {
      const isSecret = ([, value]: [string, string]): boolean =>
        !names.includes(Buffer.from(value, "base64").toString());
      const hidden = secrets.map((each) => ({
        ...each,
        data: Object.fromEntries(Object.entries(each.data ?? {}).filter(isSecret)),
      }));
      this.masker = { version, mask: secretMasker(installationOf(hidden)) };
    }
    return this.masker.mask(text);
  };

  assertSound(): void {
    if (this.problem) throw this.problem.error;
  }

  /** The Deployment, CronJob or other built-in workload that an object belongs to. Else the object itself. */
  workloadOf(object: ApiObject): ObjectName {
    const [own, owner] = [nameOf(object), controllerOf(object)];
    if (!owner || !isWorkload(owner) || owner.kind === "Pod") return own;
    const between = owner.kind === "ReplicaSet" ? this.replicaSets : owner.kind === "Job" ? this.jobs : undefined;
    const parent = between?.get(own.namespace, owner.name);
    if (parent) return this.workloadOf(parent);
    return { apiVersion: owner.apiVersion, kind: owner.kind, namespace: own.namespace, name: owner.name };
  }
}
