import { asPossible, type Fault, hasError, undecided } from "../domain/findings.ts";
import { isKnown } from "../domain/unknown.ts";
import { checkAccess } from "./access/permissions.ts";
import { checkBinary } from "./kernel/binary.ts";
import { asInterpreterFault, type Execution, execute } from "./kernel/execve.ts";
import { type NonProgram, notAProgram } from "./kernel/formats.ts";
import { isExecutable, looksExecutable, notOnPath, searchPath } from "./kernel/search-path.ts";
import type { Named } from "./loader/link.ts";
import type { Caller, Process, Start } from "./process/process.ts";
import { checkMainFile } from "./programs/interpreters.ts";
import { recognise, traitsOf } from "./programs/recognise.ts";
import { wrapperNamed } from "./programs/wrappers.ts";
import { noteEffects } from "./shell/effects.ts";
import { runShell } from "./shell/invocation.ts";

const MOST_NESTED = 24;

/** Predicts what happens when `caller` executes `argv`, through interpreters, wrappers and shell scripts. */
export const start: Start = (argv, process, caller) => {
  const [name] = argv;
  if (name === undefined || !isKnown(name)) return [];
  if (process.ancestors.length > MOST_NESTED) {
    return [
      undecided(name, `${name} lies more than ${MOST_NESTED} programs deep, and was not followed`, "add a smoke test"),
    ];
  }
  if (name.includes("/")) return proceed(execute(name, argv, process), argv, process, caller);

  const { matches, hasUnknown } = searchPath(name, process);
  const usable = matches.filter((match) =>
    (caller.kind === "runtime" ? looksExecutable : isExecutable)(process, match),
  );
  if (usable.length === 0 && (hasUnknown || ("applets" in caller && caller.applets?.has(name)))) {
    noteEffects(name, argv.slice(1), process);
    return [];
  }
  const [first] = usable.length > 0 ? usable : matches;
  if (!first) return [notOnPath(name, process)];
  if (caller.kind === "runtime" && !first.path.startsWith("/")) {
    const message = `${name} is found only through a relative entry of PATH, which runc refuses`;
    return [{ rule: "not-found", severity: "error", path: name, message, hint: `call it as ${first.lookup.path}` }];
  }

  const attempt = (path: string): Fault[] => proceed(execute(path, argv, process), argv, process, caller);
  const faults = attempt(first.path);
  // A missing interpreter looks like a missing file, so execvp and dash go on to the next directory.
  const triesOn = caller.kind === "wrapper" || (caller.kind === "shell" && caller.triesOn);
  const next = usable.find(({ lookup }) => lookup.node !== first.lookup.node);
  if (triesOn && next && faults.some(({ rule, path }) => rule === "missing-interpreter" && path === first.path))
    return attempt(next.path);
  return first.mayBeShadowed ? faults.map(asPossible) : faults;
};

function proceed(execution: Execution, argv: string[], process: Process, caller: Caller): Fault[] {
  switch (execution.outcome) {
    case "unknown":
      noteEffects(argv[0] ?? "", argv.slice(1), process);
      return [];
    case "refused":
      return [execution.fault];
    case "unrecognised":
      return fallBackOnShell(execution.file, execution.format, argv, process, caller);
    case "binary": {
      const { file, script } = execution;
      const own = checkBinary(file, process).map((fault) => (script ? asInterpreterFault(fault, script) : fault));
      if (hasError(own)) return own;
      return [...own, ...reachableByLuck(file, process), ...follow(file, execution.argv, process, script)];
    }
  }
}

/** Behind a directory that runtimes disagree on, a first program starts, though its user could not run it again. */
function reachableByLuck({ asked }: Named, process: Process): Fault[] {
  if (!process.isRuntime) return [];
  const { view, cwd, user, capabilities } = process;
  const fault = checkAccess({ view, user, capabilities }, "execute", asked, view.lookup(asked, { cwd }));
  return fault ? [asPossible(fault)] : [];
}

/** Where the program is a shell or a wrapper, its own start is only the beginning. */
function follow(file: Named, argv: string[], process: Process, script: string | undefined): Fault[] {
  const { names, args } = recognise(file, argv);
  if (names.some((name) => /^(r?ba|da|a|mk|k|z)?sh(-static|\d.*)?$/.test(name)))
    return runShell(file, names, args, process, start);
  const wrapper = wrapperNamed(names);
  if (!wrapper) {
    const faults = checkMainFile(file.node, names, args, process);
    noteEffects(names.at(-1) ?? "", args, process);
    return faults.map((fault) => ({ ...fault, chain: [file.asked] }));
  }

  const traits = traitsOf(file.node);
  const next = wrapper(args, process, { path: file.asked, traits });
  if (!next) return [];
  if ("fault" in next) return [script ? asInterpreterFault(next.fault, script) : next.fault];
  const inner = next.process.with({ ancestors: [...process.ancestors, file.path] });
  const faults = start(next.argv, inner, {
    kind: "wrapper",
    fallsBackOnShell: traits.usesGlibc,
    applets: traits.applets,
  });
  return faults.map((fault) => {
    if (!script) return { ...fault, chain: [file.asked, ...(fault.chain ?? [])] };
    // In `#!/usr/bin/env bash`, env is only how the interpreter is found.
    return fault.path === next.argv[0] && !fault.chain ? asInterpreterFault(fault, script) : fault;
  });
}

/** The kernel refuses a file without #!, and then shells, and glibc's execvp, run it as a shell script. */
function fallBackOnShell(file: Named, format: NonProgram, argv: string[], process: Process, caller: Caller): Fault[] {
  const refusal = notAProgram(file.asked, format);
  const shell = shellFor(caller, process);
  if (!shell)
    return [
      format.kind.endsWith("script")
        ? { ...refusal, message: `${refusal.message}, so exec fails with "exec format error"` }
        : refusal,
    ];
  // To a shell, an empty file is a script that does nothing.
  if (format.kind === "empty" && caller.kind !== "unknown") return [asPossible(refusal)];
  if (format.kind === "empty" || format.kind === "data") return [refusal];
  const denied = checkAccess(process, "read", file.asked, process.view.lookup(file.asked, { cwd: process.cwd }));
  if (denied) return [denied];

  const faults = start([shell, file.asked, ...argv.slice(1)], process, { kind: "runtime" });
  // Whatever the shell makes of another language, the cause is the misplaced #! line.
  if (format.kind === "other-script")
    return [hasError(faults) || caller.kind === "unknown" ? refusal : asPossible(refusal)];
  if (caller.kind !== "unknown") return faults;
  const message = `${refusal.message}: it runs when a shell calls it, but not when it is executed directly`;
  return [{ ...refusal, severity: "warning", message }, ...faults];
}

function shellFor(caller: Caller, process: Process): string | undefined {
  if (caller.kind === "runtime" || (caller.kind === "wrapper" && !caller.fallsBackOnShell)) return undefined;
  // Of an unknown caller, assume the shell that accepts the most.
  const choices = {
    shell: ["path" in caller ? caller.path : ""],
    wrapper: ["/bin/sh"],
    unknown: ["/bin/bash", "/usr/bin/bash", "/bin/sh"],
  };
  return choices[caller.kind].find((path) => process.view.file(path));
}
