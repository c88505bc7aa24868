import { setTimeout as sleep } from "node:timers/promises";
import type { RunContext } from "../foundation/context.ts";
import { NotFoundError } from "../foundation/errors.ts";
import { digestOf } from "../oci/digest.ts";
import { type RepositoryClient, WrongAnswerError } from "../registry/client.ts";
import { Refusal } from "../registry/refusal.ts";

/** A registry behind a cache may show a new tag a moment late. */
const MOST_READS = 3;

export type ReadBack = { state: "expected" } | { state: "different" | "forbidden" | "unreachable"; reason: string };

/** Asks the registry whether a tag or digest now holds these bytes. */
export async function readBack(
  context: RunContext,
  client: RepositoryClient,
  reference: string,
  expected: Buffer,
  mostReads = MOST_READS,
): Promise<ReadBack> {
  for (let reads = 1; ; reads++) {
    const found = await readOnce(client, reference, expected).catch(fromError);
    if (found.state !== "different" || reads >= mostReads) return found;
    await sleep(context.patience.retryMs * reads, undefined, { signal: context.signal });
  }
}

/** HEAD comes first: Docker Hub counts a GET as a pull, and refuses it at the pull limit. */
async function readOnce(client: RepositoryClient, reference: string, expected: Buffer): Promise<ReadBack> {
  const head = await client.headManifest(reference).catch(() => undefined);
  const digest = head?.digest ?? digestOf((await client.getManifest(reference, MOST_READS)).data);
  if (digest === digestOf(expected, digest)) return { state: "expected" };
  return { state: "different", reason: `the registry has different content there (${digest})` };
}

function fromError(error: Error): ReadBack {
  const status = error instanceof Refusal ? error.status : undefined;
  if (error instanceof NotFoundError || status === 404) {
    return { state: "different", reason: "the registry does not have it" };
  }
  if (error instanceof WrongAnswerError) return { state: "different", reason: error.message };
  return { state: status === 401 || status === 403 ? "forbidden" : "unreachable", reason: error.message };
}
