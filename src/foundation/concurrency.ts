/** Lets at most `width` tasks run at once; the rest wait their turn. */
export function limiter(width: number): <T>(task: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let free = width;
  return async (task) => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free++;
    }
  };
}

/** Maps with at most `width` calls under way. After a failure no further one starts. */
export function mapLimited<T, R>(items: readonly T[], width: number, map: (item: T) => Promise<R>): Promise<R[]> {
  const inTurn = limiter(width);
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
  return Promise.all(items.map((item) => inTurn(() => attempt(item))));
}

/** Waits for a call, or throws what `timedOut` returns. The call itself is not stopped. */
export async function withDeadline<T>(call: Promise<T>, limitMs: number, timedOut: () => Error): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(timedOut()), limitMs);
  });
  try {
    return await Promise.race([call, deadline]);
  } finally {
    clearTimeout(timer);
  }
}
