import { statSync } from "node:fs";
import * as z from "zod";
import { readText } from "../documents/text.ts";
import { type Finding, RULES, type Rule, type Severity } from "../domain/findings.ts";
import { IMAGE_PLACES, type NamedImage } from "../domain/named-images.ts";
import { LEVELS, type Level } from "../domain/results.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import { asObject, parseJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { count, shorten } from "../foundation/wording.ts";
import type { Identity } from "../image/identity.ts";
import { isDigest } from "../oci/digest.ts";
import { parseTag, type Tag, tryReference } from "../oci/reference.ts";
import { FAIL_ON, type FailOn } from "../options/options.ts";
import { EXIT, type ReleasedImage } from "../report/model.ts";
import { isReport } from "../report/recognise.ts";
import type { Check, Tally } from "../verdict/ledger.ts";
import { isReportOfPush } from "./report-files.ts";

// Reads the JSON report of an earlier check. It has been stored and passed on, so every field that is used is validated.

const MOST_FINDINGS_REPEATED = 20;

const text = z.string().transform((value) => shorten(value, 4500));
const path = z.string().regex(/^[^\0]+$/);

const FINDING = z.object({
  rule: z.enum(Object.keys(RULES) as Rule[]).catch("undecided"),
  severity: z.enum(["error", "warning", "notice"]),
  platform: text.nullable(),
  path: text,
  message: text,
  hint: text,
  ignored: z.boolean().optional(),
});

const CHECK = z.object({
  platform: text.nullable(),
  name: text,
  status: z.string(),
  level: z.string().optional().catch(undefined),
  note: text.optional().catch(undefined),
  verified: z.boolean().catch(true),
});

const NAMED_IMAGE = z.object({
  name: z.string().refine(tryReference, "not an image name"),
  place: z.enum(IMAGE_PLACES),
  neededBy: text,
  source: z.object({ file: text, line: z.number() }).optional(),
  isThisImage: z.boolean(),
  platforms: z.array(z.string().regex(/^[\w.-]+(\/[\w.-]+){1,2}$/)),
});

const REPORT = z.object({
  version: z.literal(1),
  result: z.enum(["passed", "failed", "error"]),
  exitCode: z.number(),
  error: text.nullable(),
  image: text,
  platforms: z.array(text),
  tags: z.array(z.string()),
  checkedDigest: z.string().refine(isDigest, "not a digest").nullable(),
  source: z
    .discriminatedUnion("type", [
      z.object({ type: z.literal("files"), path, workingDirectory: path, ref: z.string().optional() }),
      z.object({ type: z.literal("registry"), repository: z.string() }),
      z.object({ type: z.literal("docker") }),
      z.object({ type: z.literal("podman"), store: z.string(), list: z.string().optional() }),
    ])
    .nullable(),
  failOn: z.enum(FAIL_ON).nullable(),
  baseline: z.string().nullable(),
  namedImages: z.array(NAMED_IMAGE).default([]),
  checks: z.array(CHECK),
  findings: z.array(FINDING),
  omitted: z.object({ error: z.number(), warning: z.number().catch(0), notice: z.number().catch(0) }),
});

type Parsed = z.infer<typeof REPORT>;

/** What a report that passed allows. */
export interface PassedCheck {
  identity: Identity;
  tags: Tag[];
  failOn: FailOn;
  baseline: string | null;
  /** The images that its manifests name, but for those whose finding was accepted. */
  named: NamedImage[];
  /** The names that it warned about. */
  warned: string[];
}

export interface CheckReport {
  /** Its line in the release's report. */
  entry: ReleasedImage;
  pass?: PassedCheck;
  /** Why it was blocked, or what it passed with. */
  findings: Finding[];
  /** How many more of those it has. */
  omitted?: Tally["omitted"];
  /** Its checks that were skipped, or could not be followed to their end. */
  unverified?: Check[];
}

/** This does not throw for a report that cannot be used: the summary lists every image, each with its own verdict. */
export async function readCheckReport(context: RunContext, file: string): Promise<CheckReport> {
  const entry: ReleasedImage = {
    report: file,
    image: "",
    result: "error",
    note: null,
    platforms: [],
    skippedPlatforms: [],
    levels: [],
    checkedDigest: null,
    tags: [],
  };
  try {
    const report = parse(await readReportText(context, file));
    const { image, platforms, checkedDigest } = report;
    const tags = report.tags.map(parseTag);
    const scope = { platforms, skippedPlatforms: skippedIn(report), levels: levelsIn(report) };
    Object.assign(entry, { image, ...scope, checkedDigest, tags: report.tags });
    if (report.result === "failed")
      return { entry: { ...entry, result: "failed" }, ...repeated(report, file, report.failOn ?? "error") };
    const pass = passOf(report, tags);
    const unverified = unverifiedIn(report, file);
    const note = noteOnPass(report, unverified);
    return { entry: { ...entry, result: "passed", note }, pass, ...repeated(report, file, "notice"), unverified };
  } catch (error) {
    context.signal.throwIfAborted();
    if (!(error instanceof GateError)) throw error;
    return { entry: { ...entry, note: error.message }, findings: [] };
  }
}

async function readReportText(context: RunContext, file: string): Promise<string> {
  try {
    enforce("reportSize", statSync(file).size, "it");
    return await readText(context, file);
  } catch (error) {
    // The caller names the file.
    throw new GateError(reasonOf(error instanceof Error && error.cause ? error.cause : error));
  }
}

function parse(content: string): Parsed {
  if (!content.trim()) throw new GateError("the file is empty");
  const document = asObject(parseJson(content, "it"));
  if (!isReport(document)) throw new GateError("it is not a JSON report of imagegate");
  if (isReportOfPush(document)) throw new GateError("it is the report of a push. Give the reports of the checks");
  if (Number(document.version) > 1) throw new GateError("it was written by a newer imagegate. Push with that version");
  if (!("checkedDigest" in document)) {
    throw new GateError(
      "it has no checkedDigest, so an older imagegate wrote it. Check the image again with this version",
    );
  }
  const { data, error } = REPORT.safeParse(document);
  if (data) return data;
  const [issue] = error.issues;
  throw new GateError(`its field ${issue?.path.join(".")} is damaged (${issue?.message}). Check the image again`);
}

function levelsIn({ checks }: Parsed): Level[] {
  return LEVELS.filter((level) => checks.some((check) => check.level === level && check.status !== "skipped"));
}

/** The platforms that `skip-platforms` named. */
function skippedIn({ checks }: Parsed): string[] {
  return checks.filter(isSkippedPlatform).flatMap(({ platform }) => platform ?? []);
}

/** Stored reports mark it in no other way. */
function isSkippedPlatform({ platform, name, status }: z.infer<typeof CHECK>): boolean {
  return status === "skipped" && name === `platform ${platform}`;
}

function passOf(report: Parsed, tags: Tag[]): PassedCheck {
  const { result, exitCode, error, checkedDigest, source, failOn, baseline } = report;
  if (result !== "passed" || exitCode !== EXIT.passed || error !== null) {
    throw new GateError(`its check did not end in a pass: ${error ?? `the exit code was ${exitCode}`}`);
  }
  if (!checkedDigest || !source) throw new GateError("it does not say which image was checked. Check the image again");
  // An empty `tags`, as from a failed metadata step, would otherwise leave this image out of the release.
  if (tags.length === 0) throw new GateError("it names no tags. Give tags to its check");
  return { identity: { checkedDigest, source }, tags, failOn: failOn ?? "error", baseline, ...namesIn(report) };
}

/** A report that passed with an error had `ignore` or `fail-on: never`, and the push keeps to that decision. */
function namesIn({ namedImages, findings }: Parsed): Pick<PassedCheck, "named" | "warned"> {
  const found = findings.filter(({ rule }) => rule === "workload-image");
  const accepted = new Set(
    found.filter(({ severity, ignored }) => ignored || severity === "error").map(({ path }) => path),
  );
  return { named: namedImages.filter(({ name }) => !accepted.has(name)), warned: found.map(({ path }) => path) };
}

function noteOnPass({ findings, omitted, failOn }: Parsed, unverified: Check[]): string | null {
  const amountOf = (level: Severity): number =>
    findings.filter(({ severity, ignored }) => severity === level && !ignored).length + omitted[level];
  const [errors, warnings] = [amountOf("error"), amountOf("warning")];
  const parts = [
    errors > 0 && `it has ${count(errors, "error")}, but was checked with fail-on: ${failOn}`,
    warnings > 0 && count(warnings, "warning"),
    unverified.length > 0 && `${count(unverified.length, "check")} not verified`,
  ];
  return parts.filter(Boolean).join("; ") || null;
}

/** The findings of `lowest` severity and above. A report lists the most severe first. */
function repeated(report: Parsed, file: string, lowest: FailOn): Pick<CheckReport, "findings" | "omitted"> {
  const counts = (severity: Severity): boolean => FAIL_ON.indexOf(severity) <= FAIL_ON.indexOf(lowest);
  const all = report.findings.filter(({ severity, ignored }) => !ignored && counts(severity));
  const omitted = { error: 0, warning: 0, notice: 0 };
  for (const severity of ["error", "warning", "notice"] as const) {
    const cut = all.slice(MOST_FINDINGS_REPEATED).filter((finding) => finding.severity === severity);
    if (counts(severity)) omitted[severity] = cut.length + report.omitted[severity];
  }
  const findings = all
    .slice(0, MOST_FINDINGS_REPEATED)
    .map(({ ignored: _, ...finding }) => ({ ...finding, neededBy: [`${report.image} (${file})`] }));
  return { findings, omitted };
}

/** A platform of `skip-platforms` is left out: the report's entry names it. */
function unverifiedIn({ checks }: Parsed, file: string): Check[] {
  return checks
    .filter(
      (check) =>
        (check.status === "skipped" || !check.verified) && check.status !== "failed" && !isSkippedPlatform(check),
    )
    .map(({ platform, name, status, note }) => ({
      platform,
      name: `${name} (${file})`,
      ...(status === "skipped" ? { status, note: note ?? "it was skipped" } : { status: "passed" }),
      verified: false,
      reached: [],
      routes: [],
      findings: [],
    }));
}
