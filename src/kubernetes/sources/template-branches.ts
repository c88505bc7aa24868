// Which branches of a Go template's choices are read together.

export type Role = "open" | "else" | "end" | "silent" | "value";

/** Control actions lose their braces here; `condition` is empty for a bare `else`. */
export function classify(action: string): { role: Role; condition: string } {
  const body = action.replace(/^\{\{-?\s*|\s*-?\}\}$/g, "").replace(/\s+/g, " ");
  const [, word, rest = ""] = /^(if|range|with|define|block|else if|else with|else|end)\b ?(.*)/.exec(body) ?? [];
  if (word) return { role: word === "end" ? "end" : word.startsWith("else") ? "else" : "open", condition: rest };
  return { role: /^(\/\*|\$\w* ?:?=|(break|continue)\b)/.test(body) ? "silent" : "value", condition: "" };
}

/** The conditions that are taken to be false. All others are true. */
export type Falsehoods = ReadonlySet<string>;

/** `not X` is tied to `X`, so that blocks under the same condition always appear together. */
function literal(condition: string): { key: string; isPositive: boolean } {
  const negated = /^not \((.*)\)$|^not (.*)$/.exec(condition);
  return { key: negated ? (negated[1] ?? negated[2] ?? "") : condition, isPositive: !negated };
}

/** Follows control actions in order, and knows whether the text between them is rendered. */
export class Branches {
  /** For each branch that was skipped, conditions under which it would be taken. */
  readonly missed: Falsehoods[] = [];
  private readonly open: { conditions: string[]; taken: number | undefined }[] = [];

  constructor(private readonly falsehoods: Falsehoods) {}

  get isRendered(): boolean {
    return this.open.every(({ conditions, taken }) => taken === conditions.length - 1);
  }

  step({ role, condition }: ReturnType<typeof classify>): void {
    if (role === "end") this.open.pop();
    if (role === "open") this.open.push({ conditions: [], taken: undefined });
    const choice = this.open.at(-1);
    if (!choice || (role !== "open" && role !== "else")) return;
    const { key, isPositive } = literal(condition);
    const holds = condition === "" || this.falsehoods.has(key) !== isPositive;
    choice.conditions.push(condition);
    if (holds) choice.taken ??= choice.conditions.length - 1;
    if (!this.isRendered) this.missed.push(this.wayHere());
  }

  private wayHere(): Falsehoods {
    const literals = this.open.flatMap(({ conditions }) =>
      conditions.map((condition, index) => ({ ...literal(condition), mustHold: index === conditions.length - 1 })),
    );
    return new Set(
      literals.filter(({ key, isPositive, mustHold }) => key && isPositive !== mustHold).map(({ key }) => key),
    );
  }
}
