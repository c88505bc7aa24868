import type { Container } from "../../domain/container.ts";
import type { Need } from "../../domain/results.ts";
import type { FileTree } from "../../filesystem/tree.ts";
import type { Requirement, TextExpectation } from "../model.ts";
import { compilePattern } from "../pattern.ts";
import type { Fields } from "./fields.ts";

/** One container-structure-test file. */
export interface Suite {
  root: Fields;
  isVersion2: boolean;
  /** Filled while the tests are read. */
  leftOut: Requirement[];
}

/** The platform that a suite is applied to. */
export interface Target {
  /** The image's own variables. */
  env: ReadonlyMap<string, string>;
  /** With the file's globalEnvVars, which are expanded against the image's. */
  globals: Map<string, string>;
  container: Container;
  tree: FileTree;
  volumes: string[];
}

/** A test is parsed first, so that a bad file is reported early. It is applied to each platform later. */
export type Test = (target: Target) => Requirement[];

/** Go's os.Expand: one pass, no escape, and an unset name is empty. */
export function substitute(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(
    /\$(?:\{([^}]*)\}|([*#$@!?\d-])|(\w+))/g,
    (_, braced, special, bare) => variables.get(braced ?? special ?? bare) ?? "",
  );
}

export function needOf(test: Fields): Need {
  return { by: `structure test "${test.text("name")}"`, source: test.source };
}

export function patternsOf(test: Fields, expected: string, excluded: string): TextExpectation {
  return { matches: test.texts(expected).map(compilePattern), notMatches: test.texts(excluded).map(compilePattern) };
}

/** Schema 2.0.0 counts an invalid test as failed; 1.0.0 leaves it out, which is a notice. */
export function invalid(
  suite: Suite,
  test: Fields,
  rule: Requirement<"impossible">["rule"],
  why: string,
): Test | undefined {
  const need = needOf(test);
  if (suite.isVersion2) return () => [{ kind: "impossible", name: need.by, need, rule, why }];
  suite.leftOut.push({ kind: "impossible", name: need.by, need, rule: "undecided", why });
  return undefined;
}
