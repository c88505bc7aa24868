// What a pod's variables and volumes are filled with, from the real cluster.

import type { Cluster } from "../../containers/cluster.ts";
import { MOST_MEMORY } from "../../containers/settings.ts";
import { quantityOf } from "../../kubernetes/fields.ts";
import { NODE as NODE_NAME } from "../../kubernetes/pod/identity.ts";
import type { DataObject, Origin, PodContainer } from "../../kubernetes/pod/model.ts";
import { serviceLinks } from "../../kubernetes/pod/service-links.ts";
import type { ApiContainer, ApiPod } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import { API_HOSTS, API_SERVICE_IP } from "../control-plane/configuration.ts";

export const NODE = { name: NODE_NAME, ip: "127.0.0.1" };

/** Where a pod is, and on which port it finds the API server. */
export interface Placement {
  ip: string;
  apiPort: number;
}

export function dataOf(
  state: ClusterState,
  namespace: string | undefined,
  { from, name }: DataObject,
): Map<string, Buffer> | undefined {
  const holder = state[from].get(namespace, name);
  const decoded = (data: Record<string, string> = {}, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(data).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  return (
    holder &&
    new Map([...decoded(holder.data, from === "secret" ? "base64" : "utf8"), ...decoded(holder.binaryData, "base64")])
  );
}

/** The values for one start of one container. */
export class RealCluster implements Cluster {
  private readonly tokens = new Map<string | undefined, string>();

  constructor(
    private readonly state: ClusterState,
    private readonly pod: ApiPod,
    private readonly placement: Placement,
    private readonly container: PodContainer,
  ) {}

  /** They are bound to the pod, so the audit log says which pod asked. False if the pod or its account is gone. */
  async requestTokens(): Promise<boolean> {
    const { metadata, spec } = this.pod;
    const path = `/api/v1/namespaces/${metadata.namespace}/serviceaccounts/${spec.serviceAccountName}/token`;
    const boundObjectRef = { apiVersion: "v1", kind: "Pod", name: metadata.name, uid: metadata.uid };
    for (const origin of this.container.volumes.flatMap(({ listed }) => listed.flatMap(({ origins }) => origins))) {
      if (origin.from !== "token") continue;
      const audiences = origin.audience ? [origin.audience] : [];
      const { ok, body } = await this.state.api.send("POST", path, { spec: { audiences, boundObjectRef } });
      if (!ok) return false;
      this.tokens.set(origin.audience, (body.status as { token: string }).token);
    }
    return true;
  }

  nameOf(): string {
    return this.pod.metadata.name;
  }

  addressOf(): string {
    return this.placement.ip;
  }

  hostsOf(): [string, string][] {
    return API_HOSTS.map((name) => [name, API_SERVICE_IP]);
  }

  variablesOf(): [string, string][] {
    const { metadata, spec } = this.pod;
    const near = this.state.services.all.filter(
      (each) => each.metadata.namespace === metadata.namespace && each.metadata.name !== "kubernetes",
    );
    const ports = [{ name: "https", port: this.placement.apiPort, protocol: "TCP" }];
    return [
      ...(spec.enableServiceLinks === false ? [] : near.flatMap((each) => serviceLinks(each.metadata.name, each.spec))),
      ...serviceLinks("kubernetes", { clusterIP: API_SERVICE_IP, ports }),
    ];
  }

  keysOf(_pod: unknown, object: DataObject): string[] {
    return [...(dataOf(this.state, this.pod.metadata.namespace, object)?.keys() ?? [])];
  }

  valueOf(_pod: unknown, origin: Origin): string | Buffer {
    switch (origin.from) {
      case "secret":
      case "configMap":
        return dataOf(this.state, this.pod.metadata.namespace, origin)?.get(origin.key) ?? "";
      case "token":
        return this.tokens.get(origin.audience) ?? "";
      case "field":
        return this.fieldOf(origin.path);
      case "resource":
        return this.amountOf(origin.resource, origin.divisor);
      // The kubelet leaves a reference to an unset variable as it is.
      case "variable":
        return `$(${origin.name})`;
      case "template":
        return "";
    }
  }

  private fieldOf(path: string): string {
    const { metadata, spec } = this.pod;
    const [, group, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(path) ?? [];
    const all = new Map(Object.entries((group === "labels" ? metadata.labels : metadata.annotations) ?? {}));
    if (key !== undefined) return all.get(key) ?? "";
    if (group) return Array.from(all, ([name, value]) => `${name}=${JSON.stringify(value)}`).join("\n");
    const fields: Record<string, string | undefined> = {
      "metadata.name": metadata.name,
      "metadata.namespace": metadata.namespace,
      "metadata.uid": metadata.uid,
      "spec.nodeName": NODE.name,
      "spec.serviceAccountName": spec.serviceAccountName,
    };
    return fields[path] ?? (path.startsWith("status.podIP") ? this.placement.ip : NODE.ip);
  }

  /** A limit that is not set is the node's. */
  private amountOf(resource: string, divisor: string): string {
    const [type, name = ""] = resource.split(".") as [keyof NonNullable<ApiContainer["resources"]>, string];
    const { containers, initContainers = [] } = this.pod.spec;
    const own = [...containers, ...initContainers].find((each) => each.name === this.container.name)?.resources?.[
      type
    ]?.[name];
    const amount = own ? quantityOf(own) : type === "requests" ? 0 : name === "cpu" ? 2 : MOST_MEMORY;
    return String(Math.ceil(amount / (quantityOf(divisor) || 1) - 1e-9));
  }
}
