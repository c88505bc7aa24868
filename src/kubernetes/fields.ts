// Reading the fields of a manifest, any part of which may be a template action.

import type { Item } from "../documents/item.ts";
import { isKnown } from "../domain/unknown.ts";
import { withoutMarks } from "./sources/template.ts";

/** A scalar, with any template action in it made unknown. */
export function textOf(item: Item | undefined): string | undefined {
  const text = item?.text;
  return text === undefined ? undefined : withoutMarks(text);
}

/** A mapping of scalars, such as labels. */
export function textsOf(item: Item | undefined): Map<string, string> {
  return new Map(Array.from(item?.map ?? [], ([key, value]) => [key, textOf(value) ?? ""]));
}

/** Kubernetes reads YAML 1.1, which has more words for true and false. */
export const isTrue = (text: string | undefined): boolean => /^(true|yes|y|on)$/i.test(text ?? "");
export const isFalse = (text: string | undefined): boolean => /^(false|no|n|off)$/i.test(text ?? "");

/** Whether a template fills in this list or mapping, or adds to it. */
export function isOpen(item: Item | undefined): boolean {
  const keys = [...(item?.map?.keys() ?? [])];
  return (item?.list ?? [item]).some((each) => each?.scalar) || !keys.every(isKnown);
}

/** The number that Kubernetes reads in this text: 0755 is octal, and 1_000 is a thousand. NaN for any other text. */
export function numberOf(text: string): number {
  const [, sign, digits = ""] = /^([-+]?)(\.?\d[\w.+-]*)$/.exec(text) ?? [];
  const plain = digits.replaceAll("_", "").replace(/^0(?=[0-7]+$)/, "0o");
  return plain ? (sign === "-" ? -1 : 1) * Number(plain) : Number.NaN;
}

/** An amount such as 10Mi, 1.5G or 100m. NaN for any other text. */
export function quantityOf(text: string): number {
  const [, amount, unit = "", binary] = /^([\d.]+(?:[eE][-+]?\d+)?)(?:([mkKMGTPE])(i?))?$/.exec(text) ?? [];
  const power = unit === "m" ? -1 : " KMGTPE".indexOf(unit.toUpperCase());
  return Number(amount) * (binary ? 1024 : 1000) ** power;
}

/** The JSON that kubectl and Helm would send. `restore` puts back text that only looked like a template action. */
export function jsonOf(item: Item, restore: (text: string) => string): unknown {
  const { list, map, scalar } = item;
  if (list) return list.map((each) => jsonOf(each, restore));
  if (map) return Object.fromEntries(Array.from(map, ([key, each]) => [restore(key), jsonOf(each, restore)]));
  if (!scalar || item.isNull) return null;
  const { text, isQuoted } = scalar;
  if (isQuoted) return restore(text);
  // A word counts only in lower case, in upper case, or with a capital.
  if (/^([A-Z]+|[A-Za-z][a-z]*)$/.test(text) && (isTrue(text) || isFalse(text))) return isTrue(text);
  return Number.isFinite(numberOf(text)) ? numberOf(text) : restore(text);
}
