import { DEFAULT_CAPABILITIES, NOT_ON_CRI_O } from "../domain/capabilities.ts";
import { type Container, DEFAULT_PATH, imageUser, parseUser, providedAt, withGpuDriver } from "../domain/container.ts";
import { UNKNOWN } from "../domain/unknown.ts";
import { rooted } from "../foundation/names.ts";
import type { ImageConfig } from "../image/config.ts";

const FROM_THE_RUNTIME = ["/dev", "/proc", "/sys", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/etc/mtab"];

export interface RunSettings {
  runAs: string | undefined;
  provided: string[];
  /** The workloads grant these, so the image's own start gets no warning about them. */
  grantedCapabilities: string[];
}

/** The image as `docker run` starts it. */
export function defaultContainer(
  config: ImageConfig,
  { runAs, provided, grantedCapabilities }: RunSettings,
): Container {
  const paths = provided.filter((item) => item.includes("/")).map((item) => rooted(item));
  const names = provided.filter((item) => !/^\$|\//.test(item));
  const variables = provided.filter((item) => item.startsWith("$")).map((item) => [item.slice(1), UNKNOWN] as const);
  const env = new Map([["PATH", DEFAULT_PATH], ...config.env, ...variables]);
  return withGpuDriver({
    user: runAs ? { ...parseUser(runAs, "run-as"), default: "run-as" } : imageUser(config.user),
    env,
    isInPod: false,
    otherVariables: ["*"],
    workingDir: rooted(config.workingDir),
    mounts: [...FROM_THE_RUNTIME.map((path) => ({ ...providedAt(path), isStandard: true })), ...paths.map(providedAt)],
    providedLibraries: names,
    capabilities: {
      granted: new Set([...DEFAULT_CAPABILITIES, ...grantedCapabilities]),
      doubtful: new Set(NOT_ON_CRI_O.filter((name) => !grantedCapabilities.includes(name))),
      stated: false,
    },
    noNewPrivileges: false,
  });
}
