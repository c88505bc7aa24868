import { inspect } from "node:util";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import type { Tag } from "../oci/reference.ts";
import type { Journal } from "../publish/destination.ts";
import type { Report } from "./model.ts";

// Keeps a report up to date during a run, so that a failure or a signal loses nothing.

export function journalOf(context: RunContext, report: Report): Journal {
  const settle = ({ text }: Tag): void => {
    report.unconfirmed = report.unconfirmed.filter((each) => each !== text);
  };
  return {
    sending(tag) {
      context.signal.throwIfAborted();
      report.unconfirmed.push(tag.text);
    },
    refused: settle,
    written(tag, digest) {
      settle(tag);
      context.log.info(`Wrote ${tag.text}`);
      report.pushed.push(tag.text);
      if (digest) report.digests[tag.text] = digest;
      report.digest ??= digest || null;
    },
  };
}

/** Waits for the work that fills in `report`. Resolves to a copy, which interrupted work can no longer change. */
export async function finalReport<T extends Report>(context: RunContext, report: T, work: Promise<void>): Promise<T> {
  try {
    await context.untilStopped(work);
  } catch (error) {
    if (process.env.RUNNER_DEBUG === "1") for (const line of inspect(error).split("\n")) context.log.info(line);
    const reason = error instanceof GateError ? error.message : `unexpected failure: ${reasonOf(error)}`;
    const open = report.unconfirmed.map((tag) => `. The tag ${tag} may have been written`);
    report.error = context.redact(reason + open.join(""));
  }
  return structuredClone(report);
}
