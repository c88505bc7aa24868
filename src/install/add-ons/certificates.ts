// The part of cert-manager and of OpenShift's service CA that webhooks need. One authority signs every certificate.

import type { Authority } from "../../containers/certificates.ts";
import type { Mirror } from "../api/mirror.ts";
import type { ApiObject, ClientConfig } from "../api/objects.ts";
import type { ClusterState } from "../api/state.ts";
import {
  INJECT_CA_BUNDLE,
  INJECT_CA_FROM,
  INJECT_CA_FROM_SECRET,
  OLD_SERVING_CERT,
  SERVING_CERT,
} from "./annotations.ts";

interface Certificate extends ApiObject {
  spec?: { secretName?: string; commonName?: string; dnsNames?: string[]; ipAddresses?: string[] };
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");

export class Certificates {
  private certificates: Mirror<Certificate> | undefined;
  /** The names that each Secret was last issued for. */
  private readonly issued = new Map<string, string>();

  constructor(
    private readonly state: ClusterState,
    private readonly authority: Authority,
  ) {
    state.onChange(() => this.issueAll().then(() => this.injectAll()));
  }

  /** The authority that this object has asked for, in base64. Undefined if it names none that exists. */
  bundleFor({ metadata: { annotations = {} } }: ApiObject): string | undefined {
    const find = <T extends ApiObject>(mirror: Mirror<T> | undefined, annotation: string): T | undefined => {
      const [namespace, name = ""] = annotations[annotation]?.split("/") ?? [];
      return mirror?.get(namespace, name);
    };
    if (annotations[INJECT_CA_BUNDLE] === "true" || find(this.certificates, INJECT_CA_FROM))
      return base64(this.authority.certificate);
    return find(this.state.secret, INJECT_CA_FROM_SECRET)?.data?.["ca.crt"];
  }

  private async issueAll(): Promise<void> {
    const { state } = this;
    if (state.definitions.get("", "certificates.cert-manager.io"))
      this.certificates ??= state.mirror("/apis/cert-manager.io/v1/certificates");
    for (const certificate of this.certificates?.all ?? []) {
      const { secretName, commonName = [], dnsNames = [], ipAddresses = [] } = certificate.spec ?? {};
      if (!(await this.issue(certificate, secretName, [dnsNames, ipAddresses, commonName].flat().map(String))))
        continue;
      const ready = { type: "Ready", status: "True", reason: "Ready", lastTransitionTime: new Date().toISOString() };
      await state.api.send("PATCH", `${this.certificates?.pathOf(certificate)}/status`, {
        status: { conditions: [ready] },
      });
    }
    for (const service of state.services.all) {
      const { name, namespace, annotations = {} } = service.metadata;
      const host = `${name}.${namespace}.svc`;
      await this.issue(service, annotations[SERVING_CERT] ?? annotations[OLD_SERVING_CERT], [
        host,
        `${host}.cluster.local`,
      ]);
    }
  }

  /** False if there was nothing to do. */
  private async issue({ metadata: { namespace } }: ApiObject, name: string | undefined, hosts: string[]) {
    const key = `${namespace}/${name}`;
    if (!name || this.issued.get(key) === hosts.join()) return false;
    this.issued.set(key, hosts.join());
    const pair = await this.authority.issue(hosts.length > 0 ? hosts : [name]);
    const stringData = { "tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": this.authority.certificate };
    const [{ api }, secrets] = [this.state, `/api/v1/namespaces/${namespace}/secrets`];
    const { code } = await api.send("POST", secrets, { metadata: { name }, type: "kubernetes.io/tls", stringData });
    if (code === 409) await api.send("PATCH", `${secrets}/${name}`, { stringData });
    return true;
  }

  /** A write that comes too late is refused. The change that made it so then calls this again. */
  private async injectAll(): Promise<void> {
    const { api, webhooks, definitions, configMap } = this.state;
    const lacks = (config: ClientConfig | undefined, bundle: string | undefined): boolean =>
      config !== undefined && bundle !== undefined && config.caBundle !== bundle;
    for (const mirror of webhooks) {
      for (const each of mirror.all) {
        const caBundle = this.bundleFor(each);
        if (!each.webhooks?.some(({ clientConfig }) => lacks(clientConfig, caBundle))) continue;
        const injected = each.webhooks.map((hook) => ({ ...hook, clientConfig: { ...hook.clientConfig, caBundle } }));
        await api.send("PATCH", mirror.pathOf(each), {
          metadata: { resourceVersion: each.metadata.resourceVersion },
          webhooks: injected,
        });
      }
    }
    for (const each of definitions.all) {
      const caBundle = this.bundleFor(each);
      if (lacks(each.spec.conversion?.webhook?.clientConfig, caBundle))
        await api.send("PATCH", definitions.pathOf(each), {
          spec: { conversion: { webhook: { clientConfig: { caBundle } } } },
        });
    }
    for (const each of configMap.all) {
      if (this.bundleFor(each) && !each.data?.["service-ca.crt"])
        await api.send("PATCH", configMap.pathOf(each), { data: { "service-ca.crt": this.authority.certificate } });
    }
  }
}
