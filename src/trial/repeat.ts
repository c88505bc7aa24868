// A launch as a command that a person can repeat.

import { posix } from "node:path";
import type { Target } from "../containers/images.ts";
import type { Launch, LaunchMount } from "../containers/launch.ts";
import { OPEN_PORTS } from "../containers/settings.ts";
import { DEFAULT_CAPABILITIES } from "../domain/capabilities.ts";
import { PLACEHOLDER } from "./fake-cluster.ts";

/** Where the `repeat` command expects the files of a mount. */
export const localCopyOf = ({ path }: LaunchMount): string => posix.join("mounts", path);

/** Values that seem to be secrets are left to the shell's environment, since the command ends up in logs. */
export function repeatCommand(launch: Launch, { image, platform }: Target): string {
  const { capabilities, argv } = launch;
  const isNeeded = ([name]: Launch["env"][number]): boolean => !/^KUBERNETES_(PORT|SERVICE_PORT_)/.test(name);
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
    ...option("--sysctl", [launch.firstOpenPort !== 0 && `${OPEN_PORTS}=${launch.firstOpenPort}`]),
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
