import { GateError } from "../foundation/errors.ts";
import { parseReference } from "../oci/reference.ts";

/** Where etcd, kube-apiserver and kube-controller-manager come from. */
export type ControlPlaneSource = { folder: string } | { registry: string; version: string };

export const OFFICIAL = { registry: "registry.k8s.io", version: "v1.34.3" };

/** The first with all that the trial uses: aggregated discovery, match conditions, and token IDs in the audit log. */
const OLDEST_MINOR = 30;

export function parseControlPlane(text: string): ControlPlaneSource {
  const [, registry, minor, patch] = /^(?:(.+):)?v?1\.(\d+)(\.\d+(?:-[\w.]+)?)?$/.exec(text.trim()) ?? [];
  if (minor === undefined) return { folder: text };
  if (!patch) throw new GateError(`"${text}" is not a full version such as ${OFFICIAL.version}`);
  if (Number(minor) < OLDEST_MINOR)
    throw new GateError(`Kubernetes must be 1.${OLDEST_MINOR} or later, not 1.${minor}`);
  const source = { registry: registry?.replace(/\/$/, "") ?? OFFICIAL.registry, version: `v1.${minor}${patch}` };
  parseReference(`${source.registry}/kube-apiserver:${source.version}`);
  return source;
}
