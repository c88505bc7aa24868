import { posix } from "node:path";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Node } from "../../filesystem/nodes.ts";
import { isExecutable } from "../kernel/search-path.ts";
import type { Process } from "../process/process.ts";
import { matchesPattern } from "../shell/pattern.ts";

const MOST_WORDS = 200;
export const ACTION = /^-(print[0f]?|quit)$/;
const TYPES: Record<string, Node["type"]> = { f: "file", d: "directory", l: "symlink" };

/** Undefined where the answer is not known. */
type Test = (path: string, node: Node) => boolean | undefined;

interface Expression {
  test: Test;
  depths: { "-mindepth": number; "-maxdepth": number };
}

/** Reads plain tests, with `!`, `-o` and parentheses. Undefined for any other expression. */
export function parseExpression(expression: string[], process: Process): Expression | undefined {
  const depths = { "-mindepth": 0, "-maxdepth": Infinity };
  const rest = expression.toReversed();
  let isPlain = expression.length <= MOST_WORDS && expression.every(isKnown);

  const combine =
    (tests: Test[], decisive: boolean): Test =>
    (path, node) => {
      const results = tests.map((test) => test(path, node));
      return results.includes(decisive) ? decisive : results.includes(undefined) ? undefined : !decisive;
    };
  const alternatives = (isNested: boolean): Test => {
    const groups: Test[][] = [[]];
    while (isPlain && rest.length > 0 && rest.at(-1) !== ")") {
      if (/^-or?$/.test(rest.at(-1) ?? "") && rest.pop()) groups.push([]);
      else groups.at(-1)?.push(primary(isNested));
    }
    const ends = rest.pop() === ")";
    // An action after `a -o b` applies only to b.
    isPlain &&= ends === isNested && (isNested || groups.length === 1);
    return combine(
      groups.map((tests) => combine(tests, false)),
      true,
    );
  };
  const primary = (isNested: boolean): Test => {
    const word = rest.pop() ?? "";
    if (word === "(") return alternatives(true);
    if (word === "!" || word === "-not") {
      const test = primary(true);
      return (path, node) => {
        const passes = test(path, node);
        return passes === undefined ? undefined : !passes;
      };
    }
    const value = /^-(a|and|executable|print0?|quit)$/.test(word) ? "" : (rest.pop() ?? UNKNOWN);
    if (word === "-mindepth" || word === "-maxdepth") depths[word] = Number(value);
    // An action prints what the tests before it select, so no test may follow.
    const isFinalAction = ACTION.test(word) && !isNested && ACTION.test(rest.at(-1) ?? word);
    const isNeutral = isFinalAction || /^-(a|and|m(in|ax)depth)$/.test(word);
    const test = isNeutral ? () => true : testOf(word, value, process);
    isPlain &&= test !== undefined && isKnown(value);
    return test ?? (() => undefined);
  };
  const test = alternatives(false);
  return isPlain ? { test, depths } : undefined;
}

function testOf(name: string, value: string, process: Process): Test | undefined {
  switch (name) {
    case "-type":
      return (_, node) => (Object.hasOwn(TYPES, value) ? node.type === TYPES[value] : undefined);
    case "-name":
      return (path) => matchesPattern(value, posix.basename(path));
    case "-iname":
      return (path) => matchesPattern(value.toLowerCase(), posix.basename(path).toLowerCase());
    case "-path":
      return (path) => matchesPattern(value, path);
    case "-executable":
      return (path) => {
        const lookup = process.view.lookup(path, { cwd: process.cwd });
        return lookup.status === "found" && isExecutable(process, { lookup });
      };
    default:
      return undefined;
  }
}
