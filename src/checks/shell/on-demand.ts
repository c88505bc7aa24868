// The shell model and its parser are half of all code that a check loads, and many images have no script.
import type * as invocation from "./invocation.ts";

let loaded: typeof invocation | undefined;

class NotLoaded extends Error {}

export const runShell: typeof invocation.runShell = (...args) => {
  if (!loaded) throw new NotLoaded();
  return loaded.runShell(...args);
};

/** Runs a check. The first one that meets a shell is run again once that is loaded, which is safe: checks are pure. */
export async function withShell<T>(check: () => T): Promise<T> {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof NotLoaded)) throw error;
    loaded = await import("./invocation.ts");
    return check();
  }
}
