import type { ParameterExpansionPart, ParsedScript, Word, WordPart } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { isKnown, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { describeShell, isForeignExpansion, USE_BASH } from "./dialect.ts";
import { type Piece, toFields } from "./fields.ts";
import type { Flow } from "./flow.ts";
import { elementAt, isFilled, LIKELY, lengthOf, parameter } from "./parameters.ts";
import { escapePattern, removePattern } from "./pattern.ts";
import type { Scope } from "./shell.ts";
import { assign, forgetVariables, type State, scalar, type Value } from "./state.ts";
import { inSubshell } from "./subshell.ts";

/** Expands the words of one command. Expansion can assign, run commands and fail, so it carries that along. */
export class Expander {
  /** How the last command substitution ended. */
  substitution: Flow | undefined;
  /** An expansion that this shell does not know, and stops at. */
  fault: Fault | undefined;

  constructor(
    public state: State,
    private scope: Scope,
  ) {}

  /** Split and globbed, as arguments are. */
  fields(words: readonly Word[]): string[] {
    return words.flatMap((word) => toFields(this.pieces(word, false), this.state, this.scope));
  }

  /** As one string, as in an assignment. */
  text(word: Word | undefined): string {
    return this.joined(word, (piece) => piece.text);
  }

  pattern(word: Word): string {
    return this.joined(word, ({ kind, text }) => (kind === "quoted" ? escapePattern(text) : text));
  }

  /** Runs the substitutions in text whose value does not matter. */
  visit(parts: readonly WordPart[] = []): void {
    for (const part of parts) this.part(part, true);
  }

  /** Arithmetic is not evaluated, so whatever it may assign is lost. */
  arithmetic(text: string): void {
    if (/[^=!<>]=(?!=)|\+\+|--|<<=|>>=/.test(text))
      this.state = forgetVariables(this.state, text.match(/[A-Za-z_]\w*/g) ?? []);
  }

  private joined(word: Word | undefined, show: (piece: Piece) => string): string {
    const pieces = word ? this.pieces(word, false) : [];
    return pieces
      .map((piece) => (piece.kind === "break" ? " " : show(piece)))
      .join("")
      .replaceAll(UNKNOWN_WORDS, UNKNOWN);
  }

  private pieces(word: Word, isQuoted: boolean): Piece[] {
    const pieces: Piece[] = word.parts
      ? word.parts.flatMap((part) => this.part(part, isQuoted))
      : [{ kind: "quoted", text: word.value }];
    const [first, ...rest] = pieces;
    if (isQuoted || !first || !word.text.startsWith("~")) return pieces;
    const home = /^~(\/|$)/.test(first.text) ? scalar(this.state.variables.get("HOME")) : UNKNOWN;
    return [{ ...first, text: home + first.text.slice(1) }, ...rest];
  }

  private part(part: WordPart, isQuoted: boolean): Piece[] {
    const result = (text: string): Piece[] => [{ kind: isQuoted ? "quoted" : "expanded", text }];
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
        return [{ kind: "quoted", text: part.value }];
      case "AnsiCQuoted":
        return [{ kind: "quoted", text: this.scope.shell.dialect.kind === "dash" ? UNKNOWN : part.value }];
      case "Glob":
        return [{ kind: isQuoted ? "quoted" : "glob", text: /[$`'"]/.test(part.text) ? UNKNOWN : part.text }];
      case "DoubleQuoted":
      case "LocaleString":
        return part.parts.length === 0
          ? [{ kind: "quoted", text: "" }]
          : part.parts.flatMap((child) => this.part(child, true));
      case "SimpleExpansion":
        return this.spread(parameter(part.text.slice(1), this.state, this.scope), part.text.slice(1), isQuoted);
      case "ParameterExpansion":
        return this.braced(part, isQuoted);
      case "CommandExpansion":
        return result(this.substitute(part.script, part.pos));
      case "ProcessSubstitution": {
        const { substitution } = this;
        this.substitute(part.script, part.pos);
        this.substitution = substitution;
        return [{ kind: "quoted", text: `/dev/fd/${UNKNOWN}` }];
      }
      case "ArithmeticExpansion":
        this.arithmetic(part.text);
        return [{ kind: "quoted", text: UNKNOWN }];
      default:
        return [{ kind: "expanded", text: UNKNOWN }];
    }
  }

  /** `selector` is @ or * for all elements, and anything else for the first. */
  private spread(value: Value, selector: string | undefined, isQuoted: boolean): Piece[] {
    const kind = isQuoted ? "quoted" : "expanded";
    if (selector !== "@" && selector !== "*") return [{ kind, text: scalar(value) }];
    if (selector === "*" && isQuoted)
      return [
        {
          kind,
          text:
            this.state.variables.has("IFS") && value.length > 1
              ? UNKNOWN
              : value.join(" ").replaceAll(UNKNOWN_WORDS, UNKNOWN),
        },
      ];
    return value.flatMap((text, index): Piece[] =>
      index === 0
        ? [{ kind, text }]
        : [
            { kind: "break", text: "" },
            { kind, text },
          ],
    );
  }

  private braced(part: ParameterExpansionPart, isQuoted: boolean): Piece[] {
    const { operation, prefix } = part;
    const one = (text: string): Piece[] => this.spread([text], undefined, isQuoted);
    const { dialect } = this.scope.shell;
    const isInvalid = /^\$\{(\{|[A-Za-z_]\w*[. ])/.test(part.text);
    if (isInvalid || isForeignExpansion(dialect, part)) {
      const { name } = this.scope.script;
      const message = `${describeShell(dialect)} stops at ${part.text} in ${name} with "bad substitution"`;
      const hint = isInvalid ? "correct it, or quote it with ' if it is meant for another tool" : USE_BASH;
      this.fault ??= { rule: "script-syntax", severity: "error", path: name, distinct: part.text, message, hint };
      return one(UNKNOWN);
    }

    const { name, value, selector } = this.select(part);
    const isList = selector === "@" || selector === "*";
    const text = isList ? value.join(" ") : scalar(value);
    if (prefix === "#") return one(isList ? lengthOf(value) : isKnown(text) ? String(text.length) : UNKNOWN);
    if (!operation) return this.spread(value, selector, isQuoted);
    if (operation.type === "Remove" && !isList)
      return one(removePattern(text, operation.operator, this.pattern(operation.operand)));
    if (operation.type === "Slice") {
      const [offset = "", length = ""] = [operation.offset, operation.length].map((word) => word && this.text(word));
      const [from, to] = [Number(offset), length ? Number(offset) + Number(length) : undefined];
      if (/^\d+$/.test(offset + length) && isKnown(text)) {
        const all = name === selector ? [this.scope.shell.name, ...value] : value;
        return isList ? this.spread(all.slice(from, to), selector, isQuoted) : one(text.slice(from, to));
      }
    }
    if (operation.type !== "Default") return this.spread([isList ? UNKNOWN_WORDS : UNKNOWN], selector, isQuoted);

    const { operator, operand } = operation;
    const isSet =
      isFilled(text) || (operator.startsWith(":") ? isFilled(text) : isKnown(text) ? value.length > 0 : undefined);
    const isAlternative = operator.endsWith("+");
    if (operator.endsWith("?") || isSet === !isAlternative) return this.spread(value, selector, isQuoted);
    if (isSet === undefined) return one(this.eitherOr(name, operator, operand));
    if (!operator.endsWith("=")) return this.operand(operand, isQuoted);
    const assigned = this.text(operand);
    this.state = assign(this.state, name, [assigned]);
    return one(assigned);
  }

  private select({ parameter: written, prefix, index }: ParameterExpansionPart): {
    name: string;
    value: Value;
    selector: string;
  } {
    const read = (name: string): Value => parameter(name, this.state, this.scope);
    const name = prefix === "!" ? scalar(read(written)) : written;
    const value = (prefix === "!" && index) || !/^(\w+|[@*#?])$/.test(name) ? [UNKNOWN_WORDS] : read(name);
    if (!index || index.text === "@" || index.text === "*") return { name, value, selector: index?.text ?? name };
    const subscript = this.text(index);
    return {
      name,
      value: /^\d+$/.test(subscript) ? elementAt(value, Number(subscript)) : [UNKNOWN_WORDS],
      selector: "",
    };
  }

  /** Unquoted blanks in the operand of an unquoted expansion split it. */
  private operand(word: Word, isQuoted: boolean): Piece[] {
    const parts = partsOf(word);
    if (word.text.startsWith("~")) return this.pieces(word, isQuoted);
    return parts.flatMap((part): Piece[] =>
      part.type === "Literal" && !isQuoted && !part.text.includes("\\")
        ? [{ kind: "expanded", text: part.value }]
        : this.part(part, isQuoted),
    );
  }

  /** The variable may or may not be set, so its operand may or may not be used. */
  private eitherOr(name: string, operator: string, operand: Word): string {
    const { scope } = this;
    this.scope = { ...scope, doubt: scope.doubt + 1 };
    const fallback = this.text(operand);
    this.scope = scope;
    const isLikely = !operator.endsWith("+") && isKnown(fallback) && fallback !== "" && !this.state.variables.has(name);
    const text = isLikely ? LIKELY + fallback : UNKNOWN;
    if (operator.endsWith("=")) this.state = assign(this.state, name, [text]);
    return text;
  }

  private substitute(script: ParsedScript | undefined, position: number): string {
    if (!script || script.errors?.length) return UNKNOWN;
    const { shell, doubt } = this.scope;
    const output = { text: "", doubt, parked: shell.parked };
    const scope = {
      ...this.scope,
      output,
      position: this.scope.position ?? (script.source === undefined ? undefined : position),
    };
    // Bash, unlike the others, turns errexit off in a substitution.
    const inherits = shell.dialect.isPosix || this.state.options.has("inherit_errexit");
    const body = { type: "CompoundList", pos: script.pos, end: script.end, commands: script.commands } as const;
    this.substitution = inSubshell(body, this.state, { ...scope, isTested: scope.isTested || !inherits });
    return output.text.replace(/\n{1,100}$/, "");
  }
}

/** The parser gives a plain word no parts. */
export function partsOf({ parts, pos, end, text, value }: Word): readonly WordPart[] {
  return parts ?? [{ type: "Literal", pos, end, text, value }];
}
