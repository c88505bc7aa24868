// Tools that change files: what they write is no longer known, and a write that is refused is a fault.

import { posix } from "node:path";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { Arguments } from "../process/arguments.ts";
import { failed, type Outcome, ran, through } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import {
  absolute,
  checkWrite,
  noteOutput,
  noteStrayWrites,
  noteWrite,
  prefixOf,
  type Write,
} from "../process/writes.ts";
import { COREUTILS, type Invocation, MULTI_CALL, type ProgramModel } from "./model.ts";
import { checkOwner, checkSource, lacksOperand } from "./operands.ts";
import { SYNTAX, syntaxOf } from "./syntax.ts";
import { operandsOf } from "./unmodelled.ts";

export const FILE_TOOLS: ProgramModel[] = [
  { names: /^(cp|install|ln|mv)$/, marks: COREUTILS, follow: copy },
  {
    names: /^mkdir$/,
    marks: COREUTILS,
    follow: (invocation) => makeFolders(invocation, new Arguments(invocation.args, SYNTAX.mkdir)),
  },
  { names: /^(chmod|chown|chgrp)$/, marks: COREUTILS, follow: changeAccess },
  {
    names: /^(touch|tee|truncate|mkfifo)$/,
    marks: COREUTILS,
    follow(invocation) {
      const args = new Arguments(invocation.args, syntaxOf(invocation.name));
      const { view, cwd, user } = invocation.process;
      // The owner of a file may set its times without write permission.
      const isOwn = (path: string): boolean =>
        invocation.name === "touch" &&
        view.file(absolute(path, cwd))?.uid === user.uid &&
        !invocation.process.container.hasReadOnlyRoot;
      return args.has("c no-create")
        ? ran()
        : edit(
            invocation,
            args.operands.filter((path) => !isOwn(path)),
            "content",
            invocation.name === "tee" && !args.has("a append"),
          );
    },
  },
  { names: /^(rm|rmdir|unlink)$/, marks: COREUTILS, follow: remove },
  { names: /^sed$/, marks: ["GNU sed", ...MULTI_CALL], follow: sed },
  {
    names: /^(setcap|setfacl)$/,
    follow: ({ name, args, process }) =>
      forEach(operandsOf(args), (path) => process.world.changeAccess(prefixOf(path, process), name === "setfacl")),
  },
  { names: /^rsync$/, follow: rsync },
  {
    names: /^(dd|dos2unix|mknod)$/,
    follow: ({ args, process }) =>
      forEach(
        operandsOf(args).filter((path) => !path.includes("=")),
        (path) => noteWrite(path, process),
      ),
  },
];

function forEach(paths: string[], change: (path: string) => void): Outcome {
  for (const path of paths) change(path);
  return ran();
}

/** Fails at the first fault; otherwise makes the changes. */
function attempt({ file }: Invocation, faults: (Fault | undefined)[], change: () => void): Outcome {
  const fault = faults.find(Boolean);
  if (fault) return through(file.asked, failed(fault));
  change();
  return ran();
}

function edit(invocation: Invocation, paths: string[], how: Write, replaces = false): Outcome {
  const { process, name } = invocation;
  const files = paths.filter((path) => path !== "-" && !path.startsWith("/dev/"));
  const outcome = attempt(
    invocation,
    files.map((path) => checkWrite(path, how, process)),
    () => forEach(files, (path) => noteOutput(path, process, replaces)),
  );
  return name === "tee" ? { ...outcome, output: process.input } : outcome;
}

function sed(invocation: Invocation): Outcome {
  const args = new Arguments(invocation.args, SYNTAX.sed);
  const writesMore = args.get("i in-place") || invocation.args.some((arg) => /\bw\s+\S/.test(arg));
  if (writesMore) noteStrayWrites(invocation.process);
  const files = args.operands.slice(args.has("e expression f file") ? 0 : 1);
  const lack = lacksOperand(invocation, [...args.all("f"), ...args.all("file"), ...files]);
  if (lack || !args.has("i in-place")) return lack ?? ran();
  const { view, cwd } = invocation.process;
  return edit(
    invocation,
    args.has("follow-symlinks") ? files.map((path) => view.lookup(path, { cwd }).path) : files,
    "entry",
  );
}

/** The first operand is a source. Any later one may be the target, since a newer option may take a value. */
function rsync({ args: given, process }: Invocation): Outcome {
  const args = new Arguments(given, SYNTAX.rsync);
  const keepsSource = !args.has("remove-source-files") && args.operands[0] !== UNKNOWN_WORDS;
  const logs = ["log-file", "backup-dir"].flatMap((name) => args.all(name));
  return forEach([...args.operands.slice(keepsSource ? 1 : 0), ...logs], (path) => noteWrite(path, process));
}

function remove(invocation: Invocation): Outcome {
  const { view, cwd } = invocation.process;
  const present = new Arguments(invocation.args).operands.filter(
    (path) => view.lookup(path, { cwd, follow: false }).status === "found",
  );
  return attempt(
    invocation,
    present.map((path) => checkWrite(path, "entry", invocation.process)),
    () => forEach(present, (path) => forgetEntry(path, invocation.process)),
  );
}

/** A link that is replaced must be forgotten itself, not what it pointed to. */
function forgetEntry(path: string, process: Process): void {
  const own = process.view.lookup(path, { cwd: process.cwd, follow: false });
  if (own.status === "found") process.world.forget(own.path);
  else noteWrite(path, process);
}

function makeFolders(invocation: Invocation, args: Arguments): Outcome {
  const { process } = invocation;
  const how = args.has("p parents d directory") || args.isOpen ? "folders" : "entry";
  for (const path of args.operands) {
    const lookup = process.view.lookup(path, { cwd: process.cwd });
    const fault =
      lookup.status === "found" || (lookup.status === "unknown" && how === "folders")
        ? undefined
        : checkWrite(path, how, process);
    if (fault) return attempt(invocation, [fault], () => {});
    if (lookup.status === "missing") {
      process.world.makeFolder(lookup.path);
      process.world.changeAccess(`${lookup.at}/`, false);
    } else if (lookup.status === "unknown") noteWrite(path, process);
    else if (args.has("o owner g group m mode")) process.world.changeAccess(prefixOf(path, process), false);
  }
  return ran();
}

function changeAccess(invocation: Invocation): Outcome {
  const { name, process } = invocation;
  // To chmod, `-x` is a mode.
  const args = new Arguments(
    invocation.args.map((arg) => (name === "chmod" ? arg.replace(/^-(?=[rwxXst]+$)/, "a-") : arg)),
    syntaxOf(name),
  );
  const [setting = "", ...rest] = args.operands;
  const paths = args.has("reference") || setting === UNKNOWN_WORDS ? args.operands : rest;
  // `+X` and `g=u` give no x bit to a file that has none.
  const hasX = name === "chmod" && (!isKnown(setting) || args.has("reference") || /[+=]\w*x|^\d*[1357]/.test(setting));
  const reachesFiles = (path: string): boolean => {
    const lookup = process.view.lookup(path, { cwd: process.cwd });
    return args.isOpen || args.has("R recursive") || lookup.status !== "found" || lookup.node.type !== "directory";
  };
  const lack = args.has("h no-dereference") ? undefined : lacksOperand(invocation, paths);
  if (lack) return lack;
  const isNamed = name !== "chmod" && paths === rest && paths.length > 0 && !args.isOpen;
  const faults = [
    isNamed ? checkNewOwner(invocation, setting) : undefined,
    ...paths.map((path) => checkWrite(path, "attributes", process)),
  ];
  return attempt(invocation, faults, () =>
    forEach(paths, (path) => process.world.changeAccess(prefixOf(path, process), hasX && reachesFiles(path))),
  );
}

/** `user:group`. Where there is no such user, `user.group` means the same. */
function checkNewOwner(invocation: Invocation, setting: string): Fault | undefined {
  if (invocation.name === "chgrp") return checkOwner(invocation, "", setting);
  if (!isKnown(setting) && !setting.includes(":")) return undefined;
  const check = ([user, group]: string[]): Fault | undefined => checkOwner(invocation, user, group);
  const fault = check(setting.split(":"));
  return fault && !setting.includes(":") ? check(setting.split(".")) : fault;
}

function copy(invocation: Invocation): Outcome {
  const { name, process } = invocation;
  const { world, cwd } = process;
  const args = new Arguments(invocation.args, syntaxOf(name));
  const stranger = name === "install" ? checkOwner(invocation, args.get("o owner"), args.get("g group")) : undefined;
  if (stranger) return through(invocation.file.asked, failed(stranger));
  if (name === "install" && args.has("d directory")) return makeFolders(invocation, args);
  const folder = args.get("t target-directory") ?? (args.operands.length === 1 ? "." : undefined);
  const sources = folder === undefined ? args.operands.slice(0, -1) : args.operands;
  const target = folder ?? args.operands.at(-1) ?? ".";
  if (prefixOf(target, process).length <= 1 && !isKnown(absolute(target, cwd))) {
    // A copy to an unknown place still has the name of its target, or of its source.
    const names = [target, ...sources].map((path) => posix.basename(path));
    if (isKnown(names[0] ?? "") && !/^\.*$/.test(names[0] ?? ""))
      for (const each of names) world.guessWritesNamed(each);
    else world.guessWritesUnder("/");
  }

  if (args.has("b backup")) noteStrayWrites(process);
  if (args.has("parents")) return forEach(sources, (source) => noteWrite(`${target}/${source}`, process));
  const lookup = world.view.lookup(target, { cwd });
  const isFolder =
    lookup.status === "found" &&
    lookup.node.type === "directory" &&
    !args.has(name === "ln" ? "T n no-target-directory no-dereference" : "T no-target-directory");
  const isInto = isFolder || (folder !== undefined && lookup.status !== "found");
  const pairs = sources.map((source) => {
    const isWhole = /\/\.$|\*/.test(source) || !isKnown(posix.basename(source)) || source === ".";
    return { source, path: isInto && !isWhole ? `${target.replace(/\/$/, "")}/${posix.basename(source)}` : target };
  });
  const isLink = name === "ln" || args.has("s symbolic-link");
  const how =
    name === "install" && args.has("D")
      ? "folders"
      : name === "cp" && !args.has("f force remove-destination")
        ? "content"
        : "entry";
  const mayDoNothing = args.isOpen || args.has("u update no-clobber") || (name !== "ln" && args.has("n"));
  const lack = isLink || args.isOpen ? undefined : lacksOperand(invocation, sources);
  const faults = pairs.flatMap(({ source, path }) => [
    isLink || args.isOpen
      ? undefined
      : checkSource(source, name === "mv" || args.has("a d P r R archive no-dereference recursive"), process),
    mayDoNothing || (path === target && isFolder) ? undefined : writeOrReplace(path, how, name, process),
  ]);
  const outcome = attempt(invocation, faults, () => {
    for (const { source, path } of pairs) {
      const [from, to] = [source, path].map((each) => world.view.lookup(each, { cwd }));
      if (to && from && !isLink)
        world.copies.set(to.path, from.status === "found" && !world.copies.has(to.path) ? from.path : undefined);
      if (name === "install") world.changeAccess(prefixOf(path, process), true);
      // cp writes through a link, and the others replace it.
      if (name === "cp" || to?.status !== "found") noteOutput(path, process);
      forgetEntry(path, process);
      if (name === "mv") forgetEntry(source, process);
    }
  });
  return outcome.faults.length > 0 ? outcome : (lack ?? outcome);
}

/** `cp -f` first tries to write the file that is there, and then to replace it. */
function writeOrReplace(path: string, how: Write, name: string, process: Process): Fault | undefined {
  const fault = checkWrite(path, how, process);
  return name === "cp" && how === "entry" && !checkWrite(path, "content", process) ? undefined : fault;
}
