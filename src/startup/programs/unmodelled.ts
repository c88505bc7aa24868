// What a program with no model may do to the files. If unsure, assume that it does more: that can only hide a fault.

import { posix } from "node:path";
import { asPossible, type Fault } from "../../domain/findings.ts";
import { wasDeleted } from "../files/history.ts";
import { notFound } from "../files/missing.ts";
import { type Outcome, ran, reached } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { textAt } from "../process/reads.ts";
import { absolute, checkWrite, noteOutput, noteStrayWrites, noteWrite } from "../process/writes.ts";
import { escapeRegex } from "../shell/regex.ts";
import { holds, type ProgramModel } from "./model.ts";

const QUIET = `[ awk base64 basename bc cat cksum cmp cut date df diff dig dirname du echo egrep envsubst expr false fgrep file fold
  free gawk getconf getent getopt grep groups head hexdump host hostname id ip jq kill locale logger ls mawk md5sum nl nproc
  nslookup od paste pgrep pidof ping pkill printenv printf ps pwd readlink realpath rev seq sha1sum sha256sum sha512sum sleep
  sort stat sync sysctl tac tail test tput tr true tty uname uniq wc which whoami yes`;

/** These change no file, and are rarely a container's main program. */
export const QUIET_TOOLS: ProgramModel = {
  names: new RegExp(`^(${QUIET.split(/\s+/).join("|").replace("[", "\\[")})$`),
  follow: () => ran(),
};

const IGNORES_INPUT =
  /^(\[|basename|ch(grp|mod|own)|date|dirname|echo|expr|false|getent|hostname|id|ls|mk(dir|temp)|print(env|f)|pwd|readlink|realpath|sleep|stat|test|touch|true|uname|which|whoami)$/;

const FILTER = /^(base64|cat|md5sum|nl|rev|sha\d+sum|sort|tac|uniq|wc)$/;
const PARTIAL_FILTER = /^([gm]?awk|cut|envsubst|[ef]?grep|head|jq|sed|tail|tr|xargs)$/;

/** What a known program does with standard input, where that can be told. */
export function inputUseOf(name: string, args: string[], { view, cwd }: Process): Outcome["input"] {
  if (IGNORES_INPUT.test(name)) return "kept";
  if (FILTER.test(name) && args.every((arg) => /^-[a-z]*$/.test(arg))) return "used-up";
  const namesNoFile = (arg: string): boolean => view.lookup(arg, { cwd }).status === "missing";
  return PARTIAL_FILTER.test(name) && args.every(namesNoFile) ? "read" : undefined;
}

export function unmodelled(args: string[], process: Process): Outcome {
  const faults = process.isMain ? deletedSettings(args, process) : [];
  guessWrites(args, process);
  return reached(faults);
}

const SETTINGS = /\.(conf|cfg|cnf|ini|json|properties|toml|xml|ya?ml)$/;

/** A program may do without the configuration that it is given, or write it, so this is only a warning. */
function deletedSettings(args: string[], { view, cwd, world }: Process): Fault[] {
  return operandsOf(args)
    .filter((path) => SETTINGS.test(path))
    .flatMap((path) => {
      const lookup = view.lookup(path, { cwd });
      const isGone = lookup.status === "missing" && wasDeleted(view, lookup) && !world.mayBeWritten(lookup.path);
      return isGone ? asPossible(notFound(view, path, lookup, cwd)) : [];
    });
}

/** The arguments that are not options, and the values of `--option=value`. */
export function operandsOf(args: string[]): string[] {
  return args
    .map((arg) => arg.replace(/^(--?[\w.-]+=|of=|-[a-zA-Z](?=\/))/, ""))
    .filter((arg) => arg && !arg.startsWith("-"));
}

const ADDS_ACCOUNTS = ["useradd", "adduser", "usermod", "groupadd", "addgroup", "groupmod"];

/** A program, or a file that it reads, may name a path that is missing later on. It is then taken to write that path. */
export function noteNamedWrites(reader: string, process: Process): void {
  const { world, view, cwd } = process;
  const file = world.suspectedWrites.length > 0 ? view.file(absolute(reader, cwd)) : undefined;
  if (!file) return;
  const text = textAt(reader, process);
  const isNamed = (path: string): boolean => {
    // Many programs name these files, and nearly all only read them.
    if (path === "/etc/passwd" || path === "/etc/group") return holds(file, ...ADDS_ACCOUNTS);
    if (text === undefined) return holds(file, path);
    const [folder, name] = [posix.dirname(path), posix.basename(path)].map(escapeRegex);
    const isWord = (pattern: string): boolean => new RegExp(`(?<![\\w.-])${pattern}(?![\\w.-])`).test(text);
    return isWord(`${folder}/?${name}`) || (isWord(`${folder}`) && isWord(`["']/?${name}["']`));
  };
  for (const path of world.suspectedWrites) {
    const isWritten = isNamed(path) && !checkWrite(path, "folders", process);
    if (isWritten) noteOutput(path, process);
  }
}

/** How tools that render a template are told where to put it. */
const OUTPUT_OPTION = /(?:^|\0)(?:-o|--?(?:out|output|out-?file|output-file|dest))[=\0](\/[^\0]+)/;

/** It may write temporary files, the paths that it is given, and files beside its data files. */
export function guessWrites(args: string[], process: Process): void {
  const { world, cwd } = process;
  noteStrayWrites(process);
  for (const path of ["/tmp", "/var/tmp", "/run", "/var/run"])
    world.guessWritesUnder(`${world.view.lookup(path).path}/`);
  const output = args.join("\0").match(OUTPUT_OPTION)?.[1];
  if (output && !process.isMain) noteOutput(output, process);
  // Inline code, as in `python -c` or on standard input, names the files that it changes.
  const code = [...args.filter((arg) => /\s|["']/.test(arg)), process.input ?? ""].join("\n");
  for (const path of code.match(/(?<![\w/])(\/[\w.-]+){2,}/g)?.slice(0, 50) ?? []) {
    const real = `${world.view.lookup(path).path}/`;
    world.guessWritesUnder(real);
    if (code.includes("chmod")) world.changeAccess(real, true);
  }
  for (const path of operandsOf(args).filter((operand) => !/:\/\/|\n/.test(operand) && /[/.]/.test(operand))) {
    const lookup = world.view.lookup(path, { cwd });
    if (lookup.status !== "found") {
      if (path.includes("/")) noteWrite(path, process);
    } else if (lookup.node.type === "directory") {
      if (lookup.path !== "/") world.guessWritesUnder(`${lookup.path}/`);
    } else if ((lookup.node.mode & 0o111) === 0) {
      noteNamedWrites(lookup.path, process);
      world.guessWritesIn(posix.dirname(lookup.path));
      world.guessWritesUnder(`${lookup.path.replace(/(?<=[^/])\.[^/]*$/, "")}/`);
    }
  }
}
