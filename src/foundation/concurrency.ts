import pLimit from "p-limit";

/** Lets at most `width` tasks run at once. The others wait. */
export function limiter(width: number): <T>(task: () => Promise<T>) => Promise<T> {
  return pLimit(width);
}

/** Maps with at most `width` calls at a time. After a failure, no new call starts. */
export function mapLimited<T, R>(items: readonly T[], width: number, map: (item: T) => Promise<R>): Promise<R[]> {
  let failed: { error: unknown } | undefined;
  const attempt = async (item: T): Promise<R> => {
    if (failed) throw failed.error;
    try {
      return await map(item);
    } catch (error) {
      failed ??= { error };
      throw error;
    }
  };
  return pLimit(width).map(items, attempt);
}

/** Waits for a call, or throws what `timedOut` returns. The call itself is not stopped. */
export async function withDeadline<T>(call: Promise<T>, limitMs: number, timedOut: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    // The call's own socket or child keeps the process alive. A call that was abandoned must not.
    timer = setTimeout(() => reject(timedOut()), limitMs).unref();
  });
  try {
    return await Promise.race([call, deadline]);
  } finally {
    clearTimeout(timer);
  }
}
