import type { Tally } from "../verdict/ledger.ts";

export const EXIT = { passed: 0, blocked: 1, couldNotCheck: 2, pushFailed: 3 } as const;

/** The JSON report, version 1. Fields may be added, never changed. */
export interface Report extends Tally {
  version: 1;
  result: "passed" | "failed" | "error";
  exitCode: (typeof EXIT)[keyof typeof EXIT];
  image: string;
  platforms: string[];
  /** The tags that were asked for. */
  tags: string[];
  digest: string | null;
  /** The tags that were really written. */
  pushed: string[];
  /** The tags that may have been written: the request was sent, and the registry did not confirm it. */
  unconfirmed: string[];
  error: string | null;
}

/** A report of a run that could not check. It stays so until something proves otherwise. */
export function errorReport(image: string, error: string | null): Report {
  return {
    version: 1,
    result: "error",
    exitCode: EXIT.couldNotCheck,
    image,
    platforms: [],
    checks: [],
    findings: [],
    omitted: { error: 0, warning: 0, notice: 0 },
    tags: [],
    digest: null,
    pushed: [],
    unconfirmed: [],
    error,
  };
}
