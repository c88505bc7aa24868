import type { Item } from "../../documents/item.ts";
import { isKnown, knownStart, UNKNOWN } from "../../domain/unknown.ts";
import { globMatcher } from "../../foundation/glob.ts";
import { isFalse, isOpen, textOf } from "../fields.ts";
import { configMapData } from "./config-maps.ts";
import { controllersVariables, FROM_THE_RUNTIME, injectedVariables } from "./injected.ts";
import type { Origin, PodContainer, Value, Variable, Word } from "./model.ts";
import type { ContainerSpec } from "./templates.ts";
import { expand, literal, supplied } from "./values.ts";

/** Linux starts no program with a longer variable. This also bounds references that double each other. */
const LONGEST_VALUE = 131_072;

/** The variables that a container's manifest gives it. */
export class Environment {
  readonly variables: Map<string, Variable>;
  /** The `envFrom` sources whose keys are not known. */
  readonly unlisted: PodContainer["unlisted"] = [];
  private readonly entries: readonly Item[];
  /** A template adds variables. */
  private readonly isOpen: boolean;

  /** `provided` are the variables that the user says something else sets. */
  constructor(
    private readonly container: ContainerSpec,
    provided: ReadonlyMap<string, Value>,
  ) {
    this.variables = new Map([...provided, ...controllersVariables(container.pod)]);
    const [env, envFrom] = [container.item.get("env"), container.item.get("envFrom")];
    this.entries = env?.list ?? [];
    this.isOpen = isOpen(env) || this.entries.some((entry) => !isKnown(textOf(entry.get("name")) ?? UNKNOWN));
    if (envFrom) for (const each of envFrom.list ?? [envFrom]) this.addAll(each, envFrom);
    for (const entry of this.entries) {
      const [name = UNKNOWN, value] = [textOf(entry.get("name")), this.valueOf(entry)];
      if (!isKnown(name) || !value) continue;
      const { text, origins } = value.text.length > LONGEST_VALUE ? literal(UNKNOWN) : value;
      this.variables.set(name, { text, origins, source: (entry.get("value") ?? entry).source });
    }
  }

  /** Globs for the variables that may also be set. */
  get others(): string[] {
    const globs = [...this.unlisted.map(({ prefix }) => `${prefix}*`), ...injectedVariables(this.container)];
    return this.isOpen || globs.includes("*") ? ["*"] : globs;
  }

  /** The image's variables, overridden by the container's. */
  over(image: ReadonlyMap<string, string>): Map<string, string> {
    // A Secret may replace any of the image's variables, but these are very unlikely.
    const isKept = (name: string): boolean => !this.mayBeUnlisted(name) || /^(PATH|LD_\w+|NVIDIA_\w+)$/.test(name);
    const inherited = Array.from(image, ([name, value]) => [name, isKept(name) ? value : UNKNOWN] as const);
    return new Map([...inherited, ...Array.from(this.variables, ([name, { text }]) => [name, text] as const)]);
  }

  /** In a command, an argument or a value, `$(NAME)` sees the pod's variables, and not the image's. */
  expand(text: string): Word {
    return expand(text, (name) => {
      // Service links and what webhooks add are in `env` too. The runtime's own, such as HOME, come later.
      const mayBeSet = this.others.some((glob) => !FROM_THE_RUNTIME.includes(glob) && globMatcher(glob)(name));
      return this.variables.get(name) ?? unknownIf(mayBeSet, name);
    });
  }

  /** In an exec probe it sees only `value`, as written. A variable with `valueFrom` is empty there. */
  expandInProbe(text: string): Word {
    return expand(text, (name) => {
      const entry = this.entries.findLast((each) => each.get("name")?.text === name);
      if (!entry) return unknownIf(this.isOpen, name);
      return literal(textOf(entry.get("value")) ?? (isOpen(entry) ? UNKNOWN : ""));
    });
  }

  private mayBeUnlisted(name: string): boolean {
    return this.unlisted.some(({ prefix }) => name.startsWith(prefix));
  }

  private addAll(entry: Item, { source }: Item): void {
    const written = textOf(entry.get("prefix")) ?? "";
    const data = configMapData(this.container.pod, entry.get("configMapRef", "name"));
    if (data && isKnown(written)) {
      for (const [key, { text, origins, isBinary }] of data)
        if (!isBinary) this.variables.set(written + key, { text, origins, source });
      return;
    }
    const from = entry.get("configMapRef") ? "configMap" : "secret";
    const prefix = knownStart(written);
    this.unlisted.push({ from, name: textOf(entry.get(`${from}Ref`, "name")) ?? UNKNOWN, prefix });
    // A later source wins over an earlier one.
    for (const name of this.variables.keys())
      if (name.startsWith(prefix)) this.variables.set(name, { ...supplied({ from: "variable", name }), source });
  }

  /** Undefined for an optional key that its ConfigMap lacks: the variable is then not set. */
  private valueOf(entry: Item): Value | undefined {
    if (isOpen(entry)) return literal(UNKNOWN);
    const from = entry.get("valueFrom");
    if (!from) return this.expand(textOf(entry.get("value")) ?? "");
    const reference = from.get("configMapKeyRef");
    const key = textOf(reference?.get("key")) ?? UNKNOWN;
    const data = isKnown(key) ? configMapData(this.container.pod, reference?.get("name")) : undefined;
    const isLeftOut = data && !isFalse(textOf(reference?.get("optional")) ?? "false");
    return data?.get(key) ?? (isLeftOut ? undefined : supplied(originOf(from)));
  }
}

/** Reads a `valueFrom`, or an item of a downwardAPI volume. */
export function originOf(item: Item): Origin {
  const text = (...keys: string[]): string | undefined => textOf(item.get(...keys));
  const [path, resource] = [text("fieldRef", "fieldPath"), text("resourceFieldRef", "resource")];
  if (path) return { from: "field", path };
  if (resource) return { from: "resource", resource, divisor: text("resourceFieldRef", "divisor") ?? "1" };
  const from = (["secret", "configMap"] as const).find((each) => item.get(`${each}KeyRef`));
  if (!from) return { from: "template" };
  return { from, name: text(`${from}KeyRef`, "name") ?? UNKNOWN, key: text(`${from}KeyRef`, "key") ?? UNKNOWN };
}

/** `$(date)` is meant for the shell, even where the pod may have further variables. */
function unknownIf(mayBeSet: boolean, name: string): Value | undefined {
  return mayBeSet && /^[A-Z][A-Z\d_]*$/.test(name) ? supplied({ from: "variable", name }) : undefined;
}
