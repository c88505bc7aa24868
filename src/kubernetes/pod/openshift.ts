import { textOf } from "../fields.ts";
import type { PodTemplate } from "./templates.ts";

/** What an OpenShift security context constraint does to the pods that it admits. */
export interface Scc {
  name: string;
  /** Where a pod has no `runAsUser`: a uid from the namespace's range, or the image's USER. */
  user: "assigned" | "image" | "image-but-not-root" | "unknown";
  drops: string[];
  noNewPrivileges?: boolean;
}

/** Stands for the first uid of a namespace's range. It is the pod's fsGroup too. */
export const ASSIGNED_ID = "1000680000";

const ANNOTATION = "openshift.io/required-scc";
const V1 = { drops: ["KILL", "MKNOD", "SETUID", "SETGID"] };
const V2 = { drops: ["ALL"], noNewPrivileges: true };

const BUILT_IN: Scc[] = [
  { name: "restricted-v3", user: "assigned", ...V2 },
  { name: "restricted-v2", user: "assigned", ...V2 },
  { name: "hostnetwork-v2", user: "assigned", ...V2 },
  { name: "nonroot-v2", user: "image-but-not-root", ...V2 },
  { name: "restricted", user: "assigned", ...V1 },
  { name: "hostnetwork", user: "assigned", ...V1 },
  { name: "hostaccess", user: "assigned", ...V1 },
  { name: "nonroot", user: "image-but-not-root", ...V1 },
  ...["anyuid", "hostmount-anyuid", "hostmount-anyuid-v2", "privileged"].map(
    (name): Scc => ({ name, user: "image", drops: [] }),
  ),
];

/** Undefined for a pod that is not known to be for OpenShift. Only the annotation on the pod itself selects an SCC. */
export function sccOf({ metadata }: PodTemplate): Scc | undefined {
  const names = metadata.map((each) => textOf(each?.get("annotations", ANNOTATION)));
  const name = names.find(Boolean);
  if (!name) return undefined;
  return BUILT_IN.find((each) => each.name === names[0]) ?? { name, user: "unknown", drops: [] };
}
