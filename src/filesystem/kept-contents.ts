// Checks read files without waiting, but only some contents are kept. A read of anything else is a miss: it throws, the
// layer is read again, and the step is repeated.
//
// The exception only saves time. A miss is also written down here, and whatever a step returns or throws after one is
// dropped. So no `catch` can turn a miss into a verdict.

import type { RunContext } from "../foundation/context.ts";
import { GateError } from "../foundation/errors.ts";
import type { Range } from "./elf-parts.ts";
import type { FileNode } from "./nodes.ts";

export interface Miss {
  file: FileNode;
  /** In the layer's tar. */
  range: Range;
  /** Misses with the same source are fetched in one call. */
  source: { fetch(misses: Miss[]): Promise<void> };
}

export class NotKept extends GateError {
  constructor() {
    super("the content of a file is needed, but was not kept when its layer was read");
  }
}

/** Shared by the process, because a read does not know its step. Steps that overlap can only cost each other a repeat. */
const record = { total: 0, underWay: new Set<Miss[]>() };

/** What was computed from file contents may be remembered only while this stays the same. */
export function missCount(): number {
  return record.total;
}

export function miss(context: RunContext, missed: Miss): never {
  const error = new NotKept();
  record.total++;
  for (const misses of record.underWay) misses.push(missed);
  // Nothing will repeat this read, so the run ends with exit status 2.
  if (record.underWay.size === 0) void context.close(error);
  throw error;
}

/** Runs a step that reads files, and starts it again whenever it needed a layer to be read again. It must change nothing. */
export async function withContents<T>(step: () => T | Promise<T>): Promise<T> {
  return (await eachWithContents([undefined], step))[0] as T;
}

/** The same for many steps. What all of them missed is fetched together. */
export async function eachWithContents<T, R>(items: readonly T[], step: (item: T) => R | Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let left = [...items.entries()]; left.length > 0; ) {
    const misses: Miss[] = [];
    const repeats: typeof left = [];
    record.underWay.add(misses);
    try {
      for (const [index, item] of left) {
        const before = misses.length;
        try {
          results[index] = await step(item);
        } catch (error) {
          if (misses.length === before) throw error;
        }
        if (misses.length > before) repeats.push([index, item]);
      }
    } finally {
      record.underWay.delete(misses);
    }
    for (const source of new Set(misses.map((each) => each.source)))
      await source.fetch(misses.filter((each) => each.source === source));
    left = repeats;
  }
  return results;
}

/** `flatMap` for a step that goes through many files. It goes on after a miss, so that one reading serves them all. */
export function throughFiles<T, R>(items: readonly T[], read: (item: T) => R[]): R[] {
  return items.flatMap((item) => {
    try {
      return read(item);
    } catch (error) {
      if (error instanceof NotKept) return [];
      throw error;
    }
  });
}
