import type { Container } from "../../../domain/container.ts";
import type { ImageConfig } from "../../../image/config.ts";
import { withGpuDriver } from "../../container.ts";
import type { ConfigMaps } from "./config-maps.ts";
import { Environment } from "./environment.ts";
import { injectedMounts } from "./injected.ts";
import { isOpen, type PodContainer, textOf } from "./pods.ts";
import { capabilitiesOf, hasNoNewPrivileges, hasReadOnlyRoot, userOf } from "./security.ts";
import { mountsOf } from "./volumes.ts";

/** A container of a pod, as the kubelet starts it from one platform's image. */
export interface ResolvedContainer extends PodContainer {
  environment: Environment;
  setting: Container;
}

/** `base` is how the image runs by default. */
export function resolveContainer(
  container: PodContainer,
  configMaps: ConfigMaps,
  config: ImageConfig,
  base: Container,
): ResolvedContainer {
  const { item, pod } = container;
  const environment = new Environment(container, configMaps);
  const setting: Container = {
    user: userOf(container, base.user, config.user),
    env: environment.over(base.env),
    otherVariables: environment.others,
    hasReadOnlyRoot: hasReadOnlyRoot(container),
    workingDir: textOf(item.get("workingDir")) || base.workingDir,
    mounts: [...base.mounts, ...injectedMounts(pod), ...mountsOf(container, environment, configMaps)],
    hasUnknownMounts: isOpen(item.get("volumeMounts")),
    providedLibraries: base.providedLibraries,
    capabilities: capabilitiesOf(container),
    noNewPrivileges: hasNoNewPrivileges(container),
  };
  const hasGpu = item.get("resources", "limits", "nvidia.com/gpu") !== undefined;
  return { ...container, environment, setting: withGpuDriver(setting, hasGpu) };
}
