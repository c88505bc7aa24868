import type { Fault } from "../domain/findings.ts";
import type { ImageConfig } from "../image/config.ts";
import type { ConfigExpectation, ValueExpectation } from "../requirements/model.ts";
import { matches } from "./patterns.ts";

type Difference = [field: string, subject: string | undefined, message: string];

const quote = (value: unknown): string => JSON.stringify(value);

export function checkConfig(config: ImageConfig, expect: ConfigExpectation): Fault[] {
  const exposes = (port: string): boolean =>
    config.ports.some((each) => each === port || `${each}/tcp` === port || each.split("/")[0] === port);
  const differences = [
    ...unequal("entrypoint", config.entrypoint, expect.entrypoint),
    ...unequal("cmd", config.cmd, expect.cmd),
    ...unequal("user", config.user, expect.user),
    ...unequal("workdir", config.workingDir, expect.workdir),
    ...valueDifferences("env", "the variable", config.env, expect.env),
    ...valueDifferences("labels", "the label", config.labels, expect.labels),
    ...memberDifferences("ports", "exposed", exposes, expect.ports),
    ...memberDifferences("volumes", "a volume", (path) => config.volumes.includes(path), expect.volumes),
    ...healthcheckDifferences(config, expect),
  ];
  return differences.map(([path, subject, message]) => ({
    rule: "config-mismatch",
    severity: "error",
    path,
    ...(subject !== undefined && { subject }),
    distinct: message,
    message,
    hint: "correct the Dockerfile, or the rule if the change is intended",
  }));
}

function unequal<T>(field: string, actual: T, expected: T | undefined): Difference[] {
  if (expected === undefined || quote(actual) === quote(expected)) return [];
  return [[field, undefined, `the image's ${field} is ${quote(actual)}, not ${quote(expected)}`]];
}

function* valueDifferences(
  field: string,
  noun: string,
  actual: ReadonlyMap<string, string>,
  expected: [string, ValueExpectation][] = [],
): Iterable<Difference> {
  for (const [key, wanted] of expected) {
    const value = actual.get(key);
    const differs = (how: string): Difference => [field, key, `${noun} ${key} ${how}`];
    // A forbidden value is probably a secret, so it is not shown.
    if (wanted === null) {
      if (value !== undefined) yield differs("is set, and must not be");
    } else if (value === undefined) yield differs("is not set");
    else if (typeof wanted === "string") {
      if (value !== wanted) yield differs(`is ${quote(value)}, not ${quote(wanted)}`);
    } else if (!matches(wanted, value)) yield differs(`is ${quote(value)}, which does not match /${wanted.text}/`);
  }
}

function memberDifferences(
  field: string,
  state: string,
  has: (item: string) => boolean,
  expected: [string, boolean][] = [],
): Difference[] {
  return expected
    .filter(([item, wanted]) => has(item) !== wanted)
    .map(([item, wanted]) => [field, item, `${item} is ${wanted ? `not ${state}` : `${state}, and must not be`}`]);
}

function healthcheckDifferences(config: ImageConfig, { healthcheck }: ConfigExpectation): Difference[] {
  const command = config.healthcheck[0] === "NONE" ? [] : config.healthcheck.slice(1);
  if (typeof healthcheck !== "boolean") return unequal("healthcheck", command, healthcheck);
  if (healthcheck === command.length > 0) return [];
  return [
    [
      "healthcheck",
      undefined,
      healthcheck ? "the image has no HEALTHCHECK" : "the image has a HEALTHCHECK, and must not have one",
    ],
  ];
}
