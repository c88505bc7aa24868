// An init container can hand a program to a container of another image, through an emptyDir.

import { posix } from "node:path";
import { isKnown } from "../../../domain/unknown.ts";
import { rooted } from "../../../foundation/names.ts";
import type { ImageConfig } from "../../../image/config.ts";
import type { Requirement } from "../../model.ts";
import { laterCommands, mainCommand } from "./commands.ts";
import type { ConfigMaps } from "./config-maps.ts";
import { Environment } from "./environment.ts";
import { containersOf, isOpen, textOf } from "./pods.ts";
import type { ResolvedContainer } from "./setting.ts";
import { beneath, mayWrite, type VolumeMount, volumeMountsOf } from "./volumes.ts";

/** The programs that later containers run from the emptyDirs of this init container. */
export function copyRequirements(init: ResolvedContainer, configMaps: ConfigMaps, config: ImageConfig): Requirement[] {
  const shared = volumeMountsOf(init, init.environment).filter(
    ({ type, isReadOnly }) => type === "emptyDir" && !isReadOnly,
  );
  if (init.role !== "init" || shared.length === 0) return [];
  const { argv } = mainCommand(init, init.environment, config);
  const all = containersOf(init.pod);
  const position = all.findIndex(({ item }) => item === init.item);

  return all.slice(position + 1).flatMap((user, offset) => {
    const environment = new Environment(user, configMaps);
    const mounts = volumeMountsOf(user, environment);
    if (!mounts.some((mount) => shared.some(({ name }) => name === mount.name))) return [];
    const earlier = all
      .slice(0, position + 1 + offset)
      .filter(({ item, role }) => item !== init.item && role !== "main");

    return [mainCommand(user, environment), ...laterCommands(user, environment)].flatMap((command): Requirement[] => {
      const program = programOf(command.argv, textOf(user.item.get("workingDir")));
      const found = program ? translate(program, mounts, shared) : undefined;
      if (!found) return [];
      const { path, volume } = found;
      // Among several containers that fill the volume, only one that names the file is sure to be its source.
      const hasOtherWriters =
        isOpen(init.pod.spec.get("initContainers")) || earlier.some((each) => mayWrite(each, volume));
      if (
        hasOtherWriters &&
        !argv
          .join(" ")
          .split(/[^\w.+-]+/)
          .includes(posix.basename(path))
      )
        return [];
      const name = `${command.need.by}: ${program}, from init container ${textOf(init.item.get("name")) ?? ""}`.trim();
      return [{ kind: "copied", name, need: command.need, argv, container: init.setting, path }];
    });
  });
}

/** The path that a command certainly runs. The other image is not available, so only the plain forms are followed. */
function programOf(
  [first = "", second = "", third = ""]: string[],
  workingDir: string | undefined,
): string | undefined {
  const isInline = /(^|\/)(ba|da|a)?sh$/.test(first) && /^-[a-z]*c[a-z]*$/.test(second);
  const inline = /^\s*(?:set -[\w -]+[;\n]\s*)?(?:exec +)?([\w./+-]+)(?:\s[^|]*)?$/.exec(third)?.[1] ?? "";
  const program = isInline ? inline : /(^|\/)(tini|dumb-init)$/.test(first) && second === "--" ? third : first;
  const path = rooted(program, workingDir ?? "?");
  return program.includes("/") && path.startsWith("/") && isKnown(path) ? path : undefined;
}

/** A path of one container, as another container sees the same file. */
function translate(path: string, from: VolumeMount[], to: VolumeMount[]): { path: string; volume: string } | undefined {
  const [mount] = from
    .filter((each) => beneath(each.path, path) !== undefined)
    .sort((a, b) => b.path.length - a.path.length);
  if (!mount) return undefined;
  const inVolume = posix.join("/", mount.subPath, beneath(mount.path, path) ?? "");
  for (const other of to.filter(({ name }) => name === mount.name)) {
    const rest = beneath(other.subPath, inVolume);
    if (rest && isKnown(other.path + inVolume)) return { path: posix.join(other.path, rest), volume: mount.name };
  }
  return undefined;
}
