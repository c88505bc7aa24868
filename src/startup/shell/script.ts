import { forEachChild, type ParseError, parse, type Statement, type SyntaxNode } from "unbash";
import { type Fault, type SourceLocation, undecided } from "../../domain/findings.ts";
import { isKnown } from "../../domain/unknown.ts";
import type { FileNode } from "../../filesystem/nodes.ts";
import { oncePerFile } from "../../filesystem/once-per-file.ts";
import { formatBytes, shorten } from "../../foundation/wording.ts";
import { INVISIBLE, invisibleCharacter, type Position } from "../files/invisible.ts";
import { RUN_IT } from "../process/outcome.ts";
import { textOf } from "../process/reads.ts";
import { type Dialect, describeShell, foreignSyntax, USE_BASH } from "./dialect.ts";

/** Installers carry a payload after their code, so a long file is read in part instead of being refused. */
const LONGEST = 2 ** 20;
const MOST_INVISIBLES = 10;

export const INVISIBLE_OR_CR = new RegExp(`${INVISIBLE.source}|\r`, "g");

const contentOf = oncePerFile((file) => ({
  text: textOf(file, LONGEST),
  parsed: new Map<string, Script>(),
}));

export interface Site {
  path: string;
  /** The path with its line. */
  where: string;
}

interface Details {
  isInline?: boolean;
  /** Only the start of the file was read. */
  isCut?: boolean;
  /** Where the user wrote it, in a workload. */
  origin?: SourceLocation | undefined;
  evaluatedAt?: Site;
}

interface Problem extends ParseError {
  isForeign?: boolean;
}

/** A script as one shell would read it. Shells parse line by line, so the lines before an error still run. */
export class Script {
  /** The statements that the shell reaches. */
  readonly statements: readonly Statement[];
  /** Why the statements end early, if they do. An error stops the shell; a notice means that the rest is unknown. */
  readonly ending: Fault | undefined;
  private readonly invisibles = new Map<Statement, number[]>();
  private lineStarts: number[] | undefined;

  constructor(
    /** A path, or for inline code the shell and its flag. */
    readonly name: string,
    readonly text: string,
    private readonly dialect: Dialect,
    private readonly details: Details = {},
  ) {
    const { commands, problem } = this.read(text);
    this.statements = problem ? this.before(commands, problem.pos) : commands;
    this.ending = details.isCut
      ? undecided(name, `${name} is longer than ${formatBytes(LONGEST)}, and was followed only that far`, RUN_IT)
      : problem && this.explain(problem, commands);
  }

  static ofFile(path: string, file: FileNode, dialect: Dialect): Script {
    const { text, parsed } = contentOf(file);
    const isCut = file.size > LONGEST;
    const key = `${dialect.kind} ${dialect.path} ${path}`;
    const script =
      parsed.get(key) ??
      new Script(path, isCut ? text.slice(0, text.lastIndexOf("\n") + 1) : text, dialect, {
        isCut,
        origin: file.mounted?.source,
      });
    parsed.set(key, script);
    return script;
  }

  get isInline(): boolean {
    return this.details.isInline ?? false;
  }

  get evaluatedAt(): Site | undefined {
    return this.details.evaluatedAt;
  }

  position(offset: number): Position {
    this.lineStarts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)];
    let [low, high] = [0, this.lineStarts.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if ((this.lineStarts[middle] as number) <= offset) low = middle;
      else high = middle - 1;
    }
    return { line: low + 1, column: offset - (this.lineStarts[low] as number) + 1 };
  }

  where(offset: number): string {
    return `${this.name}${this.isInline ? ", line " : ":"}${this.position(offset).line}`;
  }

  sourceOf(offset: number): SourceLocation | undefined {
    const { origin } = this.details;
    return origin && { file: origin.file, line: origin.line + this.position(offset).line - 1 };
  }

  invisibleAt(offset: number, effect?: string): Fault {
    const fault = invisibleCharacter(this.name, this.text.charAt(offset), this.position(offset), effect);
    return this.located(fault, offset);
  }

  /** Warnings for the invisible characters in a statement's code. Comments, quotes and here-documents may have them. */
  invisiblesIn(statement: Statement): Fault[] {
    return (this.invisibles.get(statement) ?? []).map((offset) => this.invisibleAt(offset));
  }

  private located(fault: Fault, offset: number): Fault {
    const source = this.sourceOf(offset);
    // Inline scripts share their name, so their text tells them apart.
    const distinct = this.isInline ? `${fault.distinct} ${shorten(this.text, 500)}` : fault.distinct;
    return { ...fault, ...(source && { source }), ...(distinct && { distinct }) };
  }

  private read(text: string): { commands: readonly Statement[]; problem: Problem | undefined } {
    const { commands, errors = [] } = parse(text);
    const isBash = this.dialect.kind === "bash";
    const counts = ({ message }: ParseError): boolean => isBash || !message.includes("as function body");
    const problems: Problem[] = errors.filter(counts);
    const hasInvisibles = text === this.text && text.search(INVISIBLE_OR_CR) >= 0;
    if (isBash && !hasInvisibles) return { commands, problem: problems[0] };

    let found = 0;
    for (const statement of commands) {
      const pending: SyntaxNode[] = [statement];
      for (let node = pending.pop(); node; node = pending.pop()) {
        if (node.type === "Script" && node.source !== undefined) continue;
        // Bash may delay parsing a substitution until it runs it.
        if (node.type === "Script" && !isBash) problems.push(...(node.errors ?? []).filter(counts));
        const construct = foreignSyntax(this.dialect, node, text);
        if (construct) problems.push({ message: construct, pos: node.pos, isForeign: true });
        for (const offset of hasInvisibles && found < MOST_INVISIBLES ? unquotedInvisibles(node) : []) {
          this.invisibles.set(statement, [...(this.invisibles.get(statement) ?? []), offset]);
          found++;
        }
        // To a simpler shell, the text in [[ ]] or ${ } is not parsed in this way.
        const isPlainText =
          node.type === "TestCommand" || node.type === "ParameterExpansion" || node.type === "ArithmeticCommand";
        if (!isPlainText || isBash) forEachChild(node, (child) => void pending.push(child));
      }
    }
    return { commands, problem: problems.sort((a, b) => a.pos - b.pos)[0] };
  }

  /** The whole lines before the statement that holds `offset`. */
  private before(commands: readonly Statement[], offset: number): readonly Statement[] {
    const lineStart = this.text.lastIndexOf("\n", Math.max(offset - 1, 0)) + 1;
    const started = commands.filter(({ pos }) => pos < lineStart);
    const isComplete = offset < this.text.length && !this.read(this.text.slice(0, lineStart).concat(" ")).problem;
    const kept = isComplete ? [...started] : started.slice(0, -1);
    for (let next = commands[kept.length]; next && kept.length > 0; next = commands[kept.length]) {
      if (this.text.slice((kept.at(-1) as Statement).end, next.pos).includes("\n") || next.pos >= lineStart) break;
      kept.pop();
    }
    return kept;
  }

  private explain({ message, pos, isForeign }: Problem, commands: readonly Statement[]): Fault {
    const { name, text, dialect } = this;
    if (!isKnown(text) || /nesting|depth/i.test(message)) {
      return undecided(name, `${this.where(pos)} could not be parsed, so the rest was not followed`, RUN_IT);
    }
    const offsets = commands.slice(this.statements.length).flatMap((statement) => this.invisibles.get(statement) ?? []);
    const isCausedByThem =
      text.search(INVISIBLE_OR_CR) >= 0 &&
      (this.read(text.replace(INVISIBLE_OR_CR, " ")).problem?.pos ?? Infinity) > pos;
    if (isCausedByThem) {
      const { line } = this.position(pos);
      const offset =
        offsets.find((each) => this.position(each).line === line) ?? offsets[0] ?? text.search(INVISIBLE_OR_CR);
      return { ...this.invisibleAt(offset, ", which makes it a syntax error"), severity: "error" };
    }
    const at = Math.min(pos, text.trimEnd().length);
    const { line, column } = this.position(at);
    const fault: Fault = {
      rule: "script-syntax",
      severity: "error",
      path: name,
      distinct: `${line}`,
      message: `${describeShell(dialect)} stops at line ${line} of ${name}: ${isForeign ? `${message} is bash syntax` : message}`,
      hint: isForeign ? USE_BASH : `correct the script; ${dialect.path} -n finds such errors`,
      evidence: [
        {
          label: `line ${line}`,
          text: shorten(
            text
              .slice(at - column + 1)
              .split("\n", 1)[0]
              ?.trim() ?? "",
            200,
          ),
        },
      ],
    };
    return this.located(fault, at);
  }
}

function unquotedInvisibles(node: SyntaxNode): number[] {
  if (node.type !== "Word") return [];
  const literals = node.parts?.filter((part) => part.type === "Literal") ?? [node];
  return literals
    .flatMap(({ text, pos }) => Array.from(text.matchAll(INVISIBLE_OR_CR), ({ index }) => pos + index))
    .slice(0, MOST_INVISIBLES);
}
