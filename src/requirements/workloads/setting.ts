import { CAPABILITIES, DEFAULT_CAPABILITIES, NOT_ON_CRI_O } from "../../domain/capabilities.ts";
import type { Container, Mount, UserSetting } from "../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import { providedAt, withGpuDriver } from "../container.ts";
import type { Item } from "../documents/item.ts";
import { containersOf, isOpen, type PodContainer, textOf } from "./pods.ts";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** The setting that the kubelet gives a container, starting from the image's defaults. */
export function settingOf(container: PodContainer, base: Container): Container {
  const { item } = container;
  // A referenced ConfigMap or Secret may replace any of the image's variables, though hardly these.
  const isKept = (name: string): boolean => !item.get("envFrom") || /^(PATH|LD_\w+|NVIDIA_\w+)$/.test(name);
  const inherited = Array.from(base.env, ([name, value]) => [name, isKept(name) ? value : UNKNOWN] as const);
  const setting: Container = {
    user: userOf(container, base.user),
    env: new Map([...inherited, ...variablesOf(container)]),
    workingDir: textOf(item.get("workingDir")) || base.workingDir,
    mounts: [...base.mounts, providedAt(SERVICE_ACCOUNT), ...mountsOf(container)],
    hasUnknownMounts: isOpen(item.get("volumeMounts")),
    providedLibraries: base.providedLibraries,
    capabilities: capabilitiesOf(container),
    noNewPrivileges: /^(false|no|off)$/i.test(securityOf(container, "allowPrivilegeEscalation") ?? ""),
  };
  return withGpuDriver(setting, item.get("resources", "limits", "nvidia.com/gpu") !== undefined);
}

/** The container's own value, else the pod's. Unknown where a template fills in the whole security context. */
export function securityOf({ pod, item }: PodContainer, key: string): string | undefined {
  const valueIn = (context: Item | undefined): string | undefined =>
    textOf(context?.get(key)) ?? (isOpen(context) ? UNKNOWN : undefined);
  return valueIn(item.get("securityContext")) ?? valueIn(pod.spec.get("securityContext"));
}

export function isTrue(text: string | undefined): boolean {
  return /^(true|yes|on)$/i.test(text ?? "");
}

/** The container's own variables, each with its references to earlier ones expanded. */
export function variablesOf(container: PodContainer): Map<string, string> {
  const variables = new Map<string, string>();
  for (const entry of container.item.get("env")?.list ?? []) {
    const value = entry.get("valueFrom")
      ? UNKNOWN
      : expandReferences(textOf(entry.get("value")) ?? "", variables, container);
    variables.set(textOf(entry.get("name")) ?? UNKNOWN, value.length > 131_072 ? UNKNOWN : value);
  }
  return variables;
}

/** `$(NAME)` sees the pod's variables, not the image's. One that names nothing stays as it is, and `$$` is a `$`. */
export function expandReferences(text: string, variables: ReadonlyMap<string, string>, { item }: PodContainer): string {
  const hasOthers = item.get("envFrom") !== undefined || isOpen(item.get("env")) || variables.has(UNKNOWN);
  return text.replace(/\$\$|\$\(([^)]{1,256})\)/g, (whole, name?: string) => {
    if (name === undefined) return "$";
    const mayBeSet = /^[A-Z][A-Z\d_]*$/.test(name) && (hasOthers || /_(SERVICE_HOST|PORT)/.test(name));
    return variables.get(name) ?? (mayBeSet ? UNKNOWN : whole);
  });
}

function userOf(container: PodContainer, base: UserSetting): UserSetting {
  const runAsUser = securityOf(container, "runAsUser");
  const podContext = container.pod.spec.get("securityContext");
  const listed = podContext?.get("supplementalGroups");
  const extra = [...(listed?.list ?? [listed]), podContext?.get("fsGroup")].flatMap((item) => textOf(item) ?? []);
  // The kubelet passes on only the user of the image's `USER user:group`.
  const standInGroup = runAsUser === undefined && base.setBy === "run-as" ? base.group : undefined;
  return {
    name: runAsUser ?? base.name,
    group: securityOf(container, "runAsGroup") ?? standInGroup,
    setBy: runAsUser === undefined ? base.setBy : "runAsUser",
    imageGroups: textOf(podContext?.get("supplementalGroupsPolicy")) !== "Strict",
    extraGroups: isOpen(podContext) ? [...extra, UNKNOWN] : extra,
  };
}

export function capabilitiesOf(container: PodContainer): Container["capabilities"] {
  const context = container.item.get("securityContext");
  const named = (key: string): string[] => {
    const list = context?.get("capabilities", key);
    return (list?.list ?? [list]).flatMap((item) => textOf(item)?.toUpperCase().replace(/^CAP_/, "") ?? []);
  };
  const [added, dropped] = [named("add"), named("drop")];
  const privileged = textOf(context?.get("privileged")) ?? "";
  const mayBeAny = isOpen(context) || isOpen(context?.get("capabilities")) || ![privileged, ...added].every(isKnown);
  if (isTrue(privileged) || mayBeAny) return { granted: new Set(CAPABILITIES), doubtful: new Set(), stated: true };

  const start = dropped.includes("ALL") ? [] : added.includes("ALL") ? CAPABILITIES : DEFAULT_CAPABILITIES;
  const granted = new Set([...start, ...added].filter((name) => name !== "ALL" && !dropped.includes(name)));
  const doubtful = new Set(added.includes("ALL") ? [] : NOT_ON_CRI_O.filter((name) => !added.includes(name)));
  return { granted, doubtful, stated: true };
}

function mountsOf({ pod, item }: PodContainer): Mount[] {
  const others = containersOf(pod).filter((other) => other.item !== item);

  const mayFill = (name: string): boolean =>
    isOpen(pod.spec.get("initContainers")) ||
    isOpen(pod.spec.get("containers")) ||
    others.some(({ item: other }) => {
      const mounts = other.get("volumeMounts");
      return isOpen(mounts) || mounts?.list?.some((mount) => [name, UNKNOWN].includes(textOf(mount.get("name")) ?? ""));
    });

  return (item.get("volumeMounts")?.list ?? []).flatMap((mount): Mount[] => {
    const [name = "", path] = [textOf(mount.get("name")), textOf(mount.get("mountPath"))];
    if (!path || path.startsWith(UNKNOWN)) return [];
    const volume = pod.spec.get("volumes")?.list?.find((each) => textOf(each.get("name")) === name)?.map;
    // A volume that names no source is an emptyDir too.
    const isEmpty = volume && (volume.has("emptyDir") || volume.size === 1) && isKnown(name + path) && !mayFill(name);
    return [{ path: rooted(path), content: isEmpty ? "empty" : "unknown", label: `the emptyDir volume ${name}` }];
  });
}
