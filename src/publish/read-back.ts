import { setTimeout as sleep } from "node:timers/promises";
import type { RunContext } from "../foundation/context.ts";
import { NotFoundError } from "../foundation/errors.ts";
import { type RepositoryClient, type StoredManifest, WrongAnswerError } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";

/** A registry behind a cache may show a new tag a moment late. */
const MOST_READS = 3;

export type ReadBack =
  | { state: "expected"; manifest: StoredManifest }
  | { state: "different"; manifest?: StoredManifest; reason: string }
  | { state: "forbidden" | "unreachable"; reason: string };

/** Asks the registry what a tag or digest holds now. */
export async function readBack(
  context: RunContext,
  client: RepositoryClient,
  reference: string,
  isExpected: (manifest: StoredManifest) => boolean,
  mostReads = MOST_READS,
): Promise<ReadBack> {
  for (let reads = 1; ; reads++) {
    const found = await client
      .getManifest(reference, MOST_READS)
      .then(
        (manifest): ReadBack =>
          isExpected(manifest)
            ? { state: "expected", manifest }
            : { state: "different", manifest, reason: `the registry has different content there (${manifest.digest})` },
        fromError,
      );
    if (found.state !== "different" || reads >= mostReads) return found;
    await sleep(context.patience.retryMs * reads, undefined, { signal: context.signal });
  }
}

function fromError(error: Error): ReadBack {
  const status = error instanceof Refusal ? error.status : undefined;
  if (error instanceof NotFoundError || status === 404) {
    return { state: "different", reason: "the registry does not have it" };
  }
  if (error instanceof WrongAnswerError) return { state: "different", reason: error.message };
  return { state: status === 401 || status === 403 ? "forbidden" : "unreachable", reason: error.message };
}
