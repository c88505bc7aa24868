import { asPossible, type Fault, hasError } from "../domain/findings.ts";
import { isKnown } from "../domain/unknown.ts";
import type { Named } from "../filesystem/named.ts";
import { readFile } from "../filesystem/nodes.ts";
import { checkAccess } from "./access/permissions.ts";
import { checkBinary } from "./kernel/binary.ts";
import { asInterpreterFault, type Execution, execute } from "./kernel/execve.ts";
import { HEAD_SIZE, type NonProgram, notAProgram, parseShebang } from "./kernel/formats.ts";
import { isExecutable, looksExecutable, notOnPath, searchPath } from "./kernel/search-path.ts";
import { failed, lost, type Outcome, ran, reached, startedBy, uncertain } from "./process/outcome.ts";
import type { Caller, Process, Start } from "./process/process.ts";
import { MOST_STEPS } from "./process/world.ts";
import { arrivesLater } from "./programs/main-file.ts";
import { refusedByBusyBox } from "./programs/refusals.ts";
import { SHELL_NAME } from "./programs/shells.ts";
import { recognise } from "./programs/table.ts";
import { guessWrites, inputUseOf, noteNamedWrites, unmodelled } from "./programs/unmodelled.ts";

const MOST_NESTED = 24;

/** Predicts what happens when `caller` executes `argv`, through interpreters, wrappers and shell scripts. */
export const start: Start = (argv, process, caller) => {
  const [name, ...args] = argv;
  if (name === undefined) return ran();
  if (!isKnown(name)) {
    guessWrites(args, process);
    return lost(name, "the command is only known at run time");
  }
  if (process.ancestors.length > MOST_NESTED)
    return lost(name, `${name} was not followed: it is nested in more than ${MOST_NESTED} other programs`);
  if (++process.world.steps > MOST_STEPS)
    return lost(name, `${name} was not followed: too many other commands run before it`);
  return name.includes("/") ? attempt(name, argv, process, caller) : startFromPath(name, argv, process, caller);
};

function startFromPath(name: string, argv: string[], process: Process, caller: Caller): Outcome {
  const { matches, hasUnknown, isOpen } = searchPath(name, process);
  const usable = matches.filter((match) =>
    (caller.kind === "runtime" ? looksExecutable : isExecutable)(process, match),
  );
  const applets = "applets" in caller ? caller.applets : undefined;
  if (usable.length === 0 && applets?.names.has(name)) return startedBy(name, follow(applets.file, argv, [], process));
  if (usable.length === 0 && hasUnknown) {
    guessWrites(argv.slice(1), process);
    return lost(name, `${name} could not be checked: a folder on PATH is mounted or written at run time`);
  }
  // No PATH can find a program that is nowhere in the image, unless one is added at run time.
  const isCertain = !isOpen || (process.world.premises.isExact && !process.mayFindMore);
  const [first] = usable.length > 0 ? usable : matches;
  if (!first) {
    const fault = notOnPath(name, process);
    const outcome = failed(isOpen ? { ...fault, message: `${name} is nowhere in the image` } : fault);
    return isCertain ? outcome : uncertain(outcome);
  }
  if (caller.kind === "runtime" && !first.path.startsWith("/")) {
    const message = `${name} is found only through a relative entry of PATH, which runc refuses`;
    return failed({
      rule: "not-found",
      severity: "error",
      path: name,
      message,
      hint: `call it as ${first.lookup.path}`,
    });
  }

  const outcome = attempt(first.path, argv, process, caller);
  // A missing interpreter looks like a missing file, so execvp and dash go on to the next directory.
  const triesNextMatch = caller.kind === "wrapper" || (caller.kind === "shell" && caller.triesNextMatch);
  const next = usable.find(({ lookup }) => lookup.node !== first.lookup.node);
  if (
    triesNextMatch &&
    next &&
    outcome.faults.some(({ rule, path }) => rule === "missing-interpreter" && path === first.path)
  )
    return attempt(next.path, argv, process, caller);
  return hasError(outcome.faults) && (first.mayBeShadowed || !isCertain) ? uncertain(outcome) : outcome;
}

function attempt(path: string, argv: string[], process: Process, caller: Caller): Outcome {
  return startedBy(path, proceed(execute(path, argv, process), argv, process, caller));
}

function proceed(execution: Execution, argv: string[], process: Process, caller: Caller): Outcome {
  switch (execution.outcome) {
    case "unknown":
      guessWrites(argv.slice(1), process);
      return arrivesLater(execution.asked, execution.path, process);
    case "refused":
      return failed(execution.fault);
    case "unrecognised":
      return fallBackToShell(execution.file, execution.format, argv, process, caller);
    case "binary": {
      const { file, scripts } = execution;
      const script = scripts.at(-1)?.asked;
      const own = checkBinary(file, process).map((fault) => (script ? asInterpreterFault(fault, script) : fault));
      if (hasError(own)) return failed(...own);
      // The arguments of a listed binary are unknown, so there is nothing more to follow.
      const outcome = caller.kind === "unknown" && !script ? reached() : follow(file, execution.argv, scripts, process);
      const doubts = [file, ...scripts].flatMap((each) => checkOwnAccess(each, each === file, process));
      return { ...outcome, faults: [...own, ...doubts, ...outcome.faults] };
    }
  }
}

/** A warning for a file that may start, although the modes in the image forbid it. */
function checkOwnAccess({ asked, path, node }: Named, isBinary: boolean, process: Process): Fault[] {
  const { view, cwd, user, capabilities, world } = process;
  // Under a directory whose mode depends on the runtime, the first program starts, but may not be able to start again.
  const dependsOnRuntime = isBinary && process.isRuntime;
  // A chmod of an unknown path may have added the x bit, but is more often meant for a data folder.
  const dependsOnChmod = world.premises.isExact && (node.mode & 0o111) === 0 && !world.isMadeExecutable(path);
  if (!dependsOnRuntime && !dependsOnChmod) return [];
  const fault = checkAccess({ view, user, capabilities }, "execute", asked, view.lookup(asked, { cwd }));
  return fault ? [asPossible(fault)] : [];
}

/** A binary has started. If it, or a script that it interprets, has a model, that model continues from here. */
function follow(file: Named, argv: string[], scripts: Named[], process: Process): Outcome {
  const isMultiCall = argv[1]?.startsWith("--coreutils-prog-shebang=") ?? false;
  const callers = isMultiCall ? scripts.slice(0, -1) : scripts;
  // Some known programs are scripts themselves, such as supervisord and npm.
  for (const [index, script] of [...callers.entries()].reverse()) {
    const line = parseShebang(readFile(script.node, 0, HEAD_SIZE));
    const isShell = `${line?.interpreter} ${line?.argument}`.split(/[\s/]/).some((word) => SHELL_NAME.test(word));
    const known = recognise(script, argv.slice(argv.indexOf(script.asked, 1)), isShell);
    if (!known) continue;
    const { model, name, args } = known;
    const interpreter =
      isShell || !/(^|\/)env$/.test(scripts[index + 1]?.asked ?? file.asked)
        ? undefined
        : checkInterpreter(argv, script, process);
    return interpreter ?? model.follow({ file: script, name, args, process, script: callers[index - 1]?.asked, start });
  }
  const known = recognise(file, argv);
  if (!known) {
    for (const { path } of [file, ...scripts]) noteNamedWrites(path, process);
    return unmodelled(argv.slice(1), process);
  }
  const { model, name, args } = known;
  const named = isMultiCall ? { ...file, asked: scripts.at(-1)?.asked ?? file.asked } : file;
  const invocation = { file: named, name, args, process, script: callers.at(-1)?.asked, start };
  const outcome = refusedByBusyBox(invocation) ?? model.follow(invocation);
  return { ...outcome, input: inputUseOf(name, args, process) ?? outcome.input };
}

/** For a known script with `#!/usr/bin/env NAME`: the failure, if NAME does not start. */
function checkInterpreter(argv: string[], script: Named, process: Process): Outcome | undefined {
  const name = argv[argv.indexOf(script.asked, 1) - 1] ?? "";
  const { faults } = start([name, "--version"], process, { kind: "wrapper", fallsBackOnShell: false });
  return hasError(faults) && !name.includes(" ")
    ? failed(...faults.map((fault) => asInterpreterFault(fault, script.asked)))
    : undefined;
}

/** The kernel refuses a file without #!, and then shells, and glibc's execvp, run it as a shell script. */
function fallBackToShell(file: Named, format: NonProgram, argv: string[], process: Process, caller: Caller): Outcome {
  const refusal = notAProgram(file.asked, format);
  const shell = shellFor(caller, process);
  if (!shell) {
    const message = `${refusal.message}, so exec fails with "exec format error"`;
    return failed(format.kind.endsWith("script") ? { ...refusal, message } : refusal);
  }
  // To a shell, an empty file is a script that does nothing.
  if (format.kind === "empty" && caller.kind !== "unknown") return uncertain(failed(refusal));
  if (format.kind === "empty" || format.kind === "data") return failed(refusal);
  const denied = checkAccess(process, "read", file.asked, process.view.lookup(file.asked, { cwd: process.cwd }));
  if (denied) return failed(denied);

  const run = start([shell, file.asked, ...argv.slice(1)], process, { kind: "runtime" });
  const outcome = { ...run, trails: run.trails.map((trail) => ({ ...trail, route: trail.route.slice(1) })) };
  // However the shell reads another language, the cause is the misplaced #! line.
  if (format.kind === "other-script")
    return hasError(outcome.faults) || caller.kind === "unknown" ? failed(refusal) : uncertain(failed(refusal));
  if (caller.kind !== "unknown") return outcome;
  const message = `${refusal.message}: it runs when a shell calls it, but not when it is executed directly`;
  return { ...outcome, faults: [{ ...refusal, severity: "warning", message }, ...outcome.faults] };
}

function shellFor(caller: Caller, process: Process): string | undefined {
  if (caller.kind === "runtime" || (caller.kind === "wrapper" && !caller.fallsBackOnShell)) return undefined;
  // For an unknown caller, assume the shell that accepts the most syntax.
  const choices = {
    shell: ["path" in caller ? caller.path : ""],
    wrapper: ["/bin/sh"],
    unknown: ["/bin/bash", "/usr/bin/bash", "/bin/sh"],
  };
  return choices[caller.kind].find((path) => process.view.file(path));
}
