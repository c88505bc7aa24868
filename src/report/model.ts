import type { NamedImage } from "../domain/named-images.ts";
import type { Level } from "../domain/results.ts";
import type { Source } from "../image/identity.ts";
import type { FailOn } from "../options/options.ts";
import type { Tally } from "../verdict/ledger.ts";

export const EXIT = { passed: 0, blocked: 1, couldNotCheck: 2, pushFailed: 3 } as const;

/** The JSON report, version 1. Fields may be added, never changed. */
export interface Report extends Tally {
  version: 1;
  result: "passed" | "failed" | "error";
  exitCode: (typeof EXIT)[keyof typeof EXIT];
  image: string;
  platforms: string[];
  /** The digest of what was checked. For an engine's image, its ID. */
  checkedDigest: string | null;
  /** These four are for a later `imagegate push`. */
  source: Source | null;
  failOn: FailOn | null;
  baseline: string | null;
  namedImages: NamedImage[];
  /** The tags that were asked for. */
  tags: string[];
  digest: string | null;
  /** Maps each tag that was written to its digest. */
  digests: Record<string, string>;
  /** The tags that were really written. */
  pushed: string[];
  /** The tags that may have been written: the request was sent, and the registry did not confirm it. */
  unconfirmed: string[];
  error: string | null;
  /** After a trial install, as YAML. It is a format of its own, and not part of the JSON. */
  createdWorkloads?: string | undefined;
  /** Only in the report of a release. */
  images?: ReleasedImage[];
}

export type ReleaseReport = Report & Required<Pick<Report, "images">>;

/** One of the reports that a release was given. */
export interface ReleasedImage {
  /** The report's path. */
  report: string;
  image: string;
  /** `error` if the report cannot be used, or its image is gone or has changed. */
  result: Report["result"];
  note: string | null;
  platforms: string[];
  skippedPlatforms: string[];
  /** Those at which it was checked. */
  levels: Level[];
  checkedDigest: string | null;
  tags: string[];
}

/** A report of a run that could not check. Each step that succeeds then updates it. */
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
    checkedDigest: null,
    source: null,
    failOn: null,
    baseline: null,
    namedImages: [],
    tags: [],
    digest: null,
    digests: {},
    pushed: [],
    unconfirmed: [],
    error,
  };
}

export function releaseErrorReport(error: string | null): ReleaseReport {
  return { ...errorReport("", error), images: [] };
}
