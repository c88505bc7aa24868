import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { failure, reasonOf } from "./errors.ts";

/** How a front end shows a run. Any text may come from an image, so the front end escapes it. */
export interface Log {
  phase(title: string): void;
  info(text: string): void;
  /** Called often; the front end decides how much of it to show. */
  progress(text: string): void;
  secret(value: string): void;
}

export interface Patience {
  /** How long a peer may send nothing before it counts as stalled. */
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
  }

  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  /** A peer may repeat a secret in its error. Very short ones are left: masking them would garble every word. */
  redact(text: string): string {
    const secrets = [...this.secrets].filter((secret) => secret.length >= 4).sort((a, b) => b.length - a.length);
    return secrets.reduce((masked, secret) => masked.replaceAll(secret, "***"), text);
  }

  /** A fresh path in the run's private temporary folder. */
  temporaryPath(label: string): string {
    this.signal.throwIfAborted();
    try {
      this.scratch ??= mkdtempSync(join(tmpdir(), "imagegate-"));
    } catch (error) {
      throw failure(`cannot make a temporary folder in ${tmpdir()}`, error);
    }
    return join(this.scratch, `${label}-${++this.names}`);
  }

  /** Runs `cleanup` when the run ends, unless the returned function withdraws it first. */
  defer(cleanup: () => unknown): () => void {
    this.cleanups.add(cleanup);
    return () => this.cleanups.delete(cleanup);
  }

  /** Stops whatever is still under way, and cleans up. */
  close(reason?: Error): Promise<void> {
    this.stopper.abort(reason);
    this.closing ??= this.cleanUp();
    return this.closing;
  }

  private async cleanUp(): Promise<void> {
    // Files go first: a slow engine must not use up the few seconds that a cancelled job is given.
    const removeScratch = (): void => {
      if (this.scratch) rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 });
    };
    for (const cleanup of [removeScratch, ...[...this.cleanups].reverse(), removeScratch]) {
      try {
        await cleanup();
      } catch (error) {
        this.log.info(`Could not clean up: ${reasonOf(error)}`);
      }
    }
  }
}
