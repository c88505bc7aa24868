import type { TestExpression } from "unbash";
import { isKnown, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { closedDirectory, obstacle } from "../access/permissions.ts";
import { openForExec } from "../kernel/execve.ts";
import type { Expander } from "./expand.ts";
import { decided, FAILURE, type Flow } from "./flow.ts";
import { isFilled } from "./parameters.ts";
import { matchesPattern } from "./pattern.ts";
import { placed, type Scope, type Sighting } from "./shell.ts";
import type { State } from "./state.ts";

/** Undefined is "cannot tell". */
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
  private readonly causes: Sighting[] = [];
  private readonly absent: string[] = [];

  constructor(
    private readonly state: State,
    private readonly scope: Scope,
    private readonly position: number,
  ) {}

  ofArguments(args: string[]): Flow {
    return this.flow(this.state, args.some((arg) => arg.includes(UNKNOWN_WORDS)) ? undefined : this.test(args));
  }

  ofExpression(expression: TestExpression, expander: Expander): Flow {
    const truth = this.evaluate(expression, expander);
    return this.flow(expander.state, truth);
  }

  private flow(state: State, truth: Truth): Flow {
    return { ...decided(state, truth), causes: this.causes, absent: this.absent };
  }

  private test(args: string[]): Truth {
    const [first = "", second = "", third = ""] = args;
    if (args.length <= 1) return isFilled(first);
    if (args.length === 3 && isBinary(second)) {
      // To dash, == is an error, and an error is false.
      return second === "==" && this.scope.shell.dialect.kind === "dash"
        ? undefined
        : this.compare(first, second, third);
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
    switch (node.type) {
      case "TestGroup":
        return this.evaluate(node.expression, expander);
      case "TestNot":
        return node.negations.reduce(not, this.evaluate(node.operand, expander));
      case "TestLogical": {
        const truths: Truth[] = [];
        const decisive = node.operator === "||";
        for (const operand of node.operands)
          if (!truths.includes(decisive)) truths.push(this.evaluate(operand, expander));
        return (decisive ? any : all)(truths);
      }
      case "TestUnary":
        return this.unary(node.operator, expander.text(node.operand));
      case "TestBinary": {
        const left = expander.text(node.left);
        const [, beginning] = node.operator === "=~" ? (/^\^([\w/=-]+)(\.\*)?$/.exec(node.right.text) ?? []) : [];
        if (beginning && isKnown(left)) return left.startsWith(beginning);
        if (!/^(==?|!=)$/.test(node.operator)) return this.compare(left, node.operator, expander.text(node.right));
        const matches = expander.state.options.has("nocasematch")
          ? undefined
          : matchesPattern(expander.pattern(node.right), left);
        return node.operator === "!=" ? not(matches) : matches;
      }
    }
  }

  private compare(left: string, operator: string, right: string): Truth {
    const isFailureAgainstZero = [left, right].includes(FAILURE) && [left, right].includes("0");
    if (isFailureAgainstZero) this.causes.push(...this.state.causes);
    const [a = "", b = ""] = [left, right].map((text) => (isFailureAgainstZero && text === FAILURE ? "1" : text));
    if (!isKnown(a + b)) return undefined;
    if (/^(==?|!=)$/.test(operator)) return (a === b) === (operator !== "!=");
    return /^-?\d+ -?\d+$/.test(`${a} ${b}`) ? COMPARISONS[operator]?.(Number(a), Number(b)) : undefined;
  }

  private unary(operator: string, operand: string): Truth {
    if (operator === "-n") return isFilled(operand);
    if (operator === "-z") return not(isFilled(operand));
    if (!/^-[edfhLrsx]$/.test(operator)) return undefined;
    if (operand === "") return false;

    const { shell } = this.scope;
    const process = shell.child(this.state);
    shell.probed.add(operand);
    const lookup = process.view.lookup(operand, { cwd: process.cwd, follow: !/[hL]/.test(operator) });
    if (lookup.status === "unknown" || (/[rx]/.test(operator) && process.isUnsettled(lookup.path))) return undefined;
    if (lookup.status === "missing" && (this.state.isOpaque || process.mayAppear(lookup.path, operator === "-x")))
      return undefined;

    const node = lookup.status === "found" ? lookup.node : undefined;
    if (!node) this.absent.push(lookup.path);
    if (operator === "-x" && node?.type !== "directory") {
      const file = openForExec(operand, lookup, process);
      if (!file || !("rule" in file)) return true;
      this.causes.push(shell.sight(this.scope, [placed(this.scope, this.position, file)], { isGuarded: true }));
      return false;
    }
    if (!node || closedDirectory(process, lookup)) return false;
    if (operator === "-x" || operator === "-r")
      return !obstacle(process, operator === "-x" ? "execute" : "read", lookup);
    if (operator === "-s") return node.type !== "file" || node.size > 0;
    return (
      operator === "-e" || node.type === (operator === "-f" ? "file" : operator === "-d" ? "directory" : "symlink")
    );
  }
}
