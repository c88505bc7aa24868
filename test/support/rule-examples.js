// The images behind the examples in docs/rules.md. `files` are written to the working directory.

import { GLIBC_LOADER, glibc, userland } from "./bases.js";
import { elf, goBuildInfo } from "./elf.js";
import { image, layoutFiles } from "./images.js";
import * as lights from "./operators.js";
import { capability, file, hardlink, program, whiteout } from "./tar.js";

const manager = (spec, more) => program("manager", elf(spec), more);
const notify = program("usr/local/bin/notify.sh", "#!/bin/sh\n");
const operator = (entries = [manager()], config = {}) => ({ layers: [entries], Entrypoint: ["/manager"], ...config });
const linked = (spec, ...entries) =>
  operator([...glibc(), manager({ interpreter: GLIBC_LOADER, ...spec }), ...entries]);
const entrypoint = (text) => ({
  layers: [userland(), [program("entrypoint.sh", text)]],
  Entrypoint: ["/entrypoint.sh"],
});
const ruled = (text) => ({
  image: operator(),
  flags: ["--config", "rules.yaml"],
  files: { "rules.yaml": `version: 1\n${text}\n` },
});
const pod = "kind: Pod\nmetadata: {name: operator}\nspec:\n  containers:\n  - name: manager\n    image: operator\n";
const workload = ["--workload-image", "operator", "--workload"];
const since = (before) => ({
  flags: ["--baseline", "./previous"],
  files: Object.fromEntries(layoutFiles(image(before)).map(({ name, content }) => [`previous/${name}`, content])),
});

export const EXAMPLES = {
  "not-found": {
    image: {
      ...operator(),
      layers: [[manager()], [notify], { entries: [whiteout("usr/local/bin")], step: "RUN rm -rf /usr/local/*" }],
    },
    flags: ["--executable", "/usr/local/bin/notify.sh"],
  },
  "not-readable": {
    image: operator([manager(), file("templates/ds.yaml", "", { mode: 0o600 })], { User: "65532" }),
    flags: ["--file", "/templates/*.yaml"],
  },
  "not-writable": {
    image: entrypoint("#!/bin/sh\nset -e\necho ready >/etc/state\nexec server\n"),
    flags: ["--run-as", "1000680000:0"],
  },
  "missing-variable": {
    image: entrypoint('#!/bin/sh\nexec server --bind "${NODE_ADDRESS:?}"\n'),
    flags: [...workload, "pod.yaml"],
    files: { "pod.yaml": pod },
  },
  "workload-image": {
    image: operator(),
    flags: ["--workload", "pod.yaml", "--tag", "quay.io/example/operator:v0.24.0"],
    files: { "pod.yaml": pod.replace("image: operator", "image: quay.io/example/operator:0.24.0") },
  },
  "broken-layer": { image: { ...operator(), layers: [[manager()], [hardlink("helper", "manager")]] } },
  "not-executable": { image: operator([manager({}, { mode: 0o644 })]) },
  "forbidden-file": { image: operator([manager(), file("root/.ssh/id_rsa")]), flags: ["--absent", "/**/id_rsa"] },
  "file-mismatch": ruled("files: [{ path: /manager, min-size: 5MiB }]"),
  "config-mismatch": ruled("image-config: { user: 65532 }"),
  "unknown-user": { image: operator(undefined, { User: "nonroot" }) },
  "run-as-non-root": {
    image: operator([...userland(), manager()], { User: "app" }),
    flags: [...workload, "pod.yaml"],
    files: { "pod.yaml": `${pod}    securityContext: {runAsNonRoot: true}\n` },
  },
  "not-a-program": {
    image: operator([
      manager(),
      program("usr/bin/kubectl", "<?xml version='1.0'?><Error><Code>NoSuchKey</Code></Error>"),
    ]),
    flags: ["--executable", "kubectl"],
  },
  "wrong-architecture": { image: operator(undefined, { platform: "linux/arm64" }) },
  "cpu-level": { image: operator([manager({ text: goBuildInfo("GOAMD64=v3") })]) },
  "missing-platform": { image: operator(), flags: ["--platform", "linux/amd64,linux/s390x"] },
  "missing-interpreter": {
    image: operator([manager({ interpreter: GLIBC_LOADER, text: goBuildInfo("CGO_ENABLED=1") })]),
  },
  "missing-library": {
    image: linked(
      { needed: ["libbpf.so.1"] },
      file("usr/local/lib/libbpf.so.1", elf({ soname: "libbpf.so.1" })),
      file("etc/ld.so.conf", "/usr/local/lib"),
    ),
  },
  "missing-symbol": {
    image: linked({ needed: ["libc.so.6"], imports: [{ name: "dlopen", version: "GLIBC_2.34", from: "libc.so.6" }] }),
  },
  "missing-capability": { image: operator([manager({}, { pax: capability(12) })]) },
  "invalid-option": {
    image: operator([manager(), program("tini", elf({ text: "tini version GLIBC_2.34 -p SIGNAL" }))], {
      Entrypoint: ["/tini", "/manager", "--leader-elect"],
    }),
  },
  "script-syntax": { image: entrypoint("#!/bin/sh\nflags=(--leader-elect)\nexec server\n") },
  "invisible-character": { image: entrypoint("#!/bin/sh\nset -e\ncat /etc/hosts |\u00A0cat\nexec server\n") },
  "removed-since-baseline": { image: operator(), ...since(operator([manager(), notify])) },
  "changed-since-baseline": { image: operator(), ...since(operator(undefined, { User: "65532" })) },
  "crd-not-upgraded": {
    image: operator(),
    flags: [...workload, "rendered.yaml", "--baseline-workload", "previous"],
    files: {
      "previous/Chart.yaml": "",
      "rendered.yaml": `# Source: operator/crds/clusters.yaml\nkind: CustomResourceDefinition\nmetadata: {name: clusters.example.com}\n---\n# Source: operator/templates/pod.yaml\n${pod}`,
    },
  },
  undecided: { image: entrypoint('#!/bin/sh\nexec "$@"\n') },
  "unportable-layer": { image: operator([manager(), manager()]) },
  "unused-ignore": ruled("ignore: [{ rule: cpu-level, reason: Our nodes are new. }]"),
};

const refusing = (busybox, complaint, config) =>
  operator(
    [
      program("bin/sh", busybox),
      program("manager", `#!/bin/sh\n[ -z "$1" ] && exit\necho "${complaint}: $1" >&2\nexit 2\n`),
    ],
    config,
  );

/** These need a real engine. */
export const ENGINE_EXAMPLES = {
  "smoke-test-failed": (busybox) => ({
    ...ruled("smoke-tests: [{ name: bootstrap, args: [bootstrap, --help] }]"),
    image: refusing(busybox, "unknown command"),
  }),
  "probe-failed": (busybox) => ({
    image: { layers: [[program("bin/httpd", busybox)]], Cmd: ["httpd", "-f", "-p", "8081"] },
    flags: [...workload, "pod.yaml", "--trial-start"],
    files: { "pod.yaml": `${pod}    livenessProbe: { tcpSocket: { port: 9440 } }\n` },
  }),
  "trial-start-failed": (busybox) => ({
    image: refusing(busybox, "flag provided but not defined"),
    flags: [...workload, "pod.yaml", "--trial-start"],
    files: { "pod.yaml": `${pod}    args: [-resync]\n` },
  }),
};

function installing(image, objects, { samples, previous } = {}) {
  const lists = { "manifests.yaml": objects, "sample.yaml": samples, "previous.yaml": previous };
  return {
    image,
    files: Object.fromEntries(Object.entries(lists).map(([name, list = []]) => [name, lights.yaml(list)])),
    flags: lights.flagsOf({
      ...lights.inputsOf({}, { workloads: "manifests.yaml" }),
      ...(samples && { samples: "sample.yaml" }),
      ...(previous && { baseline: image, "baseline-workloads": "previous.yaml" }),
    }),
  };
}

const unprobed = (settings, parts) =>
  lights.manifests({ deployment: lights.deployment({ readinessProbe: undefined, ...settings }), ...parts });

/** These need a control plane too. */
export const INSTALL_EXAMPLES = {
  "invalid-manifest": () =>
    installing(lights.scriptImage(), unprobed({ volumeMounts: [{ name: "cache", mountPath: "/cache" }] })),
  "missing-permission": () =>
    installing(lights.goImage(), lights.manifests({ verbs: { daemonsets: "get list watch" } }), {
      samples: [lights.beacon()],
    }),
  "missing-crd": () => installing(lights.scriptImage(), unprobed({}, { crd: [] }), { samples: [lights.beacon()] }),
  "trial-install-failed": () =>
    installing(lights.scriptImage('echo "invalid value for workers: 0" >&2; exit 1'), unprobed()),
  "upgrade-failed": () =>
    installing(lights.scriptImage(), unprobed({ labels: { name: "manager" } }), { previous: unprobed({ tag: "v1" }) }),
};
