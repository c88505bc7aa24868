import type * as z from "zod";
import type { Item } from "../../documents/item.ts";
import type { GateError } from "../../foundation/errors.ts";
import { asArray, asObject } from "../../foundation/json.ts";
import { didYouMean, someOf } from "../../foundation/wording.ts";
import { jsonSchema } from "./schema.ts";

type Issue = z.core.$ZodIssue;

const NOUNS: Record<string, string> = {
  array: "a list",
  object: "a mapping",
  record: "a mapping",
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  null: "null",
};

/** Picks the one problem to report. An unknown key usually explains the missing one beside it. */
export function explainIssues(root: Item, issues: Issue[]): GateError {
  const all = issues.flatMap(narrow);
  const issue = (all.find(({ path }) => path[0] === "version") ??
    all.find(({ code }) => code === "unrecognized_keys") ??
    all[0]) as Issue;
  let [item, depth] = [root, 0];
  for (const key of issue.path) {
    const child = typeof key === "number" ? item.list?.[key] : item.map?.get(String(key));
    if (!child) break;
    [item, depth] = [child, depth + 1];
  }
  const where =
    issue.path
      .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
      .join("")
      .slice(1) || "the file";

  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    const known = keysAt(jsonSchema(), issue.path).filter((name) => name !== "$schema");
    const advice = didYouMean(key, known) || ` The keys here are: ${known.join(", ")}.`;
    return item.problem(
      `unknown key "${key}"${issue.path.length > 0 ? ` in ${where}` : ""}.${advice}`,
      item.map?.get(key)?.keySource,
    );
  }
  if (issue.path[0] === "version") {
    const hint = root.get("schemaVersion")
      ? " This looks like a container-structure-test file: give it as structure-tests."
      : "";
    const said =
      depth > 0
        ? `version must be the number 1, not ${JSON.stringify(item.toJs())}.`
        : "the file must contain version: 1.";
    return item.problem(said + hint, item.keySource);
  }
  return item.problem(`${where} ${depth < issue.path.length ? "is required" : describe(issue, item)}`, item.keySource);
}

/** In a union, only the errors of the alternative with the right type are useful. */
function narrow(issue: Issue): Issue[] {
  if (issue.code !== "invalid_union") return [issue];
  const isWrongShape = (each: Issue): boolean =>
    each.path.length === 0 && (each.code === "invalid_type" || each.code === "invalid_union");
  const fitting = issue.errors.find((errors) => !errors.some(isWrongShape));
  return fitting ? fitting.map((each) => ({ ...each, path: [...issue.path, ...each.path] })).flatMap(narrow) : [issue];
}

function describe(issue: Issue, item: Item): string {
  const shapes = (each: Issue): string[] =>
    each.code === "invalid_union"
      ? each.errors.flat().flatMap(shapes)
      : each.code === "invalid_type"
        ? [NOUNS[each.expected] ?? each.expected]
        : [];
  const actual = item.list ? "a list" : item.map ? "a mapping" : item.isNull ? "empty" : JSON.stringify(item.toJs());
  const allowed = [...new Set(shapes(issue))];
  if (allowed.length > 0) return `must be ${allowed.join(allowed.length > 2 ? ", " : " or ")}, not ${actual}`;
  if (issue.code === "invalid_value") {
    const values = issue.values.map(String);
    return `cannot be ${actual}.${didYouMean(item.text ?? "", values) || ` It must be one of: ${someOf(values, 30)}.`}`;
  }
  if (issue.code === "too_small") return issue.origin === "number" ? `is too small: ${actual}` : "must not be empty";
  return issue.code === "too_big" ? `must be at most ${issue.maximum}` : issue.message;
}

function keysAt(schema: unknown, path: PropertyKey[]): string[] {
  const { anyOf, properties, items, additionalProperties } = asObject(schema);
  if (anyOf) return asArray(anyOf).flatMap((each) => keysAt(each, path));
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(asObject(properties));
  return keysAt(typeof key === "number" ? items : (asObject(properties)[String(key)] ?? additionalProperties), rest);
}
