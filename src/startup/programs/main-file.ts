import { isKnown } from "../../domain/unknown.ts";
import { failed, lost, type Outcome, reached, through, uncertain } from "../process/outcome.ts";
import type { Process } from "../process/process.ts";
import { checkReadable, isInEmptyVolume } from "../process/reads.ts";
import type { Invocation } from "./model.ts";
import { guessWrites, noteNamedWrites } from "./unmodelled.ts";

/** The outcome for code that is not in the image, or whose name is not known. */
export function arrivesLater(asked: string, realPath: string, { world }: Process): Outcome {
  world.unknownCode.add(realPath);
  if (!isKnown(asked)) return lost(asked, `the file to run is only known at run time: ${asked}`);
  return lost(
    asked,
    `${asked} is mounted or written at run time, so it could not be checked`,
    "check it with trial-start or a smoke test",
  );
}

/** Undefined if a file that an interpreter is told to run is there, and can be read. */
export function checkCode(path: string, process: Process): Outcome | undefined {
  const lookup = process.view.lookup(path, { cwd: process.cwd });
  if (lookup.status === "unknown") return arrivesLater(path, lookup.path, process);
  const fault = checkReadable(path, lookup, process);
  const mayAppear =
    lookup.status === "missing" &&
    (path.includes("*") || process.mayAppear(lookup.path, false) || isInEmptyVolume(lookup.at, process));
  return fault && (mayAppear ? uncertain(failed(fault)) : failed(fault));
}

/** The same for an interpreter's main file, which then runs. */
export function checkMain(path: string, process: Process): Outcome | undefined {
  noteNamedWrites(path, process);
  return checkCode(path, process);
}

/** An interpreter has been followed to its entry point. What it loads from there is left to a trial start. */
export function entered({ file, process }: Invocation, problem: Outcome | undefined, programArgs: string[]): Outcome {
  guessWrites(programArgs, process);
  return problem ? through(file.asked, problem) : reached();
}
