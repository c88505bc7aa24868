import type { Item } from "../../documents/item.ts";
import { CAPABILITIES, DEFAULT_CAPABILITIES, NOT_ON_CRI_O } from "../../domain/capabilities.ts";
import { type Container, imageUser, parseUser, type UserSetting } from "../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { isFalse, isOpen, isTrue, textOf } from "../fields.ts";
import type { PodContainer } from "./model.ts";
import { ASSIGNED_ID, sccOf } from "./openshift.ts";
import type { ContainerSpec, PodTemplate } from "./templates.ts";

/** The container's own value, else the pod's. Unknown where a template fills in the whole security context. */
function securityOf({ pod, item }: ContainerSpec, key: string): string | undefined {
  const valueIn = (context: Item | undefined): string | undefined =>
    textOf(context?.get(key)) ?? (isOpen(context) ? UNKNOWN : undefined);
  return valueIn(item.get("securityContext")) ?? valueIn(pod.spec.get("securityContext"));
}

export function hasReadOnlyRoot({ item }: ContainerSpec): boolean {
  return isTrue(textOf(item.get("securityContext", "readOnlyRootFilesystem")));
}

export function hasNoNewPrivileges(container: ContainerSpec): boolean {
  return isFalse(securityOf(container, "allowPrivilegeEscalation")) || sccOf(container.pod)?.noNewPrivileges === true;
}

export function nonRootOf(container: ContainerSpec): PodContainer["nonRoot"] {
  const user = sccOf(container.pod)?.user;
  if (user !== "image-but-not-root" && !isTrue(securityOf(container, "runAsNonRoot"))) return undefined;
  return user === "unknown" ? "assigned-by-openshift" : "required";
}

export function fsGroupOf(pod: PodTemplate): string | undefined {
  const context = pod.spec.get("securityContext");
  if (context?.get("fsGroup")) return textOf(context.get("fsGroup"));
  return isOpen(context) ? UNKNOWN : sccOf(pod)?.user === "assigned" ? ASSIGNED_ID : undefined;
}

/** `base` is the user of the image's default container: `run-as` if that is given, else `ownUser`. */
export function userOf(container: ContainerSpec, base: UserSetting, ownUser: string): UserSetting {
  const { pod } = container;
  const runAsUser = securityOf(container, "runAsUser");
  const user = runAsUser === undefined ? defaultUser(pod, base, ownUser) : parseUser(runAsUser, "runAsUser");
  const context = pod.spec.get("securityContext");
  const listed = context?.get("supplementalGroups");
  return {
    name: user.name,
    // The kubelet passes on only the user of the image's `USER user:group`.
    group: securityOf(container, "runAsGroup") ?? (user.default === "image" ? undefined : user.group),
    setBy: user.setBy,
    imageGroups: textOf(context?.get("supplementalGroupsPolicy")) !== "Strict",
    extraGroups: [
      ...(listed?.list ?? [listed]).map(textOf),
      fsGroupOf(pod),
      isOpen(context) ? UNKNOWN : undefined,
    ].filter((group) => group !== undefined),
  };
}

/** `run-as` stands for a uid that the cluster assigns, so it does not count under an SCC that assigns none. */
function defaultUser(pod: PodTemplate, base: UserSetting, ownUser: string): UserSetting {
  const scc = sccOf(pod);
  if (!scc || scc.user === "unknown") return base;
  if (scc.user !== "assigned") return imageUser(ownUser);
  return base.default === "run-as" ? base : parseUser(`${ASSIGNED_ID}:0`, `the SCC ${scc.name}`);
}

export function capabilitiesOf({ pod, item }: ContainerSpec): Container["capabilities"] {
  const context = item.get("securityContext");
  const named = (key: string): string[] => {
    const list = context?.get("capabilities", key);
    return (list?.list ?? [list]).flatMap((each) => textOf(each)?.toUpperCase() ?? []);
  };
  const privileged = textOf(context?.get("privileged")) ?? "";
  const mayBeAny =
    isOpen(context) || isOpen(context?.get("capabilities")) || ![privileged, ...named("add")].every(isKnown);
  if (isTrue(privileged) || mayBeAny) return { granted: new Set(CAPABILITIES), doubtful: new Set(), stated: true };

  // CRI-O, which is OpenShift's runtime, accepts the prefix CAP_. containerd ignores such a name.
  const scc = sccOf(pod);
  const bare = (name: string): string => name.replace(/^CAP_/, "");
  const addedOnCriO = named("add").map(bare);
  const added = scc ? addedOnCriO : named("add").filter((name) => name === bare(name));
  const dropped = [...named("drop").map(bare), ...(scc?.drops ?? [])];
  const defaults = DEFAULT_CAPABILITIES.filter((name) => !scc || !NOT_ON_CRI_O.includes(name));
  const start = dropped.includes("ALL") ? [] : added.includes("ALL") ? CAPABILITIES : defaults;
  const granted = new Set([...start, ...added].filter((name) => name !== "ALL" && !dropped.includes(name)));
  const doubtful = new Set(added.includes("ALL") ? [] : NOT_ON_CRI_O.filter((name) => !addedOnCriO.includes(name)));
  return { granted, doubtful, stated: true };
}

export function hostAccessOf({ pod, item }: ContainerSpec): string[] {
  return [
    ...(isTrue(textOf(item.get("securityContext", "privileged"))) ? ["privileged"] : []),
    ...["hostNetwork", "hostPID", "hostIPC"].filter((key) => isTrue(textOf(pod.spec.get(key)))),
    ...(item.get("volumeDevices") ? ["volumeDevices"] : []),
    ...[...(item.get("resources", "limits")?.map?.keys() ?? [])].filter((name) => /\/|^hugepages/.test(name)),
  ];
}
