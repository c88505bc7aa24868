// An init container can hand a program to a container of another image, through an emptyDir.

import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../domain/unknown.ts";
import { rooted } from "../foundation/names.ts";
import { argvOf, type Pod, type PodContainer, type Volume } from "../kubernetes/pod/model.ts";
import { beneath } from "../kubernetes/pod/volume-paths.ts";
import type { Requirement } from "./model.ts";

/** The programs that later containers run from the emptyDirs of this init container. */
export function copyRequirements({ containers, hasUnknownInit }: Pod, init: PodContainer): Requirement[] {
  if (init.role !== "init") return [];
  const shared = init.volumes.filter(({ type, isReadOnly }) => type === "emptyDir" && !isReadOnly);
  const argv = argvOf(init.command);
  const named = argv.join(" ").split(/[^\w.+-]+/);

  return containers.slice(containers.indexOf(init) + 1).flatMap((user) => {
    const earlier = containers
      .slice(0, containers.indexOf(user))
      .filter((each) => each !== init && each.role !== "main");
    return [user.command, ...user.laterCommands].flatMap((command): Requirement[] => {
      const program = programOf(argvOf(command), user.setting.workingDir);
      const found = program ? translate(program, user.volumes, shared) : undefined;
      if (!found) return [];
      const { path, volume } = found;
      // Among several containers that fill the volume, only one that names the file is sure to be its source.
      const hasOtherWriters =
        hasUnknownInit || earlier.some(({ writes }) => writes.includes(volume) || writes.includes(UNKNOWN));
      if (hasOtherWriters && !named.includes(posix.basename(path))) return [];
      const name = `${command.need.by}: ${program}, from init container ${init.name}`.trim();
      const id = command === user.command ? user.id : undefined;
      return [{ kind: "copied", id, name, need: command.need, argv, container: init.setting, path }];
    });
  });
}

/** The path that a command certainly runs. The other image is not available, so only the plain forms are followed. */
function programOf([first = "", second = "", third = ""]: string[], workingDir: string): string | undefined {
  const isInline = /(^|\/)(ba|da|a)?sh$/.test(first) && /^-[a-z]*c[a-z]*$/.test(second);
  const inline = /^\s*(?:set -[\w -]+[;\n]\s*)?(?:exec +)?([\w./+-]+)(?:\s[^|]*)?$/.exec(third)?.[1] ?? "";
  const program = isInline ? inline : /(^|\/)(tini|dumb-init)$/.test(first) && second === "--" ? third : first;
  const path = rooted(program, workingDir);
  return program.includes("/") && path.startsWith("/") && isKnown(path) ? path : undefined;
}

/** A path of one container, as another container sees the same file. */
function translate(path: string, from: Volume[], to: Volume[]): { path: string; volume: string } | undefined {
  const [mount] = from
    .filter((each) => beneath(each.path, path) !== undefined)
    .sort((a, b) => b.path.length - a.path.length);
  if (!mount) return undefined;
  const inVolume = posix.join("/", mount.subPath.text, beneath(mount.path, path) ?? "");
  for (const other of to.filter(({ name }) => name === mount.name)) {
    const rest = beneath(other.subPath.text, inVolume);
    if (rest && isKnown(other.path + inVolume)) return { path: posix.join(other.path, rest), volume: mount.name };
  }
  return undefined;
}
