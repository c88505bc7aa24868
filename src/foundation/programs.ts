import { spawn } from "node:child_process";
import { once } from "node:events";
import { delimiter } from "node:path";
import type { Readable } from "node:stream";
import which from "which";
import { withDeadline } from "./concurrency.ts";
import type { RunContext } from "./context.ts";
import { failure, GateError } from "./errors.ts";
import { shorten } from "./wording.ts";

export interface ProgramResult {
  ok: boolean;
  stdout: string;
  /** The end of stderr, or the exit code if there is none. */
  errorText: string;
}

/** A program may leave a daemon behind that keeps its output open. */
const OUTPUT_AFTER_EXIT_MS = 10_000;

export function findProgram(name: string): string | undefined {
  // An empty entry means the current folder, which holds the files under test.
  const path = (process.env.PATH ?? "").split(delimiter).filter(Boolean).join(delimiter);
  return (path && which.sync(name, { path, nothrow: true })) || undefined;
}

/** Runs a program of the host, without a shell. It is killed when its time is up, or when the run ends. */
export async function runProgram(
  context: RunContext,
  path: string,
  args: string[],
  {
    input = "",
    limitMs = context.patience.stallMs,
    env,
    signal: stop,
  }: { input?: string; limitMs?: number; env?: NodeJS.ProcessEnv; signal?: AbortSignal } = {},
): Promise<ProgramResult> {
  context.signal.throwIfAborted();
  const child = spawn(path, args, {
    env,
    signal: stop ? AbortSignal.any([stop, context.signal]) : context.signal,
    killSignal: "SIGKILL",
  });
  const [stdout, stderr] = [gather(child.stdout), gather(child.stderr)];
  const closePipes = (): void => {
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
  };
  child.once("exit", () => setTimeout(closePipes, OUTPUT_AFTER_EXIT_MS).unref());
  child.stdin.on("error", () => {}).end(input);
  try {
    const timedOut = (): Error => new GateError(`no answer in ${limitMs / 1000} s`);
    const [code, signal] = await withDeadline(once(child, "close"), limitMs, timedOut);
    const lastLines = stderr().trim().split("\n").slice(-3).join(" ");
    const ending = signal ? `killed by ${signal}` : `exit code ${code}`;
    return { ok: code === 0, stdout: stdout(), errorText: shorten(lastLines, 1000) || ending };
  } catch (error) {
    child.kill("SIGKILL");
    closePipes();
    throw failure(`cannot run ${path}`, error);
  }
}

/** The returned function gives the text that has come so far. */
function gather(stream: Readable): () => string {
  const chunks: Buffer[] = [];
  stream.on("data", (chunk: Buffer) => chunks.push(chunk));
  return () => new TextDecoder().decode(Buffer.concat(chunks));
}
