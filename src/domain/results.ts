import { type Fault, type SourceLocation, type StartSummary, undecided } from "./findings.ts";

/** Who asks for a check, and where. */
export interface Need {
  by: string;
  source?: SourceLocation;
}

/** How a check was made. */
export type Level = (typeof LEVELS)[number];
export const LEVELS = ["read", "start", "install", "upgrade", "smoke", "push"] as const;

/** What every step returns for one check. Only the code that runs the steps puts these in the ledger. */
export interface CheckResult {
  /** As reports show it. */
  name: string;
  /** Not set for what concerns the whole image. */
  platform?: string | undefined;
  /** Set where it is not that of its step. */
  level?: Level;
  need?: Need;
  faults?: Fault[];
  /** Why it was not run. */
  skipped?: string;
  start?: StartSummary | undefined;
  /** What a check that ran something saw, in a few lines. */
  saw?: string[];
  /** Names what is checked, whatever the wording, so that a later step can refer to it. */
  id?: string | undefined;
  /** The IDs of earlier checks on this platform whose doubts this one has removed. */
  settles?: string[];
}

/** A check that was asked for, and could not be made. Unlike one that does not apply, it blocks with `fail-on: notice`. */
export function notDone(
  check: Pick<CheckResult, "name" | "platform" | "need">,
  why: string,
  hint: string,
): CheckResult {
  const fault = undecided(check.platform ?? check.name, `${check.name} is not verified: ${why}`, hint);
  return { ...check, skipped: why, faults: [{ ...fault, distinct: check.name }] };
}
