import { setMaxListeners } from "node:events";
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { failure, reasonOf } from "./errors.ts";
import { isAbandoned, ownedName } from "./owned-names.ts";

/** How a front end shows a run. Any text may come from an image, so the front end escapes it. */
export interface Log {
  phase(title: string): void;
  info(text: string): void;
  /** Called often; the front end decides how much of it to show. */
  progress(text: string): void;
  secret(value: string): void;
}

export interface Patience {
  /** How long a registry or engine may send nothing before it counts as stalled. */
  stallMs: number;
  /** The first pause between retries. Each further one doubles. */
  retryMs: number;
}

/** What one run owns: its log, its temporary folder, and whatever must be undone when it ends. */
export class RunContext {
  readonly log: Log;
  readonly patience: Patience;
  private readonly secrets = new Set<string>();
  private readonly stopper = new AbortController();
  private readonly cleanups = new Set<() => unknown>();
  private readonly underWay = new Set<Promise<unknown>>();
  private scratch: string | undefined;
  private names = 0;
  private closing: Promise<void> | undefined;

  constructor(log: Log, patience: Partial<Patience> = {}) {
    this.log = {
      phase: (title) => log.phase(title),
      progress: (text) => log.progress(text),
      info: (text) => log.info(this.redact(text)),
      secret: (value) => {
        if (!this.secrets.has(value)) log.secret(value);
        this.secrets.add(value);
      },
    };
    const seconds = Number(process.env.IMAGEGATE_STALL_SECONDS);
    this.patience = { stallMs: seconds > 0 ? seconds * 1000 : 300_000, retryMs: 500, ...patience };
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  /** Call it between steps that never wait. Node delivers a signal only when the event loop turns. */
  async checkpoint(): Promise<void> {
    // The first turn may come before the loop has polled for signals.
    await nextTurn();
    await nextTurn();
    this.signal.throwIfAborted();
  }

  /** Waits for work, but no longer than the run lasts. */
  async untilStopped<T>(work: Promise<T>): Promise<T> {
    const stopped = new Promise<never>((_, reject) => {
      if (this.signal.aborted) reject(this.signal.reason);
      this.signal.addEventListener("abort", () => reject(this.signal.reason));
    });
    return Promise.race([stopped, work]);
  }

  /** For a step that makes something elsewhere. Clean-up waits for it: what is half made cannot be removed yet. */
  async uninterrupted<T>(step: () => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const running = step();
    this.underWay.add(running);
    return running.finally(() => this.underWay.delete(running));
  }

  /** A server may repeat a secret in its error. Very short secrets are not masked: that would make the text unreadable. */
  redact(text: string): string {
    const secrets = [...this.secrets].filter((secret) => secret.length >= 4).sort((a, b) => b.length - a.length);
    return secrets.reduce((masked, secret) => masked.replaceAll(secret, "***"), text);
  }

  /** A fresh path in the run's private temporary folder. */
  temporaryPath(label: string): string {
    this.signal.throwIfAborted();
    try {
      this.scratch ??= makeScratch();
    } catch (error) {
      throw failure(`cannot make a temporary folder in ${tmpdir()}`, error);
    }
    return join(this.scratch, `${label}-${++this.names}`);
  }

  /** Runs `cleanup` when the run ends, newest first, unless the returned function withdraws it before. */
  defer(cleanup: () => unknown): () => void {
    this.cleanups.add(cleanup);
    // Work that was interrupted may still open something.
    this.closing &&= this.closing.then(() => this.cleanUp());
    return () => this.cleanups.delete(cleanup);
  }

  /** Stops whatever is still running, and cleans up. */
  close(reason?: Error): Promise<void> {
    this.stopper.abort(reason);
    this.closing ??= this.cleanUp();
    return this.closing;
  }

  private async cleanUp(): Promise<void> {
    const attempt = async (cleanup: () => unknown): Promise<void> => {
      try {
        await cleanup();
      } catch (error) {
        this.log.info(`Could not clean up: ${reasonOf(error)}`);
      }
    };
    const removeScratch = (): void => {
      if (this.scratch) rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
    };
    // Files go first: a slow engine must not use up the few seconds that a cancelled job is given.
    await attempt(removeScratch);
    await Promise.allSettled(this.underWay);
    for (const cleanup of [...this.cleanups].reverse()) if (this.cleanups.delete(cleanup)) await attempt(cleanup);
    await attempt(removeScratch);
  }
}

/** It first removes those of runs that were killed, which may hold a whole image. */
function makeScratch(): string {
  const path = join(tmpdir(), ownedName());
  mkdirSync(path, { mode: 0o700 });
  try {
    for (const name of readdirSync(tmpdir()).filter(isAbandoned))
      rmSync(join(tmpdir(), name), { recursive: true, force: true });
  } catch {
    // They are another user's, or the folder may not be listed.
  }
  return path;
}
