import type { SourceLocation } from "../domain/findings.ts";
import { GateError } from "../foundation/errors.ts";

export interface Scalar {
  /** As YAML 1.2 reads it. */
  value: unknown;
  /** As it was typed, so that 0755 and 1.10 survive. */
  text: string;
  isQuoted: boolean;
}

/** A value of a YAML or JSON file that knows its line. Aliases and merges are already resolved. */
export class Item {
  /** The line of its key, if it has one. */
  keyLine: number | undefined;

  constructor(
    readonly content: Map<string, Item> | Item[] | Scalar,
    private readonly line: number,
    private readonly locate: (line: number) => SourceLocation,
  ) {}

  get source(): SourceLocation {
    return this.locate(this.line);
  }

  get keySource(): SourceLocation {
    return this.locate(this.keyLine ?? this.line);
  }

  get map(): ReadonlyMap<string, Item> | undefined {
    return this.content instanceof Map ? this.content : undefined;
  }

  get list(): readonly Item[] | undefined {
    return Array.isArray(this.content) ? this.content : undefined;
  }

  get scalar(): Scalar | undefined {
    return this.content instanceof Map || Array.isArray(this.content) ? undefined : this.content;
  }

  get isNull(): boolean {
    return this.scalar?.value === null;
  }

  /** Undefined for null, and for what is not a scalar. */
  get text(): string | undefined {
    return this.isNull ? undefined : this.scalar?.text;
  }

  /** Follows keys. Null counts as not there. */
  get(...keys: string[]): Item | undefined {
    const found = keys.reduce<Item | undefined>((item, key) => item?.map?.get(key), this);
    return found?.isNull ? undefined : found;
  }

  /** The plain value. Under a key for which `keepsText` is true, numbers and booleans stay as typed. */
  toJs(keepsText: (key: string) => boolean = () => false, asText = false): unknown {
    const { list, map, scalar } = this;
    if (list) return list.map((item) => item.toJs(keepsText, asText));
    if (map)
      return Object.fromEntries(
        Array.from(map, ([key, item]) => [key, item.toJs(keepsText, asText || keepsText(key))]),
      );
    return asText && !this.isNull ? this.text : scalar?.value;
  }

  problem(message: string, source = this.source): GateError {
    return new GateError(`${source.file}:${source.line}: ${message}`);
  }
}
