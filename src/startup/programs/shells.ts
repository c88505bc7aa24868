import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { readFile } from "../../filesystem/nodes.ts";
import { isElf } from "../elf/elf.ts";
import { invisibleCharacter } from "../files/invisible.ts";
import { identify, notAProgram } from "../kernel/formats.ts";
import { searchPath } from "../kernel/search-path.ts";
import { atConsole, failed, type Outcome, reached, startedBy } from "../process/outcome.ts";
import type { Dialect } from "../shell/dialect.ts";
import { interpret, type ShellStart } from "../shell/invocation.ts";
import { parseShellOptions } from "../shell/options.ts";
import { Script } from "../shell/script.ts";
import { appletsOf, unfollowed, usesGlibc } from "./hand-over.ts";
import { arrivesLater, checkCode } from "./main-file.ts";
import { holds, type Invocation, type ProgramModel } from "./model.ts";

export const SHELL_NAME = /^(r?ba|da|a|mk|k|z)?sh(-static|\d.*)?$/;

export const SHELLS: ProgramModel[] = [
  { names: SHELL_NAME, marks: ["BusyBox v"], follow: (invocation) => follow(invocation, "ash") },
  { names: SHELL_NAME, marks: ["GNU bash"], follow: (invocation) => follow(invocation, "bash") },
  { names: SHELL_NAME, marks: ["Syntax error: %s"], follow: (invocation) => follow(invocation, "dash") },
  {
    names: new RegExp(`${SHELL_NAME.source}|^(fish|t?csh|execlineb)$`),
    follow: (invocation) =>
      invocation.args.length === 0 ? atConsole() : unfollowed(invocation, "it is not bash, dash or BusyBox ash"),
  },
];

/** Follows a shell from its command line: `sh -c STRING`, or `sh [flags] SCRIPT`. */
function follow(invocation: Invocation, kind: Dialect["kind"]): Outcome {
  const { file, name, args, process, start } = invocation;
  if (kind === "ash" && name === "bash" && !holds(file.node, "\0bash\0")) {
    const message = `${file.asked} is a link to BusyBox, which has no bash in this build`;
    const hint = "install bash, or use /bin/sh";
    return failed({ rule: "missing-interpreter", severity: "error", path: file.asked, subject: "bash", message, hint });
  }
  const dialect: Dialect = {
    kind,
    path: file.asked,
    isPosix: kind !== "bash" || name === "sh" || args[0] === "--posix",
    hasPipefail: holds(file.node, "pipefail"),
    usesGlibc: usesGlibc(file.node),
    applets: appletsOf(file),
  };

  const scriptName = args.slice(1).find((arg) => process.view.file(arg)) ?? file.asked;
  if (/^([-+].*)?\r$/s.test(args[0] ?? "") && scriptName !== file.asked) {
    const position = { line: 1, column: `#!${file.asked} ${args[0]}`.length };
    const fault = invisibleCharacter(scriptName, "\r", position, ", so that its shell refuses the #! line");
    return failed({ ...fault, severity: "error" });
  }
  const { options, operands, fault } = parseShellOptions(args, new Set(), dialect, scriptName);
  if (fault) return failed(fault);
  if (["noexec", "--version", "--help"].some((option) => options.has(option))) return reached();
  const [first, ...rest] = operands;
  if (first?.includes(UNKNOWN_WORDS)) return unfollowed(invocation, "its arguments are only known at run time");

  if (first !== undefined && options.has("c")) {
    const script = new Script(`${name} -c`, first, dialect, {
      isInline: true,
      origin: process.world.origins.get(first),
    });
    const [zero = file.asked, ...positional] = rest;
    return interpret(
      script,
      { dialect, name: zero, args: zero === UNKNOWN_WORDS ? rest : positional, options },
      process,
      start,
    );
  }
  if (first !== undefined && !["s", "--rcfile", "--init-file"].some((option) => options.has(option)))
    return followFile({ dialect, name: first, args: rest, options }, invocation);
  const { input } = process;
  if (input !== undefined && isKnown(input)) {
    const script = new Script(`${name} <input`, input, dialect, { isInline: true });
    return interpret(
      script,
      { dialect, name: file.asked, args: operands, options },
      process.with({ input: undefined }),
      start,
    );
  }
  // The commands that it reads, for example from a pipe, may do anything.
  process.world.noteUnknownCode();
  return atConsole();
}

function followFile(launch: ShellStart, { process, start, script }: Invocation): Outcome {
  const { name, dialect } = launch;
  const { view, cwd } = process;
  const isElsewhere = dialect.kind === "bash" && !name.includes("/") && view.lookup(name, { cwd }).status === "missing";
  const search = isElsewhere ? searchPath(name, process) : undefined;
  const path = search?.matches[0]?.path ?? name;
  const lookup = view.lookup(path, { cwd });
  if (lookup.status === "unknown" || (search?.hasUnknown && path === name)) {
    process.world.noteUnknownCode();
    return arrivesLater(path, lookup.path, process);
  }
  const refusal = checkCode(path, process);
  if (refusal) return refusal;
  if (lookup.status !== "found" || lookup.node.type !== "file") return reached();

  if (isElf(readFile(lookup.node, 0, 4))) {
    const what = `is a binary, which ${dialect.path} cannot read as a script`;
    return failed(notAProgram(path, { what, hint: "execute it directly, or through sh -c" }));
  }
  const format = identify(lookup.node);
  if (format.kind === "data") return failed(notAProgram(path, format));
  process.world.scripts.add(lookup.node);
  const outcome = interpret(Script.ofFile(path, lookup.node, dialect), launch, process, start);
  return script ? outcome : startedBy(path, outcome);
}
