import type { ChildProcess } from "node:child_process";
import { subscribe } from "node:diagnostics_channel";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { withDeadline } from "./concurrency.ts";
import type { RunContext } from "./context.ts";
import { failure, GateError } from "./errors.ts";
import { shorten } from "./wording.ts";

export interface ProgramResult {
  ok: boolean;
  stdout: string;
  /** The end of stderr, or the exit code if there is none. */
  complaint: string;
}

export function findProgram(name: string): string | undefined {
  const file = process.platform === "win32" ? `${name}.exe` : name;
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, file)).find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

// @actions/exec does not hand out its child, and a cancelled job signals only this process.
const children = new Set<ChildProcess>();
subscribe("child_process", (message) => {
  const child = (message as { process: ChildProcess }).process;
  children.add(child);
  child.once("close", () => children.delete(child));
});

/** Runs a program of the host, without a shell and without echoing it. */
export async function runProgram(
  context: RunContext,
  path: string,
  args: string[],
  { input = "", limitMs = context.patience.stallMs }: { input?: string; limitMs?: number } = {},
): Promise<ProgramResult> {
  const { getExecOutput } = await import("@actions/exec");
  const kill = (): void => {
    for (const child of children) {
      if (child.spawnargs.join("\0") === [path, ...args].join("\0")) child.kill("SIGKILL");
    }
  };
  const withdraw = context.defer(kill);
  const timedOut = (): Error => {
    kill();
    return new GateError(`no answer in ${limitMs / 1000} s`);
  };
  try {
    context.signal.throwIfAborted();
    const options = { silent: true, ignoreReturnCode: true, ...(input ? { input: Buffer.from(input) } : {}) };
    const running = getExecOutput(`"${path}"`, args, options);
    const { exitCode, stdout, stderr } = await withDeadline(running, limitMs, timedOut);
    const lastLines = stderr.trim().split("\n").slice(-3).join(" ");
    return { ok: exitCode === 0, stdout, complaint: shorten(lastLines, 1000) || `exit code ${exitCode}` };
  } catch (error) {
    throw failure(`cannot run ${path}`, error);
  } finally {
    withdraw();
  }
}
