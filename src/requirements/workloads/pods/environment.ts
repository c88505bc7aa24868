import type { Item } from "../../../documents/item.ts";
import { isKnown, UNKNOWN } from "../../../domain/unknown.ts";
import type { ConfigMaps } from "./config-maps.ts";
import { injectedVariables } from "./injected.ts";
import { isFalse, isOpen, type PodContainer, textOf } from "./pods.ts";

/** Linux starts no program with a longer variable. This also bounds references that double each other. */
const LONGEST_VALUE = 131_072;

/** The variables that a container's manifest gives it. */
export class Environment {
  readonly variables = new Map<string, string>();
  /** Of the `envFrom` sources whose keys are not known. */
  private readonly prefixes: string[] = [];
  private readonly entries: readonly Item[];
  /** A template adds variables. */
  private readonly isOpen: boolean;

  /** `substitute` may give a value for a `valueFrom` that is only known in the cluster. */
  constructor(
    private readonly container: PodContainer,
    private readonly configMaps: ConfigMaps,
    private readonly substitute?: (source: Item | undefined) => string | undefined,
  ) {
    const [env, envFrom] = [container.item.get("env"), container.item.get("envFrom")];
    this.entries = env?.list ?? [];
    this.isOpen = isOpen(env) || this.entries.some((entry) => !isKnown(textOf(entry.get("name")) ?? UNKNOWN));
    for (const source of envFrom ? (envFrom.list ?? [envFrom]) : []) this.addAll(source);
    for (const entry of this.entries) {
      const [name = UNKNOWN, value] = [textOf(entry.get("name")), this.valueOf(entry)];
      if (isKnown(name) && value !== undefined)
        this.variables.set(name, value.length > LONGEST_VALUE ? UNKNOWN : value);
    }
  }

  /** Globs for the variables that may also be set. */
  get others(): string[] {
    const globs = [...this.prefixes.map((prefix) => `${prefix}*`), ...injectedVariables(this.container)];
    return this.isOpen || globs.includes("*") ? ["*"] : globs;
  }

  get hasHiddenSources(): boolean {
    return this.prefixes.length > 0;
  }

  /** The image's variables, overridden by the container's. */
  over(image: ReadonlyMap<string, string>): Map<string, string> {
    // A Secret may replace any of the image's variables, but these are very unlikely.
    const isKept = (name: string): boolean => !this.mayComeFromSource(name) || /^(PATH|LD_\w+|NVIDIA_\w+)$/.test(name);
    const inherited = Array.from(image, ([name, value]) => [name, isKept(name) ? value : UNKNOWN] as const);
    return new Map([...inherited, ...this.variables]);
  }

  /** In a command, an argument or a value, `$(NAME)` sees the pod's variables, and not the image's. */
  expand(text: string): string {
    return expandReferences(text, (name) => {
      const mayBeSet = this.isOpen || this.mayComeFromSource(name) || /_(SERVICE_HOST|PORT)/.test(name);
      return this.variables.get(name) ?? unknownIf(mayBeSet, name);
    });
  }

  /** In an exec probe it sees only `value`, as written. A variable with `valueFrom` is empty there. */
  expandInProbe(text: string): string {
    return expandReferences(text, (name) => {
      const entry = this.entries.findLast((each) => each.get("name")?.text === name);
      if (!entry) return unknownIf(this.isOpen, name);
      return textOf(entry.get("value")) ?? (isOpen(entry) ? UNKNOWN : "");
    });
  }

  private mayComeFromSource(name: string): boolean {
    return this.prefixes.some((prefix) => name.startsWith(prefix));
  }

  private addAll(source: Item): void {
    const prefix = textOf(source.get("prefix")) ?? "";
    const data = this.configMaps.find(this.container.pod, source.get("configMapRef", "name"));
    if (data && isKnown(prefix)) {
      for (const [key, { text, isBinary }] of data) if (!isBinary) this.variables.set(prefix + key, text);
      return;
    }
    const [start = ""] = prefix.split(UNKNOWN);
    this.prefixes.push(start);
    // A later source wins over an earlier one.
    for (const name of this.variables.keys()) if (name.startsWith(start)) this.variables.set(name, UNKNOWN);
  }

  /** Undefined for an optional key that its ConfigMap lacks: the variable is then not set. */
  private valueOf(entry: Item): string | undefined {
    if (isOpen(entry)) return UNKNOWN;
    if (!entry.get("valueFrom")) return this.expand(textOf(entry.get("value")) ?? "");
    const reference = entry.get("valueFrom", "configMapKeyRef");
    const key = textOf(reference?.get("key")) ?? UNKNOWN;
    const data = this.configMaps.find(this.container.pod, reference?.get("name"));
    if (!data || !isKnown(key)) return this.substitute?.(entry.get("valueFrom")) ?? UNKNOWN;
    return data.get(key)?.text ?? (isFalse(textOf(reference?.get("optional")) ?? "false") ? UNKNOWN : undefined);
  }
}

/** A reference that names nothing stays as it is, and `$$` is a `$`. */
function expandReferences(text: string, lookUp: (name: string) => string | undefined): string {
  return text.replace(/\$\$|\$\(([^)]{1,256})\)/g, (whole, name?: string) =>
    name === undefined ? "$" : (lookUp(name) ?? whole),
  );
}

/** `$(date)` is meant for the shell, even where the pod may have further variables. */
function unknownIf(mayBeSet: boolean, name: string): string | undefined {
  return mayBeSet && /^[A-Z][A-Z\d_]*$/.test(name) ? UNKNOWN : undefined;
}
