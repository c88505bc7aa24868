import { Composer, type CST, isAlias, isMap, isScalar, isSeq, Lexer, LineCounter, type ParsedNode, Parser } from "yaml";
import type { SourceLocation } from "../domain/findings.ts";
import { GateError } from "../foundation/errors.ts";
import { enforce } from "../foundation/limits.ts";
import { mistakeNear } from "./common-mistakes.ts";
import { standardise } from "./go-leniency.ts";
import { Item } from "./item.ts";

export interface YamlSettings {
  locate(line: number): SourceLocation;
  /** Otherwise the later value wins. */
  uniqueKeys?: boolean;
  firstOnly?: boolean;
}

const DEEPEST = 200;

export const inFile =
  (file: string) =>
  (line: number): SourceLocation => ({ file, line });

/** The documents of a YAML or JSON text that are not empty. */
export function parseYaml(text: string, settings: YamlSettings): Item[] {
  let tokens = 0;
  for (const _ of new Lexer().lex(text)) enforce("yamlTokens", ++tokens, settings.locate(1).file);
  const strict = parseStrictly(text, settings);
  if (Array.isArray(strict)) return strict;
  const lenient = parseStrictly(standardise(text), settings);
  if (Array.isArray(lenient)) return lenient;
  throw strict;
}

/** A syntax error is returned, and any other is thrown. */
function parseStrictly(text: string, settings: YamlSettings): Item[] | GateError {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => Math.max(lineCounter.linePos(offset).line, 1);
  const problem = (offset: number, message: string): GateError => {
    const { file, line } = settings.locate(lineAt(offset));
    return new GateError(`${file}:${line}: ${message}`);
  };
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  // Documents are taken one at a time, so that only one syntax tree is in memory.
  function* tokens(): Iterable<CST.Token> {
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.length > DEEPEST)
        throw problem(parser.offset, `the YAML is over the limit on nesting (${DEEPEST})`);
    }
    yield* parser.end();
  }

  const converter = new Converter(settings, lineAt, problem);
  const items: Item[] = [];
  for (const { errors, contents } of new Composer({ uniqueKeys: false }).compose(tokens())) {
    if (errors[0]) {
      const at = Math.min(errors[0].pos[0], text.trimEnd().length);
      const mistake = mistakeNear(text, at);
      return problem(mistake?.offset ?? at, `not valid YAML: ${mistake?.cause ?? errors[0].message}`);
    }
    const item = contents && converter.convert(contents);
    if (item && !item.isNull) items.push(item);
    if (settings.firstOnly) break;
  }
  return items;
}

class Converter {
  private readonly anchors = new Map<string, { item: Item; size: number }>();
  private nodes = 0;
  private aliased = 0;

  constructor(
    private readonly settings: YamlSettings,
    private readonly lineAt: (offset: number) => number,
    private readonly problem: (offset: number, message: string) => GateError,
  ) {}

  convert(node: ParsedNode): Item {
    const [start] = node.range;
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor)
        throw this.problem(start, `*${node.source} has no complete anchor before it. Quote a value that starts with *`);
      this.nodes += anchor.size;
      this.aliased += anchor.size;
      enforce("yamlAliases", this.aliased, this.settings.locate(1).file);
      return anchor.item;
    }
    const before = this.nodes++;
    const isBlock = isScalar(node) && (node.type === "BLOCK_LITERAL" || node.type === "BLOCK_FOLDED");
    const item = new Item(this.contentOf(node), this.lineAt(start) + (isBlock ? 1 : 0), this.settings.locate);
    if (node.anchor) this.anchors.set(node.anchor, { item, size: this.nodes - before });
    return item;
  }

  private contentOf(node: ParsedNode): Item["content"] {
    if (isSeq(node)) return node.items.map((item) => this.convert(item as ParsedNode));
    if (!isMap(node)) {
      const { value, source, type } = node as ParsedNode & { value: unknown; source: string; type?: string };
      return {
        value,
        text: typeof value === "string" ? value : source,
        isQuoted: type !== "PLAIN" || node.tag === "tag:yaml.org,2002:str",
      };
    }
    const own = new Map<string, Item>();
    const merged: [string, Item][] = [];
    for (const { key, value } of node.items) {
      const [at] = key.range;
      const name = this.convert(key).scalar;
      if (!name) throw this.problem(at, "a key must be plain text");
      const item = value
        ? this.convert(value)
        : new Item({ value: null, text: "", isQuoted: false }, this.lineAt(at), this.settings.locate);
      if (name.text === "<<" && !name.isQuoted)
        merged.unshift(...(item.list ?? [item]).toReversed().flatMap((each) => [...(each.map ?? [])]));
      else if (own.has(name.text) && this.settings.uniqueKeys)
        throw this.problem(at, `the key "${name.text}" is given twice`);
      else {
        item.keyLine ??= this.lineAt(at);
        own.set(name.text, item);
      }
    }
    return merged.length > 0 ? new Map([...merged, ...own]) : own;
  }
}
