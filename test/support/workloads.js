import { stringify } from "yaml";
import { userland } from "./bases.js";
import { check, nameOf, planned } from "./gate.js";
import { saved } from "./scratch.js";

export const IMAGE = "quay.io/team/op";

export const container = (more) => ({ name: "main", image: `${IMAGE}:v1`, ...more });

export const deployment = (main, spec, { name = "web", namespace, ...metadata } = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name, namespace },
  spec: { template: { metadata, spec: { containers: [container(main)], ...spec } } },
});

export const configMap = (data, metadata) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "settings", ...metadata },
  data,
});

export const yaml = (...documents) =>
  documents.map((each) => (typeof each === "string" ? each : stringify(each))).join("---\n");

export const manifest = (...documents) => saved("workload.yaml", yaml(...documents));

const imageWith = (config) => ({ layers: [userland()], Entrypoint: ["env"], Cmd: ["server"], ...config });

export const checkWorkloads = (workloads, inputs = {}, config = {}) =>
  check(imageWith(config), { workloads, "workload-images": IMAGE, ...inputs });

/** The requirements that the workloads become, before any is judged. */
export async function requirementsOf(workloads, inputs = {}, config = {}) {
  const image = nameOf(imageWith(config));
  return (await planned(image, { workloads, "workload-images": IMAGE, baseline: image, ...inputs })).requirements;
}

/** The command of the container named "main". */
export async function mainOf(...args) {
  return (await requirementsOf(...args)).find(
    ({ kind, need }) => kind === "command" && need.by.endsWith(", container main"),
  );
}
