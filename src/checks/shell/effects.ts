import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../foundation/unknown.ts";
import type { Process } from "../start/process.ts";

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const READERS =
  names(`[ basename cat cmp cut date df diff dirname du echo egrep envsubst expr false fgrep getconf getent
  getopt grep groups head hostname id ip jq kill logger ls md5sum nproc od pgrep pidof ping printenv printf ps pwd readlink
  realpath seq sha1sum sha256sum sleep stat sync sysctl tail test tput tr true tty uname uniq wc which whoami`);
const COPIERS = names("cp dd install ln mv rsync");
const OWNERS = names("chgrp chmod chown setcap setfacl");
const EDITORS = names("mkdir mkfifo mknod rm rmdir sed tee touch");
/** These write into the working directory without being told a path. */
const UNPACKERS = names(
  "7z bunzip2 cargo cc cmake cpio curl g++ gcc git go gradle gunzip gzip make mvn tar unxz unzip wget xz zstd",
);
const INSTALLERS =
  names(`alternatives apk apt apt-get bundle composer conda corepack dnf dpkg gem micromamba microdnf mount npm
  pip pip3 pipx pnpm poetry rpm update-alternatives uv yarn yum zypper --install`);
const ACCOUNT_TOOLS = /^(add|del)(user|group)$|^(user|group)(add|mod|del)$|^gpasswd$/;
const SCRATCH = ["/tmp", "/var/tmp", "/run", "/var/run"];

export function absolute(path: string, cwd: string): string {
  return path.startsWith("/") || path.startsWith(UNKNOWN) ? path : `${cwd}/${path}`;
}

/** The script writes this path, so the image no longer tells what is there. */
export function noteWrite(path: string, { world, cwd }: Process): void {
  const full = absolute(path, cwd);
  if (full.startsWith("/")) world.forget(isKnown(full) ? world.view.lookup(full).path : full);
  else world.hasStrayData = true;
}

/** What a program that we do not follow may do to the files. In doubt it is assumed to do more. */
export function noteEffects(program: string, args: string[], process: Process): void {
  const name = posix.basename(program);
  const { world, cwd } = process;
  if (READERS.has(name) || (name === "sed" && !args.some((arg) => /^-\w*i|^--in-place/.test(arg)))) return;
  const operands = args
    .map((arg) => arg.replace(/^(--?[\w-]+=|of=|-[a-zA-Z](?=\/))/, ""))
    .filter((arg) => arg && !arg.startsWith("-"));

  if (OWNERS.has(name) || (name === "find" && args.some((arg) => OWNERS.has(arg)))) {
    // A missing file stays missing.
    for (const path of operands.map((operand) => absolute(operand, cwd))) {
      world.unsettle(
        isKnown(path) ? world.view.lookup(path).path.replace(/\/?$/, "/") : path.slice(0, path.indexOf(UNKNOWN)),
      );
    }
  } else if (COPIERS.has(name)) {
    noteCopy(name, args, operands, process);
  } else if (EDITORS.has(name)) {
    for (const path of operands)
      if (name !== "mkdir" || world.view.lookup(path, { cwd }).status !== "found") noteWrite(path, process);
  } else if (INSTALLERS.has(name) || (name.startsWith("python") && args.includes("pip"))) {
    world.forget("/");
  } else if (name.startsWith("ldconfig")) {
    world.forget("/etc/ld.so.cache");
  } else if (ACCOUNT_TOOLS.test(name)) {
    for (const path of ["/etc/passwd", "/etc/group", "/home"]) world.forget(path);
  } else {
    const isUnpacker =
      UNPACKERS.has(name) && (name !== "curl" || args.some((arg) => /^-\w*O|^--remote-name/.test(arg)));
    const mayOverwrite = UNPACKERS.has(name);
    world.hasStrayData = true;
    world.hasStrayFiles ||= isUnpacker && (!isKnown(cwd) || operands.some((operand) => operand.startsWith(UNKNOWN)));
    for (const path of [
      ...SCRATCH,
      ...(isUnpacker && !args.some((arg) => /^-\w*[oO]$|^-[CdP]$/.test(arg) && name !== "curl") ? [cwd] : []),
    ])
      noteWrite(path, process);
    for (const path of operands.filter((operand) => mayOverwrite || operand.includes("/"))) {
      if (mayOverwrite || !world.view.file(absolute(path, cwd))) noteWrite(path, process);
    }
  }
}

function noteCopy(name: string, args: string[], operands: string[], process: Process): void {
  const { world, cwd } = process;
  const isPlain = !args.some((arg) => /^-\w*t|^--target/.test(arg)) && name !== "dd" && operands.length > 1;
  const targets = isPlain ? operands.slice(-1) : [...operands, ...(operands.length === 1 ? ["."] : [])];
  for (const target of targets) {
    const lookup = world.view.lookup(target, { cwd });
    world.hasStrayFiles ||= !absolute(target, cwd).startsWith("/");
    const isInto =
      isPlain &&
      lookup.status === "found" &&
      lookup.node.type === "directory" &&
      !args.some((arg) => /^-\w*[Tn]/.test(arg));
    const sources = operands.slice(0, -1).map((source) => (/\/\.?$|\*/.test(source) ? "" : posix.basename(source)));
    for (const path of isInto ? sources.map((source) => `${target}/${source}`) : [target]) {
      // A link that is replaced must be forgotten itself, not only what it pointed to.
      const own = world.view.lookup(path, { cwd, follow: false });
      if (own.status === "found" && own.node.type === "symlink") world.forget(own.path);
      if (name !== "ln" || own.status !== "found" || own.node.type !== "symlink") noteWrite(path, process);
    }
  }
}
