import { type ParsedScript, type ProcessSubstitutionPart, parse, type Word, type WordPart } from "unbash";
import type { Fault } from "../../domain/findings.ts";
import { FILLED, UNKNOWN, UNKNOWN_WORDS } from "../../domain/unknown.ts";
import { calculate } from "./arithmetic.ts";
import { expandBraces } from "./braces.ts";
import { leave } from "./endings.ts";
import { type Piece, toFields } from "./fields.ts";
import { type Flow, isFailure, keepsInput } from "./flow.ts";
import { expandParameter } from "./parameter-expansion.ts";
import { parameter } from "./parameters.ts";
import { escapePattern } from "./pattern.ts";
import { escapeRegex } from "./regex.ts";
import { type Call, failWith, type Scope } from "./shell.ts";
import {
  ANY_VALUE,
  assign,
  bounded,
  type Cause,
  type State,
  scalar,
  type Value,
  variableIn,
  withInputUsed,
} from "./state.ts";
import { capture, inSubshell } from "./subshell.ts";

/** Expands the words of one command. Expansion can assign, run commands and fail, so this tracks its own state. */
export class Expander {
  /** How the last command substitution ended. */
  substitution: Flow | undefined;
  /** An expansion that this shell does not know, and stops at. */
  fault: Fault | undefined;
  /** The unset variables and failed commands that went into the words so far. */
  readonly causes: Cause[] = [];
  /** A variable without which the shell stops here. */
  private required: string | undefined;
  /** What is being expanded is only used on some paths. */
  private isConditional = false;

  constructor(
    public state: State,
    public scope: Scope,
  ) {}

  /** Split and globbed, as arguments are. */
  fields(words: readonly Word[]): string[] {
    return words.flatMap((word) => this.fieldsOf(word));
  }

  fieldsOf(word: Word): readonly string[] {
    if (!word.parts && !word.text.startsWith("~")) return bounded([word.value]);
    const variants = this.scope.shell.dialect.kind === "bash" ? expandBraces(word) : [word];
    return variants.flatMap((each) => toFields(this.pieces(each, false), this.state, this.scope));
  }

  /** As one string, as in an assignment. */
  text(word: Word | undefined): string {
    return joined(word ? this.pieces(word, false) : []);
  }

  /** As between double quotes. */
  quoted(parts: readonly WordPart[]): string {
    return joined(parts.flatMap((part) => this.part(part, true)));
  }

  pattern(word: Word): string {
    return joined(this.pieces(word, false), ({ kind, text }) => (kind === "quoted" ? escapePattern(text) : text));
  }

  /** The right side of `=~`, where only quoted text is literal. */
  regex(word: Word): string {
    const show = (part: WordPart): string => {
      if (part.type === "Literal" || part.type === "Glob")
        return /\$[\w{(]|[`'"]/.test(part.text) ? UNKNOWN : part.text;
      return joined(this.part(part, false), ({ kind, text }) => (kind === "quoted" ? escapeRegex(text) : text));
    };
    return partsOf(word).map(show).join("");
  }

  arithmetic(text: string, position: number): number | undefined {
    const expanded = /[$`"]/.test(text) ? this.reparsed(text.replaceAll('"', ""), position) : text;
    return calculate(expanded, {
      get: (name) => scalar(this.read(name)),
      set: (name, value) => {
        this.state = assign(this.state, name, value === undefined || this.isConditional ? ANY_VALUE : [String(value)]);
      },
    });
  }

  outputOf({ script, pos }: ProcessSubstitutionPart): string {
    const { substitution } = this;
    const output = this.substitute(script, pos);
    this.substitution = substitution;
    return output;
  }

  read(name: string): Value {
    const value = parameter(name, this.state, this.scope);
    this.causes.push(...(value.causes ?? []));
    return value;
  }

  /** The shell stops here if the variable is unset. If a user can still set it, continue as if it were set. */
  require(name: string): Value {
    if (!/^[A-Za-z]/.test(name) || this.isConditional) return [];
    if (this.scope.shell.process.world.premises.isEnvironmentFinal) this.required ??= name;
    else this.state = assign(this.state, name, [FILLED]);
    return [FILLED];
  }

  /** Under `set -u`. Variables in lower case are the script's own, and are assumed to be set. */
  checkSet(name: string, value: Value): Value {
    const isUnset = value.length === 0 && /^[A-Z][A-Z\d_]*$/.test(name) && value.causes?.length;
    return isUnset && this.state.options.has("nounset") ? this.require(name) : value;
  }

  /** Expands what is only used on some paths. */
  conditionally<T>(expand: () => T): T {
    const { isConditional } = this;
    this.isConditional = true;
    const result = expand();
    this.isConditional = isConditional;
    return result;
  }

  /** The flow of a command that is not run because its words could not be expanded. */
  stop(node: Call["node"]): Flow | undefined {
    const { state, scope, fault, required } = this;
    if (required) return leave(scope, node.pos, { fail: state, causes: [{ kind: "variable", name: required }] });
    const failure = fault && failWith({ argv: [], state, scope, node }, [fault]);
    return failure && scope.shell.dialect.isPosix ? leave(scope, node.pos, failure) : failure;
  }

  pieces(word: Word, isQuoted: boolean): Piece[] {
    const pieces: Piece[] = word.parts
      ? word.parts.flatMap((part) => this.part(part, isQuoted))
      : [{ kind: "quoted", text: word.value }];
    const [first, ...rest] = pieces;
    if (isQuoted || !first || !word.text.startsWith("~")) return pieces;
    const home = /^~(\/|$)/.test(first.text) ? scalar(variableIn(this.state, "HOME")) : UNKNOWN;
    return [{ ...first, text: home + first.text.slice(1) }, ...rest];
  }

  part(part: WordPart, isQuoted: boolean): Piece[] {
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
      case "SimpleExpansion": {
        const name = part.text.slice(1);
        return this.spread(this.checkSet(name, this.read(name)), name, isQuoted);
      }
      case "ParameterExpansion":
        return this.scope.shell.nested(() => expandParameter(part, this, isQuoted));
      case "CommandExpansion":
        return [
          {
            kind: isQuoted ? "quoted" : "expanded",
            text: this.substitute(part.script, part.pos).replace(/\n{1,100}$/, ""),
          },
        ];
      case "ProcessSubstitution":
        this.outputOf(part);
        return [{ kind: "quoted", text: `/dev/fd/${UNKNOWN}` }];
      case "ArithmeticExpansion":
        return [
          {
            kind: "quoted",
            text: this.arithmetic(part.text.replace(/^\$(\(\(|\[)|(\)\)|\])$/g, ""), part.pos)?.toString() ?? FILLED,
          },
        ];
      default:
        return [{ kind: "expanded", text: UNKNOWN }];
    }
  }

  /** `selector` is @ or * for all elements, and anything else for the first. */
  spread(value: Value, selector: string | undefined, isQuoted: boolean): Piece[] {
    const kind = isQuoted ? "quoted" : "expanded";
    if (selector !== "@" && selector !== "*") return [{ kind, text: scalar(value) }];
    if (selector === "*" && isQuoted) {
      const separators = this.state.variables.get("IFS");
      const separator = separators?.length ? scalar(separators).charAt(0) : " ";
      return [{ kind, text: value.join(separator).replaceAll(UNKNOWN_WORDS, UNKNOWN) }];
    }
    return value.flatMap((text, index): Piece[] => [
      ...(index > 0 ? [{ kind: "break", text: "" } as const] : []),
      { kind, text },
    ]);
  }

  /** Expands text that the parser has not split into parts. */
  private reparsed(text: string, position: number): string {
    const { commands, errors } = parse(`"${text}"`);
    const command = commands[0]?.command;
    if (errors?.length || command?.type !== "Command" || !command.name) return UNKNOWN;
    const { scope } = this;
    this.scope = { ...scope, position: scope.position ?? position };
    const expanded = this.text(command.name);
    this.scope = scope;
    return expanded;
  }

  private substitute(script: ParsedScript | undefined, position: number): string {
    if (!script || script.errors?.length) return UNKNOWN;
    const { scope, state } = this;
    // Bash, unlike the others, turns errexit off in a substitution.
    const inherits = scope.shell.dialect.isPosix || state.options.has("inherit_errexit");
    const body = { type: "CompoundList", pos: script.pos, end: script.end, commands: script.commands } as const;
    const inner = {
      ...scope,
      position: scope.position ?? (script.source === undefined ? undefined : position),
      isTested: scope.isTested || !inherits,
      isSubstitution: true,
    };
    const { flow, output = UNKNOWN } = capture(state, inner, (from, within) => inSubshell(body, from, within));
    this.substitution = flow;
    if (!keepsInput(flow, state)) this.state = withInputUsed(state);
    if (!flow.ok) this.causes.push(...(flow.causes ?? []).filter(isFailure));
    return output;
  }
}

function joined(pieces: Piece[], show = (piece: Piece): string => piece.text): string {
  return pieces
    .map((piece) => (piece.kind === "break" ? " " : show(piece)))
    .join("")
    .replaceAll(UNKNOWN_WORDS, UNKNOWN);
}

/** The parser gives a plain word no parts. */
export function partsOf({ parts, pos, end, text, value }: Word): readonly WordPart[] {
  return parts ?? [{ type: "Literal", pos, end, text, value }];
}
