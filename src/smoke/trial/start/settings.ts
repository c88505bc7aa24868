// One launch in two notations: for the engine's API, and as a command that a person can repeat.

import { posix } from "node:path";
import type Docker from "dockerode";
import { DEFAULT_CAPABILITIES } from "../../../domain/capabilities.ts";
import { TRIAL_MEMORY, TRIAL_POD } from "../../../requirements/trial.ts";
import type { Host, Target } from "../../engine.ts";
import type { Launch, LaunchMount } from "./launch.ts";
import { CLUSTER_VARIABLES, PLACEHOLDER } from "./placeholders.ts";

const MOST_PROCESSES = 1024;
const OPEN_PORTS = "net.ipv4.ip_unprivileged_port_start";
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
    Hostname: TRIAL_POD,
    OpenStdin: launch.stdin,
    Tty: launch.tty,
    HostConfig: {
      NetworkMode: "none",
      ExtraHosts: [`${TRIAL_POD}:127.0.0.1`],
      Sysctls: { [OPEN_PORTS]: launch.firstOpenPort },
      Memory: TRIAL_MEMORY,
      MemorySwap: TRIAL_MEMORY,
      PidsLimit: MOST_PROCESSES,
      GroupAdd: launch.groups,
      CapDrop: ["ALL"],
      CapAdd: launch.capabilities,
      SecurityOpt: launch.noNewPrivileges ? ["no-new-privileges"] : [],
      ReadonlyRootfs: launch.hasReadOnlyRoot,
      Binds: mounts,
      Mounts: isPodman ? readOnlyTemporaryFolders(launch) : [],
    },
  };
}

/** Podman keeps these writable on a read-only root, and a pod does not. Each volume starts as a copy of its folder. */
function readOnlyTemporaryFolders({ hasReadOnlyRoot, mounts }: Launch): Docker.MountSettings[] {
  const isFree = (folder: string): boolean =>
    !mounts.some(({ path }) => `${path}/`.startsWith(`${folder}/`) || folder.startsWith(`${path}/`));
  const folders = hasReadOnlyRoot ? ["/tmp", "/var/tmp"].filter(isFree) : [];
  return folders.map((Target) => ({ Type: "volume", Source: "", Target, ReadOnly: true }));
}

/** Where the `repeat` command expects the files of a mount. */
export const localCopyOf = ({ path }: LaunchMount): string => posix.join("mounts", path);

/** Values that seem to be secrets are left to the shell's environment, since the command ends up in logs. */
export function repeatCommand(launch: Launch, { image, platform }: Target): string {
  const { capabilities, argv } = launch;
  const isNeeded = ([name, value]: Launch["env"][number]): boolean =>
    /^KUBERNETES_SERVICE_(HOST|PORT)$/.test(name) ||
    !CLUSTER_VARIABLES.some((each) => each.join() === `${name},${value}`);
  const isSecret = (name: string, value: string): boolean =>
    value !== PLACEHOLDER && (/(PASS(WORD|WD)?|SECRET|TOKEN|KEY)$/i.test(name) || /:\/\/[^/\s]*:[^/\s]*@/.test(value));
  const option = (name: string, values: (string | undefined | false)[]): string[] =>
    values.flatMap((value) => (value ? [name, quoted(value)] : []));
  const dropped = DEFAULT_CAPABILITIES.filter((name) => !capabilities.includes(name));
  const dropsAll = dropped.length > capabilities.length;
  return [
    "docker run --rm --network none",
    ...(launch.stdin ? ["-i"] : []),
    ...(launch.tty ? ["-t"] : []),
    ...(launch.hasReadOnlyRoot ? ["--read-only"] : []),
    ...option("--platform", [platform]),
    ...option("--user", [launch.user]),
    ...option("--group-add", launch.groups),
    ...option("--workdir", [launch.workingDir]),
    ...option("--cap-drop", dropsAll ? ["ALL"] : dropped),
    ...option(
      "--cap-add",
      capabilities.filter((name) => dropsAll || !DEFAULT_CAPABILITIES.includes(name)),
    ),
    ...option("--security-opt", [launch.noNewPrivileges && "no-new-privileges"]),
    ...option("--sysctl", [launch.firstOpenPort !== "0" && `${OPEN_PORTS}=${launch.firstOpenPort}`]),
    ...option(
      "-e",
      launch.env.filter(isNeeded).map(([name, value]) => (isSecret(name, value) ? name : `${name}=${value}`)),
    ),
    ...launch.mounts.flatMap((mount) =>
      mount.files.length > 0
        ? ["-v", `"$PWD"/${quoted(`${localCopyOf(mount)}:${mount.path}:ro`)}`]
        : option("--tmpfs", [`${mount.path}:exec,mode=777${mount.isReadOnly ? ",ro" : ""}`]),
    ),
    ...option("--entrypoint", argv.slice(0, 1)),
    ...[image, ...argv.slice(1)].map(quoted),
  ].join(" ");
}

/** On one line, for bash and zsh. */
function quoted(word: string): string {
  if (/^[\w%+,./:=@-]+$/.test(word)) return word;
  if (!/\p{C}/u.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const escaped = word
    .replace(/['\\]/g, "\\$&")
    .replaceAll("\n", "\\n")
    .replace(/\p{C}/gu, (character) => Buffer.from(character).toString("hex").replace(/../g, "\\x$&"));
  return `$'${escaped}'`;
}
