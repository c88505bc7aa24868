import { type Fault, undecided } from "../../domain/findings.ts";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { readFile } from "../../filesystem/nodes.ts";
import { isElf } from "../elf/elf.ts";
import { invisibleCharacter } from "../files/invisible.ts";
import { checkReadable } from "../kernel/execve.ts";
import { identify, notAProgram } from "../kernel/formats.ts";
import { searchPath } from "../kernel/search-path.ts";
import type { Named } from "../loader/link.ts";
import type { Process, Start } from "../process/process.ts";
import { traitsOf } from "../programs/recognise.ts";
import type { Dialect } from "./dialect.ts";
import { run } from "./interpreter.ts";
import { parseShellOptions } from "./options.ts";
import { Script } from "./script.ts";
import { type Scope, Shell, TooComplex } from "./shell.ts";
import { runScript } from "./sourcing.ts";
import { makeOpaque, type State } from "./state.ts";

/** Follows a shell from its command line: `sh -c STRING`, or `sh [flags] SCRIPT`. */
export function runShell(file: Named, names: string[], args: string[], process: Process, start: Start): Fault[] {
  const { shell: kind, hasPipefail, usesGlibc, applets } = traitsOf(file.node);
  // Whatever it reads instead, from a pipe say, may do anything.
  const unfollowed = (...faults: Fault[]): Fault[] => {
    process.world.suspect("/");
    return faults;
  };
  if (!args.some(isKnown)) return unfollowed();
  if (!kind) {
    const message = `${file.asked} is not bash, dash or BusyBox ash, so its scripts were not followed`;
    return unfollowed(undecided(file.asked, message, "add a smoke test"));
  }
  if (kind === "ash" && names.at(-1) === "bash" && !traitsOf(file.node).hasBashApplet) {
    const message = `${file.asked} is a link to BusyBox, which has no bash in this build`;
    return [
      {
        rule: "missing-interpreter",
        severity: "error",
        path: file.asked,
        subject: "bash",
        message,
        hint: "install bash, or use /bin/sh",
      },
    ];
  }
  const isPosix = kind !== "bash" || names.at(-1) === "sh" || args[0] === "--posix";
  const dialect: Dialect = { kind, path: file.asked, isPosix, hasPipefail, usesGlibc, applets };

  const scriptName = args.slice(1).find((arg) => process.view.file(arg)) ?? file.asked;
  if (/^([-+].*)?\r$/s.test(args[0] ?? "") && scriptName !== file.asked) {
    const position = { line: 1, column: `#!${file.asked} ${args[0]}`.length };
    return [
      {
        ...invisibleCharacter(scriptName, "\r", position, ", so that its shell refuses the #! line"),
        severity: "error",
      },
    ];
  }
  const { options, operands, fault } = parseShellOptions(args, new Set(), dialect, scriptName);
  if (fault) return [fault];
  const [first, ...rest] = operands;
  const isIdle = ["s", "noexec", "--version", "--help", "--rcfile", "--init-file"].some((option) =>
    options.has(option),
  );
  if (first === undefined || first.includes(UNKNOWN_WORDS) || (isIdle && !options.has("c")) || options.has("noexec"))
    return unfollowed();

  if (options.has("c")) {
    const script = new Script(`${names.at(-1)} -c`, first, dialect, {
      isInline: true,
      origin: process.world.origins.get(first),
    });
    const [name = file.asked, ...positional] = rest;
    return interpret(
      script,
      { dialect, name, args: name === UNKNOWN_WORDS ? rest : positional, options },
      process,
      start,
    );
  }
  const script = openScript(first, dialect, process);
  return script instanceof Script
    ? interpret(script, { dialect, name: first, args: rest, options }, process, start)
    : script;
}

function openScript(name: string, dialect: Dialect, process: Process): Script | Fault[] {
  const { view, cwd } = process;
  const isElsewhere = dialect.kind === "bash" && !name.includes("/") && view.lookup(name, { cwd }).status === "missing";
  const search = isElsewhere ? searchPath(name, process) : undefined;
  const path = search?.matches[0]?.path ?? name;
  const lookup = view.lookup(path, { cwd });
  if (lookup.status === "unknown" || (search?.hasUnknown && path === name)) {
    process.world.suspect("/");
    return [];
  }
  const fault = checkReadable(path, lookup, process);
  if (fault) return [fault];
  if (lookup.status !== "found" || lookup.node.type !== "file") return [];

  if (isElf(readFile(lookup.node, 0, 4))) {
    return [
      notAProgram(path, {
        what: `is a binary, which ${dialect.path} cannot read as a script`,
        hint: "execute it directly, or through sh -c",
      }),
    ];
  }
  const format = identify(lookup.node);
  return format.kind === "data" ? [notAProgram(path, format)] : Script.ofFile(path, lookup.node, dialect);
}

interface Launch {
  dialect: Dialect;
  name: string;
  args: string[];
  options: ReadonlySet<string>;
}

function interpret(script: Script, { dialect, name, args, options }: Launch, parent: Process, start: Start): Fault[] {
  // A script that starts itself again, as another user or with other arguments, is followed; an exact repeat is not.
  const identity = JSON.stringify([script.isInline ? script.text : script.name, args, parent.user.uid]);
  if (parent.ancestors.filter((each) => each === identity).length > 1) return [];
  const process = parent.with({ ancestors: [...parent.ancestors, identity] });
  const shell = new Shell(dialect, process, name, start, run);
  const scope: Scope = {
    shell,
    script,
    trail: [],
    callers: [],
    doubt: 0,
    isTested: false,
    isLast: true,
    blame: [],
    loops: [],
  };
  try {
    const end = runScript(initialState(process, dialect, args, options), scope);
    shell.leave(scope, end);
  } catch (error) {
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
    shell.parked++;
    shell.remark(
      undecided(script.name, `${script.name} is too large or too deep to follow to its end`, "add a smoke test"),
    );
  }
  return shell.faults();
}

function initialState({ env, cwd }: Process, dialect: Dialect, args: string[], options: ReadonlySet<string>): State {
  const inherited = [...env].filter(([name]) => name !== "IFS");
  const functions =
    dialect.kind === "bash" ? inherited.flatMap(([name]) => /^BASH_FUNC_(.+)%%$/.exec(name)?.[1] ?? []) : [];
  const state: State = {
    variables: new Map(inherited.map(([name, value]) => [name, [value]])),
    exported: new Set(env.keys()),
    functions: new Map(functions.map((name) => [name, "unknown"])),
    args,
    cwd,
    options,
    isOpaque: false,
    status: "0",
    causes: [],
  };
  // Start-up files may do anything, and usually set PATH.
  const readsStartUpFiles =
    ["l", "i", "--login"].some((option) => options.has(option)) || (!dialect.isPosix && env.has("BASH_ENV"));
  return readsStartUpFiles ? makeOpaque(state) : state;
}
