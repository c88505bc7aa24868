// The least that any trial install must do: start the three programs, apply, run the operator, and wait for quiet.
// It runs in the network namespace of the container `sandbox`, which has only loopback.
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sh, until } from "../test/support/processes.js";

/** As in src/install/rollout.ts. */
const QUIET_MS = 12_000;
const PATIENCE_MS = 180_000;
const TOKEN = "floor";

const { programs, sandbox, keys, image, manifests, sample } = JSON.parse(process.argv[2]);
const [certificate, key] = [join(keys, "tls.crt"), join(keys, "tls.key")];
const ca = readFileSync(certificate);
process.chdir(mkdtempSync(join(keys, "run-")));

mkdirSync("account");
for (const [name, text] of Object.entries({ token: TOKEN, "ca.crt": ca, namespace: "lights" })) {
  writeFileSync(join("account", name), text);
}
writeFileSync("tokens.csv", `${TOKEN},admin,admin,system:masters\n`);
writeFileSync(
  "kubeconfig",
  JSON.stringify({
    "current-context": "floor",
    clusters: [{ name: "floor", cluster: { server: "https://127.0.0.1:6443", "certificate-authority": certificate } }],
    users: [{ name: "floor", user: { token: TOKEN } }],
    contexts: [{ name: "floor", context: { cluster: "floor", user: "floor" } }],
  }),
);

function start(name, flags) {
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn(join(programs, name), args, { stdio: "ignore" });
  child.unref();
  process.on("exit", () => child.kill("SIGKILL"));
}

const answers = (path) =>
  new Promise((resolve) => {
    const options = { ca, headers: { authorization: `Bearer ${TOKEN}` } };
    get(`https://127.0.0.1:6443${path}`, options, (answer) => resolve(answer.resume().statusCode === 200)).on(
      "error",
      () => resolve(false),
    );
  });
const waitFor = (path) => until(() => answers(path), path, PATIENCE_MS);
const apply = (file) => sh("kubectl", ["--kubeconfig=kubeconfig", "--cache-dir=cache", "apply", "--filename", file]);

// The flags that affect speed are those of src/install/control-plane/configuration.ts.
start("etcd", { "data-dir": "etcd", "election-timeout": 100, "heartbeat-interval": 20 });
await until(() => fetch("http://127.0.0.1:2379/version").catch(() => false), "etcd", PATIENCE_MS);
start("kube-apiserver", {
  "etcd-servers": "http://127.0.0.1:2379",
  "advertise-address": "127.0.0.1",
  "endpoint-reconciler-type": "none",
  "service-cluster-ip-range": "127.96.0.0/16",
  "tls-cert-file": certificate,
  "tls-private-key-file": key,
  "service-account-issuer": "https://kubernetes.default.svc",
  "service-account-key-file": certificate,
  "service-account-signing-key-file": key,
  "token-auth-file": "tokens.csv",
  "authorization-mode": "RBAC",
});
await waitFor("/readyz");
start("kube-controller-manager", {
  kubeconfig: "kubeconfig",
  "leader-elect": false,
  "secure-port": 0,
  "kube-api-qps": 200,
  "kube-api-burst": 400,
});
await waitFor("/api/v1/namespaces/default/serviceaccounts/default");

await apply(manifests);
const variables = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: 6443, AGENT_IMAGE: image };
const operator = await sh("docker", [
  ...["run", "--detach", `--network=container:${sandbox}`, "--cap-drop=ALL", "--security-opt=no-new-privileges"],
  `--volume=${process.cwd()}/account:/var/run/secrets/kubernetes.io/serviceaccount:ro`,
  ...Object.entries(variables).map(([name, value]) => `--env=${name}=${value}`),
  image,
]);
try {
  await apply(sample);
  await waitFor("/apis/apps/v1/namespaces/lights/daemonsets/harbour");
  await sleep(QUIET_MS);
} finally {
  await sh("docker", ["rm", "--force", operator]);
}
