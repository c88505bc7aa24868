import type { Container } from "../../domain/container.ts";
import { isKnown, UNKNOWN } from "../../domain/unknown.ts";
import type { Origin, Value, Word } from "./model.ts";

/** Text as a manifest has it. Any unknown part is a template action. */
export function literal(text: string): Value {
  return { text, origins: Array.from(text.matchAll(/\uE000/g), () => ({ from: "template" })) };
}

export function supplied(origin: Origin): Value {
  return { text: UNKNOWN, origins: [origin] };
}

/** Those that the user lists in `provided`, given how the image starts by default. */
export function providedVariables({ env }: Container): Map<string, Value> {
  const names = [...env].flatMap(([name, value]) => (isKnown(value) ? [] : name));
  return new Map(names.map((name) => [name, supplied({ from: "variable", name })]));
}

/** The text, with what `supply` gives in place of each unknown part. */
export function fill({ text, origins }: Value, supply: (origin: Origin) => string): string {
  let index = 0;
  return text.replace(/\uE000[\uE001-\uE003]?/g, () => supply(origins[index++] ?? { from: "template" }));
}

export function plainWord(text: string): Word {
  return { ...literal(text), written: [text] };
}

/** Expands `$(NAME)` as the kubelet does. A reference that names nothing stays as it is, and `$$` is a `$`. */
export function expand(text: string, lookUp: (name: string) => Value | undefined): Word {
  const parts = text.split(/(\$\$|\$\([^)]{1,256}\))/).map((piece, index) => {
    const isSpecial = index % 2 === 1;
    const variable = piece.slice(2, -1);
    const value = isSpecial && variable ? lookUp(variable) : undefined;
    if (value) return { value, written: { variable } };
    const written = isSpecial && piece === "$$" ? "$" : piece;
    return { value: literal(written), written };
  });
  return {
    text: parts.map(({ value }) => value.text).join(""),
    origins: parts.flatMap(({ value }) => value.origins),
    written: parts.map(({ written }) => written).filter(Boolean),
  };
}
