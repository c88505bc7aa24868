// A launch as a command that a person can repeat. It ends up in logs, so it holds no value of a workload's variable.

import { posix } from "node:path";
import type { Target } from "../containers/images.ts";
import { argumentsOf, type Launch } from "../containers/launch.ts";
import type { LaunchMount } from "../containers/mounts.ts";
import { OPEN_PORTS } from "../containers/sandbox.ts";
import { DEFAULT_CAPABILITIES } from "../domain/capabilities.ts";
import type { Evidence } from "../domain/findings.ts";
import { UNKNOWN } from "../domain/unknown.ts";
import { someOf } from "../foundation/wording.ts";
import { type Pod, type PodContainer, SERVICE_ACCOUNT, type Word } from "../kubernetes/pod/model.ts";
import { PLACEHOLDER } from "./fake-cluster.ts";

/** `image` is what the user would call it in Docker. */
export function repetition(pod: Pod, container: PodContainer, launch: Launch, image: Target): Evidence[] {
  // A program that fails before it asks for its cluster rarely needs a token.
  const mounts = launch.mounts.filter(
    ({ path, kind }) => kind !== "image" && !path.endsWith(SERVICE_ACCOUNT.replace("/var", "")),
  );
  // What the trial has made up is no secret.
  const isMadeUp = (name: string): boolean => (container.variables.get(name)?.text ?? UNKNOWN) === UNKNOWN;
  const env = launch.env.filter(([name]) => !/^KUBERNETES_(PORT|SERVICE_PORT_)/.test(name));
  const hidden = env.flatMap(([name]) => (isMadeUp(name) ? [] : name));
  const values = new Map(env);
  const wordOf = ({ written }: Word): string =>
    written
      .map((part) => {
        if (typeof part === "string") return quoted(part.replace(/\uE000[\uE001-\uE003]?/g, PLACEHOLDER));
        if (isMadeUp(part.variable)) return quoted(values.get(part.variable) ?? PLACEHOLDER);
        return /^\w+$/.test(part.variable) ? `"$${part.variable}"` : `"$(printenv ${quoted(part.variable)})"`;
      })
      .join("") || "''";
  const [program = "", ...args] = argumentsOf(container.command.words).map(wordOf);
  const command = [
    "docker run --rm --network none",
    ...settingsOf(pod, launch, image),
    ...option(
      "-e",
      env.map(([name, value]) => (isMadeUp(name) ? `${name}=${value}` : name)),
    ),
    ...mounts.flatMap((mount) =>
      hasFiles(mount)
        ? ["-v", `"$PWD"/${quoted(`${localCopyOf(mount)}:${mount.path}:ro`)}`]
        : option("--tmpfs", [`${mount.path}:exec,mode=777${mount.isReadOnly ? ",ro" : ""}`]),
    ),
    ...["--entrypoint", program, quoted(image.image), ...args],
  ];
  const copies = mounts.filter(hasFiles).map(localCopyOf);
  const steps = [
    ...(hidden.length > 0 ? [`export ${someOf(hidden)} as the workload sets them`] : []),
    ...(copies.length > 0 ? [`save the mounted files as ${someOf(copies)}`] : []),
  ];
  return [
    { label: "repeat", text: command.join(" "), isCode: true },
    ...(steps.length > 0 ? [{ label: "repeat", text: `(first ${steps.join(", and ")})` }] : []),
  ];
}

function settingsOf({ firstOpenPort }: Pod, launch: Launch, { platform }: Target): string[] {
  const { capabilities } = launch;
  const dropped = DEFAULT_CAPABILITIES.filter((name) => !capabilities.includes(name));
  const dropsAll = dropped.length > capabilities.length;
  return [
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
    ...option("--sysctl", [firstOpenPort !== 0 && `${OPEN_PORTS}=${firstOpenPort}`]),
  ];
}

const hasFiles = ({ files }: LaunchMount): boolean => files.some(({ type }) => type === undefined);
const localCopyOf = ({ path }: LaunchMount): string => posix.join("mounts", path);

function option(name: string, values: (string | undefined | false)[]): string[] {
  return values.flatMap((value) => (value ? [name, quoted(value)] : []));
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
