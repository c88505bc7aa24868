import type { DataObject, Origin, Pod, Volume } from "../kubernetes/pod/model.ts";

/** Supplies what a pod's manifests leave open. A trial start has a fake one. */
export interface Cluster {
  nameOf(pod: Pod): string;
  /** An address on loopback. */
  addressOf(pod: Pod): string;
  /** The names that the pod can look up, since it has no DNS. */
  hostsOf(pod: Pod): [name: string, address: string][];
  /** What the kubelet sets in every container, such as the address of the API server. */
  variablesOf(pod: Pod): [name: string, value: string][];
  /** The keys of a Secret or a ConfigMap. `volume` is set where they become files. */
  keysOf(pod: Pod, object: DataObject, volume?: Volume): string[];
  /** `file` is set where it is the whole content of a file of that name. */
  valueOf(pod: Pod, origin: Origin, file?: string): string | Buffer;
}
