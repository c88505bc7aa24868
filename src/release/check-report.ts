import { statSync } from "node:fs";
import * as z from "zod";
import { readText } from "../documents/text.ts";
import { type Finding, RULES, type Rule } from "../domain/findings.ts";
import type { RunContext } from "../foundation/context.ts";
import { GateError, reasonOf } from "../foundation/errors.ts";
import { asObject, parseJson } from "../foundation/json.ts";
import { enforce } from "../foundation/limits.ts";
import { count, shorten } from "../foundation/wording.ts";
import type { Identity } from "../image/identity.ts";
import { isDigest } from "../oci/digest.ts";
import { parseTag, type Tag } from "../oci/reference.ts";
import { FAIL_ON, type FailOn } from "../options/options.ts";
import { EXIT, type ReleasedImage } from "../report/model.ts";
import { isReport, isReportOfPush } from "./report-files.ts";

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
  checks: z.array(z.object({ platform: text.nullable(), name: text, status: z.string() })),
  findings: z.array(FINDING),
  omitted: z.object({ error: z.number() }),
});

type Parsed = z.infer<typeof REPORT>;

/** What a report that passed allows. */
export interface Pass {
  identity: Identity;
  tags: Tag[];
  failOn: FailOn;
  hasBaseline: boolean;
}

export interface CheckReport {
  /** Its line in the release's report. */
  entry: ReleasedImage;
  pass?: Pass;
  /** Why it was blocked. */
  findings: Finding[];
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
    checkedDigest: null,
    tags: [],
  };
  try {
    const report = parse(await readReportText(context, file));
    const { image, platforms, checkedDigest } = report;
    const tags = report.tags.map(parseTag);
    Object.assign(entry, { image, platforms, skippedPlatforms: skippedIn(report), checkedDigest, tags: report.tags });
    if (report.result === "failed") return { entry: { ...entry, result: "failed" }, findings: reasonsOf(report, file) };
    const pass = passOf(report, tags);
    return { entry: { ...entry, result: "passed", note: noteOnPass(report) }, pass, findings: [] };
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

/** The platforms that `skip-platforms` named. */
function skippedIn({ checks }: Parsed): string[] {
  return checks.flatMap(({ platform, name, status }) =>
    platform && status === "skipped" && name === `platform ${platform}` ? [platform] : [],
  );
}

function passOf(report: Parsed, tags: Tag[]): Pass {
  const { result, exitCode, error, checkedDigest, source, failOn, baseline } = report;
  if (result !== "passed" || exitCode !== EXIT.passed || error !== null) {
    throw new GateError(`its check did not end in a pass: ${error ?? `the exit code was ${exitCode}`}`);
  }
  if (!checkedDigest || !source) throw new GateError("it does not say which image was checked. Check the image again");
  // An empty `tags`, as from a failed metadata step, would otherwise leave this image out of the release.
  if (tags.length === 0) throw new GateError("it names no tags. Give tags to the check, or leave this report out");
  return { identity: { checkedDigest, source }, tags, failOn: failOn ?? "error", hasBaseline: baseline !== null };
}

function noteOnPass({ findings, omitted, failOn }: Parsed): string | null {
  const errors = findings.filter(({ severity, ignored }) => severity === "error" && !ignored).length + omitted.error;
  return errors > 0 ? `it has ${count(errors, "error")}, but was checked with fail-on: ${failOn}` : null;
}

function reasonsOf({ findings, failOn, image }: Parsed, file: string): Finding[] {
  const blocks = (severity: FailOn): boolean => FAIL_ON.indexOf(severity) <= FAIL_ON.indexOf(failOn ?? "error");
  return findings
    .filter(({ severity, ignored }) => !ignored && blocks(severity))
    .slice(0, MOST_FINDINGS_REPEATED)
    .map(({ ignored: _, ...finding }) => ({ ...finding, neededBy: [`${image} (${file})`] }));
}
