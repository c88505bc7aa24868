// Programs that may put new programs in place. Their models only make the files less certain.

import { isKnown } from "../../domain/unknown.ts";
import { type Outcome, ran } from "../process/outcome.ts";
import { noteOutput, noteWrite, prefixOf } from "../process/writes.ts";
import type { Invocation, ProgramModel } from "./model.ts";
import { guessWrites, operandsOf, unmodelled } from "./unmodelled.ts";

const has = (args: string[], pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));

function rewrites(...paths: string[]): ProgramModel["follow"] {
  return ({ process }) => {
    for (const path of paths) process.world.forget(path);
    return ran();
  };
}

export const INSTALLERS: ProgramModel[] = [
  { names: /^(7z|cargo|cc|cmake|cpio|curl|g\+\+|gcc|git|go|gradle|make|mvn|tar|unzip|wget)$/, follow: produce },
  {
    names:
      /^((update-)?alternatives|apk|apt(-get)?|bundle|composer|(micro)?mamba|conda|corepack|(micro)?dnf|dpkg|gem|mount|p?npm|pip[x\d.]*|poetry|rpm|uv|yarn|yum|zypper)$/,
    follow: install,
  },
  // `busybox --install` makes a link for each applet.
  { names: /^--install$/, follow: rewrites("/") },
  { names: /^ldconfig(\.real)?$/, isShellScript: true, follow: rewrites("/etc/ld.so.cache") },
  {
    names: /^(add(group|user)|gpasswd|newusers|systemd-sysusers|(group|user)(add|mod|del))$/,
    follow: rewrites("/etc/passwd", "/etc/group", "/home"),
  },
];

export function install({ name, args, process }: Invocation): Outcome {
  const installs = /^(install|i|ci|add|sync|upgrade|update|reinstall|enable|create|--install|--set|-[iU]\w*)$/;
  if (name !== "mount" && !has(args, installs) && args.slice(0, 1).every(isKnown)) return unmodelled(args, process);
  process.world.forget("/");
  return ran();
}

/** Downloaders, unpackers and compilers overwrite the paths that they are given, or else fill the working directory. */
function produce({ name, args, process }: Invocation): Outcome {
  const onlyReads =
    has(args, /^(--version|--help|--spider|-q?O-)$/) || (name === "git" && !has(args, /^(clone|checkout|pull|reset)$/));
  if (onlyReads) return ran();
  const targetOption = name === "curl" ? /^-\w*o$|^--output$/ : /^-\w*[oO]$|^-[CPd]$|^--(output|directory)$/;
  const attached = args.map((arg) => /^--(?:output|directory)=(.*)/.exec(arg)?.[1]).find(Boolean);
  const target = attached ?? args[args.findIndex((arg) => targetOption.test(arg)) + 1 || -1];
  const fillsCwd = target === undefined && (name !== "curl" || has(args, /^-\w*O|^--remote-name/));
  if (name === "curl" && target === undefined && !fillsCwd) return ran();
  guessWrites(args, process);
  for (const path of name === "curl" ? [] : operandsOf(args)) if (!path.includes("://")) noteWrite(path, process);
  if (target !== undefined) noteOutput(target, process);
  if (target !== undefined && prefixOf(target, process) === "") process.world.guessWritesUnder("/");
  if (fillsCwd) process.world.guessWritesUnder(prefixOf(".", process) || "/");
  return /^(cargo|go|gradle|make|mvn)$/.test(name) ? unmodelled([], process) : ran();
}
