import { randomUUID } from "node:crypto";
import type { Authority, KeyPair } from "../../containers/certificates.ts";
import type { Entry } from "../../containers/copying.ts";
import { AUDIT_POLICY, CONTROLLER_MANAGER } from "./audit.ts";
import type { ProgramName } from "./programs.ts";

// A sandbox has only a loopback interface, so every address is in 127.0.0.0/8.
export const API_ADDRESS = { host: "127.0.0.1", port: 6443 };
const SERVICE_RANGE = "127.96.0.0/16";
/** That of the Service `kubernetes`: the first of the range. */
export const API_SERVICE_IP = "127.96.0.1";
/** Where a pod finds it. The other one is for a pod that listens on 443 itself. */
export const API_PORTS = { usual: 443, other: 16443 };
export const API_HOSTS = [
  "kubernetes",
  "kubernetes.default",
  "kubernetes.default.svc",
  "kubernetes.default.svc.cluster.local",
];
export const API_NAMES = [...API_HOSTS, API_SERVICE_IP, API_ADDRESS.host];

export const SETTINGS = "/trial";

/** The first two would evict pods from a node that sends no heartbeat. The others refuse loopback addresses. */
const LEFT_OUT = ["node-lifecycle", "taint-eviction", "endpoints", "endpointslice", "endpointslice-mirroring"];

const FLAGS: Record<ProgramName, Record<string, string | number | boolean>> = {
  etcd: {
    "data-dir": `${SETTINGS}/data/etcd`,
    "listen-client-urls": "http://127.0.0.1:2379",
    "advertise-client-urls": "http://127.0.0.1:2379",
    "listen-peer-urls": "http://127.0.0.1:2380",
    // Its only member elects itself after this many milliseconds.
    "election-timeout": 100,
    "heartbeat-interval": 20,
  },
  "kube-apiserver": {
    "etcd-servers": "http://127.0.0.1:2379",
    "bind-address": API_ADDRESS.host,
    "advertise-address": API_ADDRESS.host,
    "secure-port": API_ADDRESS.port,
    "endpoint-reconciler-type": "none",
    "service-cluster-ip-range": SERVICE_RANGE,
    "tls-cert-file": `${SETTINGS}/tls.crt`,
    "tls-private-key-file": `${SETTINGS}/tls.key`,
    "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
    "service-account-key-file": `${SETTINGS}/tls.crt`,
    "service-account-signing-key-file": `${SETTINGS}/tls.key`,
    "token-auth-file": `${SETTINGS}/tokens.csv`,
    "authorization-mode": "RBAC",
    // Such a pod is accepted, and then run without the privilege.
    "allow-privileged": true,
    "disable-admission-plugins": "TaintNodesByCondition",
    "audit-policy-file": `${SETTINGS}/audit-policy.json`,
    "audit-log-path": "-",
  },
  "kube-controller-manager": {
    kubeconfig: `${SETTINGS}/kubeconfig`,
    "leader-elect": false,
    "secure-port": 0,
    "root-ca-file": `${SETTINGS}/ca.crt`,
    "service-account-private-key-file": `${SETTINGS}/tls.key`,
    "kube-api-qps": 200,
    "kube-api-burst": 400,
    controllers: ["*", ...LEFT_OUT.map((name) => `-${name}-controller`)].join(),
  },
};

export function argumentsOf(name: ProgramName): string[] {
  return Object.entries(FLAGS[name]).map(([flag, value]) => `--${flag}=${value}`);
}

/** `tokens` are those of the administrators, by user name. */
export function configurationOf(authority: Authority, serving: KeyPair, tokens: Record<string, string>): Entry[] {
  const own = randomUUID();
  const users = Object.entries({ ...tokens, [CONTROLLER_MANAGER]: own });
  return Object.entries({
    "ca.crt": authority.certificate,
    "tls.crt": serving.certificate,
    "tls.key": serving.key,
    "tokens.csv": users.map(([user, token]) => `${token},${user},${user},system:masters\n`).join(""),
    "audit-policy.json": JSON.stringify(AUDIT_POLICY),
    kubeconfig: kubeconfigOf(API_ADDRESS.port, authority, own),
  }).map(([name, text]) => ({ path: `${SETTINGS}/${name}`, text, mode: 0o644, gid: 0 }));
}

export function kubeconfigOf(port: number, { certificate }: Authority, token: string): string {
  const cluster = {
    server: `https://127.0.0.1:${port}`,
    "certificate-authority-data": Buffer.from(certificate).toString("base64"),
  };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "trial",
    clusters: [{ name: "trial", cluster }],
    users: [{ name: "trial", user: { token } }],
    contexts: [{ name: "trial", context: { cluster: "trial", user: "trial" } }],
  });
}
