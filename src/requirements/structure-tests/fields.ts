import type { Item } from "../../documents/item.ts";
import type { SourceLocation } from "../../domain/findings.ts";
import { didYouMean } from "../../foundation/wording.ts";

/** One mapping of a container-structure-test file, read as that tool's Go decoders read it. */
export class Fields {
  private readonly values = new Map<string, Item>();

  /** In YAML, keys are exact and an unknown one is refused. In JSON, case is ignored, and so are unknown keys. */
  constructor(
    private readonly item: Item,
    readonly isJson: boolean,
    known: string[],
  ) {
    if (!item.map && !item.isNull) throw item.problem("a mapping is expected here");
    for (const [key, value] of item.map ?? []) {
      const name = known.find((each) => (isJson ? each.toLowerCase() === key.toLowerCase() : each === key));
      if (name) this.values.set(name, value);
      else if (!isJson)
        throw item.problem(
          `unknown key "${key}".${key === "env" ? ' It is now called "envVars".' : didYouMean(key, known)}`,
          value.keySource,
        );
    }
  }

  get source(): SourceLocation {
    return this.item.keySource;
  }

  /** Present, and not null. */
  has(key: string): boolean {
    return this.values.get(key)?.isNull === false;
  }

  text(key: string): string {
    const item = this.values.get(key);
    return item ? this.textOf(item, key) : "";
  }

  texts(key: string): string[] {
    return this.items(key).map((item) => this.textOf(item, key));
  }

  /** A list of argument lists. */
  commands(key: string): string[][] {
    return this.items(key).map((item) => this.listOf(item, key).map((word) => this.textOf(word, key)));
  }

  /** An explicit null is Go's zero value, and JSON has no other default. */
  flag(key: string, omittedInYaml = false): boolean {
    const item = this.values.get(key);
    if (!item || item.isNull) return !item && !this.isJson && omittedInYaml;
    const text = item.scalar?.isQuoted ? "" : (item.text ?? "");
    if (!/^(true|false|yes|no|on|off|y|n)$/i.test(text))
      throw item.problem(`${key} must be true or false, without quotes`);
    return /^(true|yes|on|y)$/i.test(text);
  }

  integer(key: string, omittedInYaml = 0): number {
    const item = this.values.get(key);
    if (!item || item.isNull) return item || this.isJson ? 0 : omittedInYaml;
    const text = item.scalar?.isQuoted ? "" : (item.text ?? "").replaceAll("_", "");
    const value = /^0[0-7]+$/.test(text) ? Number.parseInt(text, 8) : Number(text || Number.NaN);
    if (!Number.isInteger(value)) throw item.problem(`${key} must be a whole number, without quotes`);
    return value;
  }

  mapping(key: string, known: string[]): Fields | undefined {
    const item = this.values.get(key);
    return item && new Fields(item, this.isJson, known);
  }

  mappings(key: string, known: string[]): Fields[] {
    return this.items(key).map((item) => new Fields(item, this.isJson, known));
  }

  variables(key: string): { key: string; value: string; isRegex: boolean }[] {
    const entries = this.mappings(key, ["key", "value", "isRegex"]);
    return entries.map((entry) => ({
      key: entry.text("key"),
      value: entry.text("value"),
      isRegex: entry.flag("isRegex"),
    }));
  }

  private items(key: string): readonly Item[] {
    const item = this.values.get(key);
    return item ? this.listOf(item, key) : [];
  }

  private listOf(item: Item, key: string): readonly Item[] {
    if (!item.list && !item.isNull) throw item.problem(`${key} must be a list`);
    return item.list ?? [];
  }

  private textOf(item: Item, key: string): string {
    if (item.isNull) return "";
    if (!item.scalar || (this.isJson && !item.scalar.isQuoted)) throw item.problem(`${key} must be text`);
    return item.scalar.text;
  }
}
