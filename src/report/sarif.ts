import { createHash } from "node:crypto";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { type Finding, RULES } from "../domain/findings.ts";
import { VERSION } from "../foundation/version.ts";
import { json, printable } from "./escape.ts";
import type { Report } from "./model.ts";
import { linesOf } from "./outline.ts";

const LEVELS = { error: "error", warning: "warning", notice: "note" };

/** SARIF 2.1.0. */
export function renderSarif(report: Report): string {
  const rules = Object.entries(RULES).map(([id, text]) => ({ id, shortDescription: { text } }));
  const notifications = report.error === null ? [] : [{ level: "error", message: { text: plain(report.error) } }];
  return json({
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "imagegate", version: VERSION, rules } },
        invocations: [
          {
            executionSuccessful: report.error === null,
            exitCode: report.exitCode,
            toolExecutionNotifications: notifications,
          },
        ],
        // GitHub ignores suppressions, and would open an alert for each ignored finding.
        results: report.findings.filter(({ ignored }) => !ignored).map(toResult),
      },
    ],
  });
}

function toResult(finding: Finding): object {
  const { rule, severity, platform, path, subject, source } = finding;
  const lines = linesOf({ ...finding, platforms: platform ? [platform] : [] });
  // Code scanning rejects a result without a file, so a path of the image is placed under "image/".
  const physicalLocation = source
    ? { artifactLocation: { uri: toUri(source.file) }, region: { startLine: source.line } }
    : { artifactLocation: { uri: toUri(`image/${path.replace(/^\/+/, "").replace(/(?<=^|\/)\.\.(?=\/|$)/g, "_")}`) } };
  return {
    ruleId: rule,
    level: LEVELS[severity],
    message: { text: lines.map(plain).join("\n") },
    locations: [{ physicalLocation, logicalLocations: [{ fullyQualifiedName: printable(path), kind: "resource" }] }],
    partialFingerprints: {
      "imagegate/v1": createHash("sha256")
        .update(JSON.stringify([rule, platform, path, subject]))
        .digest("hex"),
    },
    properties: { platform, path, subject },
  };
}

/** In a SARIF message, brackets make a link and braces a placeholder. */
function plain(text: string): string {
  return printable(text)
    .replace(/[\\[\]]/g, "\\$&")
    .replace(/[{}]/g, "$&$&");
}

function toUri(file: string): string {
  if (isAbsolute(file)) return pathToFileURL(file).href;
  return file
    .split("/")
    .map((name) => encodeURIComponent(Buffer.from(name).toString()))
    .join("/");
}
