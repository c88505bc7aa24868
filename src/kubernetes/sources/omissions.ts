import type { SourceLocation } from "../../domain/findings.ts";

/** Something that `workloads` leads to, and that was not read in full. */
export interface Omission {
  /** "kustomization config/remote" */
  what: string;
  path: string;
  why: string;
  /** How to have it read. Not set for what nobody would install, such as a test overlay. */
  remedy?: string;
  source?: SourceLocation;
}
