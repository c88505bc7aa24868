import { setTimeout as sleep } from "node:timers/promises";
import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import { NetworkError } from "./http.ts";
import { Refusal } from "./refusal.ts";

const MOST_TRIES = 5;
const MOST_WAITING_MS = 180_000;
const TEMPORARY_STATUSES = [408, 429, 499, 500, 502, 503, 504, 520, 522, 524];

/** A temporary fault that remained after every try. A later run may succeed. */
export class GaveUpError extends GateError {}

/** The retry policy for one operation: bounded in count and in time. */
export class Backoff {
  private tries = 0;
  private waitedMs = 0;

  constructor(
    private readonly context: RunContext,
    private readonly mostTries = MOST_TRIES,
  ) {}

  /** Waits before the next try, or throws if `error` is final or the limits are reached. */
  async after(error: unknown): Promise<void> {
    const refusal = error instanceof Refusal ? error : undefined;
    const isTemporary = refusal
      ? TEMPORARY_STATUSES.includes(refusal.status)
      : error instanceof NetworkError && error.isTemporary;
    if (!isTemporary || this.context.signal.aborted) throw error;
    const { message } = error as Error;

    // A stall has already used a lot of time.
    if (error instanceof NetworkError && error.code === "STALLED") this.waitedMs += this.context.patience.stallMs / 2;
    const usual = this.context.patience.retryMs * 2 ** this.tries * (refusal?.status === 429 ? 4 : 1);
    const delay = refusal?.retryAfterMs ?? usual;
    this.tries++;
    this.waitedMs += delay;
    if (this.tries >= this.mostTries || this.waitedMs > MOST_WAITING_MS) {
      const why =
        delay > MOST_WAITING_MS ? `it asks for a pause of ${Math.round(delay / 1000)} s` : `tried ${this.tries} times`;
      throw new GaveUpError(`${message} (${why})`, { cause: error });
    }
    this.context.log.info(`${message}; trying again in ${Number((delay / 1000).toFixed(1))} s`);
    await sleep(delay, undefined, { signal: this.context.signal });
  }
}

export async function withRetries<T>(context: RunContext, attempt: () => Promise<T>, mostTries?: number): Promise<T> {
  const backoff = new Backoff(context, mostTries);
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      await backoff.after(error);
    }
  }
}
