import { type Container, withGpuDriver } from "../../domain/container.ts";
import { UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { isFalse, isOpen, isTrue, textOf } from "../fields.ts";
import { assertCommands, laterCommands, mainCommand, probeCommand } from "./commands.ts";
import { Environment } from "./environment.ts";
import { identityOf } from "./identity.ts";
import { injectedVolumes } from "./injected.ts";
import type { ImageDefaults, Pod, PodContainer } from "./model.ts";
import { portsOf, probesOf } from "./probes.ts";
import {
  capabilitiesOf,
  fsGroupOf,
  hasNoNewPrivileges,
  hasReadOnlyRoot,
  hostAccessOf,
  nonRootOf,
  userOf,
} from "./security.ts";
import { type ContainerSpec, containersOf, type PodTemplate, RESTARTING_KINDS } from "./templates.ts";
import { providedVariables } from "./values.ts";
import { volumesOf, writtenBy } from "./volumes.ts";

/** Linux's own value, which CRI-O and containerd 1.x leave as it is. */
const FIRST_OPEN_PORT = 1024;

/** The pod that the kubelet would start from a template, where the containers for which `isOurs` holds run `image`. */
export function resolvePod(
  template: PodTemplate,
  id: number,
  image: ImageDefaults,
  isOurs: (container: ContainerSpec) => boolean,
): Pod {
  const { spec, label } = template;
  const fsGroup = Number(fsGroupOf(template));
  const otherImage = {
    ...image,
    entrypoint: [UNKNOWN_WORDS],
    cmd: [],
    user: UNKNOWN,
    container: { ...image.container, workingDir: UNKNOWN },
  };
  return {
    id,
    label,
    ...identityOf(template),
    fsGroup: Number.isNaN(fsGroup) ? undefined : fsGroup,
    firstOpenPort: firstOpenPortOf(template),
    containers: containersOf(template).map((each) => resolveContainer(each, isOurs(each) ? image : otherImage, isOurs)),
    hasUnknownInit: isOpen(spec.get("initContainers")),
  };
}

function resolveContainer(
  spec: ContainerSpec,
  image: ImageDefaults,
  isOurs: (container: ContainerSpec) => boolean,
): PodContainer {
  const { item, pod, name, label, role } = spec;
  const base = image.container;
  if (isOurs(spec)) assertCommands(spec);
  const environment = new Environment(spec, providedVariables(base));
  const volumes = [...injectedVolumes(pod), ...volumesOf(spec, environment, isOurs)];
  const setting: Container = {
    isInPod: true,
    user: userOf(spec, base.user, image.user),
    env: environment.over(base.env),
    otherVariables: environment.others,
    hasReadOnlyRoot: hasReadOnlyRoot(spec),
    workingDir: textOf(item.get("workingDir")) || base.workingDir,
    mounts: [...base.mounts, ...volumes],
    hasUnknownMounts: isOpen(item.get("volumeMounts")),
    providedLibraries: base.providedLibraries,
    capabilities: capabilitiesOf(spec),
    noNewPrivileges: hasNoNewPrivileges(spec),
  };
  return {
    id: JSON.stringify([label, item.source]),
    name,
    label,
    source: item.source,
    role,
    isOurs: isOurs(spec),
    setting: withGpuDriver(setting, item.get("resources", "limits", "nvidia.com/gpu") !== undefined),
    command: mainCommand(spec, environment, image),
    laterCommands: laterCommands(spec, environment),
    probes: probesOf(spec, (key) => probeCommand(spec, key, environment)),
    ports: portsOf(spec),
    variables: environment.variables,
    unlisted: environment.unlisted,
    volumes,
    writes: writtenBy(spec),
    nonRoot: nonRootOf(spec),
    userSource: (item.get("securityContext") ?? pod.spec.get("securityContext") ?? item).keySource,
    mustStayUp: mustStayUp(spec),
    messagePath: textOf(item.get("terminationMessagePath")) || "/dev/termination-log",
    stdin: isTrue(textOf(item.get("stdin"))),
    tty: isTrue(textOf(item.get("tty"))),
    hostAccess: hostAccessOf(spec),
  };
}

function mustStayUp({ pod, item, role }: ContainerSpec): boolean {
  const policy = textOf(item.get("restartPolicy") ?? pod.spec.get("restartPolicy")) ?? "Always";
  const mayWait = isOpen(item) || ["stdin", "tty"].some((key) => !isFalse(textOf(item.get(key)) ?? "false"));
  return !mayWait && role !== "init" && policy === "Always" && RESTARTING_KINDS.includes(pod.kind ?? "");
}

function firstOpenPortOf({ spec }: PodTemplate): number {
  const setting = spec
    .get("securityContext", "sysctls")
    ?.list?.find((each) => /^net.ipv4.ip_unprivileged_port_start$/.test(each.get("name")?.text ?? ""));
  return setting ? Number(/^\d{1,4}$/.exec(textOf(setting.get("value")) ?? "")?.[0] ?? 0) : FIRST_OPEN_PORT;
}
