import type { Fault, Rule } from "../../domain/findings.ts";

/** A fault, and what the trial needs to know of it while it is still watching. */
export interface InstallProblem extends Fault {
  /** Waiting longer cannot change it. */
  isFinal?: boolean;
  /** Until then, it may still go away or get worse. */
  waitUntil?: number | undefined;
  /** It explains an operator that exits, is not ready, or does no work. */
  isCause?: boolean;
  /** A webhook did not answer. Any cause explains that. */
  isSymptom?: boolean;
  /** It gets worse only if the last release does better. */
  needsBaseline?: boolean;
  /** Set for something that the cluster must already have. `key` is the same in every release. */
  need?: { key: string; rule: Rule } | undefined;
  /** Set for a failed start that is only a fault if the last release starts in the same setting. */
  start?: string | undefined;
  /** It is about a pod that the operator created. */
  isOfCreated?: boolean;
  /** It only says that the samples led to nothing. */
  isIdle?: boolean;
  /** For a notice: what keeps the trial from being verified. */
  why?: string;
  /** The API group whose CRDs it may be due to. */
  group?: string;
}

/** For what may be a gap of the trial. */
export function notVerified(path: string, why: string, hint: string): InstallProblem {
  return {
    rule: "undecided",
    severity: "notice",
    path,
    message: `the trial install is not verified: ${why}`,
    hint,
    why,
  };
}

/** controller-runtime retries for two minutes before it exits. Other frameworks give up sooner, or never. */
export const GIVES_UP_AFTER = 135;
/** For a step that is slow only on a busy machine. */
export const SLOW = 30;
