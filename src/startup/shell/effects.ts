// What a program that is not followed may do to the files. In doubt it is assumed to do more, which only silences.

import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import { rooted } from "../../foundation/names.ts";
import type { Process } from "../process/process.ts";

interface Run {
  name: string;
  args: string[];
  /** The arguments that are no options, and the values of `--option=value`. */
  operands: string[];
  process: Process;
}

export function absolute(path: string, cwd: string): string {
  return path.startsWith(UNKNOWN) ? path : rooted(path, cwd);
}

/** How every real path that this one may stand for begins. Empty if nothing is known of it. */
function prefixOf(path: string, { view, cwd }: Process): string {
  const full = absolute(path, cwd);
  return isKnown(full) ? view.lookup(full).path.replace(/\/?$/, "/") : full.slice(0, full.indexOf(UNKNOWN));
}

/** The script writes this path, so the image no longer tells what is there. */
export function noteWrite(path: string, process: Process): void {
  const { world, cwd } = process;
  const full = absolute(path, cwd);
  if (isKnown(full)) world.forget(world.view.lookup(full).path);
  else if (prefixOf(path, process).length > 1) world.forget(full);
  else world.hasStrayData = true;
}

const has = (args: string[], pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));

function changeAccess({ name, args, operands, process }: Run): void {
  const [mode = ""] = operands;
  const mayAddX =
    name === "setfacl" || (name === "chmod" && (!isKnown(mode) || /[xX1357]/.test(mode) || has(args, /^--ref/)));
  for (const path of operands) process.world.unsettle(prefixOf(path, process), mayAddX);
}

function edit({ name, args, operands, process }: Run): void {
  const hasProgram = name === "sed" || name === "perl";
  if (hasProgram && !has(args, /^-\w*i|^--in-place/)) return;
  const isProgram = (operand: string, index: number): boolean =>
    has(args, /^-\w*e$|^--expression/) ? /^-\w*e$/.test(args[args.indexOf(operand) - 1] ?? "") : index === 0;
  for (const path of operands.filter((operand, index) => !hasProgram || !isProgram(operand, index))) {
    if (name !== "mkdir" || process.view.lookup(path, { cwd: process.cwd }).status !== "found")
      noteWrite(path, process);
  }
}

function copy({ name, args, operands, process }: Run): void {
  const { world, cwd } = process;
  const isPlain = !has(args, /^-\w*t|^--target/) && name !== "dd" && operands.length > 1;
  const sources = operands.slice(0, -1).map((source) => (/\/\.?$|\*/.test(source) ? "" : posix.basename(source)));
  for (const target of isPlain ? operands.slice(-1) : operands.length === 1 ? ["."] : operands) {
    if (prefixOf(target, process).length <= 1 && !isKnown(target + cwd)) world.suspect("/");
    const lookup = world.view.lookup(target, { cwd });
    const isInto = isPlain && lookup.status === "found" && lookup.node.type === "directory" && !has(args, /^-\w*[Tn]/);
    for (const path of isInto ? sources.map((source) => `${target}/${source}`) : [target]) {
      // A link that is replaced must be forgotten itself, not only what it pointed to.
      const own = world.view.lookup(path, { cwd, follow: false });
      const isLink = own.status === "found" && own.node.type === "symlink";
      if (isLink) world.forget(own.path);
      if (name !== "ln" || !isLink) noteWrite(path, process);
    }
  }
}

/** An unknown program may write what it is pointed at, and scratch files. */
function anything({ operands, process }: Run): void {
  const { world, cwd } = process;
  world.hasStrayData = true;
  for (const path of ["/tmp", "/var/tmp", "/run", "/var/run"]) noteWrite(path, process);
  for (const path of operands.filter((operand) => operand.includes("/"))) {
    const lookup = world.view.lookup(path, { cwd });
    if (lookup.status !== "found") noteWrite(path, process);
    else if (lookup.node.type === "directory" && lookup.path !== "/") world.suspect(`${lookup.path}/`);
  }
}

/** Downloaders, unpackers and compilers overwrite what they are pointed at, or else fill the working directory. */
function produce(run: Run): void {
  const { name, args, operands, process } = run;
  const onlyReads =
    has(args, /^(--version|--help|--spider|-q?O-)$/) || (name === "git" && !has(args, /^(clone|checkout|pull|reset)$/));
  if (onlyReads) return;
  const target =
    args[
      args.findIndex((arg) => (name === "curl" ? /^-\w*o$|^--output$/ : /^-\w*[oO]$|^-[CP]$|^--output$/).test(arg)) +
        1 || -1
    ];
  const fillsCwd = target === undefined && (name !== "curl" || has(args, /^-\w*O|^--remote-name/));
  anything(run);
  for (const path of name === "curl" ? [] : operands) if (!path.includes("://")) noteWrite(path, process);
  if (target !== undefined) noteWrite(target, process);
  if (target !== undefined && prefixOf(target, process) === "") process.world.suspect("/");
  if (fillsCwd) process.world.suspect(prefixOf(".", process) || "/");
}

function install(run: Run): void {
  const installs = /^(install|i|ci|add|sync|upgrade|update|reinstall|enable|create|activate|--install|--set|-[iU]\w*)$/;
  if (run.name === "mount" || has(run.args, installs) || !run.args.slice(0, 1).every(isKnown))
    run.process.world.forget("/");
  else anything(run);
}

/** The first argument that is a program with known effects is taken for the command. */
function delegate(run: Run): void {
  const at = run.args.findIndex((arg) => effectOf(posix.basename(arg)) !== anything);
  const more = run.name === "xargs" ? [UNKNOWN] : run.name === "find" ? run.operands.slice(0, 1) : [];
  if (at >= 0) noteEffects(run.args[at] as string, [...run.args.slice(at + 1), ...more], run.process);
  else if (run.name !== "find") runsScripts(run);
}

const runsScripts = ({ process }: Run): void => process.world.suspect("/");

const forgets =
  (...paths: string[]) =>
  ({ process }: Run): void => {
    for (const path of paths) process.world.forget(path);
  };

const EFFECTS: [names: string, effect: (run: Run) => void][] = [
  [
    `[ basename cat cmp cut date df diff dirname du echo egrep envsubst expr false fgrep getconf getent getopt grep
     groups head hostname id ip jq kill logger ls md5sum nproc od pgrep pidof ping printenv printf ps pwd readlink
     realpath seq sha1sum sha256sum sleep stat sync sysctl tail test tput tr true tty uname uniq wc which whoami`,
    () => {},
  ],
  ["chgrp chmod chown setcap setfacl", changeAccess],
  ["dos2unix mkdir mkfifo mknod rm rmdir sed tee touch", edit],
  ["cp dd install ln mv rsync", copy],
  ["7z bunzip2 cargo cc cmake cpio curl g++ gcc git go gradle gunzip make mvn tar unxz unzip wget xz zstd", produce],
  [
    `alternatives apk apt apt-get bundle composer conda corepack dnf dpkg gem micromamba microdnf mount npm pip pip3
     pipx pnpm poetry rpm update-alternatives uv yarn yum zypper`,
    install,
  ],
  ["doas find runuser sudo xargs", delegate],
  ["--install ash bash dash run-parts sh su", runsScripts],
  ["ldconfig ldconfig.real", forgets("/etc/ld.so.cache")],
  ["addgroup adduser gpasswd groupadd groupmod useradd usermod", forgets("/etc/passwd", "/etc/group", "/home")],
];

const BY_NAME = new Map(
  EFFECTS.flatMap(([names, effect]) => names.split(/\s+/).map((name) => [name, effect] as const)),
);

function effectOf(name: string): (run: Run) => void {
  return BY_NAME.get(name) ?? anything;
}

export function noteEffects(program: string, args: string[], process: Process): void {
  const name = posix.basename(program);
  const operands = args
    .map((arg) => arg.replace(/^(--?[\w-]+=|of=|-[a-zA-Z](?=\/))/, ""))
    .filter((arg) => arg && !arg.startsWith("-"));
  const run = { name, args, operands, process };
  if (name.startsWith("python") && args.includes("pip")) install(run);
  else if (name === "perl" && has(args, /^-p?i/)) edit(run);
  else effectOf(name)(run);
}
