// Releases of the operators in test/operators: their images, manifests, charts and bundles.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { DEFINITIONS } from "../../src/options/definitions.ts";
import { nameOf, startCli } from "./gate.js";
import { ROOT } from "./processes.js";
import { folder } from "./scratch.js";
import { ENGINES } from "./services.js";
import { file, program } from "./tar.js";
import { busybox, plain } from "./trials.js";

export const NEEDS = ["DOCKER_CLASSIC", "CONTROL_PLANE", "OPERATORS", "busybox"];
export const IMAGE = "images.example/lights";
export const NAMESPACE = "lights";

const built = (name) => readFileSync(join(process.env.IMAGEGATE_TEST_OPERATORS, name));
const RBAC = "rbac.authorization.k8s.io";

export const NOTIFY = program("usr/local/bin/notify.sh", "#!/bin/sh\nexec sleep 600\n");

/** `features` are those of test/operators/go. */
export const goPlatform = (features = "", files = [NOTIFY]) =>
  plain([busybox(), [program("manager", built("manager")), ...files]], {
    Entrypoint: ["/manager"],
    Env: [`FEATURES=${features}`, "PATH=/bin"],
    User: "1000",
  });

export const goImage = (...settings) => nameOf(goPlatform(...settings));

export const kopfImage = () =>
  nameOf(
    plain(
      [
        built("python.tar"),
        [
          file("etc/passwd", "operator:x:1000:1000::/:/bin/false\n"),
          file("lamplighter.py", readFileSync(join(ROOT, "test/operators/python/lamplighter.py"))),
        ],
      ],
      {
        Entrypoint: ["python3", "-m", "kopf", "run", "--standalone", "--all-namespaces"],
        Cmd: ["--liveness=http://0.0.0.0:8081/readyz", "/lamplighter.py"],
        Env: ["PATH=/usr/bin"],
        User: "1000",
      },
    ),
  );

/** An operator that never asks its cluster for anything. */
export const scriptImage = (script = "exec sleep 600") =>
  nameOf(plain([busybox(), [program("manager", `#!/bin/sh\n${script}\n`)]], { Entrypoint: ["/manager"] }));

export const object = (apiVersion, kind, name, rest = {}, metadata = { namespace: NAMESPACE }) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

export function crd(kind = "Beacon", spec = {}, group = "lights.example") {
  const plural = kind === "Lens" ? "lenses" : "beacons";
  const flash = { type: "object", properties: { seconds: { type: "integer" } } };
  const properties = {
    spec: { type: "object", properties: { address: { type: "string" }, flash }, ...spec },
    status: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  };
  const schema = { openAPIV3Schema: { type: "object", properties } };
  const versions = [{ name: "v1", served: true, storage: true, subresources: { status: {} }, schema }];
  const body = { spec: { group, scope: "Namespaced", names: { kind, plural }, versions } };
  return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", `${plural}.${group}`, body, {});
}

export const beacon = (spec = {}, name = "harbour") =>
  object("lights.example/v1", "Beacon", name, { spec: { address: "192.0.2.1", ...spec } }, {});

/** `changes` gives other verbs for a resource, or "" for none. */
export function rules(changes = {}) {
  const all = "get list watch create update patch";
  const granted = {
    "lights.example beacons": all,
    "lights.example beacons/status": "patch",
    "lights.example lenses": "list watch",
    "optics.test lenses": "list watch",
    "apps daemonsets": all,
    "batch jobs": "create",
    "batch cronjobs": "create",
    " configmaps": all,
    " events": "create patch",
    "coordination.k8s.io leases": all,
    "apiextensions.k8s.io customresourcedefinitions": "list watch",
  };
  return Object.entries(granted).flatMap(([key, usual]) => {
    const [group, resource] = key.split(" ");
    const verbs = changes[resource] ?? usual;
    return verbs ? { apiGroups: [group], resources: [resource], verbs: verbs.split(" ") } : [];
  });
}

export function deployment({ tag = "v2", labels = { app: "manager" }, pod = {}, ...container } = {}) {
  const image = `${IMAGE}:${tag}`;
  const manager = {
    name: "manager",
    image,
    env: [{ name: "AGENT_IMAGE", value: image }],
    readinessProbe: { httpGet: { path: "/readyz", port: 8081 } },
    ...container,
  };
  const spec = { serviceAccountName: "manager", containers: [manager], ...pod };
  return object("apps/v1", "Deployment", "manager", {
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
}

/** A working install, as a list. Each key of `parts` replaces an object or adds some, and `[]` leaves one out. */
export function manifests({ verbs, ...parts } = {}) {
  const binding = {
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "manager" },
    subjects: [{ kind: "ServiceAccount", name: "manager", namespace: NAMESPACE }],
  };
  // The Deployment comes first, which is not an order that works.
  return Object.values({
    deployment: deployment(),
    binding: object(`${RBAC}/v1`, "ClusterRoleBinding", "manager", binding, {}),
    role: object(`${RBAC}/v1`, "ClusterRole", "manager", { rules: rules(verbs) }, {}),
    account: object("v1", "ServiceAccount", "manager"),
    crd: crd(),
    ...parts,
  }).flat();
}

const WEBHOOK = {
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  failurePolicy: "Fail",
  rules: [{ apiGroups: ["lights.example"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["beacons"] }],
};
const WEBHOOK_PATH = "/validate-lights-example-v1-beacon";

/** The parts for `manifests` that serve the Go operator's webhook, with a certificate from cert-manager. */
export function webhookParts(settings = {}, dnsName = `hooks.${NAMESPACE}.svc`) {
  const clientConfig = { service: { name: "hooks", namespace: NAMESPACE, path: WEBHOOK_PATH } };
  return {
    deployment: deployment({
      ports: [{ name: "hooks", containerPort: 9443 }],
      volumeMounts: [{ name: "tls", mountPath: "/tmp/k8s-webhook-server/serving-certs" }],
      pod: { volumes: [{ name: "tls", secret: { secretName: "hooks-tls" } }] },
      ...settings,
    }),
    webhook: [
      object("v1", "Service", "hooks", {
        spec: { selector: { app: "manager" }, ports: [{ port: 443, targetPort: "hooks" }] },
      }),
      object("cert-manager.io/v1", "Certificate", "hooks", { spec: { secretName: "hooks-tls", dnsNames: [dnsName] } }),
      object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "beacons",
        { webhooks: [{ name: "beacons.lights.example", ...WEBHOOK, clientConfig }] },
        { annotations: { "cert-manager.io/inject-ca-from": `${NAMESPACE}/hooks` } },
      ),
    ],
  };
}

/** A ClusterServiceVersion with the Go operator's webhook. */
export function csv(tag = "v2", examples = [beacon()]) {
  const hook = { type: "ValidatingAdmissionWebhook", generateName: "beacons.lights.example", ...WEBHOOK };
  const spec = {
    installModes: [{ type: "AllNamespaces", supported: true }],
    install: {
      strategy: "deployment",
      spec: {
        permissions: [{ serviceAccountName: "manager", rules: rules() }],
        deployments: [{ name: "manager", spec: deployment({ tag }).spec }],
      },
    },
    webhookdefinitions: [{ ...hook, deploymentName: "manager", targetPort: 9443, webhookPath: WEBHOOK_PATH }],
  };
  const metadata = { namespace: "placeholder", annotations: { "alm-examples": JSON.stringify(examples) } };
  return object("operators.coreos.com/v1alpha1", "ClusterServiceVersion", `lights.${tag}`, { spec }, metadata);
}

export const yaml = (objects) => objects.map((each) => stringify(each, { aliasDuplicateObjects: false })).join("---\n");

/** The files of a chart in chart/, with its CRDs in crds/. */
export function chart(objects, version = "2.0.0") {
  const isCrd = ({ kind }) => kind === "CustomResourceDefinition";
  return {
    "chart/Chart.yaml": stringify({ apiVersion: "v2", name: "lights", version }),
    "chart/crds/all.yaml": yaml(objects.filter(isCrd)),
    "chart/templates/all.yaml": yaml(objects.filter((each) => !isCrd(each))),
  };
}

/** Saves each list of objects as a file of its own, and gives the Action's inputs for a trial install of them. */
export function inputsOf(lists, more = {}) {
  const at = folder(
    Object.fromEntries(Object.entries(lists).map(([name, objects]) => [`${name}.yaml`, yaml(objects)])),
  );
  return {
    "trial-install": true,
    "control-plane": process.env.IMAGEGATE_TEST_CONTROL_PLANE,
    "workload-images": IMAGE,
    ...Object.fromEntries(Object.keys(lists).map((name) => [name, join(at, `${name}.yaml`)])),
    ...more,
  };
}

export const checkNamed = ({ checks }, name) => checks.find((check) => check.name === name);

export const flagsOf = (inputs) =>
  Object.entries(inputs).flatMap(([name, value]) => [
    `--${DEFINITIONS[name].flag}`,
    ...(value === true ? [] : [value]),
  ]);

/** Runs the bundle on an engine. `child` is its process, which has ended. */
export async function trial(image, inputs, engine = ENGINES.classic, cwd = undefined) {
  const path = join(folder(), "report.json");
  const flags = [...flagsOf(inputs), "--report", `json=${path}`];
  const { child, done } = startCli(["check", image, ...flags], { env: { DOCKER_HOST: engine }, cwd });
  return { ...(await done), report: JSON.parse(readFileSync(path, "utf8")), child };
}
