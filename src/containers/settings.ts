// A launch in the words of the engine's API.

import type Docker from "dockerode";
import type { Host } from "./host.ts";
import type { Target } from "./images.ts";
import type { Launch } from "./launch.ts";

export const MOST_MEMORY = 2 * 2 ** 30;
const MOST_PROCESSES = 1024;
/** Podman copies these from its own environment to every container that does not set them. */
const PROXY_VARIABLES = ["http", "https", "ftp", "no"].flatMap((name) => [
  `${name}_proxy`,
  `${name.toUpperCase()}_PROXY`,
]);

/** `imageEnv` is the image's own environment. */
export function settingsOf(
  { isPodman }: Host,
  { image, platform }: Target,
  launch: Launch,
  imageEnv: ReadonlyMap<string, string>,
  mounts: string[],
): Docker.ContainerCreateOptions {
  const proxies = isPodman ? PROXY_VARIABLES.map((name) => [name, imageEnv.get(name) ?? ""] as const) : [];
  return {
    ...(platform && { platform }),
    Image: image,
    Entrypoint: launch.argv.slice(0, 1),
    Cmd: launch.argv.slice(1),
    Env: Array.from(new Map([...proxies, ...launch.env]), ([name, value]) => `${name}=${value}`),
    User: launch.user,
    WorkingDir: launch.workingDir,
    OpenStdin: launch.stdin,
    Tty: launch.tty,
    HostConfig: {
      Memory: MOST_MEMORY,
      MemorySwap: MOST_MEMORY,
      PidsLimit: MOST_PROCESSES,
      GroupAdd: launch.groups,
      CapDrop: ["ALL"],
      CapAdd: launch.capabilities,
      SecurityOpt: launch.noNewPrivileges ? ["no-new-privileges"] : [],
      ReadonlyRootfs: launch.hasReadOnlyRoot,
      Binds: mounts,
      Tmpfs: isPodman ? readOnlyTemporaryFolders(launch) : {},
      Devices: launch.messageDevice
        ? [{ PathOnHost: "/dev/null", PathInContainer: launch.messageDevice, CgroupPermissions: "rw" }]
        : [],
    },
  };
}

/** Podman keeps these writable on a read-only root, and a pod does not. Each starts as a copy of its folder. */
function readOnlyTemporaryFolders({ hasReadOnlyRoot, mounts }: Launch): Record<string, string> {
  const isFree = (folder: string): boolean => !mounts.some(({ path }) => `${folder}/`.startsWith(`${path}/`));
  const folders = hasReadOnlyRoot ? ["/tmp", "/var/tmp", "/run"].filter(isFree) : [];
  return Object.fromEntries(folders.map((folder) => [folder, "ro,exec"]));
}
