import { type ArithmeticExpression, parse } from "unbash";
import { isKnown } from "../../domain/unknown.ts";

/** Undefined is "unknown". */
type Result = number | undefined;

export interface Variables {
  get(name: string): string;
  set(name: string, value: Result): void;
}

const OPERATORS: Record<string, (left: number, right: number) => number | boolean> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => Math.trunc(a / b),
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "&": (a, b) => Number(BigInt(a) & BigInt(b)),
  "|": (a, b) => Number(BigInt(a) | BigInt(b)),
  "^": (a, b) => Number(BigInt(a) ^ BigInt(b)),
  ",": (_, b) => b,
};

const ASSIGNS = /[^=!<>]=(?!=)|\+\+|--|<<=|>>=/;
const LONGEST = 500;

/** Evaluates an expression whose parameters are already expanded. */
export function calculate(text: string, variables: Variables): Result {
  if (/^\s*(-?\d+)?\s*$/.test(text)) return toNumber(text);
  const { commands, errors } =
    text.length <= LONGEST && isKnown(text) ? parse(`((${text}))`) : { commands: [], errors: [] };
  const command = commands[0]?.command;
  if (command?.type === "ArithmeticCommand" && command.expression && !errors?.length)
    return evaluate(command.expression, variables);
  return giveUp(text, variables);
}

/** Whatever the text may assign is no longer known. */
function giveUp(text: string, variables: Variables): undefined {
  if (ASSIGNS.test(text)) for (const name of new Set(text.match(/[A-Za-z_]\w*/g))) variables.set(name, undefined);
}

function toNumber(text: string): Result {
  const number = /^\s*(-?[1-9]\d*|0|0x[\da-f]+|)\s*$/i.test(text) ? Number(text) : Number.NaN;
  return Number.isSafeInteger(number) ? number : undefined;
}

function evaluate(node: ArithmeticExpression, variables: Variables): Result {
  const compute = (part: ArithmeticExpression): Result => evaluate(part, variables);
  const store = (target: ArithmeticExpression, value: Result): Result => {
    const [name, index] = target.type === "ArithmeticWord" ? target.value.split("[") : [];
    if (name) variables.set(name, index === undefined ? value : undefined);
    return value;
  };
  // What is evaluated only on some paths may or may not assign.
  const maybe = (part: ArithmeticExpression): Result =>
    evaluate(part, { get: variables.get, set: (name) => variables.set(name, undefined) });

  switch (node.type) {
    case "ArithmeticWord":
      if (/^[A-Za-z_]\w*$/.test(node.value)) return toNumber(variables.get(node.value));
      return toNumber(node.value) ?? giveUp(node.value, variables);
    case "ArithmeticGroup":
      return compute(node.expression);
    case "ArithmeticTernary": {
      const test = compute(node.test);
      if (test !== undefined) return compute(test ? node.consequent : node.alternate);
      const [one, other] = [node.consequent, node.alternate].map(maybe);
      return one === other ? one : undefined;
    }
    case "ArithmeticUnary": {
      const { operator, operand, prefix } = node;
      const value = compute(operand);
      if (operator === "++" || operator === "--") {
        const next = store(operand, apply(operator.charAt(0), value, 1));
        return prefix ? next : value;
      }
      return operator === "!" ? apply("==", value, 0) : apply(operator, 0, value);
    }
    case "ArithmeticBinary": {
      const { operator, left, right } = node;
      if (operator === "=") return store(left, compute(right));
      const first = compute(left);
      if (operator === "&&" || operator === "||") {
        const decisive = Number(operator === "||");
        const truth = apply("!=", first, 0);
        if (truth === decisive) return decisive;
        const second = apply("!=", (truth === undefined ? maybe : compute)(right), 0);
        return truth !== undefined || second === decisive ? second : undefined;
      }
      const isAssignment = operator.endsWith("=") && !Object.hasOwn(OPERATORS, operator);
      const value = apply(isAssignment ? operator.slice(0, -1) : operator, first, compute(right));
      return isAssignment ? store(left, value) : value;
    }
    default:
      return undefined;
  }
}

function apply(operator: string, left: Result, right: Result): Result {
  const value = left === undefined || right === undefined ? Number.NaN : Number(OPERATORS[operator]?.(left, right));
  return Number.isSafeInteger(value) ? value + 0 : undefined;
}
