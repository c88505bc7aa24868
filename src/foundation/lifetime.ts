import { once } from "node:events";
import { constants } from "node:os";
import { type Log, RunContext } from "./context.ts";
import { GateError } from "./errors.ts";
import { allowHeapToGrow } from "./heap.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** After a signal: how long an engine may take to remove what the run made there. */
const CLEAN_UP_MS = 30_000;
/** After a signal: how long a reader may take. A runner kills the job 2.5 s after its second signal. */
const OUTPUT_MS = 1000;
/** How long open handles may keep a finished process alive. */
const DRAIN_MS = 1000;

/**
 * The life of the process: its signals and its end.
 *
 * It ends by letting the event loop drain. On Node 24, `process.exit` can deadlock with V8's background compilers
 * (nodejs/node#54918), and the process then ignores signals too.
 */
export class Lifetime {
  private readonly received: NodeJS.Signals[] = [];
  private readonly onSignal: (() => void)[] = [];
  private readonly receive = (signal: NodeJS.Signals): void => {
    this.received.push(signal);
    for (const react of this.onSignal) react();
  };

  /** `unfinishedCode` is the exit code if a bug leaves nothing to wait for. Node's own would be 0, a pass. */
  constructor(unfinishedCode: number) {
    process.exitCode = unfinishedCode;
    allowHeapToGrow();
    for (const signal of SIGNALS) process.on(signal, this.receive);
    // A reader that has gone away, such as `head`, must not change the verdict.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  }

  /** Runs a task with a context that a signal stops, and that is cleaned up afterwards. */
  async within<T>(log: Log, task: (context: RunContext) => Promise<T>): Promise<T> {
    const context = new RunContext(log);
    this.whenCancelled(() => void context.close(new GateError(`interrupted by ${this.received[0]}`)));
    process.on("uncaughtException", (error) => void context.close(error));
    process.once("beforeExit", () => void context.close(new Error("the run stopped making progress")));
    try {
      context.signal.throwIfAborted();
      return await task(context);
    } finally {
      const isCut = await Promise.race([context.close(), once(this.deadline(CLEAN_UP_MS), "abort")]);
      if (isCut) log.info("Could not finish cleaning up. The next run that uses this engine removes what is left.");
    }
  }

  /** Fires only if the process is cancelled: `graceMs` after the signal or after this call, whichever is later. */
  deadline(graceMs = OUTPUT_MS): AbortSignal {
    const controller = new AbortController();
    this.whenCancelled(() => {
      const expire = (): void => controller.abort(new GateError(`interrupted by ${this.received[0]}`));
      setTimeout(expire, this.received.length > 1 ? OUTPUT_MS : graceMs).unref();
    });
    return controller.signal;
  }

  /** Sets the exit code once all output is out. A pass stays a pass: its push cannot be undone. */
  async end(code: number): Promise<void> {
    const flushed = [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done)));
    await Promise.race([Promise.all(flushed), once(this.deadline(), "abort")]);
    const signal = code === 0 ? undefined : this.received[0];
    process.exitCode = signal ? 128 + constants.signals[signal] : code;
    setTimeout(() => this.force(signal), DRAIN_MS).unref();
  }

  private whenCancelled(react: () => void): void {
    this.onSignal.push(react);
    if (this.received.length > 0) react();
  }

  /** The last resort, for a handle that cannot be closed, such as a name lookup that is still waiting. */
  private force(signal: NodeJS.Signals | undefined): void {
    const open = process.getActiveResourcesInfo();
    if (process.env.RUNNER_DEBUG === "1") process.stderr.write(`Forcing the exit. Still open: ${open.join(", ")}\n`);
    for (const each of SIGNALS) process.off(each, this.receive);
    // execve waits for no thread. Its replacement is a Node that only ends with the same code.
    const { execve } = process as { execve?: (file: string, args: string[], env: NodeJS.ProcessEnv) => never };
    const { NODE_OPTIONS: _, ...env } = process.env;
    if (execve && process.platform !== "win32")
      execve(process.execPath, [process.execPath, "--eval", `process.exitCode = ${process.exitCode}`], env);
    // Node before 22.15 has no execve, and its exit waits for a blocked thread. A signal does not.
    else if (signal && open.some((kind) => /^(FS|GetAddrInfo)Req/.test(kind))) process.kill(process.pid, signal);
    else process.exit();
  }
}
