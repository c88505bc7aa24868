import type { ParameterExpansionPart, Word } from "unbash";
import { FILLED, isFilled, isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { entryOf, keysOf } from "./associative.ts";
import { describeShell, isForeignExpansion, USE_BASH } from "./dialect.ts";
import { type Expander, partsOf } from "./expand.ts";
import type { Piece } from "./fields.ts";
import { elementAt, lengthOf, namesStartingWith } from "./parameters.ts";
import { removePattern, replacePattern } from "./pattern.ts";
import { ANY_VALUE, assign, scalar, type Value, withCauses } from "./state.ts";

type Operation<Type> = Extract<ParameterExpansionPart["operation"], { type: Type }>;

interface Selection {
  name: string;
  value: Value;
  /** @ or * for all elements. */
  selector: string;
}

const isList = ({ selector }: Selection): boolean => selector === "@" || selector === "*";

/** `${…}` in all its forms. */
export function expandParameter(part: ParameterExpansionPart, expander: Expander, isQuoted: boolean): Piece[] {
  const { operation, prefix } = part;
  const one = (text: string): Piece[] => expander.spread([text], undefined, isQuoted);
  if (isRefused(part, expander)) return one(UNKNOWN);
  if (operation?.type === "Names")
    return expander.spread(namesStartingWith(part.parameter, expander.state), operation.operator, isQuoted);

  const before = expander.causes.length;
  const selection = select(part, expander);
  if (operation?.type === "Default") return withDefault(selection, operation, expander, isQuoted, before);
  const { name, selector } = selection;
  const value = isList(selection) ? selection.value : expander.checkSet(name, selection.value);
  if (prefix === "#")
    return one(isList(selection) ? lengthOf(value) : isKnown(scalar(value)) ? String(scalar(value).length) : UNKNOWN);
  if (operation?.type === "Slice") return expander.spread(slice(selection, operation, expander), selector, isQuoted);
  const change = operation ? changeOf(operation, expander) : undefined;
  const changed = change ? value.map((text) => (text === UNKNOWN_WORDS ? text : change(text))) : value;
  return expander.spread(changed, selector, isQuoted);
}

function isRefused(part: ParameterExpansionPart, expander: Expander): boolean {
  const { shell, script } = expander.scope;
  const isInvalid = /^\$\{(\{|[A-Za-z_]\w*[. ])/.test(part.text);
  if (!isInvalid && !isForeignExpansion(shell.dialect, part)) return false;
  expander.fault ??= {
    rule: "script-syntax",
    severity: "error",
    path: script.name,
    distinct: part.text,
    message: `${describeShell(shell.dialect)} stops at ${part.text} in ${script.name} with "bad substitution"`,
    hint: isInvalid ? "correct it, or quote it with ' if it is meant for another tool" : USE_BASH,
  };
  return true;
}

function select({ parameter: written, prefix, index }: ParameterExpansionPart, expander: Expander): Selection {
  const isAll = index?.text === "@" || index?.text === "*";
  if (prefix === "!" && isAll) {
    const array = expander.read(written);
    const value = array.includes(UNKNOWN_WORDS)
      ? ANY_VALUE
      : (keysOf(expander.state, written) ?? array.map((_, at) => String(at)));
    return { name: "", value, selector: index.text };
  }
  const name = prefix === "!" && written ? scalar(expander.read(written)) : written;
  const value = (prefix === "!" && index) || !/^(\w+|[@*#?$!-])$/.test(name) ? ANY_VALUE : expander.read(name);
  if (!index || isAll) return { name, value, selector: index?.text ?? name };
  if (keysOf(expander.state, name))
    return { name: "", value: entryOf(expander.state, name, expander.text(index)), selector: "" };
  const at = value[0] === UNKNOWN_WORDS ? undefined : expander.arithmetic(index.text, index.pos);
  return { name: "", value: at === undefined ? ANY_VALUE : elementAt(value, at), selector: "" };
}

/** What an operation does to each element. */
function changeOf(
  operation: NonNullable<ParameterExpansionPart["operation"]>,
  expander: Expander,
): (text: string) => string {
  if (operation.type === "Remove") {
    const pattern = expander.pattern(operation.operand);
    return (text) => removePattern(text, operation.operator, pattern);
  }
  if (operation.type === "Replace") {
    const [pattern, replacement] = [expander.pattern(operation.pattern), expander.text(operation.replacement)];
    return (text) => {
      expander.scope.shell.step(text.length / 20);
      return replacePattern(text, operation.operator, pattern, replacement);
    };
  }
  if (operation.type !== "CaseModification" || operation.operand?.text) return () => UNKNOWN;
  const { operator } = operation;
  const change = (text: string): string => (operator.startsWith("^") ? text.toUpperCase() : text.toLowerCase());
  return (text) => (operator.length === 2 ? change(text) : change(text.slice(0, 1)) + text.slice(1));
}

function slice(selection: Selection, { offset, length }: Operation<"Slice">, expander: Expander): Value {
  const [from, amount] = [offset, length].map((word) => (word ? expander.arithmetic(word.text, word.pos) : Infinity));
  if (from === undefined || amount === undefined) return ANY_VALUE;
  const { name, value, selector } = selection;
  const cut = <T extends string | Value>(whole: T): T => {
    const rest = whole.slice(from) as T;
    return rest.slice(0, amount) as T;
  };
  if (!isList(selection)) {
    const text = scalar(value);
    return [isKnown(from < 0 || amount < 0 ? text : text.slice(0, from + amount)) ? cut(text) : UNKNOWN];
  }
  const all = name === selector ? [expander.scope.shell.name, ...value] : value;
  return (from < 0 ? all : all.slice(0, amount === Infinity ? from : from + amount)).includes(UNKNOWN_WORDS)
    ? ANY_VALUE
    : cut(all);
}

/** `${name:-word}` and its variants. `before` is where this expansion's own causes begin. */
function withDefault(
  selection: Selection,
  { operator, operand }: Operation<"Default">,
  expander: Expander,
  isQuoted: boolean,
  before: number,
): Piece[] {
  const { name, value, selector } = selection;
  const one = (text: string): Piece[] => expander.spread([text], undefined, isQuoted);
  const text = isList(selection) ? value.join(" ") : scalar(value);
  const isSet =
    isFilled(text) || (operator.startsWith(":") ? isFilled(text) : isKnown(text) ? value.length > 0 : undefined);
  const isAlternative = operator.endsWith("+");
  if (operator.endsWith("?"))
    return expander.spread(isSet === false ? expander.require(name) : value, selector, isQuoted);
  if (isSet === !isAlternative) return expander.spread(value, selector, isQuoted);

  if (isSet === undefined) {
    const fallback = expander.conditionally(() => expander.text(operand));
    const result = !isAlternative && operator.startsWith(":") && isFilled(fallback) ? FILLED : UNKNOWN;
    if (operator.endsWith("=")) expander.state = assign(expander.state, name, [result]);
    return one(result);
  }
  const causes = expander.causes.splice(before);
  const pieces = operator.endsWith("=") ? one(expander.text(operand)) : operandOf(operand, expander, isQuoted);
  // With a default of its own, the result no longer comes from the variable being unset.
  if (pieces.every((piece) => piece.text === "")) expander.causes.push(...causes);
  if (operator.endsWith("=") && name)
    expander.state = assign(expander.state, name, withCauses([pieces[0]?.text ?? ""], expander.causes.slice(before)));
  return pieces;
}

/** Unquoted blanks in the operand of an unquoted expansion split it. */
function operandOf(word: Word, expander: Expander, isQuoted: boolean): Piece[] {
  if (word.text.startsWith("~")) return expander.pieces(word, isQuoted);
  return partsOf(word).flatMap((part): Piece[] =>
    part.type === "Literal" && !isQuoted && !part.text.includes("\\")
      ? [{ kind: "expanded", text: part.value }]
      : expander.part(part, isQuoted),
  );
}
