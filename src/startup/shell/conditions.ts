import { posix } from "node:path";
import type { TestBinaryExpression, TestExpression } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { FAILURE, isFilled, isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { checkAccess, inaccessibleDirectory, obstacle } from "../access/permissions.ts";
import { openForExec } from "../kernel/execve.ts";
import { checkWrite } from "../process/writes.ts";
import type { Expander } from "./expand.ts";
import { decided, type Flow } from "./flow.ts";
import { parameter } from "./parameters.ts";
import { escapePattern, matchesPattern } from "./pattern.ts";
import { matchRegex } from "./regex.ts";
import { failureAt, type Scope } from "./shell.ts";
import { ANY_VALUE, assign, type Cause, type State } from "./state.ts";

/** Undefined is "unknown". */
type Truth = boolean | undefined;

const not = (truth: Truth): Truth => (truth === undefined ? undefined : !truth);
const all = (truths: Truth[]): Truth =>
  truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;
const any = (truths: Truth[]): Truth => not(all(truths.map(not)));

const COMPARISONS: Record<string, (left: number, right: number) => boolean> = {
  "-eq": (left, right) => left === right,
  "-ne": (left, right) => left !== right,
  "-lt": (left, right) => left < right,
  "-le": (left, right) => left <= right,
  "-gt": (left, right) => left > right,
  "-ge": (left, right) => left >= right,
};

const isBinary = (operator = ""): boolean => /^(==?|!=|-(eq|ne|lt|le|gt|ge|nt|ot|ef)|[<>])$/.test(operator);

/** Evaluates `[`, `test` and `[[`, as far as the values and the image decide them. */
export class Condition {
  private readonly causes: Cause[] = [];

  constructor(
    private readonly state: State,
    private readonly scope: Scope,
    private readonly position: number,
  ) {}

  ofArguments(args: string[], causes: readonly Cause[] = []): Flow {
    const truth = args.some((arg) => arg.includes(UNKNOWN_WORDS)) ? undefined : this.test(args);
    return decided(this.state, truth, [...causes, ...this.causes]);
  }

  ofExpression(expression: TestExpression, expander: Expander): Flow {
    const truth = this.evaluate(expression, expander);
    return decided(expander.state, truth, [...expander.causes, ...this.causes]);
  }

  private test(args: string[]): Truth {
    const [first = "", second = "", third = ""] = args;
    if (args.length <= 1) return isFilled(first);
    if (args.length === 3 && isBinary(second)) {
      // To dash, == is an error, and an error is false.
      return second === "==" && this.scope.shell.dialect.kind === "dash" ? undefined : compare(first, second, third);
    }
    if (args.length === 2) return first === "!" ? not(isFilled(second)) : this.unary(first, second);
    if (args.includes("(") || args.length > 40) return undefined;
    for (const [operator, combine] of [
      ["-o", any],
      ["-a", all],
    ] as const) {
      const at = args.findIndex(
        (arg, index) =>
          arg === operator &&
          index > 0 &&
          index < args.length - 1 &&
          !isBinary(args[index - 1]) &&
          !isBinary(args[index + 1]),
      );
      if (at > 0) return combine([this.test(args.slice(0, at)), this.test(args.slice(at + 1))]);
    }
    return first === "!" ? not(this.test(args.slice(1))) : undefined;
  }

  private evaluate(node: TestExpression, expander: Expander): Truth {
    const inner = (operand: TestExpression): Truth => this.scope.shell.nested(() => this.evaluate(operand, expander));
    switch (node.type) {
      case "TestGroup":
        return inner(node.expression);
      case "TestNot":
        return node.negations.reduce(not, inner(node.operand));
      case "TestLogical": {
        const truths = new Set<Truth>();
        const decisive = node.operator === "||";
        for (const operand of node.operands) {
          if (truths.has(decisive)) break;
          truths.add(truths.has(undefined) ? expander.conditionally(() => inner(operand)) : inner(operand));
        }
        return (decisive ? any : all)([...truths]);
      }
      case "TestUnary":
        return this.unary(node.operator, expander.text(node.operand));
      case "TestBinary":
        return this.binary(node, expander);
    }
  }

  private binary({ left, operator, right, pos }: TestBinaryExpression, expander: Expander): Truth {
    const text = expander.text(left);
    const ignoresCase = expander.state.options.has("nocasematch");
    if (operator === "=~") {
      this.scope.shell.step(5);
      const groups = matchRegex(expander.regex(right), text, ignoresCase ? "i" : "");
      expander.state = assign(expander.state, "BASH_REMATCH", groups === undefined ? ANY_VALUE : (groups ?? []));
      return groups === undefined ? undefined : groups !== null;
    }
    if (/^(==?|!=)$/.test(operator)) {
      const pattern = expander.pattern(right);
      if (text === FAILURE) return compare(text, operator, pattern);
      const matches = ignoresCase
        ? matchesPattern(pattern.toLowerCase(), text.toLowerCase())
        : matchesPattern(pattern, text);
      return operator === "!=" ? not(matches) : matches;
    }
    // Here the operands of -eq and similar operators are arithmetic.
    const number = (operand: string): string =>
      COMPARISONS[operator] && isKnown(operand)
        ? (expander.arithmetic(operand.replace(/[$`"]/g, "?"), pos)?.toString() ?? operand)
        : operand;
    return compare(number(text), operator, number(expander.text(right)));
  }

  private unary(operator: string, operand: string): Truth {
    if (operator === "-n") return isFilled(operand);
    if (operator === "-z") return not(isFilled(operand));
    if (operator === "-v" && /^\w+$/.test(operand)) {
      const value = parameter(operand, this.state, this.scope);
      this.causes.push(...(value.causes ?? []));
      return value.length === 0 ? false : isKnown(value[0] ?? "") || isFilled(value[0] ?? "");
    }
    if (!/^-[edfhLrswxSpO]$/.test(operator)) return undefined;
    return operand === "" ? false : this.file(operator, operand);
  }

  private file(operator: string, operand: string): Truth {
    const { shell } = this.scope;
    const process = shell.at(this.state);
    const refuse = (fault: Fault): false => {
      this.causes.push(failureAt(this.scope, this.position, [fault], true));
      return false;
    };
    shell.probed.add(operand);
    const lookup = process.view.lookup(operand, { cwd: process.cwd, follow: !/[hL]/.test(operator) });
    if (lookup.status === "unknown") return undefined;
    const isOnlyMade =
      process.world.mayBeMade(lookup.path) &&
      process.subject.viewOf(process.container).lookup(lookup.path).status === "missing";
    if (isOnlyMade) return operator === "-f" ? false : undefined;
    const isMissing = lookup.status === "missing";
    if (!isMissing && /[rwxO]/.test(operator) && process.isAccessUnknown(lookup.path)) return undefined;
    if (isMissing && (this.state.isOpaque || process.mayAppear(lookup.path, operator === "-x"))) return undefined;

    if (operator === "-x" && (isMissing || lookup.node.type !== "directory")) {
      const file = openForExec(operand, lookup, process);
      return !file || !("rule" in file) || refuse(file);
    }
    if (isMissing) {
      this.causes.push({ kind: "file", name: posix.normalize(lookup.path) });
      return false;
    }
    const { node } = lookup;
    if (inaccessibleDirectory(process, lookup)) return false;
    if (operator === "-x") return !obstacle(process, "execute", lookup);
    if (operator === "-O") return process.user.uid === undefined ? undefined : node.uid === process.user.uid;
    if (operator === "-r") {
      const fault = checkAccess(process, "read", operand, lookup);
      return !fault || refuse(fault);
    }
    if (operator === "-w") {
      const fault = checkWrite(operand, "content", process);
      return fault
        ? refuse(fault)
        : (process.world.premises.isExact && !obstacle(process, "write", lookup)) || undefined;
    }
    // A program may have filled a file that the image has empty.
    if (operator === "-s")
      return node.type !== "file" || node.size > 0 || (process.mayAppear(lookup.path, false) && undefined);
    if (/[Sp]/.test(operator)) return node.type === "special" && undefined;
    return (
      operator === "-e" || node.type === (operator === "-f" ? "file" : operator === "-d" ? "directory" : "symlink")
    );
  }
}

function compare(left: string, operator: string, right: string): Truth {
  const isFailureAgainstZero = [left, right].includes(FAILURE) && [left, right].includes("0");
  const [a = "", b = ""] = [left, right].map((text) => (isFailureAgainstZero && text === FAILURE ? "1" : text));
  if (/^(==?|!=)$/.test(operator)) {
    const isEqual = isKnown(a + b)
      ? a === b
      : isKnown(a)
        ? matchesPattern(escapePattern(a), b)
        : matchesPattern(escapePattern(b), a);
    return operator === "!=" ? not(isEqual) : isEqual;
  }
  return /^\s*-?\d+\s+-?\d+\s*$/.test(`${a} ${b}`) ? COMPARISONS[operator]?.(Number(a), Number(b)) : undefined;
}
