// What a trial start puts in place of the values that only a cluster has.

import type { KeyPair } from "../containers/certificates.ts";
import type { Cluster } from "../containers/cluster.ts";
import { MOST_MEMORY } from "../containers/settings.ts";
import { quantityOf } from "../kubernetes/fields.ts";
import { NODE } from "../kubernetes/pod/identity.ts";
import type { DataObject, Origin, Pod, Volume } from "../kubernetes/pod/model.ts";
import { serviceLinks } from "../kubernetes/pod/service-links.ts";

/** Easy to recognise when a program complains about it. */
export const PLACEHOLDER = "imagegate-placeholder";

const LOOPBACK = "127.0.0.1";

/** Its values are well-formed, and nothing answers at its API server's address. */
export class FakeCluster implements Cluster {
  constructor(private readonly pair: KeyPair) {}

  nameOf({ name }: Pod): string {
    return name;
  }

  /** As in a cluster, a server that listens only on 127.0.0.1 cannot be reached there. */
  addressOf(): string {
    return "127.0.0.2";
  }

  hostsOf(): [string, string][] {
    return [];
  }

  variablesOf(): [string, string][] {
    return serviceLinks("kubernetes", { clusterIP: LOOPBACK, ports: [{ name: "https", port: 443, protocol: "TCP" }] });
  }

  /** The key that a subPath names. A Secret that seems to be for TLS gets the usual three. */
  keysOf(_pod: Pod, { from, name }: DataObject, volume?: Volume): string[] {
    if (volume?.subPath.text) return [volume.subPath.text];
    const isForTls = volume && from === "secret" && /tls|cert/i.test([volume.name, volume.path, name].join());
    return isForTls ? ["tls.crt", "tls.key", "ca.crt"] : [];
  }

  valueOf(pod: Pod, origin: Origin, file = ""): string {
    if (origin.from === "token") return tokenFor(pod);
    if (origin.from === "field") return this.fieldOf(pod, origin.path) ?? PLACEHOLDER;
    if (origin.from === "resource") return amountOf(origin.resource, origin.divisor);
    if (/\.key$|key\.pem$/.test(file)) return this.pair.key;
    if (/\.(crt|pem)$/.test(file)) return this.pair.certificate;
    return file === "namespace" ? pod.namespace : file === "token" ? tokenFor(pod) : PLACEHOLDER;
  }

  private fieldOf(pod: Pod, path: string): string | undefined {
    const [, group, key] = /^metadata\.(labels|annotations)(?:\['(.*)'\])?$/.exec(path) ?? [];
    if (group) {
      const all = group === "labels" ? pod.labels : pod.annotations;
      if (key !== undefined) return all.get(key);
      return Array.from(all, ([name, value]) => `${name}=${JSON.stringify(value)}`).join("\n");
    }
    if (/^status\.(pod|host)IPs?$/.test(path)) return this.addressOf();
    return new Map([
      ["metadata.name", pod.name],
      ["metadata.namespace", pod.namespace],
      ["metadata.uid", "00000000-0000-4000-8000-000000000000"],
      ["spec.nodeName", NODE],
      ["spec.serviceAccountName", pod.serviceAccount],
    ]).get(path);
  }
}

/** One CPU, or the trial's memory limit, in units of the divisor. */
function amountOf(resource: string, divisor: string): string {
  return String(Math.ceil((resource.endsWith(".cpu") ? 1 : MOST_MEMORY) / (quantityOf(divisor) || 1)));
}

/** It has the shape of a JWT, since some clients read the claims of their own token. */
function tokenFor({ namespace, serviceAccount }: Pod): string {
  const claims = {
    iss: PLACEHOLDER,
    sub: `system:serviceaccount:${namespace}:${serviceAccount}`,
    exp: Date.UTC(2100, 0) / 1000,
    "kubernetes.io": { namespace, serviceaccount: { name: serviceAccount } },
  };
  return [{ alg: "RS256", typ: "JWT" }, claims, PLACEHOLDER]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
}
